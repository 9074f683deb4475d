#include "stats/paired.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "stats/cells.h"
#include "stats/describe.h"
#include "stats/distributions.h"
#include "stats/long_stalls.h"
#include "stats/mean_error.h"
#include "stats/starts.h"
#include "stats/warmup.h"

/* The 5% risk is shared out (Bonferroni): a little for each early look, a little for taking the machine's
 * delays for stalls, and the rest for the last look. */
enum { MOST_LOOKS = 15 };
static const double EARLY_RISK = 0.001, FINAL_RISK = 0.025, LOOK_GROWTH = 1.25;

/* Overtime has about five looks, and each may rule out a drop by chance. They share the last look's risk. */
static const double OVERTIME_RISK = 0.005;

/* With fewer pairs than PAIRS_FOR_MEDIAN, ranks cannot give an interval at the early risk. */
enum { LEAST_PAIRS = 3, PAIRS_FOR_MEDIAN = 12, PAIRS_FOR_WARMUP = 40 };

/* mean_error_95 knows only 95%. Other risks are scaled from it as for Student's t with these degrees of
 * freedom. */
static const double SIGN_FREEDOM = 12;

/* Early pairs are dropped as a warm-up only if they differ from the rest by this much. Dropping mere swings
 * of noise would bias the result. */
static const double LEAST_WARMUP_EXCESS = 0.1;

/* The risk of taking the machine's delays for one side's stalls. */
static const double STALL_RISK = 0.002;

/* Printed speeds may have no noise at all. A difference of rounding must not then count as stalls. */
static const double ROUNDING = 1e-9;

/* A stall that is this many times as long as any on the other side is probably the job's own. */
static const double SUSPECT_FACTOR = 2;

/* The same drop that the gate's `unchanged` rules out. */
static const double RULED_OUT_DROP = 0.05;

static const struct change unknown_change = { NAN, NAN, NAN };

void paired_add(struct paired_test *test, struct turn_pair pair)
{
    *ARRAY_PUSH(test->pairs, test->count) = pair;
}

void paired_free(struct paired_test *test)
{
    free(test->pairs);
}

const char *paired_verdict_name(enum paired_verdict verdict)
{
    static const char *const names[] = { [PAIRED_INCONCLUSIVE] = "inconclusive",
                                         [PAIRED_SAME] = "same",
                                         [PAIRED_FASTER] = "faster",
                                         [PAIRED_SLOWER] = "slower" };
    return names[verdict];
}

static double speed_ratio(const struct turn_pair *pair)
{
    return (pair->b.work / pair->b.seconds) / (pair->a.work / pair->a.seconds);
}

static struct change change_of_logs(double value, double low, double high)
{
    return (struct change){ expm1(value), expm1(low), expm1(high) };
}

static struct change student_change(double centre, const double *logs, size_t count, double risk)
{
    if (count < LEAST_PAIRS)
        return change_of_logs(centre, NAN, NAN);
    double error = student_quantile(1 - risk / 2, (double)(count - 1)) *
                   sqrt(stats_variance(logs, count) / (double)count);
    return change_of_logs(centre, centre - error, centre + error);
}

/* The median with the sign test's interval, which is two of the sorted values. It is widened if neighbouring
 * pairs tend to fall on the same side of the median, as when one job sits on a busier core for a while. */
static struct change median_change(const double *logs, size_t count, double risk)
{
    double median = stats_median(logs, count), *scratch = xcalloc(count, sizeof *scratch);
    for (size_t i = 0; i < count; i++)
        scratch[i] = (logs[i] > median) - (logs[i] < median);
    double independent = normal_quantile(1 - risk / 2) / sqrt((double)count);
    double correlated = mean_error_95(scratch, count) * student_quantile(1 - risk / 2, SIGN_FREEDOM) /
                        student_quantile(0.975, SIGN_FREEDOM);
    double outside = (double)count * (1 - fmax(independent, correlated)) / 2;

    struct change change = student_change(stats_mean(logs, count), logs, count, risk);
    if (outside >= 0.5) {
        size_t rank = (size_t)(outside - 0.5);
        for (size_t i = 0; i < count; i++)
            scratch[i] = logs[i];
        stats_sort(scratch, count);
        change = change_of_logs(median, scratch[rank], scratch[count - 1 - rank]);
    }
    free(scratch);
    return change;
}

/* The logarithm of all B's work ÷ time over A's. Its standard error comes from linearising the ratio of sums,
 * pair by pair. */
static double total_of(const struct turn_pair *pairs, size_t count, struct turn_pair *sum, double *error)
{
    *sum = (struct turn_pair){ 0 };
    for (size_t i = 0; i < count; i++) {
        sum->a = (struct turn){ sum->a.work + pairs[i].a.work, sum->a.seconds + pairs[i].a.seconds };
        sum->b = (struct turn){ sum->b.work + pairs[i].b.work, sum->b.seconds + pairs[i].b.seconds };
    }
    double *influence = xcalloc(count, sizeof *influence);
    for (size_t i = 0; i < count; i++)
        influence[i] = pairs[i].b.work / sum->b.work - pairs[i].b.seconds / sum->b.seconds -
                       pairs[i].a.work / sum->a.work + pairs[i].a.seconds / sum->a.seconds;
    *error = sqrt(stats_variance(influence, count) * (double)count);
    free(influence);
    return log(speed_ratio(sum));
}

/* Adds an independent term, given as a logarithm and half the width of its interval. */
static struct change change_plus(struct change change, double term, double reach)
{
    double value = log1p(change.value);
    return change_of_logs(value + term, value + term - hypot(value - log1p(change.low), reach),
                          value + term + hypot(log1p(change.high) - value, reach));
}

/* Stalls that both sides have alike make a change of the steps matter less. `shared` is their time, as a
 * share of A's time in steps. */
static double diluted(double change, double shared)
{
    return (1 + shared) / (1 / (1 + change) + shared) - 1;
}

/* Half the width of an interval, in standard errors. */
static double errors_at_risk(double risk, size_t count)
{
    return count < LEAST_PAIRS ? NAN : student_quantile(1 - risk / 2, (double)(count - 1));
}

static size_t long_count(const struct paired_test *test)
{
    return test->long_count ? test->long_count : test->count;
}

/* How many leading pairs to drop because one job was still warming up. That shows as a slow start in B ÷ A or
 * in A ÷ B. */
static size_t unequal_warmup(const struct paired_test *test)
{
    size_t count = long_count(test);
    if (count < PAIRS_FOR_WARMUP)
        return 0;
    double *ratios = xcalloc(count, sizeof *ratios);
    for (size_t i = 0; i < count; i++) {
        /* The median of three neighbours, or all that comes before a stall would pass for a slow start. */
        const struct turn_pair *first = &test->pairs[i == 0 ? 0 : i + 1 == count ? i - 2 : i - 1];
        ratios[i] =
            stats_median((double[]){ speed_ratio(first), speed_ratio(first + 1), speed_ratio(first + 2) }, 3);
    }
    struct cells cells = cells_of(&(struct steady_input){ .seconds = ratios, .count = count }, 0);
    double *levels = cells_levels(&cells);
    size_t of_a = warmup_length(levels, cells.count);
    for (size_t i = 0; i < cells.count; i++)
        levels[i] = -levels[i];
    size_t of_b = warmup_length(levels, cells.count);
    size_t cut = of_a > of_b ? of_a : of_b;
    double excess = stats_mean(levels, cut) - stats_mean(levels + cut, cells.count - cut);
    size_t warmup = fabs(excess) >= LEAST_WARMUP_EXCESS ? cells_first_reading(&cells, cut) : 0;
    free(levels);
    free(ratios);
    cells_free(&cells);
    return warmup;
}

static struct change from_pivot(const struct paired_test *test, struct change change)
{
    double scale = 1 + test->pivot;
    return (struct change){ (1 + change.value) / scale - 1, (1 + change.low) / scale - 1,
                            (1 + change.high) / scale - 1 };
}

/* A change must be past the margin as well as sure of its sign. */
static enum paired_verdict verdict_of(struct change change, double margin)
{
    if (change.high < 0 && change.value <= -margin)
        return PAIRED_SLOWER;
    if (change.low > 0 && change.value >= margin)
        return PAIRED_FASTER;
    return change.low > -margin && change.high < margin ? PAIRED_SAME : PAIRED_INCONCLUSIVE;
}

/* Half the width of the interval for the difference between the two sides' long stalls. */
static double half_width_of_stalls(double risk, const struct long_stalls stalls[SIDES])
{
    const struct long_stalls *a = &stalls[SIDE_A], *b = &stalls[SIDE_B];
    return hypot(student_quantile(1 - risk / 2, a->freedom) * a->error,
                 student_quantile(1 - risk / 2, b->freedom) * b->error);
}

/* Sets the result's `change`, `total` and speeds by adding stalls to result->typical. `pairs` are those of
 * the long start, with their long stalls taken out, and `typical` is the logarithm of their typical change.
 * Short and long stalls each enter `change` only if chance cannot explain them, which keeps the machine's
 * delays out. */
static void add_stalls(const struct turn_pair *pairs, size_t count, double typical,
                       const struct long_stalls stalls[SIDES], double risk, struct paired_result *result)
{
    const struct long_stalls *a = &stalls[SIDE_A], *b = &stalls[SIDE_B];
    struct turn_pair sum;
    double error, total = total_of(pairs, count, &sum, &error);
    double of_long = a->cost - b->cost, of_other_starts = log1p(result->typical.value) - typical;
    double sure = errors_at_risk(STALL_RISK, count), reach = errors_at_risk(risk, count);
    /* The speeds must agree with the average over all starts. The side that did better in the long start than
     * in the others is lowered, so that no speed is higher than one that was measured. */
    result->speed_a = sum.a.work / sum.a.seconds / exp(a->cost + fmax(of_other_starts, 0));
    result->speed_b = sum.b.work / sum.b.seconds / exp(b->cost + fmax(-of_other_starts, 0));
    double all = total + of_long + of_other_starts;
    double total_half_width = hypot(errors_at_risk(0.05, count) * error, half_width_of_stalls(0.05, stalls));
    result->total = change_of_logs(all, all - total_half_width, all + total_half_width);

    bool counts_short = fabs(total - typical) > sure * error + ROUNDING;
    bool counts_long = fabs(of_long) > half_width_of_stalls(STALL_RISK, stalls) ||
                       (a->rhythm && long_stalls_stand_alone(a, b)) ||
                       (b->rhythm && long_stalls_stand_alone(b, a));
    result->change = result->typical;
    if (counts_short)
        result->change = change_plus(result->change, total - typical, reach * error);
    if (counts_long)
        result->change = change_plus(result->change, of_long, half_width_of_stalls(risk, stalls));
    bool alike = !counts_long && (a->rhythm == RHYTHM_STEPS || b->rhythm == RHYTHM_STEPS);
    double shared = expm1((a->cost + b->cost) / 2);
    if (alike)
        result->change =
            (struct change){ diluted(result->change.value, shared), diluted(result->change.low, shared),
                             diluted(result->change.high, shared) };
    result->counts_stalls = counts_short || counts_long || alike;
}

/* Makes the verdict inconclusive if it would be overturned by stalls that were not counted, because they were
 * too few or might be the machine's. */
static void heed_doubtful_stalls(const struct paired_test *test, const struct long_stalls stalls[SIDES],
                                 struct paired_result *result)
{
    double total = from_pivot(test, result->total).value, a = stalls[SIDE_A].longest,
           b = stalls[SIDE_B].longest;
    bool suspect_a = a > SUSPECT_FACTOR * b || result->total.low > result->change.value;
    bool suspect_b = b > SUSPECT_FACTOR * a || result->total.high < result->change.value;
    if (result->verdict == PAIRED_SLOWER)
        result->open_stalls = suspect_a && total > -test->margin / 2;
    else if (result->verdict == PAIRED_FASTER)
        result->open_stalls = suspect_b && total < test->margin / 2;
    else
        result->open_stalls = (suspect_a && total > test->margin) || (suspect_b && total < -test->margin);
    if (result->open_stalls || (result->verdict == PAIRED_SAME && fabs(total) >= test->margin))
        result->verdict = PAIRED_INCONCLUSIVE;
}

static struct change typical_change(const double *logs, size_t count, double risk)
{
    return count >= PAIRS_FOR_MEDIAN ? median_change(logs, count, risk)
                                     : student_change(stats_mean(logs, count), logs, count, risk);
}

static double half_width_of_starts(const struct start_average *average, double risk)
{
    return student_quantile(1 - risk / 2, average->freedom) * average->error;
}

/* Whether the change is that of the programs, or only that of the processes which were measured. */
enum generality { OF_ANY_START, OF_THESE_STARTS };

/* `late` gets the typical change in the later half of the pairs. */
static struct paired_result judge(const struct paired_test *test, enum generality generality, double risk,
                                  double *late)
{
    struct paired_result result = { PAIRED_INCONCLUSIVE, unknown_change, unknown_change,
                                    unknown_change,      .speed_a = NAN, .speed_b = NAN };
    *late = NAN;
    if (test->count == 0)
        return result;
    size_t warmup = unequal_warmup(test), count = test->count - warmup,
           long_pairs = long_count(test) - warmup;
    struct turn_pair *pairs = xcalloc(count, sizeof *pairs);
    memcpy(pairs, test->pairs + warmup, count * sizeof *pairs);
    struct long_stalls stalls[SIDES];
    long_stalls_take(pairs, long_pairs, stalls);

    double *logs = xcalloc(count, sizeof *logs);
    for (size_t i = 0; i < count; i++)
        logs[i] = log(speed_ratio(&pairs[i]));
    result.pairs = count;
    result.typical = typical_change(logs, long_pairs, risk);
    *late = expm1(stats_median(logs + count / 2, count - count / 2));
    double of_long_starts = log1p(result.typical.value), total_half_width = 0;
    if (generality == OF_ANY_START && pairs->start) {
        struct start_average average = starts_average(pairs, logs, count);
        double reach = half_width_of_starts(&average, risk);
        result.typical = average.starts == 1
                             ? change_plus(result.typical, 0, reach)
                             : change_of_logs(average.value, average.value - reach, average.value + reach);
        total_half_width = half_width_of_starts(&average, 0.05);
    }
    add_stalls(pairs, long_pairs, of_long_starts, stalls, risk, &result);
    result.total = change_plus(result.total, 0, total_half_width);
    free(logs);
    free(pairs);

    result.verdict = verdict_of(from_pivot(test, result.change), test->margin);
    heed_doubtful_stalls(test, stalls, &result);
    return result;
}

/* The verdict must hold for the whole interval, for the later half alone, for the totals, and after stalls
 * that are yet to come. */
static bool is_clear(const struct paired_test *test, const struct paired_result *result, double late,
                     double unseen)
{
    struct change change = from_pivot(test, result->change), total = from_pivot(test, result->total);
    if (!(fabs(late - result->typical.value) <= fmax(test->margin, fabs(change.value) / 5)))
        return false;
    switch (result->verdict) {
    case PAIRED_SLOWER:
        return (1 + change.high) / (1 - unseen) < 1 - test->margin && total.value < 0;
    case PAIRED_FASTER:
        return (1 + change.low) * (1 - unseen) > 1 + test->margin && total.value > 0;
    case PAIRED_SAME:
        return unseen == 0;
    default:
        return false;
    }
}

bool paired_stalls_are_open(const struct paired_test *test)
{
    double late;
    return judge(test, OF_THESE_STARTS, FINAL_RISK, &late).open_stalls;
}

void paired_end_long_starts(struct paired_test *test)
{
    test->long_count = test->next_look = test->count;
}

double paired_warmup_seconds(const struct paired_test *test)
{
    double a = 0, b = 0;
    for (size_t i = unequal_warmup(test); i > 0; i--) {
        const struct turn_pair *pair = &test->pairs[i - 1];
        a += pair->a.seconds + pair->a.lead_in.seconds;
        b += pair->b.seconds + pair->b.lead_in.seconds;
    }
    return fmax(a, b);
}

bool paired_stop_early(struct paired_test *test, double unseen, struct paired_result *result)
{
    if (test->count < LEAST_PAIRS || test->count < test->next_look || test->looks == MOST_LOOKS)
        return false;
    test->looks++;
    test->next_look = (size_t)(LOOK_GROWTH * (double)test->count) + 1;
    double late;
    *result = judge(test, OF_ANY_START, EARLY_RISK, &late);
    return is_clear(test, result, late, unseen);
}

struct paired_result paired_conclude(const struct paired_test *test)
{
    double late;
    return judge(test, OF_ANY_START, FINAL_RISK, &late);
}

double paired_drop_to_rule_out(double margin)
{
    return fmax(RULED_OUT_DROP, 2 * margin);
}

bool paired_is_too_noisy(const struct paired_test *test)
{
    struct paired_result result = paired_conclude(test);
    double drop = paired_drop_to_rule_out(test->margin), late;
    /* Once the long start is over, more time tells nothing new of the stalls. */
    if ((result.open_stalls && test->long_count) || !(result.typical.high - result.typical.low > drop / 2))
        return false;
    if (result.verdict == PAIRED_SLOWER)
        return from_pivot(test, judge(test, OF_ANY_START, EARLY_RISK, &late).change).high >= 0;
    return from_pivot(test, judge(test, OF_ANY_START, OVERTIME_RISK, &late).change).low <= -drop;
}
