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
    const char *launcher; /* NULL for none */
};

static bool both_known_and_differ(const struct run *left, const struct run *right, const char *path)
{
    const char *a = json_text(left->entry->record, path), *b = json_text(right->entry->record, path);
    return a && b && !text_equal(a, b);
}

static bool is_one_card_of(const struct run *candidate, const struct run *run)
{
    return candidate->speed.cards == 1 && candidate->speed.unit &&
           !both_known_and_differ(candidate, run, "device.name") &&
           !both_known_and_differ(candidate, run, "device.type");
}

/* How many characters two labels start with alike: new/x_N1C8 is closer to new/x_N1C1 than to old/x_N1C1. */
static size_t closeness(const struct run *left, const struct run *right)
{
    size_t length = 0;
    while (left->entry->label[length] && left->entry->label[length] == right->entry->label[length])
        length++;
    return length;
}

static bool suits_better(const struct run *candidate, const struct run *found, const struct run *run)
{
    if (!candidate->launcher != !found->launcher)
        return !candidate->launcher;
    return closeness(candidate, run) > closeness(found, run);
}

/* The same benchmark on one card of the same kind, if possible with no launcher. Logs that say nothing of
 * their benchmark are taken to be of the baseline's. */
static const struct run *find_one_card(const struct run *runs, size_t count, const struct run *run,
                                       const struct run *baseline)
{
    const struct run *found = NULL;
    for (const struct run *other = runs; other < runs + count; other++)
        if (is_one_card_of(other, run) && text_equal(other->family, run->family) &&
            (!found || suits_better(other, found, run)))
            found = other;
    bool unnamed = baseline && (!json_text(run->entry->record, "model_name") ||
                                !json_text(baseline->entry->record, "model_name"));
    return !found && unnamed && is_one_card_of(baseline, run) ? baseline : found;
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
    };
}

cJSON *comparison_make(const struct entry_list *list, const char *baseline, struct error *err)
{
    const struct entry **baselines = xcalloc(list->count, sizeof(const struct entry *));
    struct run *runs = xcalloc(list->count, sizeof *runs);
    for (size_t i = 0; i < list->count; i++)
        runs[i] = run_of(&list->items[i]);

    cJSON *rows = baselines_choose(list, baseline, baselines, err) ? cJSON_CreateArray() : NULL;
    for (size_t i = 0; rows && i < list->count; i++) {
        const struct run *against = baselines[i] ? &runs[baselines[i] - list->items] : NULL;
        cJSON_AddItemToArray(
            rows, make_row(&runs[i], against, find_one_card(runs, list->count, &runs[i], against)));
    }
    for (size_t i = 0; i < list->count; i++)
        free(runs[i].family);
    free(runs);
    free(baselines);
    return rows;
}
