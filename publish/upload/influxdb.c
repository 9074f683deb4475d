/* InfluxDB 1 and 2: one point of the line protocol for each run, at the run's own time. */
#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "base/sha256.h"
#include "base/text.h"
#include "net/url.h"
#include "publish/upload/figures.h"
#include "publish/upload/target.h"

#define V1_PATH "/write"
#define V2_PATH "/api/v2/write"

static void add_parameter(struct buf *url, const char *name, const char *value)
{
    if (!value)
        return;
    buf_printf(url, "%s%s=", strchr(url->data, '?') ? "&" : "?", name);
    url_add_encoded(url, value, "");
}

/* Takes the end of a write URL off base; failing that, a last part that names the database. */
static char *cut_base(char *base, const struct address *address, bool store_is_named)
{
    char *path = base + strlen(address->origin);
    const char *ending = text_ends_with(path, V2_PATH) ? V2_PATH : V1_PATH;
    char *slash = strrchr(path, '/');
    char *store = NULL;
    if (text_ends_with(path, ending)) {
        path[strlen(path) - strlen(ending)] = '\0';
    } else if (slash && !store_is_named) {
        store = url_decode(slash + 1, strlen(slash + 1));
        *slash = '\0';
    }
    return store;
}

static bool configure(struct connection *connection, struct error *err)
{
    const struct strlist *values = &connection->address.values;
    const char *database = strlist_lookup(values, "db");
    const char *bucket = strlist_lookup(values, "bucket");
    const char *org = strlist_lookup(values, "org");
    const char *org_id = strlist_lookup(values, "orgID");
    if (database && (bucket || org || org_id))
        return fail(err,
                    "db is for InfluxDB 1, and org and bucket are for InfluxDB 2: give one or the other");
    if (bucket && !org && !org_id && !credentials_find(&connection->credentials, "INFLUX_ORG", &org, err))
        return false;
    if (strlist_lookup(values, "u"))
        connection->user = strlist_lookup(values, "u");
    if (strlist_lookup(values, "p"))
        connection->password = strlist_lookup(values, "p");

    char *base = address_base(&connection->address);
    char *from_path = cut_base(base, &connection->address, database || bucket);
    const char *store = from_path ? from_path : bucket ? bucket : database;
    bool version_2 = bucket || org || org_id;
    struct buf url = { 0 };
    buf_printf(&url, "%s%s", base, version_2 ? V2_PATH : V1_PATH);
    add_parameter(&url, version_2 ? "bucket" : "db", store);
    add_parameter(&url, "org", org);
    add_parameter(&url, "orgID", org_id);
    add_parameter(&url, "rp", strlist_lookup(values, "rp"));
    connection->url = buf_take(&url);
    connection->identity = xstrdup(connection->url);
    bool ok = (store && *store) || fail(err, "the URL must name a database, as in influxdb://HOST:8086/NAME, "
                                             "or for InfluxDB 2 have ?org=ORG&bucket=BUCKET");
    free(from_path);
    free(base);
    return ok;
}

/* The protocol has no way to write a line break, nor a backslash outside a string, so those become %XX. */
static void add_escaped(struct buf *line, const char *text, const char *special)
{
    char *clipped = clipped_text(text, FACT_LENGTH_LIMIT);
    for (const char *c = clipped; *c; c++) {
        if (strchr(special, *c))
            buf_printf(line, "\\%c", *c);
        else if (*c == '\\' || iscntrl((unsigned char)*c))
            buf_printf(line, "%%%02X", *c);
        else
            buf_add_char(line, *c);
    }
    free(clipped);
}

static void add_tag(struct buf *line, const char *key, const char *value)
{
    if (!value || !*value)
        return;
    buf_printf(line, ",%s=", key);
    add_escaped(line, value, ", =");
}

static void add_tags(struct buf *line, const struct outgoing_run *outgoing)
{
    add_tag(line, "benchmark", outgoing->name);
    add_tag(line, "hardware", json_text(outgoing->record, "device.name"));
    add_tag(line, "branch", json_text(outgoing->record, "model_branch"));
    add_tag(line, "base_branch", json_text(outgoing->record, "base_branch"));
    add_tag(line, "altered", json_is_true(outgoing->record, "altered") ? "true" : NULL);
    for (const struct fact *fact = label_facts; fact->name; fact++)
        add_tag(line, fact->name, json_text(outgoing->record, fact->path));
}

/* Every number is a float, because a field has to keep its type. */
static void add_fields(struct buf *line, const cJSON *record)
{
    struct gauge_list gauges = gauges_of(record);
    for (size_t i = 0; i < gauges.count; i++) {
        /* InfluxDB 1 takes a quote in a key for the start of a string. */
        char *key = text_replace(gauges.items[i].name, "\"", "%22");
        buf_printf(line, "%c%s", i ? ',' : ' ', gauges.items[i].help ? "" : "metric_");
        add_escaped(line, key, ", =");
        buf_add_char(line, '=');
        buf_add_double(line, gauges.items[i].value);
        free(key);
    }
    free(gauges.items);

    for (const struct fact *fact = detail_facts; fact->name; fact++) {
        const char *text = json_text(record, fact->path);
        if (!text)
            continue;
        buf_printf(line, ",%s=\"", fact->name);
        add_escaped(line, text, "\"\\");
        buf_add_char(line, '"');
    }
}

/* Points with the same tags and time are merged. That makes a repeat harmless, but would also merge two runs
 * with one start time, as imports have, so the digits below the millisecond come from the run's id. */
static void add_timestamp(struct buf *line, const struct outgoing_run *outgoing)
{
    enum { HASH_DIGITS = 12, NANOSECONDS_IN_MS = 1000000 };
    struct sha256_hex hash = sha256_of(outgoing->id, strlen(outgoing->id));
    hash.text[HASH_DIGITS] = '\0';
    buf_printf(line, " %lld%06lld\n", outgoing->started_ms, strtoll(hash.text, NULL, 16) % NANOSECONDS_IN_MS);
}

static bool send_run(struct connection *connection, const struct outgoing_run *outgoing, struct error *err)
{
    struct buf line = { 0 };
    buf_add_text(&line, "benchmark_train");
    add_tags(&line, outgoing);
    add_fields(&line, outgoing->record);
    add_timestamp(&line, outgoing);
    struct http_request request = { "POST", connection->url, NULL, line.data, line.length };
    bool ok = connection_send(connection, request, "text/plain; charset=utf-8", err);
    buf_free(&line);
    return ok;
}

const struct upload_target influxdb_target = {
    .name = "influxdb",
    .variable_prefix = "INFLUX",
    .token_scheme = "Token",
    /* A pasted write URL may have a precision, which is ignored: ours is always the default, nanoseconds. */
    .query_keys = (const char *const[]){ "db", "rp", "org", "orgID", "bucket", "u", "p", "precision", NULL },
    .own_path = V1_PATH,
    .idempotent = true,
    .configure = configure,
    .send = send_run,
};
