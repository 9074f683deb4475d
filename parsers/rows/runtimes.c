#include "parsers/rows/runtimes.h"

#include <math.h>

#include "base/text.h"

void runtimes_note(struct runtimes *times, const char *name, double seconds)
{
    if (!times->is_training || !(seconds > 0))
        return;
    if (text_starts_with(name, "eval_") && text_ends_with(name, "_runtime")) {
        times->evaluating += seconds != times->latest ? seconds : 0; /* ranks repeat it */
        times->latest = seconds;
    } else if (text_equal(name, "train_runtime")) {
        double share = times->evaluating / seconds;
        /* Other ranks repeat the closing row too, with no evaluation between. */
        if (share > 0 || !(fabs(seconds / times->closing - 1) < 0.01))
            times->evaluated_share = share < 1 ? share : 0;
        *times = (struct runtimes){ .closing = seconds, .evaluated_share = times->evaluated_share };
    }
}
