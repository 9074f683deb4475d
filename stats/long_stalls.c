#include "stats/long_stalls.h"

#include <math.h>

#include "base/memory.h"
#include "stats/describe.h"

/* A delay is a long stall if it lasts this many typical step lines. A busy neighbour adds less than that to
 * one line. */
static const double LONG_STALL_LINES = 3;

/* Delays that hit more than this share of the turns are common enough to show in the turns' totals. */
static const double MOST_STALLED_TURNS = 0.3;

/* How many stalls it takes to prove a rhythm. Random delays are evenly spaced in time by chance more often
 * than in steps, so that takes one more. */
static const size_t least_stalls[] = { [RHYTHM_STEPS] = 3, [RHYTHM_CLOCK] = 4 };
/* For a rhythm, this share of the gaps must be one period; by the clock, within this tolerance. */
static const double LEAST_REGULAR_SHARE = 0.7, CLOCK_TOLERANCE = 0.1;

struct stall {
    const struct turn *turn;
    double seconds;
    double work, wall_seconds; /* of the side from the test's start to the end of this turn */
};

struct side {
    struct turn **turns;
    size_t turn_count;
    double usual_cost;         /* seconds for a unit of work in the median turn */
    double work, wall_seconds; /* of all turns, lead-ins included */
    double working_seconds;    /* that this work takes without long stalls */
    struct stall *stalls;
    size_t count;
};

/* The seconds by which the turn's slowest line was late. Time that the turn's other steps make up for, as
 * with a queue of batches or of GPU work, does not count. */
static double excess_of(const struct side *side, const struct turn *turn)
{
    double excess = turn->slowest.seconds - turn->slowest.work * side->usual_cost;
    return turn->slowest.in_lead_in ? excess : fmin(excess, turn->seconds - turn->work * side->usual_cost);
}

/* Sets the usual cost, and returns the seconds from which a delay of this side is a long stall. The limit is
 * at least a third of its third longest delay, so that small delays of the machine do not hide the rhythm of
 * large stalls. */
static double find_limit(struct side *side, double *scratch)
{
    size_t count = side->turn_count, recurring = least_stalls[RHYTHM_STEPS];
    for (size_t i = 0; i < count; i++)
        scratch[i] = side->turns[i]->seconds / side->turns[i]->work;
    side->usual_cost = stats_median(scratch, count);
    for (size_t i = 0; i < count; i++)
        scratch[i] = side->turns[i]->slowest.work;
    double limit = LONG_STALL_LINES * side->usual_cost * stats_median(scratch, count);
    for (size_t i = 0; i < count; i++)
        scratch[i] = excess_of(side, side->turns[i]);
    stats_sort(scratch, count);
    limit = fmax(limit, 2 * stats_quantile(scratch, count, 1 - MOST_STALLED_TURNS));
    return count < recurring ? limit : fmax(limit, scratch[count - recurring] / 3);
}

static void take_stalls(struct side *side, double limit)
{
    double timed_seconds = 0, timed_work = 0;
    for (size_t i = 0; i < side->turn_count; i++) {
        struct turn *turn = side->turns[i];
        side->work += turn->work + turn->lead_in.work;
        side->wall_seconds += turn->seconds + turn->lead_in.seconds + turn->lead_in.frozen_seconds;
        double excess = excess_of(side, turn);
        if (excess > limit) {
            *ARRAY_PUSH(side->stalls, side->count) =
                (struct stall){ turn, excess, side->work, side->wall_seconds };
            turn->seconds -= turn->slowest.in_lead_in ? 0 : excess;
        }
        timed_seconds += turn->seconds;
        timed_work += turn->work;
    }
    side->working_seconds = side->work * timed_seconds / timed_work;
}

/* A job that sleeps in a stall goes on sleeping while it is frozen, so part of such a stall was not timed. It
 * is taken to be as long as the stalls that were timed whole. */
static void restore_frozen_parts(struct side *side, double *scratch)
{
    size_t whole = 0;
    for (size_t i = 0; i < side->count; i++)
        if (!side->stalls[i].turn->slowest.in_lead_in)
            scratch[whole++] = side->stalls[i].seconds;
    double usual = whole ? stats_median(scratch, whole) : 0;
    for (struct stall *stall = side->stalls; stall < side->stalls + side->count; stall++)
        if (stall->turn->slowest.in_lead_in)
            stall->seconds =
                fmax(stall->seconds, fmin(usual, stall->seconds + stall->turn->lead_in.frozen_seconds));
}

static double gap_before(const struct stall *stall, enum rhythm rhythm)
{
    return rhythm == RHYTHM_STEPS ? stall->turn->slowest.last_step - stall[-1].turn->slowest.last_step
                                  : stall->wall_seconds - stall[-1].wall_seconds;
}

/* How many periods lie between a stall and the one before, or 0 if it is out of step. There may be several,
 * since a stall can pass unseen while the job is frozen. */
static double periods_before(const struct stall *stall, enum rhythm rhythm, double period)
{
    double gap = gap_before(stall, rhythm), line_steps = stall->turn->slowest.steps;
    if (fabs(gap - period) <= (rhythm == RHYTHM_CLOCK ? CLOCK_TOLERANCE * period
                               : line_steps > 1       ? line_steps
                                                      : 0))
        return 1;
    return rhythm == RHYTHM_STEPS && gap > 0 && fmod(gap, period) == 0 ? gap / period : 0;
}

/* The distance that the stalls keep all through the test, or 0. */
static double period_of(const struct side *side, enum rhythm rhythm, double *gaps)
{
    if (side->count < least_stalls[rhythm])
        return 0;
    size_t count = side->count - 1;
    for (size_t i = 0; i < count; i++)
        gaps[i] = gap_before(&side->stalls[i + 1], rhythm);
    stats_sort(gaps, count);
    double period = gaps[(count - 1) / (rhythm == RHYTHM_STEPS ? 3 : 2)], kept = 0, periods = 0,
           kept_work = 0;
    for (const struct stall *stall = side->stalls + 1; period > 0 && stall <= side->stalls + count; stall++) {
        double between = periods_before(stall, rhythm, period);
        kept += between > 0;
        periods += between;
        kept_work += between > 0 ? stall->work - stall[-1].work : 0;
    }
    /* Most gaps must be regular, half of the stalls that are due must have been seen, and the rhythm must
     * span most of the test. A period before the first stall and one after the last count towards that
     * span. */
    bool regular = kept >= LEAST_REGULAR_SHARE * (double)count && 2 * kept >= periods &&
                   kept_work * (1 + 2 / periods) >= LEAST_REGULAR_SHARE * side->work;
    return regular ? period : 0;
}

/* Estimates the cost from whole cycles, from one stall to the next, so that it does not depend on where the
 * test began and ended. With `to_itself` the job is taken to work through all of a cycle's wall time, as it
 * would without the other side. */
static void weigh_cycles(const struct side *side, double period, bool to_itself, struct long_stalls *found)
{
    size_t count = side->count - 1;
    double *stalled = xcalloc(count, sizeof *stalled), *working = xcalloc(count, sizeof *working);
    for (size_t i = 0; i < count; i++) {
        const struct stall *stall = &side->stalls[i + 1];
        stalled[i] = stall->seconds * fmax(1, periods_before(stall, found->rhythm, period));
        working[i] = side->working_seconds * (stall->work - stall[-1].work) / side->work;
        if (to_itself)
            working[i] = fmax(working[i], gap_before(stall, RHYTHM_CLOCK) - stall->seconds);
    }
    double mean_working = stats_mean(working, count), ratio = stats_mean(stalled, count) / mean_working;
    for (size_t i = 0; i < count; i++)
        stalled[i] = (stalled[i] - ratio * working[i]) / mean_working;
    found->cost = log1p(ratio);
    found->error = sqrt(stats_variance(stalled, count) / (double)count) / (1 + ratio);
    found->freedom = (double)count - 1;
    free(stalled);
    free(working);
}

/* The error is that of stalls that come at random (a compound Poisson process). */
static struct long_stalls weigh_as_random(const struct side *side)
{
    struct long_stalls found = { .freedom = INFINITY };
    double sum = 0, squares = 0;
    for (size_t i = 0; i < side->count; i++) {
        sum += side->stalls[i].seconds;
        squares += pow(side->stalls[i].seconds, 2);
        found.longest = fmax(found.longest, side->stalls[i].seconds);
    }
    found.cost = log1p(sum / side->working_seconds);
    found.error = sum > 0 ? found.cost * sqrt(squares) / sum : 0;
    return found;
}

static bool stalls_go_on(const struct side *side)
{
    return side->count > 0 && side->stalls[side->count - 1].work > side->work / 3;
}

static void weigh(const struct side sides[SIDES], double *scratch, struct long_stalls found[SIDES])
{
    double periods[SIDES] = { 0 };
    for (size_t i = 0; i < SIDES; i++) {
        found[i] = weigh_as_random(&sides[i]);
        for (enum rhythm rhythm = RHYTHM_STEPS; rhythm <= RHYTHM_CLOCK && !periods[i]; rhythm++)
            if ((periods[i] = period_of(&sides[i], rhythm, scratch)) > 0)
                found[i].rhythm = rhythm;
    }
    /* A job that saves by the clock stalls more often for its work here than it would alone, since its timer
     * runs on while it is frozen. That is corrected only if the other side has a clock's rhythm too, or
     * hardly any stalls. Otherwise the other side may have the same timer unrecognised, and correcting one
     * side would bias the result. */
    struct long_stalls seen[SIDES] = { found[SIDE_A], found[SIDE_B] };
    for (size_t i = 0; i < SIDES; i++) {
        const struct long_stalls *other = &seen[i ^ 1];
        bool alike = other->rhythm == RHYTHM_CLOCK || long_stalls_stand_alone(&seen[i], other);
        if (sides[i].count > 0 && found[i].rhythm)
            weigh_cycles(&sides[i], periods[i], found[i].rhythm == RHYTHM_CLOCK && alike, &found[i]);
    }
}

void long_stalls_take(struct turn_pair *pairs, size_t count, struct long_stalls found[SIDES])
{
    struct side sides[SIDES] = { 0 };
    double *scratch = xcalloc(count, sizeof *scratch), limit = 0;
    for (size_t i = 0; i < SIDES; i++) {
        sides[i] = (struct side){ xcalloc(count, sizeof(struct turn *)), count };
        for (size_t j = 0; j < count; j++)
            sides[i].turns[j] = i == SIDE_A ? &pairs[j].a : &pairs[j].b;
        limit = fmax(limit, find_limit(&sides[i], scratch));
    }
    for (size_t i = 0; i < SIDES; i++) {
        take_stalls(&sides[i], limit);
        restore_frozen_parts(&sides[i], scratch);
        found[i] = (struct long_stalls){ .freedom = INFINITY };
    }
    if (stalls_go_on(&sides[SIDE_A]) || stalls_go_on(&sides[SIDE_B]))
        weigh(sides, scratch, found);
    for (size_t i = 0; i < SIDES; i++) {
        free(sides[i].turns);
        free(sides[i].stalls);
    }
    free(scratch);
}
