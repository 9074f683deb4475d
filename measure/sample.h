/* A sample: what a source saw at one moment of a training run. It does not know which source made it. */
#pragma once

#include <math.h>

#include "measure/unit.h"

/* What one printed speed stands for. */
enum coverage {
    COVERS_STEP,           /* one step */
    COVERS_WINDOW,         /* the steps since the sample before */
    COVERS_RUNNING,        /* every step since the start of the epoch or run */
    COVERS_SAMPLE,         /* the latest of the steps since the sample before */
    COVERS_SMOOTHED,       /* a moving average, as on a tqdm bar */
    COVERS_WINDOW_OR_MORE, /* a window in some versions, a running mean in others: the numbers tell which */
    COVERS_COUNT,          /* there is no speed: the sample counts steps, and a clock times it */
};

/* In the order of the enum; NULL-terminated. */
extern const char *const coverage_names[];

/* How to understand the samples of one timeline. */
struct sample_kind {
    int coverage;           /* an enum coverage */
    int scope;              /* an enum scope */
    long sample_steps;      /* COVERS_SAMPLE: how many steps the speed averages */
    long mean_from;         /* the first step of the running mean; -1 for the first that there is */
    bool bar;               /* from a progress bar, whose count goes back only when it starts again */
    bool per_epoch;         /* the step count starts again with each epoch */
    bool marks_evaluations; /* `evaluated_at` is given whenever there was one */
    bool guessed;           /* nobody has confirmed the coverage */
    bool scope_is_guessed;  /* nor the scope: a clock and a batch size may show that the speed is the total */
    bool work_is_implied;   /* `work` is only what the speed and the clock imply */
};

/* What the last digit of each figure is worth. */
struct resolution {
    float speed, mean, elapsed, time, step_seconds;
};

/* Unknown numbers are NaN. Times are seconds. */
struct sample {
    const struct sample_kind *kind; /* outlives the timeline */
    const struct unit *unit;        /* of `speed` and `mean`, or of what is counted */
    double time;    /* by the job's own clock, which may start anywhere but does not wrap at midnight */
    double arrival; /* by the harness's clock, in a live run */
    double elapsed; /* by a timer that starts with the launch or the epoch */
    double order;   /* grows through the source; it places the sample among what else was stated */
    double step, total_steps, epoch, total_epochs, rank;
    double work; /* samples or tokens in one step */
    double loss;
    double speed, mean; /* as printed; `mean` is a running mean beside the speed */
    double rate;        /* `speed` as work a second */
    double step_seconds, data_seconds;
    double evaluated_at; /* the `time` at which an evaluation since the sample before ended */
    struct resolution resolution;
    unsigned absences; /* grows whenever the harness was away, as after Ctrl-Z */
    bool after_launch; /* a launch was announced since the sample before */
    bool after_pause;  /* its speed includes a pause, such as an evaluation */
    bool after_start;  /* words of a start-up came since the sample before: a launch, if a long gap did too */
    bool covers_pass;  /* its speed is of all the steps since its count began */
    bool after_evaluation; /* one ran since the sample before, so a clock does not time these steps */
};

/* A sample of which nothing is known yet. */
static inline struct sample sample_blank(const struct sample_kind *kind, const struct unit *unit)
{
    return (struct sample){ kind,
                            unit,
                            .time = NAN,
                            .arrival = NAN,
                            .elapsed = NAN,
                            .step = NAN,
                            .total_steps = NAN,
                            .epoch = NAN,
                            .total_epochs = NAN,
                            .rank = NAN,
                            .work = NAN,
                            .loss = NAN,
                            .speed = NAN,
                            .mean = NAN,
                            .rate = NAN,
                            .step_seconds = NAN,
                            .data_seconds = NAN,
                            .evaluated_at = NAN };
}
