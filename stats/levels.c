/* The levels between the change points are walked in order. One that is clearly better becomes the norm, one
 * that is no different joins it, and one that is clearly worse is kept out of it, which is why a regression
 * never fades into the baseline. Then every split of the norm is tested, for a change that is too young or
 * too small to be a change point. */
#include "stats/levels.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"
#include "stats/spikes.h"
#include "stats/stretch.h"

enum {
    NOISE_NIGHTS = 60,    /* that a new norm borrows its noise from */
    RECALLED_NIGHTS = 10, /* whose alarms are tried again, so that one near the threshold does not flicker */
    YOUNG_NIGHTS = 20,    /* the oldest change that such an alarm may be about */
    SHORT_NIGHTS = 10,    /* a norm of fewer may be too short to judge by */
};
static const double clear_t = 3; /* no alarm has less */
static const double first_night_share = 0.08;
static const double glaring_noises = 10, glaring_noises_if_deep = 5;
static const size_t none = SIZE_MAX;

struct walk {
    const struct level_rules *rules;
    double *values; /* without spikes */
    struct stretch norm;
    size_t first_split;               /* the nights of the norm before this are beyond doubt */
    size_t worse_since;               /* the night on which a regression that is still open began, or none */
    size_t worse_until;               /* the night after the last of its levels */
    struct level_verdict improvement; /* the last one that became the norm */
};

static void add_nights(struct walk *walk, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        stretch_add(&walk->norm, walk->values[i], i);
}

static size_t night_of(const struct walk *walk, size_t entry)
{
    return walk->norm.entries[entry].position;
}

/* Drops the entries before `at`, and keeps only what they said about the noise. */
static void restart_norm(struct walk *walk, size_t at)
{
    stretch_cut(&walk->norm, 0, at);
    size_t start = night_of(walk, 0), nights = start < NOISE_NIGHTS ? start : NOISE_NIGHTS;
    walk->norm.borrowed_variance = pow(noise_between_neighbours(walk->values + start - nights, nights), 2);
    walk->norm.borrowed_freedom = floor((double)nights / 2); /* that estimate is about half as efficient */
    walk->first_split = LEVEL_LEAST_NIGHTS;
    walk->worse_since = none;
}

/* The share of the false alarms that one test may spend. Most goes to a drop on its first night, and to a
 * small one in its second week; little to a test with a short norm, of which a long history has many behind
 * it. tests/gate/test_targets.c checks what the shares come to. */
static double share_of_alarms(const struct stretch_test *split)
{
    double age = (double)(split->end - split->at);
    if (age == 1)
        return first_night_share;
    double share = age < 7 ? 0.012 : 0.07 * fmin(1, pow(10 / age, 2));
    return share * fmax(0.1, fmin(1, pow((double)split->at / 30, 2)));
}

/* A few nights can look so correlated that no change at all would be significant, and a short norm leaves
 * little allowance after the first night. Neither may hide a change that anybody would see. */
static bool is_glaring(const struct walk *walk, const struct stretch_test *split)
{
    struct stretch_test plain = stretch_split_independent(&walk->norm, split->at, split->end);
    double change = fabs(plain.after - plain.before);
    bool known_to_wander = walk->rules->common.correlation > 0;
    double noises = change >= level_deep_change && !known_to_wander ? glaring_noises_if_deep : glaring_noises;
    return change >= noises * plain.noise_before && fabs(plain.t) >= clear_t &&
           split_p_value(&plain) < walk->rules->false_alarms * first_night_share;
}

static bool is_clear(const struct walk *walk, const struct stretch_test *split)
{
    double change = split->after - split->before;
    bool strong = fabs(split->t) >= clear_t;
    if (fabs(change) < walk->rules->least_change || (!strong && fabs(change) < level_deep_change))
        return false;
    /* One outlier can carry the mean of two or three nights. */
    double newest = stretch_mean(&walk->norm, split->end - 1, split->end) - split->before;
    if (split->end - split->at <= 3 && newest / change < 0.6)
        return false;
    return (strong && split_p_value(split) < walk->rules->false_alarms * share_of_alarms(split)) ||
           is_glaring(walk, split);
}

/* The likeliest split of the first `end` entries, no older than `oldest`, if any split that way is clear. */
static bool find_change(const struct walk *walk, size_t end, size_t oldest, struct stretch_test *best)
{
    struct stretch_test likeliest[2] = { 0 }; /* down and up */
    bool clear[2] = { false, false };
    for (size_t at = end > oldest + walk->first_split ? end - oldest : walk->first_split; at < end; at++) {
        double change = stretch_mean(&walk->norm, at, end) - stretch_mean(&walk->norm, 0, at);
        if (fabs(change) < walk->rules->least_change)
            continue;
        struct stretch_test split = stretch_split(&walk->norm, at, end);
        bool up = change > 0;
        clear[up] = clear[up] || is_clear(walk, &split);
        if (fabs(split.t) > fabs(likeliest[up].t))
            likeliest[up] = split;
    }
    *best = likeliest[clear[1] && (!clear[0] || likeliest[1].t > -likeliest[0].t)];
    return clear[0] || clear[1];
}

/* Where the newest nights have clearly left the new level for the norm again; 0 if they have not. */
static size_t find_return(const struct walk *walk, const struct stretch_test *change)
{
    double away = change->after > change->before ? 1 : -1, best_score = 3.3;
    size_t best = 0;
    for (size_t at = change->at + 1; at < change->end; at++) {
        double left = (double)(at - change->at), back = (double)(change->end - at);
        double was = away * (stretch_mean(&walk->norm, change->at, at) - change->before);
        double is = away * (stretch_mean(&walk->norm, at, change->end) - change->before);
        double error = change->noise_before * sqrt(1 / back + 1 / (double)change->at);
        double score = (was - is) / (change->noise_before * sqrt(1 / left + 1 / back));
        /* Among many nights a little below the norm, one or two reach it by chance. */
        if (back < 3 && left >= LEVEL_LEAST_NIGHTS && was < clear_t * change->noise_before)
            continue;
        if (score > best_score && is < was / 3 && is < fmax(walk->rules->least_change, clear_t * error)) {
            best_score = score;
            best = at;
        }
    }
    return best;
}

/* An alarm of one of the last nights, which the nights since have not contradicted. */
static bool recall_alarm(const struct walk *walk, struct stretch_test *alarm)
{
    size_t count = walk->norm.count;
    for (size_t ago = 1; ago <= RECALLED_NIGHTS && ago < count; ago++) {
        struct stretch_test then;
        if (!find_change(walk, count - ago, YOUNG_NIGHTS, &then) || then.t > 0)
            continue;
        *alarm = stretch_split(&walk->norm, then.at, count);
        double since = stretch_mean(&walk->norm, count - ago, count) - then.before;
        double doubt = then.end - then.at >= LEVEL_LEAST_NIGHTS ? then.noise_before / sqrt((double)ago) : 0;
        if (since < (then.after - then.before) / 2 + doubt && alarm->t < -clear_t)
            return true;
    }
    return false;
}

static struct level_verdict describe(const struct walk *walk, const struct stretch_test *split,
                                     enum level_state state)
{
    size_t since = night_of(walk, split->at);
    bool continued = state == LEVEL_WORSE && walk->worse_since != none && since <= walk->worse_until;
    double newest = stretch_mean(&walk->norm, split->end - 1, split->end);
    bool moved_on =
        fabs(newest - split->after) > fmax(clear_t * split->noise_before, walk->rules->least_change) &&
        (newest > split->before) == (split->t > 0);
    return (struct level_verdict){
        .state = state,
        .norm = split->before,
        .noise = split->noise_before,
        .norm_nights = split->at,
        .level = moved_on ? newest : split->after,
        .since = continued && walk->worse_since < since ? walk->worse_since : since,
    };
}

/* It takes more to raise an alarm than to keep one. */
static bool is_worse(const struct walk *walk, const struct stretch_test *split)
{
    bool still = walk->worse_since != none && split->t < -2 &&
                 split->before - split->after >= 0.75 * walk->rules->least_change;
    return still || (split->t < 0 && is_clear(walk, split));
}

static void promote(struct walk *walk, const struct stretch_test *split)
{
    walk->improvement = describe(walk, split, LEVEL_BETTER);
    restart_norm(walk, split->at);
}

/* Returns true, with *split, if the level is worse and has to stay out of the norm. */
static bool take_level(struct walk *walk, size_t from, size_t to, struct stretch_test *split)
{
    size_t at = walk->norm.count;
    add_nights(walk, from, to);
    if (at == 0)
        return false;
    *split = stretch_split(&walk->norm, at, walk->norm.count);
    if (at < walk->first_split) {
        if (is_clear(walk, split))
            restart_norm(walk, at);
    } else if (is_worse(walk, split)) {
        return true;
    } else if (is_clear(walk, split) && to - from >= LEVEL_LEAST_NIGHTS) {
        promote(walk, split);
    } else if (is_clear(walk, split)) {
        stretch_cut(&walk->norm, at, walk->norm.count); /* a few lucky nights set no standard */
    } else {
        walk->worse_since = none;
    }
    return false;
}

/* A deep drop that only the shortness of the norm excuses is not "the same". */
static bool find_undecided_drop(const struct walk *walk, size_t count, struct stretch_test *deepest)
{
    *deepest = (struct stretch_test){ 0 };
    size_t end = walk->norm.count, first = end > walk->first_split ? walk->first_split : end - 1;
    for (size_t at = first; count <= YOUNG_NIGHTS && at < end && night_of(walk, at) < SHORT_NIGHTS; at++) {
        struct stretch_test split = stretch_split_independent(&walk->norm, at, end);
        if (split.t < deepest->t && split.before - split.after > 10 * walk->rules->least_change)
            *deepest = split;
    }
    return deepest->t < -clear_t;
}

static struct level_verdict no_change(const struct walk *walk, size_t count)
{
    if (walk->improvement.state == LEVEL_BETTER && count - walk->improvement.since <= LEVEL_LEAST_NIGHTS)
        return walk->improvement;
    struct level_verdict verdict = { LEVEL_TOO_FEW, NAN, NAN, walk->norm.count - 1, walk->values[count - 1] };
    if (count <= LEVEL_LEAST_NIGHTS)
        return verdict;
    if (walk->norm.count == 1)
        return (struct level_verdict){ LEVEL_SAME, verdict.level, sqrt(walk->norm.borrowed_variance), 1,
                                       verdict.level };
    struct stretch_test split;
    if (find_undecided_drop(walk, count, &split))
        return describe(walk, &split, LEVEL_TOO_FEW);
    split = stretch_split(&walk->norm, walk->norm.count - 1, walk->norm.count);
    return describe(walk, &split, LEVEL_SAME);
}

/* `split` is a change that is known already, if `changed`. Each round shortens the norm. */
static struct level_verdict settle(struct walk *walk, size_t count, struct stretch_test split, bool changed)
{
    while (changed || find_change(walk, walk->norm.count, walk->norm.count, &split) ||
           recall_alarm(walk, &split)) {
        size_t back = find_return(walk, &split);
        changed = false;
        if (back) {
            stretch_cut(&walk->norm, split.at, back);
            walk->worse_since = none;
        } else if (split.t < 0 || split.end - split.at < LEVEL_LEAST_NIGHTS) {
            return describe(walk, &split, split.t < 0 ? LEVEL_WORSE : LEVEL_BETTER);
        } else {
            promote(walk, &split);
        }
    }
    return no_change(walk, count);
}

/* Makes a norm of the level that the accepted nights end in. Since a person has seen a change there, less
 * evidence will do for where it began. */
static void start_from_accepted(struct walk *walk, const struct change_points *points)
{
    size_t accepted = walk->rules->accepted, start = 0, best = 0;
    for (size_t p = 0; p < points->count && points->starts[p] < accepted; p++)
        start = points->starts[p];
    add_nights(walk, start, accepted);
    restart_norm(walk, 0);
    double best_t = clear_t;
    for (size_t at = 1; at < walk->norm.count; at++) {
        struct stretch_test split = stretch_split(&walk->norm, at, walk->norm.count);
        if (fabs(split.t) > best_t && fabs(split.after - split.before) >= 0.75 * walk->rules->least_change) {
            best_t = fabs(split.t);
            best = at;
        }
    }
    restart_norm(walk, best);
    if (accepted >= LEVEL_LEAST_NIGHTS)
        walk->first_split = walk->norm.count;
}

struct level_verdict level_judge(const double *values, size_t count, const struct change_points *points,
                                 const struct level_rules *rules)
{
    struct walk walk = {
        .rules = rules,
        .values = xcalloc(count, sizeof *values),
        .norm = { .common = rules->common },
        .first_split = LEVEL_LEAST_NIGHTS,
        .worse_since = none,
    };
    double noise = noise_between_neighbours(values, count);
    spikes_replace(values, count, fmax(SPIKE_DISTANCE * noise, rules->least_change), walk.values);
    if (rules->accepted)
        start_from_accepted(&walk, points);

    size_t from = rules->accepted;
    struct stretch_test split = { 0 };
    for (size_t p = 0; p < points->count && points->starts[p] < count; p++) {
        size_t to = points->starts[p];
        if (to <= from)
            continue;
        if (take_level(&walk, from, to, &split)) {
            stretch_cut(&walk.norm, split.at, split.end);
            walk.worse_since = walk.worse_since == none ? from : walk.worse_since;
            walk.worse_until = to;
        }
        from = to;
    }
    /* Where a young level began is better found by the tests that are made for it. */
    bool young = count - from < LEVEL_LEAST_NIGHTS && walk.worse_since == none;
    bool worse = false;
    if (young || (rules->accepted && from == rules->accepted))
        add_nights(&walk, from, count);
    else
        worse = take_level(&walk, from, count, &split);

    struct level_verdict verdict = settle(&walk, count, split, worse);
    stretch_free(&walk.norm);
    free(walk.values);
    return verdict;
}
