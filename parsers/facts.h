/* What a log states besides its steps: devices, versions, batch sizes, metrics, layers and warnings. */
#pragma once

#include "parsers/scanner.h"

/* Each list stops growing here, whatever the log holds. */
enum { FACT_LIMIT = 256, LAYER_LIMIT = 100000 };

struct figure {
    char *name;
    double value;
};

struct figures {
    struct figure *items;
    size_t count;
};

struct layer {
    char *name;
    struct figures figures;
};

/* Zero-initialise it. Unknown numbers are 0. */
struct facts {
    double cards, card_batch, global_batch, step_tokens, epoch_samples, summed_steps;
    char *device_type, *device_name, *frame_version, *frame_commit;
    struct strlist settings; /* NAME=VALUE */
    struct strlist warnings;
    struct figures metrics;
    struct figures counts;
    struct layer *layers;
    size_t layer_count, latest_layer;
    bool layers_stale; /* of an earlier launch: the next layer replaces them */
};

/* Takes the facts of one match in `text`; `step` is that of the line, or NaN. */
void facts_note(struct facts *facts, const struct match *match, const struct capture *captures,
                const char *text, double step);

/* How many steps the times on a line of this rule are for; NaN if the log has not said. */
double facts_steps_in(const struct facts *facts, const struct rule *rule);

void facts_start_launch(struct facts *facts);
void facts_free(struct facts *facts);

/* NaN if there is none. */
double figures_get(const struct figures *figures, const char *name);
