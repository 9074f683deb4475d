/* Median polish: each night is compared with the nights on other hosts before and after it, so that a change
 * of the whole series is not taken for a difference of hosts. A move to another host for good has no night
 * after it, and stays a change. */
#include "stats/host_offsets.h"

#include <math.h>

#include "base/memory.h"
#include "stats/describe.h"
#include "stats/spikes.h"

enum {
    LEAST_NIGHTS = 3, /* for a median that one bad night cannot move */
    MOST_NIGHTS = 30, /* only a host's first nights, or a later drop on that host would become its offset */
    ROUNDS = 20,      /* of the iteration; each roughly halves the remaining error */
};

/* An offset counts only if it is this many standard errors from 0. */
static const double clear_errors = 3;
static const double error_of_median = 1.25; /* times that of a mean */

struct host {
    size_t nights;
    double offset;
    struct comparison {
        size_t night, before, after;
    } * comparisons;
    size_t count, visits;
};

/* Lists, for each night, the nearest nights on other hosts before and after it. The newest night is left out,
 * since it is the one being judged. */
static void add_comparisons(struct host *all, const size_t *hosts, size_t count)
{
    for (size_t from = 0, to = 1; to + 1 < count; to++) {
        if (hosts[to] == hosts[from])
            continue;
        struct host *host = &all[hosts[from]];
        host->visits += from && host->count < MOST_NIGHTS;
        for (size_t night = from; from && night < to && host->count < MOST_NIGHTS; night++)
            *ARRAY_PUSH(host->comparisons, host->count) = (struct comparison){ night, from - 1, to };
        from = to;
    }
}

static double median_difference(const struct host *host, const struct host *all, const double *values,
                                const size_t *hosts)
{
    double differences[MOST_NIGHTS];
    for (size_t i = 0; i < host->count; i++) {
        struct comparison at = host->comparisons[i];
        double before = values[at.before] - all[hosts[at.before]].offset,
               after = values[at.after] - all[hosts[at.after]].offset;
        differences[i] = values[at.night] - (before + after) / 2;
    }
    return stats_quantile_in_place(differences, host->count, 0.5);
}

void host_offsets_find(const double *values, const size_t *hosts, size_t count, double *offsets)
{
    struct host *all = xcalloc(count + 1, sizeof *all), *usual = all;
    for (size_t i = 0; i < count; i++)
        if (++all[hosts[i]].nights > usual->nights)
            usual = &all[hosts[i]];
    add_comparisons(all, hosts, count);
    for (int round = 0; round < ROUNDS; round++)
        for (struct host *host = all; host < all + count; host++)
            if (host != usual && host->count >= LEAST_NIGHTS)
                host->offset = median_difference(host, all, values, hosts);

    for (size_t i = 0; i < count; i++)
        offsets[i] = values[i] - all[hosts[i]].offset;
    double noise = noise_between_neighbours(offsets, count);
    for (size_t i = 0; i < count; i++) {
        const struct host *host = &all[hosts[i]];
        double error = error_of_median * noise * sqrt(1 / (double)host->count + 0.5 / (double)host->visits);
        offsets[i] = host != usual && host->count < LEAST_NIGHTS ? NAN
                     : fabs(host->offset) > clear_errors * error ? host->offset
                                                                 : 0;
    }
    for (size_t i = 0; i < count; i++)
        free(all[i].comparisons);
    free(all);
}
