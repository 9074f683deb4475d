/* The start is cut off, piece by piece, for as long as it differs from the rest by more than the noise
 * explains. The usual rule (MSER) stops once single steps look normal. It would keep a faint tail of the
 * warm-up, which moves the mean of thousands of steps by several standard errors. */
#include "stats/warmup.h"

#include <math.h>
#include <stdbool.h>

#include "stats/describe.h"
#include "stats/shape.h"

static const double EVIDENCE = 2.7; /* in standard errors */

/* An unusual start of up to BRIEF_VALUES values, or 1/BRIEF_PART of the run, is a warm-up even if it is fast,
 * as when a prefetch queue drains. */
enum { BRIEF_VALUES = 10, BRIEF_PART = 25 };

/* A slow start that is longer than this share of the run is another level, unless it fades. */
static const double LONGEST_PLATEAU = 0.3;

/* A warm-up that fades goes on for a while after it is lost in the noise. So it is lengthened by UNSEEN_TAIL
 * of itself, or doubled if that costs less than LITTLE_OF_RUN. */
static const double UNSEEN_TAIL = 0.4, LITTLE_OF_RUN = 0.06;

/* The standard error of a mean of `length` values, for AR(1) noise like that of `rest`. */
static double error_of_piece(const double *rest, size_t count, size_t length)
{
    double mean = stats_mean(rest, count), squares = 0, products = 0;
    for (size_t i = 0; i < count; i++) {
        squares += (rest[i] - mean) * (rest[i] - mean);
        products += i ? (rest[i] - mean) * (rest[i - 1] - mean) : 0;
    }
    double correlation = squares > 0 ? fmax(0, products / squares) : 0;
    double memory = (1 + correlation) / (1 - correlation);
    double share = memory / ((double)length + memory - 1) + memory / ((double)count + memory);
    /* Two or three values can agree by chance, so they are not taken to prove that there is no noise. */
    return hypot(sqrt(share * squares / (double)count), 0.15 / ((double)count * (double)count));
}

/* The typical level of the first and of the last quarter of a warm-up, above that of what follows it. */
struct excess {
    double early, late;
};

static struct excess excess_of(const double *levels, size_t cut, size_t end)
{
    size_t quarter = (cut + 3) / 4;
    double rest = stats_median(levels + cut, end - cut);
    return (struct excess){ stats_median(levels, quarter) - rest,
                            stats_median(levels + cut - quarter, quarter) - rest };
}

static bool looks_like_warmup(const double *levels, size_t count, size_t cut, size_t end, double difference)
{
    if (cut <= BRIEF_VALUES || cut <= count / BRIEF_PART)
        return true;
    struct excess excess = excess_of(levels, cut, end);
    return difference > 0 &&
           ((double)cut <= LONGEST_PLATEAU * (double)count || excess.late < excess.early / 4);
}

static size_t with_unseen_tail(const double *levels, size_t count, size_t cut)
{
    if (cut <= BRIEF_VALUES)
        return cut;
    struct excess excess = excess_of(levels, cut, count);
    if (excess.late > 0.7 * excess.early || excess.late > 4 * stats_mad(levels + cut, count - cut))
        return cut;
    double tail = fmax(UNSEEN_TAIL * (double)cut, fmin((double)cut, LITTLE_OF_RUN * (double)count));
    size_t longer = cut + (size_t)tail;
    return longer < count / 2 ? longer : count / 2;
}

size_t warmup_length(const double *levels, size_t count)
{
    /* The next cut is sought up to `last`, among the values up to `end`. */
    size_t cut = 0, last = count / 2, end = count;
    double later_change = 0;
    while (cut < last) {
        struct level_split split = shape_best_split(levels + cut, end - cut, 1, last - cut);
        if (split.at == 0)
            break;
        size_t next = cut + split.at;
        double least = EVIDENCE * error_of_piece(levels + next, count - next, split.at);
        /* If a later drift was found, its first half differs from the rest too, but less. That is no
         * warm-up. */
        if (fabs(split.difference) <= fmax(least, 0.75 * later_change)) {
            /* A long swing of the noise may outweigh a few steps that are plainly slow. */
            last = split.at > BRIEF_VALUES ? cut + BRIEF_VALUES : cut;
        } else if (looks_like_warmup(levels, count, next, end, split.difference)) {
            cut = next;
        } else {
            /* This is a later change. The warm-up, if there is one, lies before it. */
            later_change = fabs(split.difference);
            end = next;
            last = end * 3 / 4;
        }
    }
    return with_unseen_tail(levels, count, cut);
}
