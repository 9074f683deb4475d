/* The steps of the gate, for the files of this folder. */
#pragma once

#include "results/gate/gate.h"
#include "stats/change_points.h"

struct night {
    const struct run_row *first, *last;
    bool bridged;  /* its speed was measured in another way than the track's terms */
    bool new_host; /* its host has too few nights to tell how it differs from the others */
};

/* One metric of a series with one figure a night, as stats/levels.h takes them. Zero-initialise it. */
struct track {
    struct speed terms; /* for the speed */
    double *values;     /* logarithms, with the sign that makes higher better */
    struct night *nights;
    bool *confirmed; /* for each night: by a rerun */
    size_t count;
    size_t accepted;     /* the nights up to the last one that was accepted */
    double sign, offset; /* a value is sign * log(figure + offset) */
    double host_spread;  /* between the fastest and the slowest host; the values are as on the newest one */
    double bridge_error; /* the error of the conversion, which adds to the least change that matters */
    double *bridged;     /* of the series' own runs, as bridge_speeds gives them */
    double newest;       /* the newest run's figure; for the speed, the mean of its repeats */
    struct change_points points;
};

/* The nights that result->newest is judged among: those of its series, or for a pull request those of the
 * base and then its own last one. Empty if the newest run lacks the metric. Not for the speed. Sets
 * result->loss_step. */
bool track_for_verdict(struct history *history, struct gate_result *result, enum gate_metric metric,
                       struct track *track, struct error *err);

/* The same for the speed by one method, but a series' own nights are given even if the newest run lacks it.
 */
void track_of_speed(const struct gate_result *result, enum speed_method method, struct track *track);

/* The speeds of the result's own series, in its terms. */
void track_own_speed(const struct gate_result *result, struct track *track);

/* Whether some run that the speed's track is made from has no speed in its terms. */
bool track_lacks_runs(const struct gate_result *result, const struct track *track);

/* Finds the change points; a track of the speed has them already. The search is most of the gate's work, so
 * it is skipped if the values span no more than `least_range`. */
void track_find_points(struct track *track, double least_range);

/* A value of the track in the metric's own unit. */
double track_figure(const struct track *track, double value);

void track_free(struct track *track);

/* For each run of `base` and then of `own` that has no speed in the terms, the one that its
 * neighbours imply; not positive for the others. NULL if all have one. The caller frees it. *error is how far
 * the neighbours disagree about recent runs, as a logarithm. */
double *bridge_speeds(const struct series *base, const struct series *own, const struct speed *terms,
                      double *error);

/* Whether the run's figure means the same as that of the newest. */
bool metric_compares(enum gate_metric metric, const struct run_row *run, const struct run_row *newest);

/* What is added to a figure that is often 0, so that it has a logarithm. */
double metric_offset(enum gate_metric metric, const struct run_row *newest);

/* As a difference of logarithms, for options with their defaults filled in. `figure` is the newest. */
double metric_least_change(enum gate_metric metric, const struct gate_options *options,
                           const struct run_row *newest, double figure);

/* Gives the report a result for each selected series and each missing benchmark, with its name, series, base,
 * newest run, and whether it is retired or stale. A missing one also has its verdict and reason. */
bool selection_fill(struct history *history, const struct gate_options *options, struct gate_report *report,
                    struct error *err);

/* Fills result->changes from the track of its own speeds. */
bool explain_changes(struct history *history, const struct track *speeds, struct gate_result *result,
                     struct error *err);

/* For a result whose verdict, findings and onset runs are set. */
bool explain_verdict(struct history *history, struct gate_result *result, struct error *err);

/* For a result with an onset: the stored profiles of the last runs before it, and of the newest ones. */
bool night_profiles_load(struct history *history, const struct gate_result *result,
                         struct profile_pair *profiles, struct error *err);

/* What differs between two runs besides their code. Zero-initialise it. */
struct differences {
    struct difference {
        char *name;           /* "driver", "packages.pillow" */
        char *before, *after; /* NULL where that run has none */
    } * items;
    size_t count;
};

bool differences_find(struct history *history, const struct run_row *before, const struct run_row *after,
                      struct differences *found, struct error *err);
void differences_free(struct differences *found);

/* Whether it is a package, a driver or a setting. Other differences, such as the host or the commit of a
 * trainer that is built from the checkout, belong to the machine or the code. */
bool difference_is_of_environment(const struct difference *difference);

/* "driver: 535.1 -> 550.2". Allocates. */
char *difference_text(const struct difference *difference);

/* Adds that text for each difference. */
bool differences_between(struct history *history, const struct run_row *before, const struct run_row *after,
                         struct strlist *lines, struct error *err);

/* For a result whose speed the history has judged: loads its pairs, lets them overrule, and sets the blame. A
 * series is noisy if it could hide a drop of `matters`, as a difference of logarithms.
 */
bool blame_speed(struct history *history, double matters, struct gate_result *result, struct error *err);

/* Gives the reason for a verdict that is decided_by_code, and adds the blame to any other. */
void blame_explain(const struct gate_result *result, struct buf *reason);
