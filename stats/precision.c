/* A rule that stops at the first narrow interval picks the looks at which the noise happened to seem small.
 * This one wants several in a row, so that much of the final interval comes from data that did not pick it.
 */
#include "stats/precision.h"

#include "stats/interval.h"

enum { FIRST_LOOK = 25, LOOKS_IN_A_ROW = 3 };

/* A short run may not have met its rare slow steps yet, and then looks more precise than it is. So it needs
 * this many readings, or this many seconds, before it stops. */
enum { ENOUGH_READINGS = 200, ENOUGH_SECONDS = 20 };

/* Each look has this many times the readings of the one before, so all of them together cost little. */
static const double GROWTH = 1.25;

static bool is_precise(const struct steady_input *input, double target)
{
    struct steady steady = steady_estimate(input);
    /* A warm-up may take half of the readings. One that takes nearly that many has probably not ended. */
    bool settled = steady.settled && (input->fixed_warmup || steady.warmup < input->count * 9 / 20);
    return settled &&
           interval_relative_half_width((struct interval){ steady.value, steady.low, steady.high }) <= target;
}

bool precision_reached(struct precision_rule *rule, const struct steady_input *input, double seconds)
{
    if (input->count < rule->last_look) /* these are other readings, as after a new launch */
        *rule = (struct precision_rule){ rule->target, rule->least_seconds };
    if (input->count < FIRST_LOOK || input->count <= (size_t)(GROWTH * (double)rule->last_look))
        return false;
    rule->last_look = input->count;
    rule->good_looks = is_precise(input, rule->target) ? rule->good_looks + 1 : 0;
    return rule->good_looks >= LOOKS_IN_A_ROW && seconds >= rule->least_seconds &&
           (input->count >= ENOUGH_READINGS || seconds >= ENOUGH_SECONDS);
}
