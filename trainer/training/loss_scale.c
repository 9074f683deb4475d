#include "trainer/training/loss_scale.h"

/* A step that overflows skips its update, and so is faster than a real one. A benchmark is too short to
 * absorb several of those, so the first scale is one that seldom overflows. */
enum { FIRST_SCALE = 1024, GROWTH_INTERVAL = 2000 };

struct loss_scale loss_scale_for(enum precision precision)
{
    bool dynamic = precision == PRECISION_FP16;
    return (struct loss_scale){ dynamic ? FIRST_SCALE : 1, dynamic };
}

void loss_scale_adjust(struct loss_scale *scale, bool overflowed)
{
    if (!scale->dynamic || (!overflowed && ++scale->clean_steps < GROWTH_INTERVAL))
        return;
    scale->value *= overflowed ? 0.5 : 2;
    scale->clean_steps = 0;
}
