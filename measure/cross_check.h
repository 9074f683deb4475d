/* Compares the time that the printed speeds claim with the time that a clock saw pass. */
#pragma once

#include <stddef.h>

enum { CROSS_CHECK_SPANS = 128 };

struct checked_span {
    double observed, claimed;
};

/* Zero-initialise it. Neighbouring spans merge as the run goes on, so that its size is fixed. */
struct cross_check {
    struct checked_span spans[CROSS_CHECK_SPANS];
    size_t count;
    struct checked_span open;
    double least;    /* observed seconds that close a span */
    double previous; /* the clock at the sample before */
};

/* `least_span` is how many seconds the clock needs to be accurate to a few percent. */
void cross_check_add(struct cross_check *check, double observed, double claimed, double least_span);

void cross_check_scale_claims(struct cross_check *check, double factor);

/* Observed ÷ claimed time in the median span, which rare pauses do not move. NaN with too little data. */
double cross_check_ratio(const struct cross_check *check);
