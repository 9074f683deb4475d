/* Where the time of a training step goes. A trace, stack samples or a table of layers can each fill one:
 *
 *     struct profile *profile = profile_new();
 *     size_t step = profile_add_stretch(profile, 1, 0.061);
 *     profile_add_phase(profile, step, PHASE_FORWARD, 0.020);
 *     profile_add_stack(profile, step, LANE_PYTHON, PHASE_FORWARD, frames, depth, 0.002, 0);
 *
 * Times are seconds. Every figure is kept for each stretch of steps, because the spread between stretches
 * decides what counts as a change. */
#pragma once

#include <stdint.h>

#include "base/strlist.h"

/* Summaries store the numbers of the phases, lanes and kinds of frame: add new ones at the end. */
enum phase {
    PHASE_DATA,
    PHASE_FORWARD,
    PHASE_BACKWARD,
    PHASE_OPTIMIZER,
    PHASE_COMMUNICATION,
    PHASE_OTHER,
    PHASE_COUNT
};

/* "data" and so on; NULL-terminated. */
extern const char *const phase_names[];

/* Each lane is a call tree of its own. Lanes overlap in time, so their times are never added up. */
enum lane {
    LANE_PYTHON,    /* the training thread's functions; a function's time includes the operators it calls */
    LANE_WORKERS,   /* the functions of the loader's workers while they work, summed over the workers */
    LANE_OPERATORS, /* the host's time in operators: [the user's function,] outer operator, ... inner one */
    LANE_GPU,       /* the card's time: [the user's function,] operator, kernel */
    LANE_COUNT
};

/* "Python", "Loader workers", "Operators", "GPU"; NULL-terminated. */
extern const char *const lane_names[];

enum frame_kind {
    FRAME_OWN,      /* a function of the user's */
    FRAME_LIBRARY,  /* a function of an installed package or of Python itself */
    FRAME_OPERATOR, /* or a layer of a trainer that has no operators */
    FRAME_KERNEL,
    FRAME_WAIT, /* the host waits for the card; the cause is the card's work, never the caller */
};

/* "own", "library", "operator", "kernel", "wait"; NULL-terminated. */
extern const char *const frame_kind_names[];

/* Two profiles are matched by name and file, so an edit that moves lines does no harm. `file` must therefore
 * not depend on where the checkout or the environment is: "data.py", "PIL/Image.py". */
struct frame {
    enum frame_kind kind;
    const char *name;
    const char *file;    /* NULL for all but functions, and for built-in ones */
    int line;            /* the line being run, or else the function's first; 0 if unknown */
    const char *package; /* of a library function, as named in profile.packages; may be NULL */
};

#define NO_PLACE UINT32_MAX

/* A node of a call tree. It comes after its parent in profile.places. */
struct tree_place {
    struct frame frame;
    uint32_t parent; /* or NO_PLACE */
    enum lane lane;
    enum phase phase;
    double calls;   /* over all stretches; 0 if they were not counted */
    float *seconds; /* in the place itself, without its children, for the first `filled` stretches */
    size_t filled;
};

/* What the card does in some period. The first four sum to total. */
struct gpu_split {
    double compute, exposed_communication, exposed_copy, idle;
    double total; /* 0 without a card */
};

/* Consecutive steps; usually one. */
struct stretch {
    double steps, seconds;
    double phases[PHASE_COUNT]; /* they sum to seconds: what is not given to another phase is PHASE_OTHER's */
    struct gpu_split gpu;
    double gpu_idle_for_data; /* the part of gpu.idle in which the host was in PHASE_DATA */
    bool is_stub;             /* the mark of a step that never ran, because the profiler was stopped */
};

struct rank_profile {
    int rank;
    double steps, step_seconds;
    double waiting_seconds; /* a step, in communication */
    struct gpu_split gpu;
};

struct profile {
    struct stretch *stretches;
    size_t stretch_count;
    bool unmarked; /* a trace without step marks: its one stretch is the whole trace */

    struct tree_place *places;
    size_t place_count;
    double omitted[LANE_COUNT]; /* a summary leaves out places of up to this many seconds a step */

    /* How much further the GPU was behind the host after the last step than before the first. While the host
     * only queues work, its steps look shorter than they are; together they lack these seconds. */
    double card_lag;
    bool card_unseen;           /* the host launches work on an accelerator, and the trace shows none of it */
    struct gpu_split gpu;       /* from the start of the card's first work to the end of its last */
    int rank;                   /* whose places these are; -1 if unknown */
    struct rank_profile *ranks; /* after profile_of_ranks */
    size_t rank_count;
    int slow_rank; /* the rank that the others wait for, or -1 */

    /* The producer sets these where it knows them; they are NaN or empty otherwise. */
    double workers;                           /* how many loader workers LANE_WORKERS is the sum of */
    double samples_per_step, tokens_per_step; /* as in a record's `work` */
    double flops_per_step;
    struct strlist packages; /* NAME=VERSION */
    struct strlist settings; /* NAME=VALUE, with secrets masked; only what could change the speed */

    struct place_index *index;
};

struct profile *profile_new(void);

/* Takes NULL. */
void profile_free(struct profile *profile);

/* Returns the stretch's number. Add them in the order in which they ran. */
size_t profile_add_stretch(struct profile *profile, double steps, double seconds);

/* Moves time from PHASE_OTHER to phase. */
void profile_add_phase(struct profile *profile, size_t stretch, enum phase phase, double seconds);

/* Finds or makes the child of parent, or a root for NO_PLACE. The frame's texts are copied. */
uint32_t profile_place(struct profile *profile, uint32_t parent, enum lane lane, enum phase phase,
                       const struct frame *frame);
void profile_add_time(struct profile *profile, size_t stretch, uint32_t place, double seconds, double calls);

/* Both of these for a whole stack, outermost frame first. The time and the calls go to the last frame. */
void profile_add_stack(struct profile *profile, size_t stretch, enum lane lane, enum phase phase,
                       const struct frame *frames, size_t depth, double seconds, double calls);

/* Appends a later profile of the same process, and copies those facts of the job that `profile` lacks. */
void profile_append(struct profile *profile, const struct profile *turn);

void gpu_split_add(struct gpu_split *sum, const struct gpu_split *more, double weight);

/* 0 for a trace without step marks. */
double profile_steps(const struct profile *profile);

/* The mean step, or the whole of a trace without step marks; NaN if there is no stretch. */
double profile_step_seconds(const struct profile *profile);

/* "augment (data.py:41)" for a function, else the name. Allocates. */
char *frame_text(const struct frame *frame);
