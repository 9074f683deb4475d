#include "stats/stretch.h"

#include <math.h>
#include <stdbool.h>

#include "base/memory.h"
#include "stats/distributions.h"

enum {
    NOISE_WINDOW = 60, /* the noise of long ago says little about tonight's */
    BORROW_UP_TO = 20, /* degrees of freedom */
};

/* Keeps t finite for a series that repeats one number. */
static const double least_variance = 1e-10;

static void set_entry(struct stretch *stretch, size_t i, double value, size_t position)
{
    struct stretch_entry *entry = &stretch->entries[i];
    entry->value = value;
    entry->position = position;
    entry[1].sum = entry->sum + value;
    entry[1].squares = entry->squares + value * value;
    entry[1].products = entry->products + (i ? value * entry[-1].value : 0);
}

void stretch_add(struct stretch *stretch, double value, size_t position)
{
    if (!stretch->entries) {
        stretch->entries = array_grow(NULL, 0, sizeof *stretch->entries);
        stretch->origin = value;
    }
    stretch->entries = array_grow(stretch->entries, stretch->count + 1, sizeof *stretch->entries);
    set_entry(stretch, stretch->count++, value - stretch->origin, position);
}

void stretch_cut(struct stretch *stretch, size_t from, size_t to)
{
    for (size_t i = to; i < stretch->count; i++)
        set_entry(stretch, from + i - to, stretch->entries[i].value, stretch->entries[i].position);
    stretch->count -= to - from;
}

double stretch_mean(const struct stretch *stretch, size_t from, size_t to)
{
    return stretch->origin + (stretch->entries[to].sum - stretch->entries[from].sum) / (double)(to - from);
}

void stretch_free(struct stretch *stretch)
{
    free(stretch->entries);
    *stretch = (struct stretch){ 0 };
}

/* About a range's own mean. */
struct scatter {
    double count, squares, products;
};

static struct scatter scatter_of(const struct stretch *stretch, size_t from, size_t to)
{
    const struct stretch_entry *first = &stretch->entries[from], *end = &stretch->entries[to];
    double count = (double)(to - from), sum = end->sum - first->sum, mean = sum / count;
    return (struct scatter){
        .count = count,
        .squares = fmax(0, end->squares - first->squares - sum * mean),
        .products = end->products - first[1].products - mean * (sum + mean - first->value - end[-1].value),
    };
}

/* How many times the variance of a mean exceeds that of independent values. */
static double inflation(double correlation, double count)
{
    if (correlation <= 0)
        return 1;
    double rest = 1 - correlation;
    return (1 + correlation) / rest - 2 * correlation * (1 - pow(correlation, count)) / (count * rest * rest);
}

/* A few dozen values say little about their correlation, and chance alone would often blunt the test. So
 * their own counts only where it is clearly above the least that is assumed. */
static double correlation_of(const struct stretch *stretch, struct scatter before, struct scatter after)
{
    double count = before.count + after.count, squares = before.squares + after.squares;
    double own = squares > least_variance ? (before.products + after.products) / squares : 0;
    own += (2 + 3 * own) / count; /* the estimate's bias, with two means fitted */
    bool clear = count >= 15 && own > stretch->common.correlation &&
                 pow(own - stretch->common.correlation, 2) * count > 2.2 * 2.2;
    return fmin(clear ? own : stretch->common.correlation, 0.9);
}

static struct stretch_test split_at(const struct stretch *stretch, size_t at, size_t end, bool correlated)
{
    struct scatter before = scatter_of(stretch, at > NOISE_WINDOW ? at - NOISE_WINDOW : 0, at);
    struct scatter after = scatter_of(stretch, at, end);
    double correlation = correlated ? correlation_of(stretch, before, after) : 0;
    double borrowed = fmax(0, fmin(stretch->borrowed_freedom, BORROW_UP_TO - (before.count - 1)));
    double squares_before = before.squares + borrowed * stretch->borrowed_variance;
    double freedom_before = before.count - inflation(correlation, before.count) + borrowed;
    double after_inflation = inflation(correlation, after.count);
    double freedom = fmax(freedom_before + after.count - after_inflation, 1e-3);
    double variance = fmax((squares_before + after.squares) / freedom, least_variance);

    /* Most false alarms come from nights that happened to agree too well, which other series can expose. They
     * never lower the variance, and have no say about a series that is plainly unlike them. */
    if (variance < 2 * stretch->common.variance && variance > stretch->common.variance / 4) {
        double own = freedom;
        freedom += stretch->common.freedom;
        variance += fmax(0, stretch->common.variance - variance) * (1 - own / freedom);
    }

    struct stretch_test split = {
        .at = at,
        .end = end,
        .before = stretch_mean(stretch, 0, at),
        .after = stretch_mean(stretch, at, end),
        .noise_before = sqrt(fmax(squares_before / fmax(freedom_before, 1), least_variance)),
        .freedom = freedom * (1 - correlation * correlation) / (1 + correlation * correlation),
    };
    double share = inflation(correlation, (double)at) / (double)at + after_inflation / after.count;
    /* A drop counts as the share that was lost: its logarithm would overstate the dips of a noisy series. */
    double change = split.after - split.before;
    split.t = (change < 0 ? expm1(change) : change) / sqrt(variance * share);
    return split;
}

struct stretch_test stretch_split(const struct stretch *stretch, size_t at, size_t end)
{
    return split_at(stretch, at, end, true);
}

struct stretch_test stretch_split_independent(const struct stretch *stretch, size_t at, size_t end)
{
    return split_at(stretch, at, end, false);
}

double split_p_value(const struct stretch_test *split)
{
    return student_cdf(-fabs(split->t), split->freedom);
}
