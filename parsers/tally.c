#include "parsers/tally.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

void tally_count(struct tally *tally, const struct reading *reading, size_t order)
{
    struct printed_speed speed = { order, reading->value[FIELD_SPEED], reading->match->unit };
    if (speed.unit != tally->last.unit || reading->match->speed_resolution < tally->resolution)
        tally->resolution = reading->match->speed_resolution;
    if (!tally->count++)
        tally->first = speed;
    tally->last = speed;
    double value =
        speed.unit == tally->unit ? speed.value : unit_convert(speed.value, speed.unit, tally->unit);
    tally->sum += isfinite(value) ? value : 0;

    /* Only a bar turns from it/s to s/it. */
    if (tally->unit->work == WORK_STEPS && value > 0)
        tally->inverse_sum += 1 / value;
    tally->total_steps = reading->value[FIELD_TOTAL_STEPS];
}

static double sum_in(const struct tally *tally, const struct unit *unit)
{
    if (unit->is_time == tally->unit->is_time)
        return unit_convert(tally->sum, tally->unit, unit);
    return tally->inverse_sum / (tally->unit->scale * unit->scale);
}

struct readings tallies_combine(const struct tally *const *tallies, size_t count)
{
    const struct tally *earliest = tallies[0];
    const struct tally *latest = tallies[0];
    for (size_t i = 1; i < count; i++) {
        earliest = tallies[i]->first.order < earliest->first.order ? tallies[i] : earliest;
        latest = tallies[i]->last.order > latest->last.order ? tallies[i] : latest;
    }
    const struct unit *stated = latest->rule->unit;
    struct readings readings = { .unit = stated && stated->work == latest->unit->work ? stated
                                                                                      : latest->last.unit };
    for (size_t i = 0; i < count; i++) {
        readings.count += tallies[i]->count;
        readings.mean += sum_in(tallies[i], readings.unit);
    }
    readings.mean = latest->rule->coverage == COVERS_COUNT ? NAN : readings.mean / (double)readings.count;
    readings.first = unit_convert(earliest->first.value, earliest->first.unit, readings.unit);
    readings.last = unit_convert(latest->last.value, latest->last.unit, readings.unit);
    readings.resolution = latest->resolution / latest->last.value;
    return readings;
}

void loss_set(struct loss *loss, const struct line *line, const struct capture *capture, double value,
              size_t order)
{
    if (!isfinite(value) && (!loss->order || isfinite(loss->value)))
        loss->bad_since = line->position;
    loss->order = order;
    loss->value = value;
    loss->layout = capture->layout;
    loss->had_text_after = capture->start + capture->length < line->length;
    size_t length = capture->length < sizeof loss->text ? capture->length : 0;
    memcpy(loss->text, line->text + capture->start, length);
    loss->text[length] = '\0';
}

void tally_free(struct tally *tally)
{
    timeline_free(&tally->timeline);
    quote_free(&tally->sample);
    free(tally);
}
