/* Takes the events out of the JSON of a Chrome-format trace, piece by piece. */
#pragma once

#include "profile/trace/events.h"

struct chrome_json;

struct chrome_json *chrome_json_new(struct events *events);

/* On failure, *taken is how many of the bytes came before the fault. */
bool chrome_json_feed(struct chrome_json *json, const char *bytes, size_t length, size_t *taken,
                      struct error *err);

/* Whether the document has come to its end. */
bool chrome_json_is_whole(struct chrome_json *json);

/* Whether anything so far was an event, of use or not. */
bool chrome_json_has_events(const struct chrome_json *json);

void chrome_json_free(struct chrome_json *json);
