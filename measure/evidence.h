/* What a source gives: its timeline of samples, and all else that it learned of the run. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"
#include "measure/timeline.h"

enum cause {
    CAUSE_NONE,
    CAUSE_OOM,
    CAUSE_NAN,
    CAUSE_NCCL,
    CAUSE_TRACEBACK,
    CAUSE_SEGFAULT,
    CAUSE_KILLED,
    CAUSE_EXIT,
    CAUSE_NO_READINGS,
    CAUSE_STALLED,
};

enum device_type { DEVICE_UNKNOWN, DEVICE_CPU, DEVICE_GPU };

/* As the record spells them, in the order of their enums. The first of each, and the end, are NULL. */
extern const char *const cause_names[], *const device_type_names[];

/* All zeros for a run that did not fail. It owns its strings. */
struct failure {
    enum cause cause;
    size_t line; /* from 1; 0 if no line is to blame */
    char *text, *hint;
    bool has_rank; /* that died first */
    long rank;
    char *host;
};

/* Replaces the failure, and takes over `text`. */
void failure_set(struct failure *failure, enum cause cause, size_t line, char *text);

/* For a loss that is nan or infinite from `line` to the end. `line` is 0 in a file without lines. */
void failure_of_loss(struct failure *failure, double loss, size_t line);

/* Each list of facts stops growing here, whatever the source holds. */
enum { FACT_LIMIT = 256, LAYER_LIMIT = 100000 };

struct named_number {
    char *name;
    double value;
};

struct named_numbers {
    struct named_number *items;
    size_t count;
};

/* NaN if there is none. */
double named_numbers_get(const struct named_numbers *numbers, const char *name);
void named_numbers_set(struct named_numbers *numbers, const char *name, size_t length, double value);
void named_numbers_set_all(struct named_numbers *numbers, const struct named_numbers *from);
void named_numbers_free(struct named_numbers *numbers);

struct layer_times {
    struct timed_layer {
        char *name;
        struct named_numbers numbers;
    } * items;
    size_t count;
};

/* Replaces *to, and leaves *from empty. */
void layer_times_move(struct layer_times *from, struct layer_times *to);
void layer_times_free(struct layer_times *layers);

/* How much work a step or an epoch is, by the job's own words. 0 means unknown. */
struct sizes {
    double cards, card_batch, global_batch, step_tokens, epoch_samples;
    double batch; /* it does not say whether it is one card's or that of all */
};

/* What a job states besides its steps. Zero-initialise it. */
struct facts {
    struct sizes sizes;
    enum device_type device_type;
    char *device_name, *frame_version, *frame_commit;
    struct strlist settings; /* NAME=VALUE */
    struct strlist warnings;
    struct strlist speed_warnings; /* these hold only where the run's speed is this source's */
    struct named_numbers metrics;
    struct layer_times layers;
};

void facts_free(struct facts *facts);

/* Sums over the steps that the probe has timed, without evaluations and holds. All zeros for a log. */
struct counted_so_far {
    double steps, work, seconds; /* work over all cards, in the progress's unit */
};

/* How far the training has come. It borrows from the source until that is next fed. Unknown numbers are NaN.
 */
struct training_progress {
    struct timeline *timeline; /* NULL before the first sample */
    size_t readings;           /* each rank's and each redraw */
    double step, total_steps;  /* the trainer's own count, and what it runs to */
    double steps_done;         /* covered since the first sample, that one included; 0 before it */
    double first_arrival;      /* of a first step that only later ones showed to be one; else 0 or NaN */
    double speed;              /* the last, as printed; for counted steps, the mean so far */
    const struct unit *unit;
    double loss;
    struct sizes sizes;
    enum device_type device_type;
    size_t signs;   /* of progress: steps, and whatever else shows that the job gets on */
    bool interlude; /* an evaluation or a save is under way, or the training has said that it is over */
    struct counted_so_far counted;
};

/* The progress before anything is known. */
static inline struct training_progress training_progress_blank(void)
{
    return (struct training_progress){ .step = NAN, .total_steps = NAN, .speed = NAN, .loss = NAN };
}

/* The speeds as they were printed. */
struct readings {
    size_t count;
    double first, last, mean;
    double resolution;       /* of the last, as a share of it */
    const struct unit *unit; /* NULL if there are none */
    char *field;             /* in words; the evidence owns it */
    struct sample_kind kind;
};

/* The two ends of a job's output, where the reason for a failure is looked for. */
struct output_ends {
    struct buf opening, tail;
    char *last_line; /* with any text, or NULL */
    size_t last_line_number;
};

/* It owns its strings, but for `format`, which lasts as long as the source's settings. */
struct evidence {
    const char *format; /* NULL if it is unknown */
    struct readings readings;
    double loss;
    char loss_text[32]; /* as printed */
    struct facts facts;
    struct failure failure;
    bool failure_is_doubtful; /* it holds only if the job ended by itself there */
    char *why_no_steps;       /* for a source without a timeline */
    struct output_ends output;
};

/* For a speed that is of an earlier launch: the loss becomes that launch's too, unless it has diverged. */
void evidence_take_loss_of(struct evidence *evidence, const struct timeline *launch);

void evidence_free(struct evidence *evidence);
