/* All that the page shows of one run: its record, its steps and, if it failed, some of its log. */
#include <math.h>

#include "base/memory.h"
#include "publish/dashboard/parts.h"
#include "results/log_excerpt.h"
#include "results/record.h"
#include "results/stored_speed.h"

/* Some trainers count their steps afresh in each epoch, and some do not count them at all. */
static bool steps_rise(const struct step_series *steps)
{
    double before = -INFINITY;
    for (size_t i = 0; i < steps->count; before = steps->points[i++].step)
        if (!(steps->points[i].step > before))
            return false;
    return true;
}

static void add_steps(const struct step_series *steps, double warmup_readings, struct buf *out)
{
    static const char *const names[] = { "x", "speed", "loss" };
    bool by_step = steps_rise(steps);
    size_t warmup_points = 0;
    while (warmup_points < steps->count && (double)steps->points[warmup_points].reading < warmup_readings)
        warmup_points++;
    buf_printf(out, "{\"axis\":\"%s\",\"warmup\":%zu", by_step ? "step" : "reading", warmup_points);
    for (size_t column = 0; column < COUNT_OF(names); column++) {
        buf_printf(out, ",\"%s\":[", names[column]);
        for (size_t i = 0; i < steps->count; i++) {
            const struct step_point *point = &steps->points[i];
            const double values[] = { by_step ? point->step : (double)point->reading + 1, point->speed,
                                      point->loss };
            buf_add_text(out, i ? "," : "");
            page_add_number(out, values[column]);
        }
        buf_add_char(out, ']');
    }
    buf_add_char(out, '}');
}

/* For a run that has no place in the series' chart: one in another unit, or one that failed part way. */
static void add_own_speed(const cJSON *record, struct buf *out)
{
    struct run_speeds speeds = speeds_of_record(record);
    speeds.failed = false;
    struct speed speed = speed_of_run(&speeds);
    char *unit = xformat("%s%s", speed_unit_name(&speed), speed_scope_suffix(&speed));
    buf_add_text(out, ",\"speed\":");
    page_add_number(out, speed.interval.value);
    buf_add_text(out, ",\"unit\":");
    json_write_string(out, unit);
    free(unit);
}

bool run_details_write(struct history *history, const char *root, const struct series *series,
                       size_t position, struct buf *out, struct error *err)
{
    long key = series->runs[position].key;
    struct step_series steps = { 0 };
    cJSON *record = history_load_record(history, key, err);
    bool ok = record && history_load_steps(history, key, &steps, err);
    if (ok) {
        cJSON *log = record_failed(record) ? log_excerpt(root, record) : cJSON_CreateArray();
        /* The page gets the profile as it draws it, and not a second time within the record. */
        cJSON *profile = run_profile_of(json_get(record, "profile"));
        cJSON_DeleteItemFromObjectCaseSensitive(record, "profile");
        buf_printf(out, "{\"position\":%zu,\"record\":", position);
        json_write(out, record);
        if (profile) {
            buf_add_text(out, ",\"profile\":");
            json_write(out, profile);
        }
        cJSON_Delete(profile);
        add_own_speed(record, out);
        buf_add_text(out, ",\"steps\":");
        add_steps(&steps, json_number(record, "steady.warmup"), out);
        buf_add_text(out, ",\"log\":");
        json_write(out, log);
        buf_add_char(out, '}');
        cJSON_Delete(log);
    }
    step_series_free(&steps);
    cJSON_Delete(record);
    return ok;
}
