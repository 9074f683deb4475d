#include "measure/speed.h"

#include <math.h>

#include "base/memory.h"

static const struct interval unknown = { NAN, NAN, NAN };

struct speed speed_by_method(const struct run_speeds *run, enum speed_method method)
{
    /* The mean of one run is that run, which has an interval of its own. */
    bool repeated =
        run->repeats.low > 0 || (run->repeats.value > 0 && run->repeats.value != run->steady.value);
    struct speed speed = { repeated ? run->repeats : run->steady,   run->steady_unit, run->scope, run->cards,
                           repeated ? SPEED_REPEATS : SPEED_STEADY, run->counted };
    if (method == SPEED_IPS) {
        /* An ips is either a copy of the steady speed, or TIPC's total over all cards. */
        bool copied = run->ips == run->steady.value;
        speed = (struct speed){ { copied ? speed.interval.value : run->ips, NAN, NAN },
                                run->ips_unit,
                                copied ? run->scope : SCOPE_GLOBAL,
                                run->cards,
                                SPEED_IPS,
                                copied && run->counted };
    }
    /* All cards take each step together, so only what they share out can be one card's. */
    if (speed.cards == 1 || speed.unit->work == WORK_STEPS || speed.unit->work == WORK_EPOCHS)
        speed.scope = SCOPE_GLOBAL;
    if (run->failed || !(speed.interval.value > 0 && isfinite(speed.interval.value)))
        return (struct speed){ unknown, NULL, SCOPE_GLOBAL, run->cards, speed.method };
    return speed;
}

struct speed speed_of_run(const struct run_speeds *run)
{
    return speed_by_method(run, run->steady.value > 0 ? SPEED_STEADY : SPEED_IPS);
}

const char *speed_unit_name(const struct speed *speed)
{
    return speed->unit ? speed->unit->name : "";
}

const char *speed_scope_suffix(const struct speed *speed)
{
    return speed->unit && speed->scope == SCOPE_PER_CARD ? " per card" : "";
}

/* The speed of `factor` times the work, in a unit that counts the same work. */
static struct interval converted(const struct speed *speed, double factor, const struct unit *unit)
{
    struct interval from = speed->interval;
    if (speed->unit->is_time != unit->is_time)
        from = (struct interval){ from.value, from.high, from.low };
    factor = unit->is_time ? 1 / factor : factor;
    return (struct interval){ factor * unit_convert(from.value, speed->unit, unit),
                              factor * unit_convert(from.low, speed->unit, unit),
                              factor * unit_convert(from.high, speed->unit, unit) };
}

struct speed speed_as_rate(struct speed speed)
{
    if (!speed.unit || (!speed.unit->is_time && speed.unit->scale == 1))
        return speed;
    char *name = xformat("%s/s", speed.unit->noun);
    const struct unit *rate = unit_named(name);
    free(name);
    speed.interval = converted(&speed, 1, rate);
    speed.unit = rate;
    return speed;
}

double speed_per_second(struct speed speed)
{
    return speed.unit ? unit_rate(speed.interval.value, speed.unit) : NAN;
}

static struct speed speed_of_side(struct side_speed side)
{
    if (!(side.value > 0))
        return (struct speed){ unknown };
    struct run_speeds run = {
        .steady = { side.value, NAN, NAN }, .steady_unit = side.unit, .cards = side.cards, .scope = side.scope
    };
    return speed_by_method(&run, SPEED_STEADY);
}

static struct speed speed_by_log(const struct run_speeds *run, enum speed_method method)
{
    struct run_speeds alone = *run;
    alone.repeats = unknown;
    struct speed speed = speed_by_method(&alone, method);
    return speed.counted ? speed_of_side(run->logged) : speed;
}

static bool count_alike(const struct speed *left, const struct speed *right)
{
    return left->unit && right->unit && units_count_alike(left->unit, right->unit);
}

struct speed_pair speeds_shared(const struct run_speeds *own, const struct run_speeds *other)
{
    struct speed_pair best = { speed_of_run(own), speed_of_run(other) };
    struct speed_pair logs = { speed_by_log(own, SPEED_STEADY), speed_by_log(other, SPEED_STEADY) };
    if (best.own.counted != best.other.counted && count_alike(&logs.own, &logs.other))
        return logs;
    struct speed_pair ips = { speed_by_method(own, SPEED_IPS), speed_by_method(other, SPEED_IPS) };
    bool both_steady = best.own.method != SPEED_IPS && best.other.method != SPEED_IPS;
    return both_steady && (count_alike(&best.own, &best.other) || !count_alike(&ips.own, &ips.other)) ? best
                                                                                                      : ips;
}

static double cards_left_out(const struct speed *speed)
{
    return speed->scope == SCOPE_PER_CARD ? speed->cards : 1;
}

static bool is_of_one_card(const struct speed *speed)
{
    return speed->scope == SCOPE_PER_CARD || speed->cards == 1;
}

bool speed_ratio_is_per_card(const struct speed *speed, const struct speed *baseline)
{
    return is_of_one_card(speed) && is_of_one_card(baseline) && (speed->cards != 1 || baseline->cards != 1);
}

struct interval speed_ratio(struct speed speed, struct speed baseline)
{
    if (!count_alike(&speed, &baseline))
        return unknown;
    double factor =
        speed_ratio_is_per_card(&speed, &baseline) ? 1 : cards_left_out(&speed) / cards_left_out(&baseline);
    struct interval own = converted(&speed, factor, baseline.unit);
    return baseline.unit->is_time ? interval_ratio(baseline.interval, own)
                                  : interval_ratio(own, baseline.interval);
}

double speed_total(const struct speed *speed)
{
    bool adds_up = speed->unit && speed->unit->work != WORK_STEPS && !speed->unit->is_time;
    return adds_up ? speed->interval.value * cards_left_out(speed) : NAN;
}

double speed_scaling_efficiency(const struct speed *speed, const struct speed *one_card)
{
    if (!count_alike(speed, one_card) || one_card->cards != 1)
        return NAN;
    return unit_convert(speed_total(speed), speed->unit, one_card->unit) / speed->cards /
           speed_total(one_card);
}

void speed_terms_add(struct speed *terms, struct speed speed)
{
    if (!terms->unit)
        *terms = speed;
    else if (speed.unit && !*terms->unit->name)
        terms->unit = speed.unit;
    if (!count_alike(terms, &speed) || speed.counted != terms->counted)
        return;
    if (isnan(terms->cards))
        terms->cards = speed.cards;
    if (speed.scope == SCOPE_GLOBAL && terms->cards > 0)
        terms->scope = SCOPE_GLOBAL;
}

bool speed_knows_more(const struct speed *speed, const struct speed *other)
{
    return speed->counted &&
           (!other->counted || (other->unit->work == WORK_STEPS && speed->unit->work != WORK_STEPS));
}

static double steps_per_second(const struct run_speeds *run, const struct speed *by_log)
{
    if (run->steps_per_second > 0)
        return run->steps_per_second;
    return by_log->unit && by_log->unit->work == WORK_STEPS ? speed_per_second(*by_log) : NAN;
}

double speeds_bridge(const struct run_speeds *run, const struct run_speeds *other, enum speed_method method)
{
    if (!speed_by_method(run, method).unit)
        return NAN;
    struct speed own_log = speed_by_log(run, method), other_log = speed_by_log(other, method);
    double ratio = speed_ratio(own_log, other_log).value;
    if (isnan(ratio))
        ratio = speed_ratio(speed_of_side(run->printed), speed_of_side(other->printed)).value;
    return isnan(ratio) ? steps_per_second(run, &own_log) / steps_per_second(other, &other_log) : ratio;
}

struct speed speed_in_terms(const struct run_speeds *run, const struct speed *terms)
{
    struct speed speed = speed_by_method(run, terms->method);
    if (speed.unit && !*speed.unit->name)
        speed.unit = terms->unit;
    double cards = speed.cards > 0 ? speed.cards : terms->cards;
    double factor = speed.scope == terms->scope ? 1 : speed.scope == SCOPE_PER_CARD ? cards : 1 / cards;
    if (!count_alike(&speed, terms) || speed.counted != terms->counted || isnan(factor))
        return (struct speed){ unknown, NULL, SCOPE_GLOBAL, cards, speed.method };
    return (struct speed){
        converted(&speed, factor, terms->unit), terms->unit, terms->scope, cards, speed.method, speed.counted
    };
}
