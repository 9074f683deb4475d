/* What only counting inside a job shows (docs/probe.md). */
#pragma once

#include "base/strlist.h"

struct rank_count {
    long rank;
    char *host;
    double data_wait_share;
};

/* Seconds that add up to the wall time. */
struct time_spent {
    double startup, training, evaluation, other, shutdown;
};

/* All zeros if nothing was counted. Otherwise unknown numbers are NaN. It owns its strings. */
struct count {
    size_t steps;
    double steps_per_second;
    double samples_per_step, tokens_per_step; /* over all cards and accumulated batches */
    double card_batch, card_step; /* the most samples that one card took in one batch, and in one step */
    struct time_spent time;
    struct rank_count *ranks;
    size_t rank_count;
    double slow_rank;
    char *framework, *version, *precision;
    struct strlist packages; /* NAME=VERSION */
};

void count_free(struct count *count);
