#include "results/record.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"

/* TIPC's fields come first and in TIPC's order, so that existing dashboards keep working. */
/* clang-format off */
static const char *const fields[] = {
    "model_branch", "model_commit", "model_name", "batch_size", "fp_item", "run_process_type", "run_mode",
    "convergence_value", "convergence_key", "ips", "speed_unit", "device_num", "model_run_time",
    "frame_commit", "frame_version",

    "schema", "run_id", "started_at", "name", "to_static", "config_hash", "status", "stop_reason", "failure",
    "format", "readings", "steady", "ips_method", "last_loss", "last_step", "device", "command",
    "environment", "resources", "layers", "metrics", "warnings",
};
/* clang-format on */

void run_labels_free(struct run_labels *labels)
{
    free(labels->name);
    free(labels->model_name);
    free(labels->fp_item);
    free(labels->run_process_type);
    free(labels->run_mode);
    free(labels->device_num);
    *labels = (struct run_labels){ 0 };
}

cJSON *record_new(void)
{
    cJSON *record = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        cJSON_AddNullToObject(record, fields[i]);

    char *run_id = xformat("%016" PRIx64 "%016" PRIx64, random_entropy(), random_entropy());
    json_set_text(record, "run_id", run_id);
    free(run_id);
    json_set_number(record, "schema", RECORD_SCHEMA);
    json_set_number(record, "convergence_value", 0);
    json_set_text(record, "convergence_key", "loss:");
    json_set_number(record, "ips", 0);
    json_set_text(record, "speed_unit", "");
    json_set_text(record, "status", "ok");
    json_set(record, "layers", cJSON_CreateArray());
    json_set(record, "metrics", cJSON_CreateObject());
    json_set(record, "warnings", cJSON_CreateArray());
    return record;
}

void record_set_labels(cJSON *record, const struct run_labels *labels)
{
    json_set_text(record, "name", labels->name);
    json_set_text(record, "model_name", labels->model_name);
    json_set_number(record, "batch_size", labels->batch_size ? (double)labels->batch_size : NAN);
    json_set_text(record, "fp_item", labels->fp_item);
    json_set_text(record, "run_process_type", labels->run_process_type);
    json_set_text(record, "run_mode", labels->run_mode);
    json_set_text(record, "device_num", labels->device_num);
    json_set_bool(record, "to_static", labels->to_static);
}

void record_fail(cJSON *record, const char *cause, size_t line, const char *text)
{
    cJSON *failure = cJSON_CreateObject();
    json_set_text(failure, "cause", cause);
    json_set_number(failure, "line", line ? (double)line : NAN);
    json_set_text(failure, "text", text);
    json_set(record, "failure", failure);
    json_set_text(record, "status", "failed");
    json_set_number(record, "ips", 0);
}

bool record_failed(const cJSON *record)
{
    return text_equal(json_text(record, "status"), "failed");
}

void record_warn(cJSON *record, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);

    cJSON *warnings = json_get(record, "warnings");
    if (!cJSON_IsArray(warnings))
        warnings = json_set(record, "warnings", cJSON_CreateArray());
    const cJSON *same = warnings->child;
    while (same && !text_equal(same->valuestring, text))
        same = same->next;
    if (!same)
        cJSON_AddItemToArray(warnings, cJSON_CreateString(text));
    free(text);
}

void record_write(struct buf *out, const cJSON *record)
{
    buf_add_char(out, '{');
    for (const cJSON *field = record->child; field; field = field->next) {
        json_write_string(out, field->string);
        buf_add_text(out, ": ");
        size_t start = out->length;
        json_write(out, field);
        bool whole = cJSON_IsNumber(field) && !strpbrk(out->data + start, ".en");
        if (whole && field->valuedouble != 0 && strcmp(field->string, "ips") == 0)
            buf_add_text(out, ".0");
        if (field->next)
            buf_add_text(out, ", ");
    }
    buf_add_char(out, '}');
}

void record_print(const cJSON *record)
{
    struct buf line = { 0 };
    record_write(&line, record);
    /* The workers of --parallel share this output, and a long line takes several writes. An output that
     * cannot be locked is written all the same. */
    fcntl(STDOUT_FILENO, F_SETLKW, &(struct flock){ .l_type = F_WRLCK });
    puts(buf_text(&line));
    fflush(stdout);
    fcntl(STDOUT_FILENO, F_SETLK, &(struct flock){ .l_type = F_UNLCK });
    buf_free(&line);
}
