#include "parsers/reading_group.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

void reading_group_count(struct reading_group *group, const struct match *match, const double *value,
                         size_t order)
{
    struct printed_speed speed = { order, value[FIELD_SPEED], match->unit };
    if (speed.unit != group->last.unit || match->resolution.speed < group->resolution)
        group->resolution = match->resolution.speed;
    if (!group->count++)
        group->first = speed;
    group->last = speed;
    double added =
        speed.unit == group->unit ? speed.value : unit_convert(speed.value, speed.unit, group->unit);
    group->sum += isfinite(added) ? added : 0;

    /* Only a bar turns from it/s to s/it. */
    if (group->unit->work == WORK_STEPS && added > 0)
        group->inverse_sum += 1 / added;
    group->total_steps = value[FIELD_TOTAL_STEPS];
}

static double sum_in(const struct reading_group *group, const struct unit *unit)
{
    if (unit->is_time == group->unit->is_time)
        return unit_convert(group->sum, group->unit, unit);
    return group->inverse_sum / (group->unit->scale * unit->scale);
}

struct readings reading_groups_combine(struct reading_group *const *groups, size_t count)
{
    const struct reading_group *earliest = groups[0];
    const struct reading_group *latest = groups[0];
    for (size_t i = 1; i < count; i++) {
        earliest = groups[i]->first.order < earliest->first.order ? groups[i] : earliest;
        latest = groups[i]->last.order > latest->last.order ? groups[i] : latest;
    }
    const struct unit *stated = latest->rule->unit;
    struct readings readings = { .unit = stated && stated->work == latest->unit->work ? stated
                                                                                      : latest->last.unit,
                                 .field = xstrdup(latest->rule->field),
                                 .kind = latest->rule->kind };
    for (size_t i = 0; i < count; i++) {
        readings.count += groups[i]->count;
        readings.mean += sum_in(groups[i], readings.unit);
    }
    readings.mean =
        latest->rule->kind.coverage == COVERS_COUNT ? NAN : readings.mean / (double)readings.count;
    readings.first = unit_convert(earliest->first.value, earliest->first.unit, readings.unit);
    readings.last = unit_convert(latest->last.value, latest->last.unit, readings.unit);
    readings.resolution = latest->resolution / latest->last.value;
    return readings;
}

void loss_set_value(struct loss *loss, const struct line *line, double value, size_t order)
{
    if (!isfinite(value) && (!loss->order || isfinite(loss->value)))
        loss->bad_since = line->position;
    loss->order = order;
    loss->value = value;
}

void loss_set(struct loss *loss, const struct line *line, const struct capture *capture, double value,
              size_t order)
{
    loss_set_value(loss, line, value, order);
    loss->layout = capture->layout;
    loss->had_text_after = capture->start + capture->length < line->length;
    size_t length = capture->length < sizeof loss->text ? capture->length : 0;
    memcpy(loss->text, line->text + capture->start, length);
    loss->text[length] = '\0';
}

void reading_group_free(struct reading_group *group)
{
    timeline_free(&group->timeline);
    buf_free(&group->first_line.text);
    free(group);
}
