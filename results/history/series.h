/* The runs of a history by series, as compact rows that are read without parsing any record.
 * A series is one benchmark name, on one kind of hardware, on one branch. */
#pragma once

#include "base/options.h"
#include "measure/speed.h"
#include "results/history/history.h"

/* Why a run is not of its branch's newest code. */
enum trial { TRIAL_NONE, TRIAL_UNCOMMITTED, TRIAL_OLD_COMMIT };

/* A missing number is NaN, a missing text is "". */
struct run_row {
    long key; /* for history_load_record and history_load_steps */
    const char *run_id;
    double started_at; /* since 1970 */
    struct run_speeds speeds;
    double memory, gpu_memory; /* peak bytes */
    double last_step, last_loss;
    double work_done;      /* samples if work_is_counted, else steps */
    double memory_growth;  /* bytes a step */
    double startup;        /* seconds to the first step */
    double cpu_cores;      /* all its CPU time over the time that it trained */
    double target_seconds; /* the whole run's if target_missed */
    const char *target;    /* METRIC=VALUE */
    const char *host;
    const char *commit; /* model_commit */
    const char *config_hash;
    const char *accepted, *ignored; /* the reason, or NULL if the run has no such mark */
    const char *session;
    bool failed;
    bool interrupted; /* by a person: it counts as failed, but says nothing about the benchmark */
    bool altered;     /* by --set and the like: never part of a baseline */
    bool rerun;       /* repeats the run before it, to confirm a suspect */
    bool finished;    /* the job came to its own end */
    bool dirty, by_suite, work_is_counted, target_missed;

    /* Set by series_arrange. */
    bool misdated; /* its record is dated in the future; started_at is that of the next run stored */
    enum trial trial;
    size_t night; /* equal for the runs of one night */
};

/* NULL for a missing text, as tables and JSON take it. */
const char *known_text(const char *text);

struct series {
    long key;
    char *name;
    char *hardware;    /* the device's name; "" where unknown */
    char *branch;      /* "" where unknown */
    char *base_branch; /* "" unless these are the runs of a pull request */
    size_t run_count;  /* known before the runs are loaded */
    double newest_at;  /* likewise */

    struct run_row *runs;  /* oldest first; NULL until history_load_runs */
    struct obstack *texts; /* of the runs: millions of small allocations would double the memory */
};

struct series_list {
    struct series *items;
    size_t count;
};

/* Zero-initialised, it selects every series. */
struct series_filter {
    struct strlist names; /* whole names or shell patterns; a series needs to match one */
    const char *branch;
    const char *hardware; /* a part of the device's name, in any case */
    const char *session;  /* only the series that have a run of this session */
};

/* --name, --branch and --device, for a struct series_filter. */
extern const struct option_row series_filter_rows[];

/* Replaces each name that matches no series by the one series name that has it between underscores, if there
 * is just one: people leave out the checkout's name. */
bool series_filter_complete(struct history *history, struct series_filter *filter, struct error *err);

/* Fails for a name that matches nothing, which would otherwise drop out unseen beside names that do. */
bool series_filter_check_names(struct history *history, const struct series_filter *filter,
                               struct error *err);

/* The same, and that a filter which narrows the choice leaves some series. */
bool series_filter_check(struct history *history, const struct series_filter *filter, struct error *err);

/* For a filter that selected nothing: says so, with the nearest name, and returns false. */
bool series_filter_fail(struct history *history, const struct series_filter *filter, struct error *err);

bool series_filter_takes_name(const struct series_filter *filter, const char *name);

/* Sorted by name, hardware and branch, with no runs loaded. `filter` may be NULL. */
bool history_list_series(struct history *history, const struct series_filter *filter,
                         struct series_list *list, struct error *err);

bool history_load_runs(struct history *history, struct series *series, struct error *err);

/* Puts the runs in order, and finds their trials and nights; history_load_runs has done so with no session.
 * The trials that `session` has just made count. */
void series_arrange(struct series *series, const char *session);

/* For each text, the position of the first that equals it. The caller frees the array. */
size_t *first_equal_texts(const char *const *texts, size_t count);

/* Fills milestones[i] for series->runs[i]; those that a run lacks are left as they are. */
bool history_load_milestones(struct history *history, const struct series *series,
                             struct milestone (*milestones)[MILESTONE_COUNT], struct error *err);

/* Releases the runs alone, for a caller that goes through a large history series by series. */
void series_unload(struct series *series);
void series_list_free(struct series_list *list);

/* Whether the gate looks at this run at all: it is not ignored, altered, interrupted or a trial. */
bool run_is_counted(const struct run_row *run);

/* For neighbours in a series: whether one start of the harness made both. */
bool runs_share_start(const struct run_row *earlier, const struct run_row *later);

/* speed_terms_add for the runs that count; if none has a speed by that method, for the others. */
void series_add_terms(const struct series *series, enum speed_method method, struct speed *terms);

/* One run's speed in the given terms; and its mean with the repeats before it that are not ignored. */
struct speed series_run_speed(const struct series *series, const struct run_row *run,
                              const struct speed *terms);
struct speed series_mean_speed(const struct series *series, const struct run_row *run,
                               const struct speed *terms);

/* That mean by the run's own best method: the one figure to show or export for it. */
struct speed series_speed(const struct series *series, const struct run_row *run);
