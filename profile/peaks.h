/* The dense peak of a card, from the data files of the kind "peaks" (docs/why.md). */
#pragma once

#include "base/error.h"

struct peak {
    double tflops; /* NaN if it is unknown */
    char *source;  /* the caller frees it */
};

/* `card` is the name that its driver gives, and `precision` is such as "bf16" or "tf32"; either may be NULL.
 * The row with the most words that are all in the name counts. Fails on a bad file. */
bool peak_find(const char *card, const char *precision, struct peak *peak, struct error *err);
