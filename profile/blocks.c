#include "profile/blocks.h"

#include "base/memory.h"

static bool is_whole(const struct stretch *stretch)
{
    return !stretch->is_stub && stretch->steps > 0;
}

struct blocks blocks_of(const struct profile *profile, size_t most)
{
    size_t whole = 0, seen = 0;
    for (size_t i = 0; i < profile->stretch_count; i++)
        whole += is_whole(&profile->stretches[i]);
    struct blocks blocks = { whole < most ? whole : most, xcalloc(profile->stretch_count + 1, sizeof(int)) };
    for (size_t i = 0; i < profile->stretch_count; i++) {
        const struct stretch *stretch = &profile->stretches[i];
        blocks.of_stretch[i] = whole && is_whole(stretch) ? (int)(seen++ * blocks.count / whole) : -1;
        if (blocks.of_stretch[i] >= 0) {
            blocks.steps[blocks.of_stretch[i]] += stretch->steps;
            blocks.all_steps += stretch->steps;
        }
    }
    return blocks;
}

void blocks_add_place(const struct blocks *blocks, const struct tree_place *place, double weight,
                      double *sums)
{
    for (size_t i = 0; i < place->filled; i++)
        if (blocks->of_stretch[i] >= 0)
            sums[blocks->of_stretch[i]] += weight * place->seconds[i];
}

double place_seconds(const struct tree_place *place)
{
    double seconds = 0;
    for (size_t i = 0; i < place->filled; i++)
        seconds += place->seconds[i];
    return seconds;
}
