#include "profile/compare/tally.h"

#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"

static struct entry *find_entry(struct tally *tally, enum lane lane, enum phase phase, enum side side,
                                uint32_t place)
{
    uint32_t key[] = { lane, phase, place == NO_PLACE ? NO_NAME : tally->places[side][place].key };
    uint32_t number = names_add(&tally->entry_keys, key, sizeof key);
    if (number == tally->entry_count)
        *ARRAY_PUSH(tally->entries, tally->entry_count) =
            (struct entry){ lane, phase, key[2],
                            place == NO_PLACE ? NULL : &tally->profiles[side]->places[place].frame };
    return &tally->entries[number];
}

static void learn_places(struct tally *tally, enum side side)
{
    const struct profile *profile = tally->profiles[side];
    struct place_facts *facts = tally->places[side] = xcalloc(profile->place_count + 1, sizeof *facts);
    struct buf key = { 0 };
    for (uint32_t i = 0; i < profile->place_count; i++) {
        const struct tree_place *place = &profile->places[i];
        bool is_root = place->parent == NO_PLACE;
        buf_truncate(&key, 0);
        buf_add(&key, place->frame.name, strlen(place->frame.name) + 1);
        buf_add_text(&key, place->frame.file ? place->frame.file : "");
        double sums[MOST_BLOCKS] = { 0 };
        blocks_add_place(&tally->blocks[side], place, 1 / tally->blocks[side].all_steps, sums);
        facts[i] = (struct place_facts){
            .key = names_add(&tally->keys, key.data, key.length),
            .owner = place->frame.kind == FRAME_OWN ? i
                     : is_root                      ? NO_PLACE
                                                    : facts[place->parent].owner,
            .entry = NO_NAME,
            .depth = is_root ? 1 : facts[place->parent].depth + 1,
        };
        for (size_t block = 0; block < MOST_BLOCKS; block++)
            facts[i].seconds += sums[block];
    }
    buf_free(&key);
}

static void add_stretches(struct tally *tally, enum side side)
{
    const struct profile *profile = tally->profiles[side];
    for (size_t i = 0; i < profile->stretch_count; i++) {
        const struct stretch *stretch = &profile->stretches[i];
        int block = tally->blocks[side].of_stretch[i];
        if (block < 0)
            continue;
        tally->steps.at[side][block] += stretch->steps;
        /* A host that runs ahead of the card has its wait still to come. */
        double lag = profile->card_lag * stretch->steps / tally->blocks[side].all_steps;
        tally->waits.at[side][block] += lag;
        tally->whole.at[side][block] += stretch->seconds + lag;
        tally->card_idle.at[side][block] += stretch->gpu.idle;
        for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
            tally->host[phase].at[side][block] += stretch->phases[phase];
            /* Without stacks, all that is known of Python's time is what the operators leave. */
            if (!tally->both_have[LANE_PYTHON])
                find_entry(tally, LANE_PYTHON, phase, side, NO_PLACE)->time.at[side][block] +=
                    stretch->phases[phase];
        }
    }
}

/* The place that names the entry: the user's function, the operator, or a kernel's operator. */
static uint32_t naming_place(const struct tally *tally, enum side side, uint32_t number)
{
    const struct tree_place *places = tally->profiles[side]->places, *place = &places[number];
    if (place->lane == LANE_PYTHON || place->lane == LANE_WORKERS)
        return tally->places[side][number].owner;
    bool has_operator = place->frame.kind == FRAME_KERNEL && place->parent != NO_PLACE &&
                        places[place->parent].frame.kind == FRAME_OPERATOR;
    return has_operator ? place->parent : number;
}

static void add_place(struct tally *tally, enum side side, uint32_t number)
{
    const struct tree_place *place = &tally->profiles[side]->places[number];
    const struct blocks *blocks = &tally->blocks[side];
    struct place_facts *facts = &tally->places[side][number];
    enum frame_kind kind = place->frame.kind;
    if (place->lane == LANE_OPERATORS) {
        uint32_t caller = tally->both_have[LANE_PYTHON] ? facts->owner : NO_PLACE;
        blocks_add_place(blocks, place, -1,
                         find_entry(tally, LANE_PYTHON, place->phase, side, caller)->time.at[side]);
    }
    if (place->lane == LANE_GPU)
        blocks_add_place(blocks, place, 1, tally->card[place->phase].at[side]);
    if (kind == FRAME_WAIT) {
        blocks_add_place(blocks, place, 1, tally->waits.at[side]);
        blocks_add_place(blocks, place, -1, tally->host[place->phase].at[side]);
    }
    bool holds_functions = place->lane == LANE_PYTHON || place->lane == LANE_WORKERS;
    if (holds_functions || kind == FRAME_OPERATOR || kind == FRAME_KERNEL) {
        uint32_t naming = naming_place(tally, side, number);
        struct entry *entry = find_entry(tally, place->lane, place->phase, side, naming);
        facts->entry = (uint32_t)(entry - tally->entries);
        blocks_add_place(blocks, place, 1, entry->time.at[side]);
        entry->calls[side] += naming == number ? place->calls / blocks->all_steps : 0;
    }
}

struct tally *tally_new(const struct profile *before, const struct profile *after)
{
    struct tally *tally = xcalloc(1, sizeof *tally);
    tally->profiles[BEFORE] = before;
    tally->profiles[AFTER] = after;
    bool has[SIDES][LANE_COUNT] = { 0 };
    for (enum side side = 0; side < SIDES; side++) {
        tally->blocks[side] = blocks_of(tally->profiles[side], MOST_BLOCKS);
        learn_places(tally, side);
        for (size_t i = 0; i < tally->profiles[side]->place_count; i++)
            has[side][tally->profiles[side]->places[i].lane] = true;
    }
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        tally->both_have[lane] = has[BEFORE][lane] && has[AFTER][lane];
        tally->either_has[lane] = has[BEFORE][lane] || has[AFTER][lane];
    }
    for (enum side side = 0; side < SIDES; side++) {
        add_stretches(tally, side);
        for (uint32_t i = 0; i < tally->profiles[side]->place_count; i++)
            if (tally->both_have[tally->profiles[side]->places[i].lane])
                add_place(tally, side, i);
    }
    return tally;
}

void tally_free(struct tally *tally)
{
    for (enum side side = 0; side < SIDES; side++) {
        free(tally->blocks[side].of_stretch);
        free(tally->places[side]);
    }
    free(tally->entries);
    names_free(&tally->keys);
    names_free(&tally->entry_keys);
    free(tally);
}

double tally_mean(const struct tally *tally, const struct block_times *times, enum side side)
{
    double sum = 0;
    for (size_t block = 0; block < MOST_BLOCKS; block++)
        sum += times->at[side][block];
    return sum / tally->blocks[side].all_steps;
}

double tally_gain(const struct tally *tally, const struct block_times *times)
{
    return tally_mean(tally, times, AFTER) - tally_mean(tally, times, BEFORE);
}

void block_times_add(struct block_times *sum, const struct block_times *more, double weight)
{
    for (enum side side = 0; side < SIDES; side++)
        for (size_t block = 0; block < MOST_BLOCKS; block++)
            sum->at[side][block] += weight * more->at[side][block];
}
