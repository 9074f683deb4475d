/* Made-up nights, judged by the gate itself: only the reading of the history's rows is left out. */
#pragma once

#include "base/random.h"
#include "results/gate/gate.h"

enum { MOST_SERIES = 50, MOST_NIGHTS = 130 };

struct conditions {
    size_t series_count;
    size_t history;            /* the nights before the drop */
    double noise, other_noise; /* of the even and the odd series */
    double correlation;
    int tail_freedom;    /* of Student's t; 0 for normal noise */
    double drop;         /* in every series */
    double decline;      /* a night, from the first one on */
    double host_gap;     /* how much slower the second of two hosts is; the nights land on either */
    double metric_noise; /* of every metric but the speed; 0 leaves them out */
};

struct world {
    struct conditions is;
    struct random random;
    struct run_row runs[MOST_SERIES][MOST_NIGHTS];
};

void world_simulate(struct world *world, size_t nights);

/* `check` with its defaults on the first `nights`. Sets found[s] to the speed's finding for each series, but
 * with the verdict of the whole series. `history` needs one record, which stands in for all. */
void world_judge(const struct world *world, struct history *history, size_t nights, struct finding *found);
