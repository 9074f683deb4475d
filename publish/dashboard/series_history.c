/* The runs of one series, as one array a field: that packs far better than an object a run. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "publish/dashboard/parts.h"
#include "publish/verdicts.h"

enum { SHORT_ID_LENGTH = 8, SHORT_COMMIT_LENGTH = 10 };

double page_position(const struct series *series, const struct run_row *run)
{
    for (size_t position = series->run_count; run && position-- > 0;)
        if (series->runs[position].key == run->key)
            return (double)position;
    return NAN;
}

void page_add_number(struct buf *out, double value)
{
    enum { WHOLE_FROM = 10000 };
    char digits[32] = "null";
    /* Whole numbers, such as steps, print several times faster as integers. */
    if ((fabs(value) >= WHOLE_FROM || value == trunc(value)) && fabs(value) < 1e15) {
        snprintf(digits, sizeof digits, "%lld", llround(value));
    } else if (isfinite(value)) {
        /* The page rounds to four digits. The fifth is cut off and not rounded, since rounding twice could
         * change the fourth. */
        double scale = fabs(value) > 1e-99 ? pow(10, 4 - floor(log10(fabs(value)))) : 1;
        snprintf(digits, sizeof digits, "%.5g", trunc(value * scale * (1 + 1e-12)) / scale);
    }
    buf_add_text(out, digits);
}

static const char *const column_names[] = { "at",         "speed", "low",    "high",          "memory",
                                            "gpu_memory", "loss",  "length", "memory_growth", "startup",
                                            "target",     "cpu" };

static double to_three_digits(double value)
{
    double scale = value > 1e-99 ? pow(10, 2 - floor(log10(value))) : 1;
    return round(value * scale) / scale;
}

static void add_number_columns(const struct gate_result *result, const struct series *series, struct buf *out)
{
    struct buf columns[COUNT_OF(column_names)] = { { 0 } };
    for (size_t i = 0; i < series->run_count; i++) {
        const struct run_row *run = &series->runs[i];
        struct interval speed = gate_speed(result, run).interval;
        /* The page shows minutes and tenths of a megabyte; further digits would only be noise to pack. */
        const double values[COUNT_OF(column_names)] = {
            floor(run->started_at / 60) * 60,
            speed.value,
            speed.low,
            speed.high,
            floor(run->memory / 1e5) * 1e5,
            floor(run->gpu_memory / 1e5) * 1e5,
            run->last_loss,
            run->work_done,
            to_three_digits(run->memory_growth),
            to_three_digits(run->startup),
            to_three_digits(run->target_seconds),
            to_three_digits(gate_figure(result, run, METRIC_CPU)),
        };
        for (size_t column = 0; column < COUNT_OF(columns); column++) {
            buf_add_text(&columns[column], i ? "," : "");
            page_add_number(&columns[column], values[column]);
        }
    }
    for (size_t column = 0; column < COUNT_OF(columns); column++) {
        buf_printf(out, ",\"%s\":[%s]", column_names[column], buf_text(&columns[column]));
        buf_free(&columns[column]);
    }
}

/* Ids are cut short, but never so far that two runs of the series would share one. */
static size_t id_length(const struct series *series)
{
    struct strlist ids = { 0 };
    for (size_t i = 0; i < series->run_count; i++)
        strlist_add(&ids, series->runs[i].run_id);
    strlist_sort(&ids);
    size_t length = SHORT_ID_LENGTH;
    for (size_t i = 1; i < ids.count; i++)
        while (strlen(ids.items[i]) > length && strncmp(ids.items[i - 1], ids.items[i], length) == 0)
            length++;
    strlist_free(&ids);
    return length;
}

/* Only a hash can be cut; a tag or any other text would lose its meaning. */
static void add_shortened(struct buf *out, const char *text, size_t length)
{
    if (text[strspn(text, "0123456789abcdef")]) {
        json_write_string(out, text);
        return;
    }
    buf_add_char(out, '"');
    buf_add(out, text, strnlen(text, length));
    buf_add_char(out, '"');
}

static void add_text_columns(const struct series *series, struct buf *out)
{
    size_t length = id_length(series);
    buf_add_text(out, ",\"id\":[");
    for (size_t i = 0; i < series->run_count; i++) {
        buf_add_text(out, i ? "," : "");
        add_shortened(out, series->runs[i].run_id, length);
    }
    buf_add_text(out, "],\"commit\":[");
    for (size_t i = 0; i < series->run_count; i++) {
        buf_add_text(out, i ? "," : "");
        add_shortened(out, series->runs[i].commit, SHORT_COMMIT_LENGTH);
    }
    buf_add_char(out, ']');
}

/* Only the few runs that have a mark get an entry. */
static cJSON *marks_of(const struct series *series)
{
    cJSON *all = cJSON_CreateObject();
    for (size_t i = 0; i < series->run_count; i++) {
        const struct run_row *run = &series->runs[i];
        if (!run->failed && !run->altered && !run->trial && !run->rerun && !run->accepted && !run->ignored)
            continue;
        char *position = xformat("%zu", i);
        cJSON *marks = cJSON_AddObjectToObject(all, position);
        free(position);
        json_set_bool(marks, "failed", run->failed);
        json_set_bool(marks, "interrupted", run->interrupted);
        json_set_bool(marks, "altered", run->altered);
        json_set_bool(marks, "rerun", run->rerun);
        if (run->trial)
            json_set_text(marks, "trial", gate_why_passed_over(run));
        if (run->accepted)
            json_set_text(marks, "accepted", run->accepted);
        if (run->ignored)
            json_set_text(marks, "ignored", run->ignored);
    }
    return all;
}

/* The findings and the changes as `check --json` has them, so that the two always agree. */
static void set_verdict(cJSON *judgement, const struct gate_result *result)
{
    cJSON *verdict = verdict_to_json(result);
    cJSON *findings = json_set(judgement, "findings", cJSON_CreateArray());
    for (enum gate_metric metric = 0; metric < METRIC_COUNT; metric++) {
        cJSON *finding = json_get(verdict, gate_metric_name(metric));
        if (finding) {
            json_set_text(finding, "metric", gate_metric_name(metric));
            cJSON_AddItemToArray(findings, cJSON_Duplicate(finding, true));
        }
    }
    cJSON *changes = json_set(judgement, "changes", cJSON_Duplicate(json_get(verdict, "changes"), true));
    const struct level_change *change = result->changes;
    for (cJSON *entry = changes->child; entry; entry = entry->next)
        json_set_number(entry, "previous", (double)change++->previous);
    cJSON_Delete(verdict);
}

static cJSON *onset_of(const struct gate_result *result)
{
    if (!result->series || !result->onset.after || !result->onset.before)
        return NULL;
    cJSON *onset = cJSON_CreateObject();
    json_set_text(onset, "metric", gate_metric_name(result->onset.metric));
    json_set_number(onset, "position", page_position(result->series, result->onset.after));
    json_set_number(onset, "previous", page_position(result->series, result->onset.before));
    json_set(onset, "other_changes", json_from_strlist(&result->causes.other_changes));
    return onset;
}

static cJSON *pairs_of(const struct gate_result *result, const struct series *series)
{
    cJSON *pairs = cJSON_CreateArray();
    for (const struct stored_pair *pair = result->pairs.items;
         pair && pair < result->pairs.items + result->pairs.count; pair++) {
        if (pair->finding == PAIR_NONE)
            continue;
        cJSON *entry = cJSON_CreateObject();
        json_set_number(entry, "position", (double)(pair->run - series->runs));
        json_set_rounded(entry, "level", pair->level, 4);
        json_set_rounded(entry, "change_percent", 100 * pair->change, 1);
        json_set_rounded(entry, "low_percent", 100 * pair->low, 1);
        json_set_rounded(entry, "high_percent", 100 * pair->high, 1);
        if (pair->finding == PAIR_SLOWER || pair->finding == PAIR_FASTER) {
            json_set_text(entry, "commit_before", pair->old_commit);
            json_set_text(entry, "first_cause", json_text(cJSON_GetArrayItem(pair->causes, 0), "text"));
        }
        cJSON_AddItemToArray(pairs, entry);
    }
    return pairs;
}

void series_history_write(const struct gate_result *result, struct buf *out)
{
    static const struct series never_run;
    const struct series *series = result->series ? result->series : &never_run;

    cJSON *judgement = cJSON_CreateObject();
    set_verdict(judgement, result);
    json_set(judgement, "pairs", pairs_of(result, series));
    json_set(judgement, "onset", onset_of(result));
    json_set_number(judgement, "loss_step", result->loss_step);
    json_set_bool(judgement, "uses_steady", result->terms.method != SPEED_IPS);
    json_set(judgement, "notes", json_from_strlist(&result->notes));
    json_set(judgement, "marks", marks_of(series));
    json_write(out, judgement);
    cJSON_Delete(judgement);

    buf_truncate(out, out->length - 1); /* the columns go into the same object */
    add_text_columns(series, out);
    add_number_columns(result, series, out);
    buf_add_char(out, '}');
}
