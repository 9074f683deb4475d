#include "results/stored_speed.h"

#include <math.h>

#include "base/text.h"
#include "results/log_name.h"
#include "results/record.h"

/* What really ran counts before what the run is called. */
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

struct run_speeds speeds_of_record(const cJSON *record)
{
    bool per_card = text_equal(json_text(record, "steady.scope"), scope_names[SCOPE_PER_CARD]);
    return (struct run_speeds){
        .ips = json_number(record, "ips"),
        .steady = interval_of(json_get(record, "steady")),
        .repeats = interval_of(json_get(record, "repeat")),
        .ips_unit = unit_named(json_text(record, "speed_unit")),
        .steady_unit = unit_named(json_text(record, "steady.unit")),
        .cards = cards_of(record),
        .scope = per_card ? SCOPE_PER_CARD : SCOPE_GLOBAL,
        .failed = record_failed(record),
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
        bool is_layout = part[0] == 'N' && device_num_cards(part);
        if (!is_layout && !text_equal(part, launcher) && !text_equal(part, "SingleP") &&
            !text_equal(part, "MultiP"))
            strlist_add(&kept, part);
    }
    char *family = strlist_join(&kept, "_");
    strlist_free(&parts);
    strlist_free(&kept);
    return family;
}
