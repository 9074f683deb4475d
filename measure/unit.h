/* The units in which logs print a speed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum work { WORK_SAMPLES, WORK_TOKENS, WORK_STEPS, WORK_EPOCHS, WORK_GFLOP };

/* Whether a figure is one card's or that of all cards together. */
enum scope { SCOPE_PER_CARD, SCOPE_GLOBAL };

/* In the order of the enum; NULL-terminated. */
extern const char *const scope_names[];

struct unit {
    const char *name; /* as the record spells it */
    enum work work;
    bool is_time; /* time for a piece of work, not work a second */
    double scale; /* to seconds, or to work a second */
};

/* The unit that a log's word means, such as "images/sec" or "s/it"; NULL if it is unknown. */
const struct unit *unit_of_word(const char *word, size_t length);

/* Every unit's own name; NULL-terminated. */
extern const char *const unit_names[];

/* samples/s, tokens/s, steps/s, epochs/s or GFLOP/s. */
const struct unit *unit_of_rate(enum work work);

/* A value in `from` as one in `to`, which counts the same work. */
double unit_convert(double value, const struct unit *from, const struct unit *to);

static inline double unit_rate(double value, const struct unit *unit)
{
    return unit->is_time ? 1 / (value * unit->scale) : value * unit->scale;
}
