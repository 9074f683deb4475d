/* dashboard_history FOLDER SERIES NIGHTS FIRST: adds a year, from night FIRST on, to a simulated history.
 * Every run has its own id and commit. The newest nights also have all the steps that a history keeps, and
 * 150 layers, which one series in five has as a profile too; giving them to every run would fill the disk
 * with what `report` never reads. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/terminal.h"
#include "base/text.h"
#include "profile/summary.h"
#include "results/history/database.h"
#include "results/history/store.h"
#include "results/record.h"

enum { YEAR = 365, FULL_NIGHTS = 8, LAYERS = 150, WARMUP = 12, PROFILED_STEPS = 16 };

static struct random noise;

static double jitter(double level, double share)
{
    return level * (1 + share * random_normal(&noise));
}

/* Most series are level; some change once, and some fell on the last night. */
static double level_of(long series, long night, long nights)
{
    long model = series / 4;
    double level = (150 + 37.0 * (double)model) * pow(1.9, (double)(series % 4));
    if (series % 5 == 0 && night > nights * (3 + model % 6) / 10)
        level *= 1.12;
    return series % 97 == 5 && night == nights - 1 ? level * 0.9 : level;
}

static void set_owned_text(cJSON *record, const char *key, char *text)
{
    json_set_text(record, key, text);
    free(text);
}

static cJSON *make_record(long series, long night, long nights)
{
    long cards = 1L << series % 4;
    double speed = jitter(level_of(series, night, nights), 0.01);
    cJSON *record = record_new();
    set_owned_text(record, "name",
                   xformat("Zoo_cls_Net%ld_bs64_fp16_%s_DP_N1C%ld", series / 4,
                           cards > 1 ? "MultiP" : "SingleP", cards));
    set_owned_text(record, "device_num", xformat("N1C%ld", cards));
    set_owned_text(record, "model_commit", xformat("%016" PRIx64 "%024d", random_next(&noise), 0));
    json_set_text(record, "model_branch", "main");
    json_set_text(
        record, "started_at",
        clock_format_iso(1.79e9 - (double)(nights - night) * 86400 + 3600 * random_uniform(&noise)).text);
    json_set_rounded(record, "ips", speed, 3);
    json_set_text(record, "speed_unit", "samples/s");
    json_set_number(record, "last_step", STEP_SERIES_LIMIT);
    json_set_rounded(record, "last_loss", jitter(1.5, 0.01), 6);
    json_set_text(json_child(record, "device"), "name", "Simulated GPU");
    json_set_number(json_child(record, "resources"), "peak_memory_bytes", round(jitter(6e9, 0.005)));

    cJSON *steady = json_child(record, "steady");
    json_set_rounded(steady, "value", speed, 3);
    json_set_rounded(steady, "low", jitter(speed * 0.99, 0.002), 3);
    json_set_rounded(steady, "high", jitter(speed * 1.01, 0.002), 3);
    json_set_text(steady, "unit", "samples/s");
    json_set_number(steady, "warmup", WARMUP);
    json_set_number(steady, "cards", (double)cards);
    if (random_below(&noise, 200) == 0)
        record_fail(record, CAUSE_OOM, "RuntimeError: CUDA out of memory");
    return record;
}

static void add_details(cJSON *record, struct step_series *steps)
{
    for (int step = 1; step <= STEP_SERIES_LIMIT; step++) {
        double speed = json_number(record, "steady.value") * fmin((double)step / WARMUP, 1);
        step_series_add(steps, step, jitter(speed, 0.03), jitter(1.5 + 5 * exp(-step / 80.0), 0.02));
    }
    for (int i = 0; i < LAYERS; i++) {
        cJSON *layer = cJSON_CreateObject();
        set_owned_text(layer, "name", xformat("block%d.conv%d", i / 3, i % 3));
        json_set_rounded(layer, "forward_ms", exp(random_normal(&noise)), 3);
        json_set_rounded(layer, "backward_ms", 2 * exp(random_normal(&noise)), 3);
        cJSON_AddItemToArray(json_get(record, "layers"), layer);
    }
}

static void add_profile(cJSON *record)
{
    struct profile *profile = profile_new();
    for (int step = 0; step < PROFILED_STEPS; step++) {
        size_t stretch = profile_add_stretch(profile, 1, 1);
        for (const cJSON *layer = json_get(record, "layers")->child; layer; layer = layer->next) {
            struct frame frame = { FRAME_OPERATOR, json_text(layer, "name") };
            double forward = jitter(json_number(layer, "forward_ms"), 0.02) / 1000;
            profile_add_phase(profile, stretch, PHASE_FORWARD, forward);
            profile_add_stack(profile, stretch, LANE_OPERATORS, PHASE_FORWARD, &frame, 1, forward, 1);
            profile_add_phase(profile, stretch, PHASE_BACKWARD, 2 * forward);
            profile_add_stack(profile, stretch, LANE_OPERATORS, PHASE_BACKWARD, &frame, 1, 2 * forward, 1);
        }
    }
    json_set(record, "profile", profile_summary(profile));
    profile_free(profile);
}

/* Night by night, as a real history is written, but in one transaction. */
static bool fill(struct history *history, long series_count, long nights, long first, struct error *err)
{
    noise = (struct random){ (uint64_t)first };
    if (!database_execute(history, "PRAGMA cache_size = -1000000", err) || !transaction_begin(history, err))
        return false;
    bool ok = true;
    for (long run = first * series_count; ok && run < series_count * MIN(first + YEAR, nights); run++) {
        long night = run / series_count, key = 0;
        cJSON *record = make_record(run % series_count, night, nights);
        struct step_series steps = { 0 };
        if (night >= nights - FULL_NIGHTS)
            add_details(record, &steps);
        if (night >= nights - FULL_NIGHTS && run % series_count % 5 == 0)
            add_profile(record);
        ok = store_insert(history, record, &steps, &key, err);
        step_series_free(&steps);
        cJSON_Delete(record);
    }
    return transaction_end(history, ok, err);
}

int main(int argc, char **argv)
{
    struct error err = { "usage: dashboard_history FOLDER SERIES NIGHTS FIRST" };
    long series = 0, nights = 0, first = 0;
    bool understood = argc == 5 && parse_long(argv[2], &series) && parse_long(argv[3], &nights) &&
                      parse_long(argv[4], &first);
    struct history *history = understood ? history_open(argv[1], HISTORY_CREATE, &err) : NULL;
    bool ok = history && fill(history, series, nights, first, &err);
    history_close(history);
    if (!ok)
        print_error("%s", err.message);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
