/* Sets of periods on a trace's clock, in nanoseconds. Zero-initialise one, add to it, and settle it before
 * any other use. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct interval_set {
    struct period {
        int64_t start, end;
        int64_t before; /* the length of all earlier periods */
    } * items;          /* once settled: in order, and apart */
    size_t count;
};

void intervals_add(struct interval_set *set, int64_t start, int64_t end);
void intervals_add_all(struct interval_set *set, const struct interval_set *more);
void intervals_settle(struct interval_set *set);

/* The position of the first period that ends after `time`, or count. */
size_t intervals_after(const struct interval_set *set, int64_t time);

/* How much of the time from start to end lies in the set. */
int64_t intervals_within(const struct interval_set *set, int64_t start, int64_t end);

/* Both leave the set settled. */
void intervals_remove(struct interval_set *set, const struct interval_set *unwanted);
void intervals_keep(struct interval_set *set, const struct interval_set *wanted);

void intervals_free(struct interval_set *set);

static inline int64_t earlier(int64_t one, int64_t other)
{
    return one < other ? one : other;
}

static inline int64_t later(int64_t one, int64_t other)
{
    return one > other ? one : other;
}

static inline double as_seconds(int64_t nanoseconds)
{
    return (double)nanoseconds * 1e-9;
}
