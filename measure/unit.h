/* The units of a speed. Nothing else reads their spelling. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum work { WORK_SAMPLES, WORK_TOKENS, WORK_STEPS, WORK_EPOCHS, WORK_GFLOP, WORK_OTHER };

/* Whether a figure is one card's or that of all cards together. */
enum scope { SCOPE_PER_CARD, SCOPE_GLOBAL };

/* In the order of the enum; NULL-terminated. */
extern const char *const scope_names[];

struct unit {
    const char *name; /* as the record spells it */
    enum work work;
    bool is_time;     /* time for a piece of work, not work a second */
    double scale;     /* to seconds, or to work a second */
    const char *noun; /* of a unit_named: what it counts, in the same words for every spelling */
};

/* The unit that a log's word means, such as "images/sec" or "s/it"; NULL if it is unknown. */
const struct unit *unit_of_word(const char *word, size_t length);

/* What one word counts, such as "imgs"; WORK_OTHER if it is unknown. */
enum work work_of_word(const char *word, size_t length);

/* The seconds in one word such as "ms" or "hours"; 0 if it is no length of time. */
double seconds_of_word(const char *word, size_t length);

/* The unit of a stored speed, which another program may have spelt in any way. It keeps that name, and lasts
 * as long as the program. NULL and "" give the unit of a record that names none. For one thread only. */
const struct unit *unit_named(const char *name);

/* Whether a value in one can be converted to the other. */
bool units_count_alike(const struct unit *left, const struct unit *right);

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
