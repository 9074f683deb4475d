#include "publish/speed.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "results/log_name.h"
#include "results/speed_unit.h"

static const struct interval no_figure = { NAN, NAN, NAN };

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

static struct stored_speed make_speed(const cJSON *record, struct interval figure, const char *unit)
{
    bool measured = figure.value > 0 && !record_failed(record);
    return (struct stored_speed){
        .figure = measured ? figure : no_figure,
        .unit = unit ? unit : "",
        .cards = cards_of(record),
    };
}

struct stored_speed speed_from_ips(const cJSON *record)
{
    struct interval figure = { json_number(record, "ips"), NAN, NAN };
    return make_speed(record, figure, json_text(record, "speed_unit"));
}

struct stored_speed speed_of_record(const cJSON *record)
{
    if (isnan(json_number(record, "steady.value")))
        return speed_from_ips(record);

    bool repeated = json_number(record, "repeat.value") > 0 && json_number(record, "repeat.low") > 0;
    const cJSON *source = json_get(record, repeated ? "repeat" : "steady");
    struct interval figure = { json_number(source, "value"), json_number(source, "low"),
                               json_number(source, "high") };
    struct stored_speed speed = make_speed(record, figure, json_text(record, "steady.unit"));
    bool adds_up = text_starts_with(speed.unit, "samples") || text_starts_with(speed.unit, "tokens");
    speed.between_runs = repeated;
    speed.per_card = adds_up && text_equal(json_text(record, "steady.scope"), "per_card") && speed.cards != 1;
    return speed;
}

static bool counts_steps(const char *unit)
{
    return strcasestr(unit, "step") || strcasestr(unit, "batch") || strcasestr(unit, "iter") ||
           text_starts_with(unit, "it/");
}

struct interval speed_up(const struct stored_speed *speed, const struct stored_speed *baseline)
{
    bool alike = speed->per_card == baseline->per_card || speed->cards == 1 || baseline->cards == 1;
    if (!alike || !speed_units_agree(speed->unit, baseline->unit) ||
        isnan(speed->figure.value + baseline->figure.value))
        return no_figure;
    return speed_unit_is_time(speed->unit) ? interval_ratio(baseline->figure, speed->figure)
                                           : interval_ratio(speed->figure, baseline->figure);
}

double speed_total(const struct stored_speed *speed)
{
    if (counts_steps(speed->unit) || speed_unit_is_time(speed->unit))
        return NAN;
    return speed->figure.value * (speed->per_card ? speed->cards : 1);
}

double scaling_efficiency(const struct stored_speed *speed, const struct stored_speed *one_card)
{
    if (!speed_units_agree(speed->unit, one_card->unit) || one_card->cards != 1)
        return NAN;
    return speed_total(speed) / speed->cards / speed_total(one_card);
}

char *scaling_family(const char *name, const char *launcher)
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
