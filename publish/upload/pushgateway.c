/* Prometheus Pushgateway: one group of gauges for each series, holding its newest run. A gateway keeps no
 * history and takes no timestamps, so an older run would only overwrite a newer one, and is left out. */
#include <nettle/base64.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "publish/upload/figures.h"
#include "publish/upload/target.h"
#include "results/history/series.h"

#define PREFIX "benchmark_train_"
#define JOB_PATH "/metrics/job"

struct gateway {
    struct series_list series;
    long *newest; /* the key of each series' run to show, or -1 */
};

/* Base64 is the one spelling that takes any value, a slash or an empty one included. */
static void add_grouping_label(struct buf *url, const char *label, const char *value)
{
    char *text = clipped_text(value, FACT_LENGTH_LIMIT);
    char encoded[BASE64_ENCODE_LENGTH(FACT_LENGTH_LIMIT) + BASE64_ENCODE_FINAL_LENGTH];
    struct base64_encode_ctx stream;
    base64url_encode_init(&stream);
    size_t length = base64_encode_update(&stream, encoded, strlen(text), (const uint8_t *)text);
    length += base64_encode_final(&stream, encoded + length);
    buf_printf(url, "/%s@base64/%.*s", label, length ? (int)length : 1, length ? encoded : "=");
    free(text);
}

static bool configure(struct connection *connection, struct error *err)
{
    const char *job = strlist_lookup(&connection->address.values, "job");
    char *base = address_base(&connection->address);
    bool has_job = strstr(base, JOB_PATH) != NULL;
    struct buf url = { 0 };
    buf_add_text(&url, base);
    if (!has_job && !text_ends_with(base, "/metrics"))
        buf_add_text(&url, "/metrics");
    if (!has_job)
        add_grouping_label(&url, "job", job ? job : "benchmark_train");
    free(base);
    connection->url = buf_take(&url);
    connection->identity = xstrdup(connection->url);
    return !job || (*job && !has_job) || fail(err, "the URL must name one job, in its path or as ?job=NAME");
}

static bool find_newest_runs(struct connection *connection, struct error *err)
{
    struct gateway *gateway = connection->state = xcalloc(1, sizeof *gateway);
    if (!history_list_series(connection->history, NULL, &gateway->series, err))
        return false;
    gateway->newest = xcalloc(gateway->series.count, sizeof *gateway->newest);
    for (size_t i = 0; i < gateway->series.count; i++) {
        struct series *series = &gateway->series.items[i];
        if (!history_load_runs(connection->history, series, err))
            return false;
        gateway->newest[i] = -1;
        for (size_t run = 0; run < series->run_count; run++)
            if (!series->runs[run].altered && !series->runs[run].interrupted)
                gateway->newest[i] = series->runs[run].key;
        series_unload(series);
    }
    return true;
}

/* The series whose newest run has this key, or NULL. */
static const struct series *series_shown_by(const struct gateway *gateway, long key)
{
    for (size_t i = 0; i < gateway->series.count; i++)
        if (gateway->newest[i] == key)
            return &gateway->series.items[i];
    return NULL;
}

static bool is_newest(const struct connection *connection, long key)
{
    return series_shown_by(connection->state, key) != NULL;
}

static void add_label(struct buf *labels, const char *name, const char *value)
{
    buf_printf(labels, "%s%s=\"", labels->length ? "," : "", name);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            buf_add_char(labels, '\\');
        buf_add(labels, *value == '\n' ? "n" : value, 1);
    }
    buf_add_char(labels, '"');
}

static void add_fact_labels(struct buf *labels, const cJSON *record, const struct fact *facts)
{
    for (; facts->name; facts++) {
        char *text = fact_text(record, facts);
        if (text)
            add_label(labels, facts->name, text);
        free(text);
    }
}

/* A NULL help continues the gauge before. */
static void add_gauge(struct buf *body, const char *name, const char *help, const char *labels, double value)
{
    if (help)
        buf_printf(body, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s gauge\n", name, help, name);
    buf_printf(body, PREFIX "%s{%s} ", name, labels);
    buf_add_double(body, value);
    buf_add_char(body, '\n');
}

static void add_gauges(struct buf *body, const cJSON *record)
{
    struct gauge_list gauges = gauges_of(record);
    const char *metric_help = "A figure from the run's log.";
    for (size_t i = 0; i < gauges.count; i++) {
        const struct gauge *gauge = &gauges.items[i];
        struct buf labels = { 0 };
        if (gauge->help) {
            add_gauge(body, gauge->name, gauge->help, "", gauge->value);
        } else {
            char *name = clipped_text(gauge->name, FACT_LENGTH_LIMIT);
            add_label(&labels, "metric", name);
            add_gauge(body, "metric", metric_help, labels.data, gauge->value);
            metric_help = NULL;
            free(name);
        }
        buf_free(&labels);
    }
    free(gauges.items);
}

static bool send_run(struct connection *connection, const struct outgoing_run *outgoing, struct error *err)
{
    const struct series *series = series_shown_by(connection->state, outgoing->key);
    struct buf url = { 0 };
    buf_add_text(&url, connection->url);
    add_grouping_label(&url, "benchmark", series->name);
    add_grouping_label(&url, "hardware", series->hardware);
    add_grouping_label(&url, "branch", series->branch);
    if (series->base_branch[0])
        add_grouping_label(&url, "base_branch", series->base_branch);

    struct buf body = { 0 };
    struct buf labels = { 0 };
    add_gauges(&body, outgoing->record);
    add_gauge(&body, "started_at_seconds", "When the run started.", "", (double)outgoing->started_ms / 1000);
    add_fact_labels(&labels, outgoing->record, label_facts);
    add_fact_labels(&labels, outgoing->record, detail_facts);
    add_gauge(&body, "info", "Facts about the run, as labels.", buf_text(&labels), 1);

    struct http_request request = { "PUT", url.data, NULL, body.data, body.length };
    bool ok = connection_send(connection, request, "text/plain; version=0.0.4", err);
    buf_free(&labels);
    buf_free(&body);
    buf_free(&url);
    return ok;
}

static void free_gateway(void *state)
{
    struct gateway *gateway = state;
    series_list_free(&gateway->series);
    free(gateway->newest);
    free(gateway);
}

const struct upload_target pushgateway_target = {
    .name = "pushgateway",
    .variable_prefix = "PUSHGATEWAY",
    .token_scheme = "Bearer",
    .query_keys = (const char *const[]){ "job", NULL },
    .own_path = JOB_PATH,
    .idempotent = true,
    .configure = configure,
    .begin = find_newest_runs,
    .wants = is_newest,
    .send = send_run,
    .free_state = free_gateway,
};
