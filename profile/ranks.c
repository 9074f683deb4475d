#include "profile/ranks.h"

#include <math.h>

#include "base/memory.h"
#include "profile/blocks.h"
#include "stats/describe.h"
#include "stats/distributions.h"

/* The others must wait longer than the slow rank by this share of a step, and this share of their waiting. */
#define SHARE_OF_STEP 0.02
#define SHARE_OF_WAITING 0.05

/* The chance of naming a slow rank where there is none. */
#define FALSE_ALARMS 0.01

/* Fewer steps than this say too little about their spread, and the size of the gap decides alone. */
enum { FEWEST_TESTED = 5 };

/* With a card, a rank waits inside the communication kernel while its host goes on. */
static double waiting_in(const struct stretch *stretch)
{
    return fmax(stretch->gpu.exposed_communication, stretch->phases[PHASE_COMMUNICATION]);
}

/* Seconds a step in each block. */
static void waiting_by_block(const struct profile *profile, size_t count, double *waiting)
{
    struct blocks blocks = blocks_of(profile, count);
    for (size_t i = 0; i < profile->stretch_count; i++)
        if (blocks.of_stretch[i] >= 0)
            waiting[blocks.of_stretch[i]] +=
                waiting_in(&profile->stretches[i]) / blocks.steps[blocks.of_stretch[i]];
    free(blocks.of_stretch);
}

static struct rank_profile describe_rank(const struct profile *profile)
{
    struct rank_profile rank = { profile->rank, profile_steps(profile), profile_step_seconds(profile),
                                 .gpu = profile->gpu };
    waiting_by_block(profile, 1, &rank.waiting_seconds);
    return rank;
}

static size_t common_block_count(struct profile *const *profiles, size_t count)
{
    size_t fewest = MOST_BLOCKS;
    for (size_t i = 0; i < count; i++) {
        struct blocks blocks = blocks_of(profiles[i], fewest);
        fewest = blocks.count;
        free(blocks.of_stretch);
    }
    return fewest;
}

/* A paired t-test of how much longer the others wait, block by block. Some rank always waits least by chance,
 * so FALSE_ALARMS is divided by the number of ranks. */
static bool stands_out(struct profile *const *profiles, size_t count, size_t suspect)
{
    size_t blocks = common_block_count(profiles, count);
    if (!blocks)
        return false;
    double gaps[MOST_BLOCKS] = { 0 }, own[MOST_BLOCKS] = { 0 };
    waiting_by_block(profiles[suspect], blocks, own);
    for (size_t i = 0; i < count; i++)
        if (i != suspect)
            waiting_by_block(profiles[i], blocks, gaps);
    for (size_t block = 0; block < blocks; block++)
        gaps[block] = gaps[block] / (double)(count - 1) - own[block];

    double gap = stats_mean(gaps, blocks), others = gap + stats_mean(own, blocks);
    if (!(gap > SHARE_OF_STEP * profile_step_seconds(profiles[suspect]) && gap > SHARE_OF_WAITING * others))
        return false;
    if (blocks < FEWEST_TESTED)
        return true;
    double error = sqrt(stats_variance(gaps, blocks) / (double)blocks);
    return gap > error * student_quantile(1 - FALSE_ALARMS / (double)count, (double)(blocks - 1));
}

static int by_rank(const void *left, const void *right)
{
    const struct profile *const *one = left, *const *other = right;
    return ((*one)->rank > (*other)->rank) - ((*one)->rank < (*other)->rank);
}

struct profile *profile_of_ranks(struct profile **profiles, size_t count)
{
    qsort(profiles, count, sizeof(struct profile *), by_rank);
    struct rank_profile *ranks = xcalloc(count, sizeof *ranks);
    size_t least = 0;
    for (size_t i = 0; i < count; i++) {
        ranks[i] = describe_rank(profiles[i]);
        least = ranks[i].waiting_seconds < ranks[least].waiting_seconds ? i : least;
    }
    bool is_slow = count > 1 && stands_out(profiles, count, least);
    struct profile *kept = profiles[is_slow ? least : 0];
    for (size_t i = 0; i < count; i++)
        if (profiles[i] != kept)
            profile_free(profiles[i]);
    free(kept->ranks);
    kept->ranks = ranks;
    kept->rank_count = count;
    kept->slow_rank = is_slow ? kept->rank : -1;
    return kept;
}
