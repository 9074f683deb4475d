/* The regression gate: a verdict on the newest run of each series (docs/gate.md). */
#pragma once

#include "base/options.h"
#include "results/history/pairs.h"

enum gate_verdict {
    GATE_FAILED, /* in the order of a report: the worst first */
    GATE_MISSING,
    GATE_REGRESSION,
    GATE_IMPROVEMENT,
    GATE_INCONCLUSIVE, /* no change was seen, but one that matters could have been missed */
    GATE_TOO_FEW,
    GATE_UNCHANGED,
    GATE_VERDICT_COUNT,
};

/* "failed", "missing", "regression", "improvement", "inconclusive", "too_few" or "unchanged". */
const char *gate_verdict_name(enum gate_verdict verdict);

/* Zero-initialised, it judges every series with the defaults. */
struct gate_options {
    struct series_filter filter;
    const char *base_branch; /* judge every other branch against this one, as if it were a pull request */
    double min_change;       /* the least change of speed that matters, as a fraction */
    double min_memory_change;
    double min_loss_change;
    double min_time_change;
    double false_alarms; /* the share of quiet nights that may raise any alarm */
    bool without_causes; /* which are slow to find; gate_find_causes adds them to one result */
};

/* The rows for the thresholds of a struct gate_options, for command lines and suite files. */
extern const struct option_row gate_threshold_rows[];

/* If several metrics of a series regress, the first in this order gives the onset and the table's verdict. */
enum gate_metric {
    METRIC_SPEED,
    METRIC_LENGTH, /* the work that a run did before it ended */
    METRIC_MEMORY,
    METRIC_GPU_MEMORY,
    METRIC_MEMORY_GROWTH,
    METRIC_LOSS,
    METRIC_STARTUP,
    METRIC_TARGET,
    METRIC_CPU, /* seconds for one piece of the work that the speed counts */
    METRIC_COUNT,
};

/* Its key in `check --json`. */
const char *gate_metric_name(enum gate_metric metric);

/* Why a finding is inconclusive. */
enum doubt {
    DOUBT_NONE,
    DOUBT_NOISE,    /* the noise could hide a change that matters */
    DOUBT_UNPROVEN, /* the same, and the newest nights do look worse */
    DOUBT_STRAY,    /* single nights have been as far off before, and came back */
    DOUBT_MACHINE,  /* a time is longer, on a night that was slow through no fault of the code */
    DOUBT_HOST,     /* the hosts differ, and this one is new */
    DOUBT_WORK,     /* faster since the way of measuring changed, so a step may do less work */
};

/* One watched figure against its norm. Numbers are NaN where there is nothing to compare. */
struct finding {
    enum gate_verdict verdict; /* neither failed nor missing */
    enum doubt doubt;
    double value;          /* of the newest run */
    double baseline;       /* the norm */
    double change_percent; /* from the baseline to the value; for the speed, positive is faster in any unit */
    double level_percent;  /* the same to the new level, if there is one */
    double noise_percent;  /* the standard deviation from night to night */
    double detectable_percent; /* the change for the worse that one night shows 9 times in 10 */
    size_t baseline_nights;
    bool may_be_worse; /* it looks worse, although that is not proven */
};

/* Where a new level of speed starts. */
struct level_change {
    size_t position;      /* in series->runs */
    size_t previous;      /* the measured run before it: the commit range is previous..position */
    double before, after; /* the two levels */
    double change_percent;
    struct strlist environment; /* what else differs between those two runs: "driver: 535.1 -> 550.2" */
};

enum blame { BLAME_UNKNOWN, BLAME_CODE, BLAME_ENVIRONMENT, BLAME_MACHINE };

/* In the order of the enum; NULL for the first. */
extern const char *const blame_names[];

/* Where causes come from, the weakest evidence first. */
enum cause_source {
    CAUSES_NOT_SOUGHT,
    CAUSES_OF_RECORDS,  /* the work a step, the packages and the settings */
    CAUSES_OF_PROFILES, /* those, and the profiles that the runs stored on their different nights */
    CAUSES_OF_PAIR,
};

/* In the order of the enum; NULL for the first. */
extern const char *const cause_source_names[];

/* Why a series has regressed or improved. */
struct gate_causes {
    enum cause_source source;
    cJSON *list;                  /* as causes_json writes it, largest first; NULL if none was sought */
    double unexplained_share;     /* of the change in a step's time; NaN without profiles */
    struct strlist other_changes; /* the lines of onset.environment that are not among the causes */
};

struct gate_result {
    const char *name;
    const struct series *series;       /* with its runs; NULL for a missing benchmark that has never run */
    const struct series *base;         /* what a pull request was judged against, or NULL */
    const struct run_row *newest;      /* the run that was judged, or NULL */
    const struct run_row *passed_over; /* the last run of all, if it is altered or a trial; else NULL */
    enum gate_verdict verdict;
    char *reason; /* the verdict in one sentence */

    struct speed terms; /* the method, unit and scope in which its speeds are compared */
    double *bridged;    /* for gate_speed: see bridge_speeds */
    bool hosts_differ;  /* so the speeds were converted to those of the newest run's host */
    struct finding findings[METRIC_COUNT];
    double loss_step; /* where the losses were compared */

    /* A regression that is new with this run. Run it again with `rerun_of` set to newest->run_id and judge
     * again: the rerun confirms or refutes it. */
    bool suspect;
    bool replaced;       /* later runs on other hardware or branches took its place */
    bool retired;        /* it has no part in the exit code */
    bool config_changed; /* between the norm and the newest run, or since the run before it */
    bool stale;          /* it has stopped running while others went on */

    /* For a regression or an improvement: the runs to either side of where it began, and what else differs
     * between them. `before` is a run of the base for a pull request. */
    struct {
        enum gate_metric metric;
        const struct run_row *before, *after;
        struct strlist environment;
    } onset;

    /* Of a drop in speed. */
    enum blame blame;
    const char *first_slow_commit;     /* BLAME_CODE */
    struct strlist changed_with_speed; /* BLAME_ENVIRONMENT: "packages.pillow: 11.0.0 -> 11.1.0" */
    struct pair_list pairs;            /* all of the series */
    const struct stored_pair *paired;  /* the pair that applies to the newest run, or NULL */
    bool decided_by_code; /* a pair, or an unchanged commit, overruled the history on the speed */

    struct gate_causes causes;
    struct strlist notes; /* such as a changed config_hash */

    struct level_change *changes; /* oldest first */
    size_t change_count;
};

struct gate_report {
    struct gate_result *results; /* the worst first, the retired last */
    size_t count;
    size_t totals[GATE_VERDICT_COUNT]; /* without the retired */
    struct series_list series;         /* all of the history; those that were judged have their runs */
    struct strlist unknown_names;      /* of missing benchmarks that have no series */
};

/* With filter.session, only the benchmarks expected for that session can be missing. Call gate_report_free
 * whatever the result. */
bool gate_judge(struct history *history, const struct gate_options *options, struct gate_report *report,
                struct error *err);

/* The same for a list of all the history's series, which the report takes over. Runs that are loaded already
 * are not read again. */
bool gate_judge_list(struct history *history, struct series_list series, const struct gate_options *options,
                     struct gate_report *report, struct error *err);
void gate_report_free(struct gate_report *report);

/* The speed of one run of result->series in result->terms; unknown if it has none that can be compared. */
struct speed gate_speed(const struct gate_result *result, const struct run_row *run);

/* Any metric of such a run, or NaN. The loss is its last. */
double gate_figure(const struct gate_result *result, const struct run_row *run, enum gate_metric metric);

/* For result->passed_over: words that can follow "the run". */
const char *gate_why_passed_over(const struct run_row *run);

/* The last pair that decided anything, if it found the code slower and nobody has accepted that; else NULL.
 */
const struct stored_pair *gate_unresolved_loss(const struct gate_result *result);

/* The cause to look at first, which points the same way as the verdict; or NULL. */
const cJSON *gate_top_cause(const struct gate_result *result);

/* Fills result->causes and result->onset.environment, for a report made `without_causes`. If the causes come
 * from the runs' own profiles, those are left in *profiles. Call profile_pair_free whatever the result. */
bool gate_find_causes(struct history *history, struct gate_result *result, struct profile_pair *profiles,
                      struct error *err);

/* Whether it looks worse, although the evidence does not yet make it a regression. */
bool gate_may_have_regressed(const struct gate_result *result);

/* 1 for anything failed or missing, else 3 for a regression, else 0. */
int gate_exit_code(const struct gate_report *report);

/* `history accept` and `history ignore`. */
struct decision {
    enum run_mark mark;
    const char *reason; /* NULL takes the mark away */
};

/* The filter's names are benchmarks or run ids. Makes all the changes or none, and adds a sentence to `done`
 * for each. */
bool decision_apply(struct history *history, const struct gate_options *options,
                    const struct decision *decision, struct strlist *done, struct error *err);
