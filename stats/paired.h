/* Is B faster than A? A sequential test on pairs of turns that met the same noise (docs/methods.md).
 * Changes are of B's speed, as shares: -0.05 means that B does 5% less work a second. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "stats/turn.h"

enum paired_verdict { PAIRED_INCONCLUSIVE, PAIRED_SAME, PAIRED_FASTER, PAIRED_SLOWER };

/* NaN where there are too few pairs. */
struct change {
    double value, low, high;
};

struct paired_result {
    enum paired_verdict verdict;
    struct change
        change; /* the verdict is about this: the typical pair, and the stalls that are a side's own */
    struct change typical; /* in the typical pair */
    struct change total;   /* of all work ÷ all time, with every delay that the machine caused */
    bool counts_stalls;    /* `change` is more than `typical` */
    bool open_stalls;      /* there is no verdict, because of stalls that may or may not be a side's own */
    double speed_a, speed_b;
    size_t pairs; /* after any that still belonged to a warm-up */
};

/* Set the first two fields and zero the rest. */
struct paired_test {
    double margin; /* a change smaller than this does not matter */
    double pivot;  /* verdicts say on which side of this change B lies: 0, except to tell two levels apart */
    struct turn_pair *pairs;
    size_t count;
    size_t long_count; /* the pairs of the first, long start, which show the stalls; 0 while it lasts */
    size_t next_look, looks;
};

void paired_add(struct paired_test *test, struct turn_pair pair);

/* May be called after every pair. Returns true, and sets the result, if the answer is so clear that the test
 * may stop. `unseen` is the share of time that the jobs might yet lose to stalls which they have not reached.
 * It is 0 once the long start is over. */
bool paired_stop_early(struct paired_test *test, double unseen, struct paired_result *result);

/* Whether stalls were seen that would change the answer, but too few to count. More of this start may tell.
 */
bool paired_stalls_are_open(const struct paired_test *test);

/* Later pairs are of starts too brief to reach the stalls, and tell only of the typical step. */
void paired_end_long_starts(struct paired_test *test);

/* How long a job trained in the leading pairs that are left out as a warm-up. */
double paired_warmup_seconds(const struct paired_test *test);

/* For a test that did not stop early. With the early looks, its intervals miss at most 5% of the time. */
struct paired_result paired_conclude(const struct paired_test *test);

/* The drop, as a positive share, that a test with this margin should be able to rule out. */
double paired_drop_to_rule_out(double margin);

/* Whether more pairs should be made: noise could hide such a drop, or could have faked the one that shows. A
 * drop must be as sure as at an early look, so going on until this is false adds almost no false alarms. */
bool paired_is_too_noisy(const struct paired_test *test);

void paired_free(struct paired_test *test);
const char *paired_verdict_name(enum paired_verdict verdict);
