/* What a log states besides its steps: devices, versions, batch sizes, metrics, layers and warnings. */
#pragma once

#include "parsers/scanner.h"
#include "parsers/size_history.h"

/* What the lines of one format have stated. Zero-initialise it. */
struct format_facts {
    struct facts stated;
    struct size_history sizes;
    double summed_steps;
    struct named_numbers counts; /* of lines, by the metric that counts them */
    size_t latest_layer;
    bool layers_stale; /* of an earlier launch: the next layer replaces them */
};

/* Takes the facts of one match in `text`, but for its sizes. */
void facts_note(struct format_facts *facts, const struct match *match, const struct capture *captures,
                const char *text);

/* Sizes count even where a later line restates them. `step` is that of the line, or NaN. */
void facts_note_sizes(struct format_facts *facts, const struct match *match, const struct capture *captures,
                      const char *text, double step, double order);

struct sizes facts_sizes_of(const struct format_facts *facts, struct launch_span launch);

/* How many steps the times on a line of this rule are for; NaN if the log has not said. */
double facts_steps_in(const struct format_facts *facts, const struct rule *rule);

void facts_start_launch(struct format_facts *facts);
