#include "profile/turns.h"

#include <math.h>

#include "base/memory.h"
#include "profile/ranks.h"

static bool is_the_frameworks(enum lane lane)
{
    return lane == LANE_OPERATORS || lane == LANE_GPU;
}

void profile_turns_add(struct profile_turns *turns, struct profile *turn)
{
    bool has_operators = false;
    for (size_t i = 0; i < turn->place_count; i++)
        has_operators |= is_the_frameworks(turn->places[i].lane);
    turns->lacks_operators |= !has_operators;
    for (size_t i = 0; i < turns->rank_count; i++) {
        if (turns->ranks[i]->rank == turn->rank) {
            profile_append(turns->ranks[i], turn);
            profile_free(turn);
            return;
        }
    }
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
    *ARRAY_PUSH(turns->ranks, turns->rank_count) = turn;
}

double profile_turns_steps(const struct profile_turns *turns)
{
    double steps = turns->rank_count ? INFINITY : 0;
    for (size_t i = 0; i < turns->rank_count; i++)
        steps = fmin(steps, profile_steps(turns->ranks[i]));
    return steps;
}

static struct profile *copy_of(const struct profile *profile, bool with_operators)
{
    struct profile chosen = *profile;
    chosen.places = xcalloc(profile->place_count + 1, sizeof *chosen.places);
    chosen.place_count = 0;
    uint32_t *numbers = xcalloc(profile->place_count + 1, sizeof *numbers);
    for (size_t i = 0; i < profile->place_count; i++) {
        struct tree_place place = profile->places[i];
        if (!with_operators && is_the_frameworks(place.lane))
            continue;
        place.parent = place.parent == NO_PLACE ? NO_PLACE : numbers[place.parent];
        numbers[i] = (uint32_t)chosen.place_count;
        chosen.places[chosen.place_count++] = place;
    }
    struct profile *copy = profile_new();
    profile_append(copy, &chosen);
    free(numbers);
    free(chosen.places);
    return copy;
}

struct profile *profile_turns_join(const struct profile_turns *turns, bool with_operators)
{
    if (turns->rank_count < 2)
        return turns->rank_count ? copy_of(turns->ranks[0], with_operators) : profile_new();
    struct profile **copies = xcalloc(turns->rank_count, sizeof(struct profile *));
    for (size_t i = 0; i < turns->rank_count; i++)
        copies[i] = copy_of(turns->ranks[i], with_operators);
    struct profile *joined = profile_of_ranks(copies, turns->rank_count);
    free(copies);
    return joined;
}

void profile_turns_free(struct profile_turns *turns)
{
    for (size_t i = 0; i < turns->rank_count; i++)
        profile_free(turns->ranks[i]);
    free(turns->ranks);
    *turns = (struct profile_turns){ 0 };
}
