/* The run spec, TYPE_bsBATCH_PRECISION_MODE_NnCc: which point of a benchmark to run. */
#pragma once

#include "base/error.h"

enum { SPEC_WORD_SIZE = 64 };

struct spec {
    bool to_static;
    long batch_size; /* per card */
    char precision[SPEC_WORD_SIZE];
    char mode[SPEC_WORD_SIZE];
    long machines;
    long cards; /* over all machines */
};

bool spec_parse(const char *text, struct spec *spec, struct error *err);

/* Each reads one field, as a spec or a config's list spells it. */
bool spec_read_type(const char *text, struct spec *spec, struct error *err);
bool spec_read_batch_size(const char *text, struct spec *spec, struct error *err);
bool spec_read_precision(const char *text, struct spec *spec, struct error *err);
bool spec_read_mode(const char *text, struct spec *spec, struct error *err);
bool spec_read_devices(const char *text, struct spec *spec, struct error *err);

long spec_cards_per_machine(const struct spec *spec);

/* "dynamic" or "dynamicTostatic". */
const char *spec_type(const struct spec *spec);

/* The text that spec_parse reads. The caller frees it. */
char *spec_format(const struct spec *spec);
