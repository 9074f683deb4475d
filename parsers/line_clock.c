#include "parsers/line_clock.h"

#include <math.h>

#include "parsers/clock_rules.h"

/* A pipe and a busy scheduler delay a line by about this much, however many digits the clock has. */
static const double finest_resolution = 0.025;

/* Lines that are closer than this may have been written at once. */
static const double burst_seconds = 1e-3;

enum { SPELL_TICKS = 4 };

static double time_of(const struct line_clock *clock, const struct reading *reading)
{
    return clock->by_arrival ? reading->arrival : reading->value[FIELD_STAMP];
}

/* Fine stamps come first, since with them the saved log gives the same figure as the live run. */
void line_clock_start(struct line_clock *clock, const struct reading *first)
{
    bool fine_stamp = !isnan(first->value[FIELD_STAMP]) && first->match->stamp_resolution < 1;
    bool by_arrival = !fine_stamp && !isnan(first->arrival);
    *clock = (struct line_clock){
        .by_arrival = by_arrival,
        .resolution = fmax(finest_resolution, by_arrival ? 0 : first->match->stamp_resolution),
        .latest = NAN,
    };
}

static void end_spell(struct line_clock *clock, struct series *series)
{
    clock->spell_seconds = 0;
    if (clock->has_start && clock->open.seconds < SPELL_TICKS * clock->resolution / 2)
        return;
    if (clock->has_start) {
        series_add(series, clock->open);
        clock->work += clock->open.work;
        clock->seconds += clock->open.seconds;
    }
    clock->has_start = true;
    clock->open = (struct point){ 0 };
}

void line_clock_add(struct line_clock *clock, const struct reading *reading, const struct advance *advance,
                    struct series *series)
{
    double now = time_of(clock, reading);
    double seconds = seconds_between_stamps(clock->latest, now);
    double steps = advance->steps_since;
    clock->latest = now;
    if (!(steps > 0 && seconds >= 0) || is_break(seconds, steps * clock->seconds / clock->work)) {
        if (seconds > burst_seconds && clock->resolution < 1)
            end_spell(clock, series);
        clock->has_start = false;
        clock->spell_seconds = 0;
        return;
    }
    clock->spell_seconds += seconds;
    if (clock->spell_seconds >= SPELL_TICKS * clock->resolution)
        end_spell(clock, series);
    clock->open = (struct point){ clock->open.work + steps, clock->open.seconds + seconds,
                                  reading->value[FIELD_STEP], reading->value[FIELD_LOSS] };
}
