/* Two profiles' times side by side, summed into entries: the things that can be named as a cause. */
#pragma once

#include "profile/blocks.h"
#include "profile/names.h"

enum side { BEFORE, AFTER, SIDES };

/* The seconds of each block of each side. */
struct block_times {
    double at[SIDES][MOST_BLOCKS];
};

/* An operator in one phase, on the host or on the card, wherever it is called. Or one of the user's functions
 * in one phase, with the library code that it calls but without the operators. So no time is in two entries.
 */
struct entry {
    enum lane lane;
    enum phase phase;
    uint32_t key;              /* NO_NAME for the time that is in none of the user's functions */
    const struct frame *frame; /* NULL for that */
    struct block_times time;
    double calls[SIDES]; /* a step */
};

/* What is known of a place. A key stands for a name and a file, on both sides. */
struct place_facts {
    uint32_t key;
    uint32_t owner; /* the innermost of the user's functions at or above the place, or NO_PLACE */
    uint32_t entry; /* or NO_NAME */
    uint32_t depth;
    double seconds; /* its own, a step */
};

struct tally {
    const struct profile *profiles[SIDES];
    struct blocks blocks[SIDES];
    struct place_facts *places[SIDES];
    bool both_have[LANE_COUNT], either_has[LANE_COUNT];

    struct entry *entries;
    size_t entry_count;
    struct names keys, entry_keys;

    struct block_times steps; /* counts, not seconds */
    struct block_times whole;
    struct block_times host[PHASE_COUNT]; /* without the waits for the card */
    struct block_times card[PHASE_COUNT];
    struct block_times waits, card_idle;
};

/* Both profiles need a whole step, and must outlive the tally. */
struct tally *tally_new(const struct profile *before, const struct profile *after);
void tally_free(struct tally *tally);

/* Seconds a step, and what that grew by. */
double tally_mean(const struct tally *tally, const struct block_times *times, enum side side);
double tally_gain(const struct tally *tally, const struct block_times *times);

void block_times_add(struct block_times *sum, const struct block_times *more, double weight);
