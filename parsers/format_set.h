/* The log formats: the shipped ones and the user's. Sources share one set, on any thread. */
#pragma once

#include "base/options.h"

struct format_set;
struct vocabulary;

/* All NULL: recognise the format. */
struct format_options {
    const char *format;  /* a name or a YAML file */
    const char *pattern; /* a regex with named groups */
    const char *pattern_unit;
};

/* --format, --pattern and --pattern-unit, for a struct format_options. */
extern const struct option_row format_option_rows[];

/* Returns NULL on bad input. `options` may be NULL. Patterns are compiled when a line first needs them. */
struct format_set *format_set_load(const struct format_options *options, struct error *err);
void format_set_free(struct format_set *formats);

/* The vocabulary that was loaded with the formats, for row_reader_new. */
const struct vocabulary *format_set_vocabulary(const struct format_set *formats);
