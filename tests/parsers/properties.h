/* What must hold for any bytes. The seeded tests and the fuzzers both check these.
 * Each returns NULL, or says what went wrong. `seed` chooses where the stream is split. */
#pragma once

#include <stdint.h>

#include "parsers/format_set.h"

/* The lines do not depend on the splits, hold no control characters, and both sets of loops agree on them. */
const char *check_lines(const char *bytes, size_t length, uint64_t seed);

/* A remembered shape gives the matches that a search would. */
const char *check_shapes(struct format_set *formats, const char *bytes, size_t length);

/* The record and the explanation do not depend on the splits and are valid UTF-8, and the figures are sane.
 */
const char *check_record(struct format_set *formats, const char *bytes, size_t length, uint64_t seed);
