/* A log format as its YAML file describes it (docs/log-formats.md), and the set of all formats. */
#pragma once

#include "base/yaml_tree.h"

#include "measure/evidence.h"
#include "parsers/needles.h"
#include "parsers/pattern.h"
#include "parsers/size_names.h"

/* What a line says by being there. */
enum meaning {
    MEANS_SIGNATURE = 1 << 0,    /* this framework wrote the log */
    MEANS_LAUNCH = 1 << 1,       /* a new launch starts */
    MEANS_PAUSE = 1 << 2,        /* the next reading includes a pause, such as an evaluation */
    MEANS_TRAINING_BAR = 1 << 3, /* the next bar, or the one with this line's total, is the training's */
    MEANS_TRACEBACK = 1 << 4,    /* a traceback starts */
    MEANS_EXCEPTION = 1 << 5,    /* a traceback ends; without one the line means nothing */
    MEANS_HARMLESS = 1 << 6,     /* the next traceback does not end the run */
    MEANS_EVALUATED = 1 << 7,    /* an evaluation ran up to this line */
    MEANS_SUM = 1 << 8,          /* its times are sums over `summed_steps` */
    MEANS_CHAIN = 1 << 9,        /* the next traceback is of an exception that took the last one's place */
    MEANS_DOUBTFUL =
        1 << 10, /* an error that jobs also survive: it counts only if the log ends early with it */
    MEANS_STARTING = 1 << 11, /* the training begins */
    MEANS_FINISHED = 1 << 12, /* and has run to its end */
    MEANS_GOOD_GRADIENT = 1 << 13,
    MEANS_BAD_GRADIENT = 1 << 14, /* its norm is nan or inf */
    MEANS_CLOSING = 1 << 15,      /* the summary that ends a launch (closings.h) */
    MEANS_ASIDE = 1 << 16,        /* the rest of the line only quotes figures, so none is read by its name */
};

struct patterns {
    struct pattern *items;
    size_t count;
};

enum { USUAL_WEIGHT = 5 }; /* of a failure whose rule names none */

struct rule {
    const struct format *format;
    size_t index; /* in the set */
    struct strlist contains;
    struct patterns patterns; /* alternatives */
    struct patterns fields;
    struct patterns unless;
    unsigned means;
    const struct node *sets; /* a map of fields to constants, or NULL */
    const char *counts;      /* a metric that counts the lines */

    enum cause failure;
    long weight; /* the heaviest failure is the root cause */

    bool is_row; /* it stands for every line with named numbers, which go to the general reader */

    /* The rules under `steps`. */
    bool is_step;
    struct strlist speed_names; /* the speed has one of them, and the vocabulary finds the other figures */
    const char *field;
    const struct unit *unit; /* NULL: that of the last reading */
    struct sample_kind kind;
    long timed_from; /* the speeds of earlier steps mean nothing */
};

/* What a format leaves to the general reader. */
enum generality { GENERAL_NOTHING, GENERAL_COUNTS, GENERAL_SPEEDS };

struct format {
    char *name;
    size_t index; /* in the set */
    struct yaml_tree *tree;
    long priority;
    bool needs_signature;
    bool guess;
    int generality; /* an enum generality */
    unsigned means; /* what any of its rules does */
    bool shipped;
    struct rule *rules; /* the step rules first */
    size_t rule_count;
};

/* Takes over the tree, even on failure. A format that is not shipped has its patterns compiled and checked at
 * once. Call format_free whatever the result. */
bool format_read(struct format *format, const char *name, struct yaml_tree *tree, bool shipped,
                 struct error *err);
void format_free(struct format *format);

struct format_set {
    /* formats[0] holds the rules for every log. The rest are in the order in which they are tried. */
    struct format **formats;
    size_t format_count;
    bool forced; /* the user named the format */

    struct rule **rules;
    size_t rule_count;
    struct needles needles; /* their owners are rule indexes */
    uint64_t *always;       /* a bit for each rule that has no literal */
    bool any_always;
    struct vocabulary *vocabulary;
    struct size_names size_names;
    const struct rule *row_rule; /* NULL if no format leaves anything to the general reader */
    struct pattern stamp, rank;  /* looked for before a step's text */
};

static inline size_t rule_words(const struct format_set *set)
{
    return (set->rule_count + 63) / 64;
}
