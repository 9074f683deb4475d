/* A POST of each record, as JSON, to any URL. */
#include "base/memory.h"
#include "base/secrets.h"
#include "net/url.h"
#include "publish/upload/target.h"
#include "results/record.h"

static bool configure(struct connection *connection, struct error *err)
{
    const struct address *address = &connection->address;
    connection->url =
        xformat("%s%s%s%s", address->origin, address->path, *address->query ? "?" : "", address->query);
    if (!url_is_valid(connection->url))
        return fail(err, "the URL is malformed: percent-encode any space in it");

    secrets_add(address->query);

    struct buf identity = { 0 };
    char *base = address_base(address);
    buf_add_text(&identity, base);
    for (size_t i = 0; i < address->values.count; i++)
        if (!query_value_is_secret(address->values.items[i]))
            buf_printf(&identity, "&%s", address->values.items[i]);
    connection->identity = buf_take(&identity);
    free(base);
    return true;
}

/* If an answer is lost, nobody on this side can know whether the record arrived. It is sent again, and the
 * key lets the receiver drop the repeat. */
static bool send_run(struct connection *connection, const struct outgoing_run *outgoing, struct error *err)
{
    struct buf body = { 0 };
    struct strlist headers = { 0 };
    record_write(&body, outgoing->record);
    strlist_printf(&headers, "Idempotency-Key: %s", outgoing->id);
    struct http_request request = { "POST", connection->url, &headers, body.data, body.length };
    bool ok = connection_send(connection, request, "application/json", err);
    strlist_free(&headers);
    buf_free(&body);
    return ok;
}

const struct upload_target json_target = {
    .name = "json",
    .variable_prefix = "BENCHMARK_UPLOAD",
    .token_scheme = "Bearer",
    .configure = configure,
    .send = send_run,
};
