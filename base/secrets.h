/* Keeps tokens and passwords out of what the harness stores, prints and sends (docs/secrets.md). A secret is
 * told by its name (--password X, API_KEY=X), by its place in a URL or a header, by its shape, or because the
 * process has learned its value. Each becomes "***". The environment's secrets are known from the start.
 * Any thread may mask, but only while no other learns. */
#pragma once

#include "base/json.h"

/* From now on this value is masked wherever it turns up, unless it is too short to be told from ordinary
 * text. Takes NULL. */
void secrets_add(const char *value);

/* Likewise, for a secret of the run whose record was masked last; it is forgotten with the next. */
void secrets_add_for_run(const char *value);

/* Adds the secrets of a command's words, or of a list of NAME=VALUE. */
void secrets_learn(const struct strlist *words);

/* Adds the secrets that a job's output names, as when it prints its arguments. */
void secrets_learn_text(const char *bytes, size_t length);

/* Appends the bytes, masked. Mask a text before cutting it: half a secret may no longer be recognised. */
void secrets_add_masked(struct buf *out, const char *bytes, size_t length);

/* These two allocate. In words, a value runs to the end of its word, spaces and all. */
char *secrets_masked(const char *text);
struct strlist secrets_masked_words(const struct strlist *words);

/* Masks a record, or any other JSON, in place, after learning the run's secrets from its "command". The
 * fields by which runs are filed and judged, such as names and ids, stay as they are. Returns its argument,
 * which may be NULL. */
cJSON *secrets_mask_json(cJSON *json);

/* Finds the next learned value at or after bytes[*at], and returns its length, or 0. */
size_t secrets_find_learned(const char *bytes, size_t length, size_t *at);
