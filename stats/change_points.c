/* Optimal partitioning (Jackson et al. 2005) by penalised likelihood, over the positions that a moving-sum
 * scan proposes. Benchmark noise is seldom independent: machines warm up, fill up and follow the time of day,
 * and a method that assumes independence cuts each such wave into steps. So the series is partitioned under
 * several models of its noise, and the one that explains it best decides. */
#include "stats/change_points.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "base/memory.h"
#include "stats/describe.h"
#include "stats/spikes.h"

/* NEARBY values on each side of a step give its local noise. The search keeps OPEN_STARTS candidates for the
 * start of the current level. Cycles from a week to two months are tried. */
enum { NEARBY = 15, OPEN_STARTS = 6, SHORTEST_LEVEL = 3, SHORTEST_PERIOD = 7, LONGEST_PERIOD = 60 };
static const double proposal_threshold = 3; /* in standard deviations */

/* A Kalman filter gives the likelihood of one level under correlated noise, a value at a time. The noise is
 * independent noise of variance 1, plus a damped stochastic cycle. With no period, the cycle is a first-order
 * autoregression. */
struct noise_model {
    double memory; /* the share of the cycle that is left one value later */
    double wander; /* the cycle's variance */
    double period; /* in values, or 0 */
};

struct planar {
    double x, y;
};

enum { FILTER_SETTLES = 64 };

/* By position within a level. It does not depend on the data. */
struct filter {
    struct planar turn; /* one step of the cycle, as a complex number */
    struct {
        struct planar gain;
        double precision, log_variance;
    } at[FILTER_SETTLES];
};

/* Generalised least squares for a level's mean: the values and a constant go through the same filter.
 * Zero-initialise it. */
struct fit {
    size_t count;
    struct planar value_state, unit_state;
    double value_value, value_unit, unit_unit;
    double log_variances;
};

static inline struct planar planar_turned(struct planar turn, double x, double y)
{
    return (struct planar){ turn.x * x - turn.y * y, turn.y * x + turn.x * y };
}

/* Inline, because a search for change points spends its time here. */
static inline void fit_add(struct fit *fit, const struct filter *filter, double value)
{
    size_t i = fit->count < FILTER_SETTLES ? fit->count : FILTER_SETTLES - 1;
    struct planar gain = filter->at[i].gain, values = fit->value_state, units = fit->unit_state;
    double surprise = value - values.x, unit = 1 - units.x;
    fit->value_value += surprise * surprise * filter->at[i].precision;
    fit->value_unit += surprise * unit * filter->at[i].precision;
    fit->unit_unit += unit * unit * filter->at[i].precision;
    fit->log_variances += filter->at[i].log_variance;
    fit->value_state =
        planar_turned(filter->turn, values.x + gain.x * surprise, values.y + gain.y * surprise);
    fit->unit_state = planar_turned(filter->turn, units.x + gain.x * unit, units.y + gain.y * unit);
    fit->count++;
}

static struct filter filter_for(struct noise_model model)
{
    double angle = model.period > 0 ? 2 * M_PI / model.period : 0;
    struct filter filter = { .turn = { model.memory * cos(angle), model.memory * sin(angle) } };
    double renewed = (1 - model.memory * model.memory) * model.wander;
    double xx = model.wander, xy = 0, yy = model.wander; /* the covariance of the cycle's state */
    for (size_t i = 0; i < FILTER_SETTLES; i++) {
        struct planar gain = { xx / (xx + 1), xy / (xx + 1) };
        filter.at[i].gain = gain;
        filter.at[i].precision = 1 / (xx + 1);
        filter.at[i].log_variance = log(xx + 1);

        /* The covariance once this value is seen, turned by columns and then by rows. */
        struct planar left = planar_turned(filter.turn, gain.x, gain.y);
        struct planar right = planar_turned(filter.turn, gain.y, yy - gain.y * xy);
        struct planar top = planar_turned(filter.turn, left.x, right.x);
        xx = top.x + renewed;
        xy = top.y;
        yy = planar_turned(filter.turn, left.y, right.y).y + renewed;
    }
    return filter;
}

static double fit_mean(const struct fit *fit)
{
    return fit->value_unit / fit->unit_unit;
}

/* The weighted squares of the surprises about that mean. */
static double fit_squares(const struct fit *fit)
{
    return fmax(0, fit->value_value - fit->value_unit * fit_mean(fit));
}

static const struct noise_model independent = { 0 };
/* A coarse grid of memory and strength, from mild correlation to nearly a random walk. */
static const struct noise_model wandering[] = {
    { 0.4, 10 }, { 0.7, 1 },  { 0.7, 10 }, { 0.9, 0.5 }, { 0.9, 2 },
    { 0.9, 10 }, { 0.9, 50 }, { 0.97, 2 }, { 0.97, 10 },
};

/* What a level costs besides its squared errors. The second term is the cost of estimating its mean. Because
 * of it, a small step between two long levels needs more evidence than a short, clear excursion. */
static double fit_overhead(const struct fit *fit, double variance)
{
    return fit->log_variances + log1p(fit->unit_unit / variance);
}

/* -2 log likelihood, less what all partitions share. */
static double fit_cost(const struct fit *fit, double variance)
{
    return fit->count < SHORTEST_LEVEL ? INFINITY : fit_squares(fit) / variance + fit_overhead(fit, variance);
}

struct problem {
    double *values; /* without spikes, centred, in units of the noise between neighbours */
    size_t count;
    size_t *proposals; /* 0, the positions where a level may start, and count */
    size_t proposal_count;
    double penalty; /* for each change point */
};

/* Marks where the means of the `width` values to either side differ most. */
static void propose_at_width(const double *sums, size_t count, size_t width, bool *proposed)
{
    size_t best = 0;
    double best_score = 0;
    for (size_t i = SHORTEST_LEVEL; i + SHORTEST_LEVEL <= count; i++) {
        size_t from = i > width ? i - width : 0, to = i + width < count ? i + width : count;
        double left = (double)(i - from), right = (double)(to - i);
        double contrast = (sums[to] - sums[i]) * left - (sums[i] - sums[from]) * right;
        double score = contrast * contrast / (left * right * (left + right));
        if (best && i - best >= width / 2 + 2) {
            proposed[best] = true;
            best = 0;
        }
        if (score > proposal_threshold * proposal_threshold && score > best_score)
            best = i;
        best_score = best && best != i ? best_score : score;
    }
    proposed[best] = true;
}

static void propose(struct problem *problem)
{
    size_t count = problem->count;
    double *sums = xcalloc(count + 1, sizeof *sums);
    bool *proposed = xcalloc(count + 1, sizeof *proposed);
    for (size_t i = 0; i < count; i++)
        sums[i + 1] = sums[i] + problem->values[i];
    for (size_t width = 2; width < count; width *= 2)
        propose_at_width(sums, count, width, proposed);
    proposed[0] = proposed[count] = true;
    for (size_t i = 0; i <= count; i++)
        if (proposed[i])
            *ARRAY_PUSH(problem->proposals, problem->proposal_count) = i;
    free(proposed);
    free(sums);
}

struct partition {
    struct noise_model model;
    struct change_points points;
    double variance; /* of the independent noise */
    double cost;     /* comparable between models */
};

/* The cheapest way to reach a proposal. */
struct route {
    double cost;
    size_t from, changes;
};

/* Drops the starts that have fallen too far behind to win again (as PELT does), and the worst of the rest if
 * there are too many, which keeps the search linear. A start that is too young to have a cost stays. */
static size_t close_starts(size_t *open, size_t count, const double *costs, double hopeless)
{
    size_t kept = 0, worst = 0;
    double worst_cost = -INFINITY;
    for (size_t o = 0; o < count; o++) {
        if (isfinite(costs[o]) && costs[o] > hopeless)
            continue;
        if (isfinite(costs[o]) && costs[o] > worst_cost) {
            worst_cost = costs[o];
            worst = kept;
        }
        open[kept++] = open[o];
    }
    if (kept > OPEN_STARTS)
        open[worst] = open[--kept];
    return kept;
}

static struct change_points cheapest_partition(const struct problem *problem, const struct filter *filter,
                                               double variance)
{
    size_t last = problem->proposal_count - 1;
    struct route *routes = xcalloc(last + 1, sizeof *routes);
    struct fit *fits = xcalloc(last + 1, sizeof *fits);
    double *costs = xcalloc(last + 1, sizeof *costs);
    size_t *open = xcalloc(last + 1, sizeof *open), open_count = 1;
    for (size_t to = 1; to <= last; to++) {
        routes[to].cost = INFINITY;
        for (size_t i = problem->proposals[to - 1]; i < problem->proposals[to]; i++)
            for (size_t o = 0; o < open_count; o++)
                fit_add(&fits[open[o]], filter, problem->values[i]);
        for (size_t o = 0; o < open_count; o++) {
            size_t from = open[o];
            costs[o] = routes[from].cost + fit_cost(&fits[from], variance) + problem->penalty;
            if (costs[o] < routes[to].cost)
                routes[to] = (struct route){ costs[o], from, routes[from].changes + (from > 0) };
        }
        open_count = close_starts(open, open_count, costs, routes[to].cost + 2 * problem->penalty);
        open[open_count] = to;
        open_count += isfinite(routes[to].cost);
    }

    struct change_points points = { xcalloc(routes[last].changes + 1, sizeof(size_t)), routes[last].changes };
    for (size_t i = points.count, at = routes[last].from; i > 0; at = routes[at].from)
        points.starts[--i] = problem->proposals[at];
    free(open);
    free(costs);
    free(fits);
    free(routes);
    return points;
}

static size_t level_start(const struct change_points *points, size_t level)
{
    return level ? points->starts[level - 1] : 0;
}

static size_t level_end(const struct change_points *points, size_t level, size_t count)
{
    return level < points->count ? points->starts[level] : count;
}

/* Moves each point to the best position between its neighbours. The noise model is the same backwards in
 * time, so one pass in each direction gives the cost of every position. */
static void refine(const struct problem *problem, const struct filter *filter, struct partition *partition)
{
    struct change_points *points = &partition->points;
    double *costs = xcalloc(problem->count + 1, sizeof *costs);
    for (size_t p = 0; p < points->count; p++) {
        size_t from = level_start(points, p), to = level_end(points, p + 1, problem->count);
        struct fit forward = { 0 }, backward = { 0 };
        for (size_t i = from; i < to; i++) {
            costs[i] = fit_cost(&forward, partition->variance);
            fit_add(&forward, filter, problem->values[i]);
        }
        double best = INFINITY;
        for (size_t i = to - 1; i > from; i--) {
            fit_add(&backward, filter, problem->values[i]);
            double cost = costs[i] + fit_cost(&backward, partition->variance);
            if (cost < best) {
                best = cost;
                points->starts[p] = i;
            }
        }
    }
    free(costs);
}

static struct fit fit_range(const struct problem *problem, const struct filter *filter, size_t from,
                            size_t to)
{
    struct fit fit = { 0 };
    for (size_t i = from; i < to; i++)
        fit_add(&fit, filter, problem->values[i]);
    return fit;
}

static void price(const struct problem *problem, const struct filter *filter, struct partition *partition)
{
    const struct change_points *points = &partition->points;
    double squares = 0, log_variances = 0, count = (double)problem->count;
    for (size_t level = 0; level <= points->count; level++) {
        struct fit fit =
            fit_range(problem, filter, level_start(points, level), level_end(points, level, problem->count));
        squares += fit_squares(&fit);
        log_variances += fit_overhead(&fit, partition->variance);
    }
    squares = fmax(squares, 1e-3 * count); /* a series with no noise */
    partition->variance = squares / (count - 1 - 2 * (double)points->count);
    partition->cost = count * log(squares / count) + log_variances + problem->penalty * (double)points->count;
}

static struct partition partition_under(const struct problem *problem, struct noise_model model,
                                        double to_beat)
{
    struct filter filter = filter_for(model);
    struct partition partition = { .model = model, .variance = 1 / (1 + model.wander * (1 - filter.turn.x)) };
    /* The first round has only the neighbours' estimate of the variance; the second has the residuals'. */
    for (int round = 0; round < 2; round++) {
        free(partition.points.starts);
        partition.points = cheapest_partition(problem, &filter, partition.variance);
        refine(problem, &filter, &partition);
        double assumed = partition.variance;
        price(problem, &filter, &partition);
        if ((!partition.points.count && partition.variance > assumed) ||
            partition.cost > to_beat + 2 * problem->penalty)
            break;
    }
    if (model.wander > 0)
        /* Schwarz's penalty (BIC) for two more parameters. */
        partition.cost += 2 * log((double)problem->count);
    return partition;
}

static void try_model(const struct problem *problem, struct noise_model model, struct partition *best)
{
    struct partition other = partition_under(problem, model, best->cost);
    free(other.cost < best->cost ? best->points.starts : other.points.starts);
    if (other.cost < best->cost)
        *best = other;
}

static struct partition best_partition(const struct problem *problem)
{
    struct partition best = partition_under(problem, independent, INFINITY);
    if (!best.points.count)
        return best;
    for (size_t m = 0; m < COUNT_OF(wandering); m++)
        try_model(problem, wandering[m], &best);

    /* Noise that wanders may be a cycle, which returns to its level and so hides fewer steps. */
    double wander = best.model.wander;
    for (size_t period = SHORTEST_PERIOD;
         wander > 0 && period <= LONGEST_PERIOD && 3 * period < problem->count; period += (period + 1) / 4)
        try_model(problem, (struct noise_model){ 0.97, wander, (double)period }, &best);
    return best;
}

/* The evidence for one step, judged by the noise of the two levels beside it. The partition assumed one
 * variance throughout, which overrates a step within a noisy stretch. The shorter level's variance counts
 * more, since its mean is the less certain. */
static double local_evidence(const struct problem *problem, const struct partition *partition,
                             const struct filter *filter, size_t point, double least_step)
{
    size_t from = level_start(&partition->points, point), at = partition->points.starts[point];
    size_t to = level_end(&partition->points, point + 1, problem->count);
    struct fit left = fit_range(problem, filter, from, at), right = fit_range(problem, filter, at, to);
    if (fabs(fit_mean(&left) - fit_mean(&right)) < least_step)
        return 0;

    const double borrowed = 3; /* values' worth of the common variance, to steady a short level's */
    double prior = borrowed * partition->variance, left_count = (double)left.count,
           right_count = (double)right.count;
    double variance = ((fit_squares(&left) + prior) / (left_count - 1 + borrowed) * right_count +
                       (fit_squares(&right) + prior) / (right_count - 1 + borrowed) * left_count) /
                      (left_count + right_count);
    /* The values next to the step may be noisier than their levels are. Only 70% of their variance counts,
     * since so few values can overstate it. */
    size_t near_from = at > NEARBY ? at - NEARBY : 0,
           near_to = at + NEARBY < problem->count ? at + NEARBY : problem->count;
    double nearby = noise_between_neighbours(problem->values + near_from, near_to - near_from);
    variance = fmax(variance, 0.7 * nearby * nearby * partition->variance);
    struct fit both = fit_range(problem, filter, from, to);
    /* With few values the variance is itself uncertain, so the gain is converted as for Student's t. */
    double gain = fmax(0, fit_squares(&both) - fit_squares(&left) - fit_squares(&right)) / variance;
    double freedom = (double)problem->count - 2;
    return freedom * log1p(gain / freedom) + fit_overhead(&both, variance) - fit_overhead(&left, variance) -
           fit_overhead(&right, variance);
}

static void drop_weak_points(const struct problem *problem, double least_step, struct partition *partition)
{
    struct filter filter = filter_for(partition->model);
    struct change_points *points = &partition->points;
    for (size_t p = 0; p < points->count;) {
        if (local_evidence(problem, partition, &filter, p, least_step) >= 0.9 * problem->penalty) {
            p++;
            continue;
        }
        points->count--;
        memmove(points->starts + p, points->starts + p + 1, (points->count - p) * sizeof *points->starts);
        p -= p > 0; /* the point before has a new neighbour */
    }
    refine(problem, &filter, partition);
}

/* How many values at the end stand apart, yet are too few to be a level. */
static size_t unconfirmed_end(const double *values, size_t count, double distance)
{
    size_t before = count - SHORTEST_LEVEL + 1, from = before > 5 ? before - 5 : 0;
    double level = stats_median(values + from, before - from);
    for (size_t apart = SHORTEST_LEVEL; apart > 0; apart--)
        if (fabs(values[count - apart] - level) > distance)
            return apart < SHORTEST_LEVEL ? apart : 0;
    return 0;
}

struct change_points change_points_find(const double *values, size_t count, double least_step)
{
    if (count < (size_t)2 * SHORTEST_LEVEL)
        return (struct change_points){ 0 };
    double noise = fmax(noise_between_neighbours(values, count), fmax(least_step / 10, 1e-12));
    struct problem problem = {
        .values = xcalloc(count, sizeof(double)),
        .count = count,
        /* Schwarz's penalty (BIC), with a floor for short series. */
        .penalty = 2 + 2 * log(fmax((double)count, 100)),
    };
    spikes_replace(values, count, SPIKE_DISTANCE * noise, problem.values);
    problem.count -= unconfirmed_end(problem.values, count, SPIKE_DISTANCE * noise);
    double centre = stats_mean(problem.values, problem.count);
    for (size_t i = 0; i < problem.count; i++)
        problem.values[i] = (problem.values[i] - centre) / noise;

    propose(&problem);
    struct partition best = best_partition(&problem);
    drop_weak_points(&problem, fmax(least_step / noise, 1), &best);
    free(problem.proposals);
    free(problem.values);
    return best.points;
}
