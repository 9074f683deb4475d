#include "results/stored_speed.h"

#include <math.h>

#include "base/regex.h"
#include "base/text.h"
#include "results/log_name.h"
#include "results/record.h"

/* The cards that were seen to run, else those that the run's name claims. */
static double cards_of(const cJSON *record)
{
    if (json_number(record, "steady.cards") > 0)
        return json_number(record, "steady.cards");
    if (json_number(record, "device.count") > 0)
        return json_number(record, "device.count");
    long named = device_num_cards(json_text(record, "device_num"));
    return named ? (double)named : NAN;
}

static struct interval interval_of(const cJSON *object)
{
    return (struct interval){ json_number(object, "value"), json_number(object, "low"),
                              json_number(object, "high") };
}

static enum scope scope_of(const cJSON *object)
{
    return text_equal(json_text(object, "scope"), scope_names[SCOPE_PER_CARD]) ? SCOPE_PER_CARD
                                                                               : SCOPE_GLOBAL;
}

struct run_speeds speeds_of_record(const cJSON *record)
{
    const cJSON *logged = json_get(record, "steady.logged");
    return (struct run_speeds){
        .ips = json_number(record, "ips"),
        .steady = interval_of(json_get(record, "steady")),
        .repeats = interval_of(json_get(record, "repeat")),
        .ips_unit = unit_named(json_text(record, "speed_unit")),
        .steady_unit = unit_named(json_text(record, "steady.unit")),
        .cards = cards_of(record),
        .scope = scope_of(json_get(record, "steady")),
        .failed = record_failed(record),
        .counted = text_equal(json_text(record, "steady.source"), "probe"),
        .logged = { json_number(logged, "value"), json_number(logged, "cards"),
                    unit_named(json_text(logged, "unit")), scope_of(logged) },
        /* Always a total: it only links runs of one job, which print it in the same way whatever its
         * scope. */
        .printed = { json_number(record, "readings.mean"), NAN,
                     unit_named(json_text(record, "readings.unit")), SCOPE_GLOBAL },
        .steps_per_second = json_number(record, "steady.steps_per_second"),
    };
}

struct speed speed_of_record(const cJSON *record)
{
    struct run_speeds speeds = speeds_of_record(record);
    return speed_of_run(&speeds);
}

char *name_without_cards(const char *name, const char *launcher)
{
    struct strlist parts = { 0 };
    struct strlist kept = { 0 };
    strlist_split(&parts, name, '_');
    for (size_t i = 0; i < parts.count; i++) {
        const char *part = parts.items[i];
        bool is_layout = part[0] == 'N' ? device_num_cards(part) > 0
                                        : regex_find("\\A[0-9]+(cards?|machines)\\z", part, NULL);
        if (!is_layout && !text_equal(part, launcher) && !text_equal(part, "SingleP") &&
            !text_equal(part, "MultiP"))
            strlist_add(&kept, part);
    }
    char *family = strlist_join(&kept, "_");
    strlist_free(&parts);
    strlist_free(&kept);
    return family;
}
