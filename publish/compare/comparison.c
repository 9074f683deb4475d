#include "publish/compare/comparison.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "publish/compare/layers.h"
#include "results/record.h"
#include "results/stored_speed.h"

/* An entry with what it takes to find its relatives. */
struct run {
    const struct entry *entry;
    struct run_speeds speeds;
    struct speed speed;
    char *family;
    const char *launcher;      /* NULL for none */
    const char *device, *type; /* NULL where unknown */
};

static bool both_known_and_differ(const char *left, const char *right)
{
    return left && right && !text_equal(left, right);
}

static bool is_on_one_card(const struct run *run)
{
    return run->speed.cards == 1 && run->speed.unit;
}

/* Finding the one-card run that fits a run takes a look-up in sorted keys, where an unknown device name or
 * type must fit any other. So each one-card run is filed under its own values (or `unknown`) and under `any`.
 * A run then looks under its own values (or `any`) and under `unknown`. */
static const char unknown[] = "\x01", any[] = "\x02";

static char *key_of(const struct run *run, bool launched, const char *device, const char *type)
{
    return xformat("%s\n%d\n%s\n%s\n%s", run->family, launched, device, type, run->entry->label);
}

static void file_one_card(struct sorted_keys *keys, const struct run *run, size_t position)
{
    const char *devices[] = { run->device ? run->device : unknown, any },
               *types[] = { run->type ? run->type : unknown, any };
    for (size_t i = 0; i < 4; i++)
        keys_add(keys, key_of(run, run->launcher, devices[i / 2], types[i % 2]), position);
}

static size_t shared_length(const char *left, const char *right)
{
    size_t length = 0;
    while (left[length] && left[length] == right[length])
        length++;
    return length;
}

/* Of the runs that fit, the one whose label starts most alike: new/x_N1C8 is closer to new/x_N1C1 than to
 * old/x_N1C1. In sorted order that is a neighbour. */
static const struct run *closest_one_card(const struct run *runs, const struct sorted_keys *keys,
                                          const struct run *run, bool launched)
{
    const char *devices[] = { run->device ? run->device : any, unknown },
               *types[] = { run->type ? run->type : any, unknown };
    const struct run *found = NULL;
    size_t closest = 0;
    for (size_t i = 0; i < 4; i++) {
        char *key = key_of(run, launched, devices[i / 2], types[i % 2]);
        size_t at = keys_search(keys, key), before_label = strlen(key) - strlen(run->entry->label);
        for (size_t next_to = at ? at - 1 : 0; next_to <= at && next_to < keys->count; next_to++) {
            size_t length = shared_length(keys->items[next_to].text, key);
            if (length >= before_label && (!found || length - before_label > closest)) {
                found = &runs[keys->items[next_to].entry];
                closest = length - before_label;
            }
        }
        free(key);
    }
    return found;
}

/* The same benchmark on one card of the same kind, if possible with no launcher. Logs that say nothing of
 * their benchmark are taken to be of the baseline's. */
static const struct run *find_one_card(const struct run *runs, const struct sorted_keys *keys,
                                       const struct run *run, const struct run *baseline)
{
    const struct run *found = closest_one_card(runs, keys, run, false);
    found = found ? found : closest_one_card(runs, keys, run, true);
    if (found || !baseline || !is_on_one_card(baseline))
        return found;
    bool unnamed =
        !json_text(run->entry->record, "model_name") || !json_text(baseline->entry->record, "model_name");
    bool unlike = both_known_and_differ(run->device, baseline->device) ||
                  both_known_and_differ(run->type, baseline->type);
    return unnamed && !unlike ? baseline : NULL;
}

static void set_interval(cJSON *row, const char *const keys[3], struct interval interval)
{
    json_set_number(row, keys[0], interval.value);
    json_set_number(row, keys[1], interval.low);
    json_set_number(row, keys[2], interval.high);
}

static void set_speed(cJSON *row, const struct run *run)
{
    const cJSON *record = run->entry->record;
    const struct speed *speed = &run->speed;
    bool measured = speed->unit != NULL;
    json_set_text(row, "status", measured ? "ok" : "failed");
    json_set_text(row, "failure", measured ? NULL : json_text(record, "failure.cause"));
    set_interval(row, (const char *const[]){ "speed", "low", "high" }, speed->interval);
    json_set_text(row, "unit", measured ? speed_unit_name(speed) : NULL);
    json_set_text(row, "interval",
                  isnan(speed->interval.low)       ? NULL
                  : speed->method == SPEED_REPEATS ? "between_runs"
                                                   : "within_run");
    json_set_bool(row, "per_card", speed->scope == SCOPE_PER_CARD);
}

static void set_speed_up(cJSON *row, const struct run *run, const struct run *baseline, struct strlist *notes)
{
    struct speed_pair pair = speeds_shared(&run->speeds, &(baseline ? baseline : run)->speeds);
    struct interval ratio = speed_ratio(pair.own, pair.other);
    if (run == baseline || !baseline)
        ratio = (struct interval){ baseline ? ratio.value : NAN, NAN, NAN };
    json_set_text(row, "baseline", baseline ? baseline->entry->label : NULL);
    set_interval(row, (const char *const[]){ "speedup", "speedup_low", "speedup_high" }, ratio);

    if (run == baseline || !run->speed.unit)
        return;
    if (!baseline)
        strlist_add(notes, "no speed-up: it has no counterpart among the baselines");
    else if (!baseline->speed.unit)
        strlist_add(notes, "no speed-up: its baseline has no speed");
    else if (!pair.own.unit || !pair.other.unit)
        strlist_add(notes, "no speed-up: one has only an ips, and the other only a steady speed");
    else if (!units_count_alike(pair.own.unit, pair.other.unit))
        strlist_printf(notes, "no speed-up: %s cannot be divided by the baseline's %s", pair.own.unit->name,
                       pair.other.unit->name);
    else if (isnan(ratio.value))
        strlist_add(notes, "no speed-up: one figure is per card and the other is a total");
    else if (speed_ratio_is_per_card(&pair.own, &pair.other))
        strlist_add(notes, "the speed-up is per card, since a log does not say how many cards ran");
    else if (pair.own.method != run->speed.method || pair.other.method != baseline->speed.method)
        strlist_add(notes, "the speed-up is of ips, since the two records share no steady speed");
    else if (pair.own.unit->work == WORK_STEPS)
        strlist_add(notes, "the speed-up is of steps, which may differ in batch size");
}

/* The first of these that the record has: held-out data before training data. */
static void set_accuracy(cJSON *row, const cJSON *record)
{
    static const char *const names[] = {
        "test_accuracy",  "test_acc", "validation_accuracy",
        "val_accuracy",   "val_acc",  "eval_accuracy",
        "accuracy",       "acc",      "top1",
        "train_accuracy", NULL,
    };
    const cJSON *metrics = json_get(record, "metrics");
    const char *const *name = names;
    while (*name && isnan(json_number(metrics, *name)))
        name++;
    json_set_number(row, "accuracy", *name ? json_number(metrics, *name) : NAN);
    json_set_text(row, "accuracy_metric", *name);
}

static void set_figures(cJSON *row, const cJSON *record)
{
    static const char *const passes[] = { "forward_ms", "backward_ms" };
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        double stated = json_number(json_get(record, "metrics"), passes[i]);
        json_set_number(row, passes[i], isnan(stated) ? layers_sum(record, passes[i]) : stated);
    }
    double loss = json_number(record, "last_loss");
    const char *tipc_loss = json_text(record, "convergence_value");
    const char *tipc_key = json_text(record, "convergence_key");
    if (isnan(loss) && tipc_loss && tipc_key && strcasestr(tipc_key, "loss"))
        parse_double(tipc_loss, &loss);
    json_set_number(row, "last_loss", loss);
    set_accuracy(row, record);
}

static void set_scaling(cJSON *row, const struct run *run, const struct run *one_card)
{
    struct speed_pair pair = speeds_shared(&run->speeds, &(one_card ? one_card : run)->speeds);
    double efficiency = one_card ? speed_scaling_efficiency(&pair.own, &pair.other) : NAN;
    bool only_launcher_differs = one_card && run->speed.cards == 1 && run->launcher && !one_card->launcher;
    json_set_number(row, "cards", run->speed.cards);
    json_set_number(row, "scaling_efficiency", run->speed.cards > 1 ? efficiency : NAN);
    json_set_number(row, "communication_ms", json_number(run->entry->record, "metrics.communication_ms"));
    json_set_number(row, "communication_exposed_ms",
                    json_number(run->entry->record, "metrics.communication_exposed_ms"));
    json_set_text(row, "launcher", run->launcher);

    struct interval slowdown =
        only_launcher_differs ? speed_ratio(pair.other, pair.own) : (struct interval){ NAN, NAN, NAN };
    set_interval(
        row, (const char *const[]){ "launcher_cost_percent", "launcher_cost_low", "launcher_cost_high" },
        (struct interval){ 100 * (slowdown.value - 1), 100 * (slowdown.low - 1), 100 * (slowdown.high - 1) });
}

static cJSON *make_row(const struct run *run, const struct run *baseline, const struct run *one_card)
{
    const cJSON *record = run->entry->record;
    struct strlist notes = { 0 };
    cJSON *row = cJSON_CreateObject();
    json_set_text(row, "name", run->entry->label);
    json_set_text(row, "source", run->entry->source);
    set_speed(row, run);
    set_speed_up(row, run, baseline, &notes);
    set_figures(row, record);
    set_scaling(row, run, one_card);
    if (!record_failed(record) && cJSON_IsFalse(json_get(record, "steady.settled")))
        strlist_add(&notes, "the speed did not settle");
    json_set(row, "notes", json_from_strlist(&notes));
    json_set(row, "layers",
             layers_compare(record, baseline && baseline != run ? baseline->entry->record : NULL));
    strlist_free(&notes);
    return row;
}

/* The harness's, else the one that the trainer found itself under. */
static const char *launcher_of(const cJSON *record)
{
    const char *launcher = json_text(record, "launcher");
    return launcher && !text_equal(launcher, "local") ? launcher
                                                      : json_text(record, "environment.settings.launcher");
}

static struct run run_of(const struct entry *entry)
{
    const char *name = json_text(entry->record, "name");
    name = name ? name : json_text(entry->record, "model_name");
    const char *launcher = launcher_of(entry->record);
    return (struct run){
        .entry = entry,
        .speeds = speeds_of_record(entry->record),
        .speed = speed_of_record(entry->record),
        .family = name_without_cards(name ? name : entry->label, launcher),
        .launcher = launcher,
        .device = json_text(entry->record, "device.name"),
        .type = json_text(entry->record, "device.type"),
    };
}

cJSON *comparison_make(const struct entry_list *list, const char *baseline, struct error *err)
{
    const struct entry **baselines = xcalloc(list->count, sizeof(const struct entry *));
    struct run *runs = xcalloc(list->count, sizeof *runs);
    struct sorted_keys one_card = { 0 };
    for (size_t i = 0; i < list->count; i++) {
        runs[i] = run_of(&list->items[i]);
        if (is_on_one_card(&runs[i]))
            file_one_card(&one_card, &runs[i], i);
    }
    keys_sort(&one_card);

    cJSON *rows = baselines_choose(list, baseline, baselines, err) ? cJSON_CreateArray() : NULL;
    for (size_t i = 0; rows && i < list->count; i++) {
        const struct run *against = baselines[i] ? &runs[baselines[i] - list->items] : NULL;
        cJSON_AddItemToArray(rows,
                             make_row(&runs[i], against, find_one_card(runs, &one_card, &runs[i], against)));
    }
    for (size_t i = 0; i < list->count; i++)
        free(runs[i].family);
    keys_free(&one_card);
    free(runs);
    free(baselines);
    return rows;
}
