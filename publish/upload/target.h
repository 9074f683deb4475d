/* A kind of upload target. Each is one file in this folder and one line in targets.c. */
#pragma once

#include "publish/upload/connection.h"
#include "results/history/history.h"

/* One run on its way out. */
struct outgoing_run {
    long key; /* in the history */
    const cJSON *record;
    const char *name;
    const char *id; /* the run_id, or its hash if that is not safe in a header, a key and a filter */
    long long started_ms;
};

struct upload_target {
    const char *name;
    const char *variable_prefix;   /* of _USERNAME, _PASSWORD, _TOKEN and _HEADER; NULL: it finds its own */
    const char *token_scheme;      /* what precedes a token in the Authorization header */
    const char *const *query_keys; /* those that its URL may have; NULL for any */
    const char *own_path;          /* a part of a path that only this kind of server has; may be NULL */
    bool idempotent;               /* sending a run again changes nothing */

    /* Reads the address and sets connection->url, ->identity and ->state. Sends nothing. */
    bool (*configure)(struct connection *connection, struct error *err);

    /* Optional: comes before the first run. Its failure leaves every run pending. */
    bool (*begin)(struct connection *connection, struct error *err);

    /* Optional: false for a run that the target has no use for. */
    bool (*wants)(const struct connection *connection, long key);

    /* On failure, connection->response tells whether to try again. */
    bool (*send)(struct connection *connection, const struct outgoing_run *outgoing, struct error *err);

    /* Optional. */
    bool (*send_report)(struct connection *connection, const char *path, struct error *err);

    /* Optional: for a server whose statuses mislead fault_by_status. */
    enum fault (*find_fault)(const struct http_response *response);

    /* Only for a target that sets connection->state. */
    void (*free_state)(void *state);
};

/* Returns NULL on failure. */
const struct upload_target *upload_target_named(const char *name, struct error *err);

/* The target whose own_path is part of this path, or NULL. */
const struct upload_target *upload_target_of_path(const char *path);
