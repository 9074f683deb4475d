/* What must hold for any bytes, whichever source reads them. The seeded tests and the fuzzers both check it.
 */
#pragma once

#include <stdint.h>

#include "parsers/source.h"

/* The record and the explanation do not depend on the splits, which `seed` chooses, and are valid UTF-8; a
 * speed is positive and finite. Returns NULL, or says what went wrong. */
const char *check_source(const struct source_type *type, const char *bytes, size_t length, uint64_t seed);

/* The speed and the last loss of the bytes, fed in pieces; NaN where there is none. */
void read_in_pieces(const struct source_type *type, const char *bytes, size_t length, uint64_t seed,
                    double *speed, double *loss);

/* Appends an event file's record that holds these bytes. */
void add_event_record(struct buf *out, const char *event, size_t length);
