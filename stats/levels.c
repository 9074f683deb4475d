/* A series is a level plus noise, and its nights are replayed in order. Each night, the last night, the last
 * two and so on are tested against the norm, which is the mean of the nights before them. A significant
 * difference opens a change, whose nights stay out of the norm. The change is over when the newest nights are
 * far likelier to be at the norm than at its level, or when its nights together no longer stand out. A rise
 * that lasts becomes the norm. A drop does so only when a person accepts it. */
#include "stats/levels.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "stats/distributions.h"
#include "stats/night_noise.h"
#include "stats/spikes.h"

enum {
    SHORTEST_NORM = 2, /* one night may be an accident */
    EVERY_WINDOW = 8,  /* longer windows grow by an eighth each, since close ones say the same */
};

/* Each night has many overlapping tests, one for each number of recent nights, and each gets a share of the
 * series' allowance of false alarms. The total cannot be calculated, so tests/gate/test_targets.c measures
 * it. The gate promises to find a large drop on its first night and a small one by its tenth, so those two
 * tests get the most. Tests against a norm of under `full_norm` nights get less: a short norm may be high by
 * luck, and is not corrected while the alarm lasts. */
static const double first_night_share = 0.05, tenth_night_share = 0.06, least_share = 0.01;
static const double best_window = 10, full_norm = 30, least_norm_share = 0.1;

/* A young series knows its noise too poorly to pass those tests even with an obvious change. So a change of a
 * fifth or more (this is its logarithm) that is also five standard errors gets a larger share. Chance hardly
 * ever produces one. */
static const double glaring_change = 0.22, glaring_t = 5, glaring_share = 0.15;

/* An open change stays open while it is `standing_out` standard errors and `kept_share_of_least` of the least
 * change that matters. Opening one takes more, so that an alarm near the threshold does not come and go. */
static const double standing_out = 3, kept_share_of_least = 0.75;

/* Logarithms of the odds that the series is back at its norm. At 200 to 1 the alarm ends. The norm itself is
 * changed only at a million to one, which ten years of quiet nights do not reach by chance. */
static const double likely = 5.3, beyond_doubt = 14;

/* How often a detectable drop is seen. */
static const double power = 0.9;

struct replay {
    const struct level_rules *rules;
    const struct change_points *points;
    double *values;            /* without spikes */
    size_t after_first_nights; /* where the level changes after a few high first nights; else 0 */
    struct night_sums sums;

    /* The nights of the norm, followed by those of the open change. */
    struct entry {
        size_t night;
        double sum_before;
    } * entries;
    size_t count;
    size_t settled; /* no change begins at an entry before this one */
    size_t open;    /* the entry at which the open change began, or 0 */
    bool is_rise;
    bool seems_over;            /* the open change, although not beyond doubt */
    struct level_verdict risen; /* the last rise that became the norm */
    bool strayed, unproven;     /* tonight */
};

static void add_night(struct replay *replay, size_t night)
{
    struct entry *entry = &replay->entries[replay->count++];
    entry->night = night;
    entry[1].sum_before = entry->sum_before + replay->values[night];
}

/* Takes out the entries [from, to). */
static void leave_out(struct replay *replay, size_t from, size_t to)
{
    size_t end = replay->count;
    replay->count = from;
    for (size_t i = to; i < end; i++)
        add_night(replay, replay->entries[i].night);
}

static double mean(const struct replay *replay, size_t from, size_t to)
{
    return (replay->entries[to].sum_before - replay->entries[from].sum_before) / (double)(to - from);
}

/* The entries from `at` on against those of [from, at). */
struct test {
    size_t at;
    double before, change;
    struct night_noise noise;
    double t;
};

/* Student's t of a change. A drop is taken as the share that was lost, since its logarithm would overstate
 * the dips of a noisy series. */
static double t_of(double change, const struct night_noise *noise, size_t nights, size_t other_nights)
{
    return (change < 0 ? expm1(change) : change) / night_noise_error(noise, nights, other_nights);
}

static struct test test_from(const struct replay *replay, size_t from, size_t at)
{
    const struct entry *entries = replay->entries;
    const size_t starts[] = { replay->after_first_nights, entries[0].night, entries[replay->open].night,
                              entries[at].night };
    struct test test = { .at = at, .before = mean(replay, from, at) };
    test.change = mean(replay, at, replay->count) - test.before;
    test.noise =
        night_noise_before(&replay->sums, entries[replay->count - 1].night + 1, starts, COUNT_OF(starts));
    test.t = t_of(test.change, &test.noise, at - from, replay->count - at);
    return test;
}

/* Where, from `first` on, the entries from `from` on split best into two levels, by least squares.
 * `direction` is the sign of the change, or 0 for either. Returns 0 if there is no such place. */
static size_t best_split(const struct replay *replay, size_t from, size_t first, double direction)
{
    size_t best = 0;
    double most = 0;
    for (size_t at = first; at < replay->count; at++) {
        double change = mean(replay, at, replay->count) - mean(replay, from, at);
        double explained = change * change * (double)(at - from) * (double)(replay->count - at);
        if (change * direction >= 0 && explained > most) {
            most = explained;
            best = at;
        }
    }
    return best;
}

static double first_night_threshold(const struct level_rules *rules)
{
    return rules->first_night_false_alarms * first_night_share;
}

static double threshold(const struct level_rules *rules, size_t norm_nights, size_t nights)
{
    if (nights == 1)
        return first_night_threshold(rules);
    double window = (double)nights / best_window, norm = fmin((double)norm_nights / full_norm, 1);
    double share = window < 1 ? fmax(tenth_night_share * pow(window, 2), least_share)
                              : tenth_night_share / pow(window, 3);
    return rules->false_alarms * share * fmax(pow(norm, 3), least_norm_share);
}

static bool is_significant(const struct replay *replay, double change, const struct night_noise *noise,
                           size_t norm_nights, size_t nights)
{
    const struct level_rules *rules = replay->rules;
    double t = fabs(t_of(change, noise, norm_nights, nights));
    if (fabs(change) < rules->least_change || t < standing_out)
        return false;
    double chance = student_cdf(-t, noise->freedom);
    return chance < threshold(rules, norm_nights, nights) ||
           (fabs(change) >= glaring_change && t >= glaring_t && chance < rules->false_alarms * glaring_share);
}

/* A stray is a single night far from the norm. Real series have more of them than Student's test expects. If
 * strays as large as the furthest of these nights have often come back, the change must hold without that
 * night. */
static bool rests_on_a_stray(const struct replay *replay, const struct test *test)
{
    const struct level_rules *rules = replay->rules;
    double furthest = 0;
    for (const struct entry *entry = replay->entries + test->at; entry < replay->entries + replay->count;
         entry++) {
        double away = replay->values[entry->night] - test->before;
        if (!rules->confirmed[entry->night] && (away - furthest) * test->change > 0)
            furthest = away;
    }
    if (fabs(furthest) >= rules->deepest_stray ||
        !noise_pool_often_dips(rules->pool, -furthest / test->noise.deviation, rules->stray_share))
        return false;
    size_t others = replay->count - test->at - 1;
    return !others || !is_significant(replay, test->change + (test->change - furthest) / (double)others,
                                      &test->noise, test->at, others);
}

static size_t next_window(size_t nights)
{
    return nights + 1 + nights / EVERY_WINDOW;
}

static void look_for_change(struct replay *replay)
{
    size_t count = replay->count, longest = count > replay->settled ? count - replay->settled : 0;
    struct test best = { 0 };
    for (size_t window = 1, nights = 0; nights < longest; window = next_window(window)) {
        nights = window < longest ? window : longest;
        size_t at = count - nights;
        if (fabs(mean(replay, at, count) - mean(replay, 0, at)) < replay->rules->least_change)
            continue;
        struct test test = test_from(replay, 0, at);
        if (!is_significant(replay, test.change, &test.noise, at, nights))
            replay->unproven |= test.t <= -standing_out;
        else if (rests_on_a_stray(replay, &test))
            replay->strayed |= nights == 1;
        else if (fabs(test.t) > fabs(best.t))
            best = test;
    }
    if (!best.at)
        return;
    /* The test that passed need not be the one at which it began. */
    replay->open = best_split(replay, 0, replay->settled, best.t);
    replay->is_rise = best.t > 0;
}

/* The logarithm of the odds that the newest nights are back at the norm, rather than still at the level of
 * the open change. Sets *back to the entry at which they most likely returned. Nights that are still clearly
 * away from the norm give 0. */
static double odds_of_return(const struct replay *replay, const struct test *change, size_t *back)
{
    double best = 0, away = replay->is_rise ? 1 : -1;
    size_t count = replay->count;
    for (size_t nights = 1; nights < count - change->at; nights = next_window(nights)) {
        double was = away * (mean(replay, change->at, count - nights) - change->before),
               is = away * (mean(replay, count - nights, count) - change->before);
        if (is >= was / 2)
            continue;
        struct night_noise noise = test_from(replay, 0, count - nights).noise;
        double error = night_noise_error(&noise, change->at, nights);
        double odds = ((was - is) * (was - is) - is * is) / (2 * error * error);
        if (odds > best && is < fmax(standing_out * error, replay->rules->least_change)) {
            best = odds;
            *back = count - nights;
        }
    }
    return best;
}

/* The entry of the last change point, or `first` if that is later. */
static size_t last_change_point(const struct replay *replay, size_t first)
{
    size_t tonight = replay->entries[replay->count - 1].night;
    for (size_t p = 0; p < replay->points->count && replay->points->starts[p] <= tonight; p++)
        while (replay->entries[first].night < replay->points->starts[p])
            first++;
    return first;
}

/* The entry at which the newest level begins, which may be too young or too small for a change point. The
 * series is already known to have moved, so three standard errors are evidence enough. */
static size_t newest_level(const struct replay *replay, size_t first)
{
    first = last_change_point(replay, first);
    size_t at = best_split(replay, first, first + 1, 0);
    if (!at)
        return first;
    struct test test = test_from(replay, first, at);
    bool moved = fabs(test.t) >= standing_out &&
                 fabs(test.change) >= kept_share_of_least * replay->rules->least_change;
    return moved ? at : first;
}

/* The size to report for a change that began at an entry. */
static double level_of_change(const struct replay *replay, size_t at, double noise)
{
    size_t count = replay->count;
    double level = mean(replay, last_change_point(replay, at), count);
    bool moved_on = fabs(mean(replay, count - 1, count) - level) > standing_out * noise;
    return moved_on ? mean(replay, newest_level(replay, at), count) : level;
}

static struct level_verdict describe(const struct replay *replay, size_t at, enum level_state state)
{
    size_t nights = at ? at : 1; /* an accepted night may be all of its norm */
    const size_t starts[] = { replay->after_first_nights, replay->entries[0].night,
                              replay->entries[at].night };
    size_t tonight = replay->entries[replay->count - 1].night;
    struct night_noise noise = night_noise_before(&replay->sums, tonight, starts, COUNT_OF(starts));
    double error = night_noise_error(&noise, nights, 1);
    double t = fmax(-student_quantile(first_night_threshold(replay->rules), noise.freedom), standing_out);
    double lost = fmax(t * error, -expm1(-replay->rules->least_change)) +
                  student_quantile(power, noise.freedom) * error;
    return (struct level_verdict){
        .state = state,
        .norm = mean(replay, 0, nights),
        .noise = noise.deviation,
        .norm_nights = nights,
        .detectable = lost < 1 ? -log1p(-lost) : INFINITY,
        .level = state == LEVEL_SAME ? replay->values[tonight] : level_of_change(replay, at, noise.deviation),
        .since = replay->entries[at].night,
        .strayed = state == LEVEL_SAME && replay->strayed,
        .unproven = state == LEVEL_SAME && replay->unproven,
    };
}

static void follow_change(struct replay *replay)
{
    struct test change = test_from(replay, 0, replay->open);
    double away = replay->is_rise ? 1 : -1;
    size_t back = 0;
    double odds = odds_of_return(replay, &change, &back);
    bool stands = away * change.t >= standing_out &&
                  away * change.change >= kept_share_of_least * replay->rules->least_change;
    replay->seems_over = odds >= likely;
    if (odds >= beyond_doubt)
        leave_out(replay, change.at, back);
    if (odds >= beyond_doubt || !stands) {
        replay->open = 0;
        replay->seems_over = false;
    }
}

/* Makes a rise that has lasted the norm. If it is not yet beyond doubt, the nights before it stay in the norm
 * too, and later tests can find it again. */
static void settle_rise(struct replay *replay)
{
    double t = test_from(replay, 0, replay->open).t;
    replay->risen = describe(replay, replay->open, LEVEL_BETTER);
    if (t * t / 2 >= beyond_doubt) {
        leave_out(replay, 0, replay->open);
        replay->settled = SHORTEST_NORM;
    }
    replay->open = 0;
}

static bool is_worse(const struct replay *replay)
{
    return replay->open && !replay->is_rise && !replay->seems_over;
}

static void replay_night(struct replay *replay, size_t night)
{
    add_night(replay, night);
    replay->strayed = replay->unproven = false;
    if (night < LEVEL_LEAST_NIGHTS)
        return;
    if (replay->open)
        follow_change(replay);
    if (!replay->open)
        look_for_change(replay);
    if (replay->open && replay->is_rise && !replay->seems_over &&
        replay->count - replay->open >= LEVEL_LEAST_NIGHTS)
        settle_rise(replay);
}

/* Undoes the removal of spikes for the first nights, if they are high and enough for a norm. Nothing before
 * them shows that they were spikes, and the drop after them may be real. Returns how many were restored. */
static size_t restore_first_nights(double *cleaned, const double *values, size_t count)
{
    size_t high = 0;
    while (high < count && values[high] > cleaned[high])
        high++;
    high = high >= SHORTEST_NORM ? high : 0;
    memcpy(cleaned, values, high * sizeof *values);
    return high;
}

struct level_verdict level_judge(const double *values, size_t count, const struct change_points *points,
                                 const struct level_rules *rules)
{
    if (count <= LEVEL_LEAST_NIGHTS)
        return (struct level_verdict){ LEVEL_TOO_FEW, NAN, NAN, count - 1, NAN, values[count - 1] };
    struct replay replay = {
        .rules = rules,
        .points = points,
        .values = xcalloc(count, sizeof *values),
        .entries = xcalloc(count + 1, sizeof *replay.entries),
        .settled = SHORTEST_NORM,
    };
    double distance = fmax(SPIKE_DISTANCE * noise_between_neighbours(values, count), rules->least_change);
    spikes_replace(values, count, distance, replay.values);
    replay.after_first_nights = restore_first_nights(replay.values, values, count);
    replay.sums = night_sums_of(replay.values, count, points, rules->common);

    if (rules->accepted) {
        for (size_t night = 0; night < rules->accepted; night++)
            add_night(&replay, night);
        leave_out(&replay, 0, newest_level(&replay, 0));
        replay.settled = replay.count;
    }
    bool was_worse = false;
    for (size_t night = rules->accepted; night < count; night++) {
        was_worse = is_worse(&replay);
        replay_night(&replay, night);
    }

    struct level_verdict verdict = replay.risen;
    if (replay.open)
        verdict = describe(&replay, replay.open,
                           replay.seems_over ? LEVEL_SAME
                           : replay.is_rise  ? LEVEL_BETTER
                                             : LEVEL_WORSE);
    else if (verdict.state != LEVEL_BETTER || count - verdict.since > LEVEL_LEAST_NIGHTS)
        verdict = describe(&replay, replay.count - 1, LEVEL_SAME);
    verdict.is_new = verdict.state == LEVEL_WORSE && !was_worse;
    night_sums_free(&replay.sums);
    free(replay.entries);
    free(replay.values);
    return verdict;
}
