#include "measure/cross_check.h"

#include <math.h>
#include <stdbool.h>

#include "stats/describe.h"

enum { LEAST_SPANS = 3 };

static struct checked_span sum(struct checked_span left, struct checked_span right)
{
    return (struct checked_span){ left.observed + right.observed, left.claimed + right.claimed };
}

void cross_check_add(struct cross_check *check, double observed, double claimed, double least_span)
{
    /* Stamps that are a little out of order cancel out, but a clock that was set back does not. */
    if (!isfinite(observed) || !isfinite(claimed) || observed < -least_span)
        return;
    check->open = sum(check->open, (struct checked_span){ observed, claimed });
    check->least = check->least > least_span ? check->least : least_span;
    if (check->open.observed < check->least || !(check->open.claimed > 0))
        return;
    check->spans[check->count++] = check->open;
    check->open = (struct checked_span){ 0 };
    if (check->count < CROSS_CHECK_SPANS)
        return;

    check->count /= 2;
    check->least = INFINITY;
    for (size_t i = 0; i < check->count; i++) {
        check->spans[i] = sum(check->spans[2 * i], check->spans[2 * i + 1]);
        check->least = fmin(check->least, check->spans[i].observed);
    }
}

void cross_check_scale_claims(struct cross_check *check, double factor)
{
    for (size_t i = 0; i < check->count; i++)
        check->spans[i].claimed *= factor;
    check->open.claimed *= factor;
}

double cross_check_ratio(const struct cross_check *check)
{
    double ratios[CROSS_CHECK_SPANS];
    struct checked_span all = check->open;
    for (size_t i = 0; i < check->count; i++) {
        ratios[i] = check->spans[i].observed / check->spans[i].claimed;
        all = sum(all, check->spans[i]);
    }
    if (check->count >= LEAST_SPANS) {
        stats_sort(ratios, check->count);
        return ratios[(check->count - 1) / 2];
    }
    /* No pause can explain steps that took less time than they claim. */
    bool too_quick = all.claimed > LEAST_SPANS * check->least && all.observed < all.claimed;
    return too_quick ? fmax(all.observed, 0) / all.claimed : NAN;
}
