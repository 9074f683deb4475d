/* The probe's streams, from bytes to the record. */
#include <math.h>

#include "parsers/format_set.h"
#include "parsers/probe/probe_source.h"
#include "results/meter.h"
#include "results/record.h"
#include "tests/fuzz/fuzz.h"

static const char *check_count(const struct run_result *result)
{
    const struct count *count = &result->measurement.count;
    const struct time_spent *time = &count->time;
    double speed = result->measurement.speed.interval.value;
    if (!count->steps)
        return result->measurement.speed.unit ? "there is a speed without a step" : NULL;
    if (!(isfinite(speed) && speed > 0))
        return "the speed is not finite and positive";
    double parts[] = { time->startup, time->training, time->evaluation, time->other, time->shutdown },
           sum = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        sum += parts[i] >= 0 ? parts[i] : NAN;
    return fabs(sum - result->wall_seconds) < 1e-6 ? NULL : "the times do not add up to the wall time";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct format_set *formats;
    struct error err;
    if (!formats)
        formats = format_set_load(NULL, &err);
    struct source_settings settings = { formats, .keeps_steps = true, .live = true };
    struct meter meter = meter_open(&text_source, settings, NULL, (struct run_knowledge){ 0 });
    meter.probe = probe_source.open(&settings);
    enum { PIECE = 200 };
    for (size_t at = 0; at < size; at += PIECE) {
        probe_source.feed(meter.probe, (const char *)data + at, size - at < PIECE ? size - at : PIECE,
                          (double)at);
        meter_progress(&meter);
        probe_source_position(meter.probe);
    }

    struct run_labels labels = { 0 };
    struct strlist command = { 0 };
    struct run_result result = run_result_new(&labels);
    result.context.command = &command;
    result.wall_seconds = 100;
    meter_finish(&meter, &result);
    require_no(check_count(&result));
    cJSON_Delete(record_of(&result));
    run_result_free(&result);
    meter_close(&meter);
    return 0;
}
