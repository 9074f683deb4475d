/* MLflow tracking: one MLflow run for each run. Creating a run is not idempotent, so it carries the run's id
 * as a tag and every attempt looks for that first. It is closed last: RUNNING means an unfinished upload. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/sha256.h"
#include "base/text.h"
#include "net/url.h"
#include "publish/upload/figures.h"
#include "publish/upload/target.h"
#include "results/record.h"

#define API_PATH "/api/2.0/mlflow"

enum { BATCH_LIMIT = 500, KEY_LENGTH_LIMIT = 200, NAME_LENGTH_LIMIT = 250 };

static const char *experiment_name(const struct connection *connection)
{
    const char *name = strlist_lookup(&connection->address.values, "experiment");
    if (!name)
        name = strlist_lookup(&connection->credentials.values, "MLFLOW_EXPERIMENT_NAME");
    return name && *name ? name : "benchmark_train";
}

static bool configure(struct connection *connection, struct error *err)
{
    const char *from_variable;
    if (!credentials_find(&connection->credentials, "MLFLOW_EXPERIMENT_NAME", &from_variable, err))
        return false;
    char *base = address_base(&connection->address);
    connection->url = xformat("%s%s/", base, text_ends_with(base, API_PATH) ? "" : API_PATH);
    connection->identity = xformat("%s?%s", connection->url, experiment_name(connection));
    free(base);
    return true;
}

/* Deletes `body`; NULL makes a GET. Returns the answer, which the caller deletes, or NULL on failure. */
static cJSON *call(struct connection *connection, const char *path, cJSON *body, bool once, struct error *err)
{
    struct buf text = { 0 };
    if (body)
        json_write(&text, body);
    char *url = xformat("%s%s", connection->url, path);
    struct http_request request = { body ? "POST" : "GET", url, NULL, text.data, text.length, .once = once };
    cJSON *answer = NULL;
    if (connection_send(connection, request, body ? "application/json" : NULL, err)) {
        answer = cJSON_Parse(buf_text(&connection->response.body));
        if (!answer)
            error_set(err, "the answer is not JSON, so this does not seem to be an MLflow server");
    }
    free(url);
    buf_free(&text);
    cJSON_Delete(body);
    return answer;
}

static bool call_for_effect(struct connection *connection, const char *path, cJSON *body, struct error *err)
{
    cJSON *answer = call(connection, path, body, false, err);
    bool ok = answer != NULL;
    cJSON_Delete(answer);
    return ok;
}

static bool refused_with(const struct connection *connection, const char *error_code)
{
    return connection->response.status >= 400 && strstr(buf_text(&connection->response.body), error_code);
}

static bool find_experiment(struct connection *connection, struct error *err)
{
    struct buf path = { 0 };
    buf_add_text(&path, "experiments/get-by-name?experiment_name=");
    url_add_encoded(&path, experiment_name(connection), "");
    cJSON *answer = call(connection, path.data, NULL, false, err);
    if (text_equal(json_text(answer, "experiment.lifecycle_stage"), "deleted"))
        error_set(err,
                  "the experiment '%s' has been deleted: restore it, or name another with ?experiment=NAME",
                  experiment_name(connection));
    else if (answer && !(connection->state = copy_optional(json_text(answer, "experiment.experiment_id"))))
        error_set(err, "the answer names no experiment, so this does not seem to be an MLflow server");
    cJSON_Delete(answer);
    buf_free(&path);
    return connection->state != NULL;
}

/* Leaves the experiment's id in connection->state. */
static bool open_experiment(struct connection *connection, struct error *err)
{
    if (find_experiment(connection, err))
        return true;
    if (!refused_with(connection, "RESOURCE_DOES_NOT_EXIST"))
        return false;
    cJSON *body = cJSON_CreateObject();
    json_set_text(body, "name", experiment_name(connection));
    return (call_for_effect(connection, "experiments/create", body, err) ||
            refused_with(connection, "RESOURCE_ALREADY_EXISTS")) &&
           find_experiment(connection, err);
}

static cJSON *add_entry(cJSON *list, const char *key)
{
    cJSON *entry = cJSON_CreateObject();
    json_set_text(entry, "key", key);
    cJSON_AddItemToArray(list, entry);
    return entry;
}

static void add_facts(cJSON *list, const cJSON *record, const struct fact *facts)
{
    for (; facts->name; facts++) {
        char *text = fact_text(record, facts);
        if (text)
            json_set_text(add_entry(list, facts->name), "value", text);
        free(text);
    }
}

/* Sets *run to the MLflow run with the outgoing run's tag, or to NULL; the caller deletes it. */
static bool search_run(struct connection *connection, const struct outgoing_run *outgoing, cJSON **run,
                       struct error *err)
{
    cJSON *body = cJSON_CreateObject();
    char *filter = xformat("tags.record_id = '%s'", outgoing->id);
    cJSON_AddItemToArray(cJSON_AddArrayToObject(body, "experiment_ids"),
                         cJSON_CreateString(connection->state));
    json_set_text(body, "filter", filter);
    json_set_number(body, "max_results", 1);
    free(filter);
    cJSON *answer = call(connection, "runs/search", body, false, err);
    bool ok = answer != NULL;
    *run = cJSON_DetachItemFromArray(json_get(answer, "runs"), 0);
    cJSON_Delete(answer);
    return ok;
}

static bool create_run(struct connection *connection, const struct outgoing_run *outgoing, cJSON **run,
                       struct error *err)
{
    cJSON *body = cJSON_CreateObject();
    char *name = clipped_text(outgoing->name, NAME_LENGTH_LIMIT);
    json_set_text(body, "experiment_id", connection->state);
    json_set_text(body, "run_name", name);
    json_set_number(body, "start_time", (double)outgoing->started_ms);
    json_set_text(add_entry(cJSON_AddArrayToObject(body, "tags"), "record_id"), "value", outgoing->id);
    free(name);
    cJSON *answer = call(connection, "runs/create", body, true, err);
    bool ok = answer != NULL;
    *run = cJSON_DetachItemFromObjectCaseSensitive(answer, "run");
    cJSON_Delete(answer);
    return ok;
}

static bool find_or_create_run(struct connection *connection, const struct outgoing_run *outgoing,
                               cJSON **run, struct error *err)
{
    for (long failures = 1; search_run(connection, outgoing, run, err); failures++) {
        if (*run || create_run(connection, outgoing, run, err))
            return json_text(*run, "info.run_id") || fail(err, "the server's answer has no run id");
        if (connection->without_retries ||
            !http_wait_to_retry(connection->client, &connection->response, failures, err))
            break;
    }
    return false;
}

static cJSON *new_request(const cJSON *run)
{
    cJSON *body = cJSON_CreateObject();
    json_set_text(body, "run_id", json_text(run, "info.run_id"));
    return body;
}

static bool log_facts(struct connection *connection, const cJSON *run, const cJSON *record, struct error *err)
{
    static const struct fact series_facts[] = {
        { "hardware", "device.name" }, { "branch", "model_branch" }, { "base_branch", "base_branch" }, { 0 }
    };
    cJSON *body = new_request(run);
    cJSON *params = cJSON_AddArrayToObject(body, "params");
    cJSON *tags = cJSON_AddArrayToObject(body, "tags");
    add_facts(params, record, label_facts);
    add_facts(params, record, series_facts);
    add_facts(tags, record, detail_facts);
    if (isfinite(json_number(record, "batch_size"))) {
        struct buf size = { 0 };
        buf_add_double(&size, json_number(record, "batch_size"));
        json_set_text(add_entry(params, "batch_size"), "value", size.data);
        buf_free(&size);
    }
    if (json_is_true(record, "altered"))
        json_set_text(add_entry(tags, "altered"), "value", "true");
    return call_for_effect(connection, "runs/log-batch", body, err);
}

/* A key may hold few characters. One that had to change gets a hash, so that two names stay two keys. */
static char *own_metric_key(const char *name)
{
    char *safe = xstrndup(name, strnlen(name, KEY_LENGTH_LIMIT));
    for (char *c = safe; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("_-. ", *c))
            *c = '_';
    bool changed = strcmp(safe, name) != 0;
    char *key = xformat("metric_%s%s%.6s", safe, changed ? "-" : "",
                        changed ? sha256_of(name, strlen(name)).text : "");
    free(safe);
    return key;
}

/* Metrics append, so what an unfinished upload has stored already is left out. */
static bool is_logged(const cJSON *run, const char *key, double step)
{
    const cJSON *metric;
    cJSON_ArrayForEach (metric, json_get(run, "data.metrics"))
        if (text_equal(json_text(metric, "key"), key))
            return step <= json_number(metric, "step");
    return false;
}

static void add_metric(cJSON *metrics, const cJSON *run, const struct outgoing_run *outgoing, const char *key,
                       double value, double step)
{
    if (!isfinite(value) || is_logged(run, key, step))
        return;
    cJSON *metric = add_entry(metrics, key);
    json_set_number(metric, "value", value);
    json_set_number(metric, "timestamp", (double)outgoing->started_ms);
    json_set_number(metric, "step", step);
}

/* A trainer's step count may start again with each epoch, so the curves are over the readings instead. */
static bool list_metrics(const struct connection *connection, const cJSON *run,
                         const struct outgoing_run *outgoing, cJSON *metrics, struct error *err)
{
    struct gauge_list gauges = gauges_of(outgoing->record);
    for (size_t i = 0; i < gauges.count; i++) {
        const struct gauge *gauge = &gauges.items[i];
        char *key = gauge->help ? xstrdup(gauge->name) : own_metric_key(gauge->name);
        add_metric(metrics, run, outgoing, key, gauge->value, 0);
        free(key);
    }
    free(gauges.items);

    struct step_series steps = { 0 };
    bool ok = history_load_steps(connection->history, outgoing->key, &steps, err);
    for (size_t i = 0; i < steps.count; i++) {
        const struct step_point *point = &steps.points[i];
        add_metric(metrics, run, outgoing, "speed", point->speed, (double)point->reading);
        add_metric(metrics, run, outgoing, "loss", point->loss, (double)point->reading);
    }
    step_series_free(&steps);
    return ok;
}

static bool log_metrics(struct connection *connection, const cJSON *run, const struct outgoing_run *outgoing,
                        struct error *err)
{
    cJSON *metrics = cJSON_CreateArray();
    bool ok = list_metrics(connection, run, outgoing, metrics, err);
    while (ok && metrics->child) {
        cJSON *body = new_request(run);
        cJSON *batch = cJSON_AddArrayToObject(body, "metrics");
        for (int count = 0; count < BATCH_LIMIT && metrics->child; count++)
            cJSON_AddItemToArray(batch, cJSON_DetachItemFromArray(metrics, 0));
        ok = call_for_effect(connection, "runs/log-batch", body, err);
    }
    cJSON_Delete(metrics);
    return ok;
}

static bool close_run(struct connection *connection, const cJSON *run, const struct outgoing_run *outgoing,
                      struct error *err)
{
    bool interrupted = text_equal(json_text(outgoing->record, "stop_reason"), "interrupted");
    double seconds = json_number(outgoing->record, "resources.wall_seconds");
    cJSON *body = new_request(run);
    json_set_text(body, "status",
                  interrupted                       ? "KILLED"
                  : record_failed(outgoing->record) ? "FAILED"
                                                    : "FINISHED");
    json_set_number(body, "end_time",
                    (double)outgoing->started_ms + (isfinite(seconds) ? round(seconds * 1000) : 0));
    return call_for_effect(connection, "runs/update", body, err);
}

static bool send_run(struct connection *connection, const struct outgoing_run *outgoing, struct error *err)
{
    cJSON *run = NULL;
    bool ok = find_or_create_run(connection, outgoing, &run, err);
    if (ok && text_equal(json_text(run, "info.status"), "RUNNING"))
        ok = log_facts(connection, run, outgoing->record, err) &&
             log_metrics(connection, run, outgoing, err) && close_run(connection, run, outgoing, err);
    cJSON_Delete(run);
    return ok;
}

const struct upload_target mlflow_target = {
    .name = "mlflow",
    .variable_prefix = "MLFLOW_TRACKING",
    .token_scheme = "Bearer",
    .query_keys = (const char *const[]){ "experiment", NULL },
    .own_path = API_PATH,
    .idempotent = true,
    .configure = configure,
    .begin = open_experiment,
    .send = send_run,
    .free_state = free,
};
