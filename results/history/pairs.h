/* What a suite learned by running an earlier commit beside the night's (docs/suite.md). */
#pragma once

#include "results/history/series.h"

/* The numbers are stored. */
enum pair_finding {
    PAIR_NONE = 0,    /* it could not be run, or might have run the same code twice; `trouble` says why */
    PAIR_UNCLEAR = 1, /* it was too noisy to rule out a drop that matters */
    PAIR_CLEARS = 2,
    PAIR_SLOWER = 3,
    PAIR_FASTER = 4,
};

struct stored_pair {
    char *session, *commit, *old_commit;
    enum pair_finding finding;
    double change, low, high; /* of the speed, as shares; NaN where unknown */
    double level; /* the logarithm of the commit's speed over that of the series' first paired commit */
    char *trouble;
    cJSON *causes;             /* as causes_json wrote them; NULL if none could be sought */
    double unexplained_share;  /* of the change, by those causes */
    const struct run_row *run; /* that night's last; set by history_load_pairs */
};

struct pair_list {
    struct stored_pair *items; /* oldest first */
    size_t count;
};

/* Where a step's time went before a change and after it. Both are NULL, or neither. */
struct profile_pair {
    struct profile *before, *after;
};

void profile_pair_free(struct profile_pair *profiles);

/* Replaces the pair of that series and session. Of the profiles it keeps summaries. */
bool history_add_pair(struct history *history, const struct series *series, const struct stored_pair *pair,
                      const struct profile_pair *profiles, struct error *err);

/* For a series whose runs are loaded. A pair whose night is gone, or does not count, is left out. */
bool history_load_pairs(struct history *history, const struct series *series, struct pair_list *pairs,
                        struct error *err);
void pair_list_free(struct pair_list *pairs);

/* There are none if the pair was not profiled, or if they are pruned. */
bool history_load_pair_profiles(struct history *history, const struct series *series,
                                const struct stored_pair *pair, struct profile_pair *profiles,
                                struct error *err);

/* The last run of the series whose code a suite judged good; NULL if there is none. */
bool history_load_good_run(struct history *history, const struct series *series, const struct run_row **run,
                           struct error *err);
bool history_set_good_run(struct history *history, const struct series *series, const struct run_row *run,
                          struct error *err);
