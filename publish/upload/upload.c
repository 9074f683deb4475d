#include "publish/upload/upload.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "base/sha256.h"
#include "base/terminal.h"
#include "publish/upload/figures.h"
#include "publish/upload/target.h"
#include "results/history/outstanding.h"

/* After UNCLEAR_FAILURE_LIMIT failures in a row that might be the run's or its own, the target is taken to be
 * down. */
enum {
    CONFIRMATION_BATCH = 200,
    WARNING_LIMIT = 20,
    UNCLEAR_FAILURE_LIMIT = 20,
    REASON_LIMIT = 600,
    ID_LIMIT = 64
};

static const double progress_interval = 15;

const struct option_row upload_option_rows[] = {
    { "credentials", OPTION_TEXT, offsetof(struct upload_options, credentials), "FILE",
      "NAME=VALUE lines that stand in for the credentials' variables" },
    { "skip-refused", OPTION_FLAG, offsetof(struct upload_options, skip_refused), NULL,
      "leave out the runs that the target has refused before" },
    { 0 },
};

bool upload_check(const char *url, const struct upload_options *options, bool *stores_files,
                  struct error *err)
{
    struct connection connection;
    bool ok = connection_open(url, options, &connection, err);
    if (stores_files)
        *stores_files = ok && connection.target->send_report;
    connection_close(&connection);
    return ok;
}

struct dispatcher {
    struct connection *connection;
    const char *stored_as;
    struct upload_outcome *outcome;
    long confirmed[CONFIRMATION_BATCH]; /* not yet written to the history */
    size_t confirmed_count;
    size_t warning_count;
    size_t unclear_failures; /* new failures in a row for which either might be to blame */
    bool stopped;
    double next_progress; /* when to show the counts so far */
};

/* Makes a failure's message fit to be shown and stored, and shows the first few. */
static void warn(struct dispatcher *dispatcher, const char *subject, struct error *reason)
{
    char *masked = secrets_masked(reason->message), *clipped = clipped_text(masked, REASON_LIMIT);
    error_set(reason, "%s", clipped);
    free(clipped);
    free(masked);

    struct buf line = { 0 };
    terminal_add_printable(&line, subject);
    if (++dispatcher->warning_count <= WARNING_LIMIT || dispatcher->stopped)
        print_warning("%s: %s", buf_text(&line), reason->message);
    buf_free(&line);
}

static bool flush_confirmed(struct dispatcher *dispatcher, struct error *err)
{
    size_t count = dispatcher->confirmed_count;
    dispatcher->confirmed_count = 0;
    return !count || history_set_delivery(dispatcher->connection->history, dispatcher->stored_as,
                                          dispatcher->confirmed, count, DELIVERY_CONFIRMED, NULL, err);
}

/* Confirmations are written in batches, and a crash loses the last batch. So a target that would store a
 * repeat twice has each written at once. */
static bool confirm(struct dispatcher *dispatcher, long key, struct error *err)
{
    dispatcher->confirmed[dispatcher->confirmed_count++] = key;
    dispatcher->outcome->pending--;
    return (dispatcher->connection->target->idempotent && dispatcher->confirmed_count < CONFIRMATION_BATCH) ||
           flush_confirmed(dispatcher, err);
}

static bool note_failure(struct dispatcher *dispatcher, const struct delivery *delivery,
                         const struct outgoing_run *outgoing, struct error *reason, struct error *err)
{
    struct connection *connection = dispatcher->connection;
    const struct upload_target *target = connection->target;
    enum fault fault = (target->find_fault ? target->find_fault : fault_by_status)(&connection->response);
    /* Only a run's first failure counts, or many old failures would keep the new runs from ever being
     * tried. */
    dispatcher->unclear_failures += fault == FAULT_OF_EITHER && !delivery->reason;
    dispatcher->stopped = fault == FAULT_OF_TARGET || dispatcher->unclear_failures >= UNCLEAR_FAILURE_LIMIT;
    dispatcher->outcome->refused += fault == FAULT_OF_RUN;
    connection->without_retries = connection->without_retries || connection->response.transient;

    char *subject = xformat("%s %s %s (run %.8s)", dispatcher->outcome->target,
                            fault == FAULT_OF_RUN ? "refused" : "did not take", outgoing->name, outgoing->id);
    warn(dispatcher, subject, reason);
    free(subject);
    return history_set_delivery(connection->history, dispatcher->stored_as, &delivery->key, 1,
                                fault == FAULT_OF_RUN ? DELIVERY_REFUSED : DELIVERY_PENDING, reason->message,
                                err);
}

/* `hash` holds the id where the run's own will not do. */
static struct outgoing_run wrap_record(long key, const cJSON *record, struct sha256_hex *hash)
{
    static const char safe[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";
    const char *id = json_text(record, "run_id");
    const char *name = json_text(record, "name");
    const char *started_at = json_text(record, "started_at");
    if (!name || !*name)
        name = json_text(record, "model_name");
    id = id ? id : "";
    if (!*id || id[strspn(id, safe)] || strlen(id) > ID_LIMIT) {
        *hash = sha256_of(id, strlen(id));
        id = hash->text;
    }
    double seconds = 0;
    if (started_at)
        clock_parse_iso(started_at, &seconds);
    return (struct outgoing_run){ key, record, name ? name : "", id, llround(seconds * 1000) };
}

static bool send_one(struct dispatcher *dispatcher, const struct delivery *delivery, struct error *err)
{
    struct connection *connection = dispatcher->connection;
    cJSON *record = history_load_record(connection->history, delivery->key, err);
    if (!record)
        return false;
    struct sha256_hex hash;
    struct outgoing_run outgoing = wrap_record(delivery->key, record, &hash);
    struct error reason;
    /* A failure that comes before any request, such as a log that cannot be read, is this run's alone. */
    connection->response.status = 200;
    connection->response.transient = false;

    bool ok = true;
    if (connection->target->send(connection, &outgoing, &reason)) {
        dispatcher->outcome->sent++;
        dispatcher->unclear_failures = 0;
        connection->without_retries = false;
        ok = confirm(dispatcher, delivery->key, err);
    } else if (!interrupt_signal()) {
        ok = note_failure(dispatcher, delivery, &outgoing, &reason, err);
    }
    cJSON_Delete(record);
    return ok;
}

static void show_progress(struct dispatcher *dispatcher)
{
    if (clock_monotonic() < dispatcher->next_progress)
        return;
    upload_outcome_print(dispatcher->outcome, stderr);
    dispatcher->next_progress = clock_monotonic() + progress_interval;
}

static bool send_each(struct dispatcher *dispatcher, const struct delivery_list *list, bool skip_refused,
                      struct error *err)
{
    struct connection *connection = dispatcher->connection;
    const struct upload_target *target = connection->target;
    struct error reason;
    if (list->count && target->begin && !target->begin(connection, &reason)) {
        dispatcher->stopped = true;
        warn(dispatcher, dispatcher->outcome->target, &reason);
        return true;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < list->count && !interrupt_signal(); i++) {
        const struct delivery *delivery = &list->items[i];
        if (target->wants && !target->wants(connection, delivery->key)) {
            dispatcher->outcome->skipped++;
            ok = confirm(dispatcher, delivery->key, err);
        } else if (skip_refused && delivery->state == DELIVERY_REFUSED) {
            dispatcher->outcome->skipped++;
            dispatcher->outcome->pending--;
        } else if (!dispatcher->stopped) {
            show_progress(dispatcher);
            ok = send_one(dispatcher, delivery, err);
        }
    }
    return ok && flush_confirmed(dispatcher, err);
}

static void send_report(struct dispatcher *dispatcher, const char *path)
{
    struct connection *connection = dispatcher->connection;
    struct error reason;
    dispatcher->outcome->report_pending = true;
    if (dispatcher->stopped || interrupt_signal())
        return;
    if (connection->target->send_report(connection, path, &reason)) {
        dispatcher->outcome->report_pending = false;
        return;
    }
    char *subject = xformat("%s did not take the report", dispatcher->outcome->target);
    dispatcher->stopped = true;
    warn(dispatcher, subject, &reason);
    free(subject);
}

/* `stored_as` names the target in the history. Fails only if the history cannot be read or written. */
static bool dispatch_runs(struct connection *connection, const char *stored_as,
                          const struct upload_options *options, struct upload_outcome *outcome,
                          struct error *err)
{
    struct dispatcher dispatcher = { connection, stored_as, outcome,
                                     .next_progress = clock_monotonic() + progress_interval };
    struct delivery_list list;
    bool ok = history_list_undelivered(connection->history, stored_as, &list, err);
    outcome->pending = list.count;
    ok = ok && send_each(&dispatcher, &list, options->skip_refused, err);
    if (ok && options->report && connection->target->send_report)
        send_report(&dispatcher, options->report);
    if (dispatcher.warning_count > WARNING_LIMIT)
        print_warning("there were %zu failures, of which only the first are shown", dispatcher.warning_count);
    delivery_list_free(&list);
    return ok;
}

/* Two uploads at once to one target would both send what is pending. */
static int lock_target(const char *root, const char *stored_as, struct error *err)
{
    char *path = xformat("%s/.upload-%s.lock", root, stored_as);
    int fd = file_lock_announced(path, "another upload to this target", err);
    free(path);
    return fd;
}

static int run_upload(struct connection *connection, const struct upload_options *options,
                      struct upload_outcome *outcome, struct error *err)
{
    /* A hash, because the path of a webhook is often its credential. */
    char *stored_as = xformat("%s-%.16s", connection->target->name,
                              sha256_of(connection->identity, strlen(connection->identity)).text);
    connection->client = http_client_new(&options->http);
    int lock = lock_target(connection->root, stored_as, err);
    bool ok = lock >= 0 && dispatch_runs(connection, stored_as, options, outcome, err);
    if (lock >= 0)
        close(lock);
    free(stored_as);

    const char *likelier = connection_likelier_target(connection);
    if (likelier && outcome->pending)
        print_warning("the runs were posted as JSON; if this is %s, put %s+ before the URL", likelier,
                      likelier);
    if (interrupt_signal())
        return EXIT_SIGNAL_BASE + interrupt_signal();
    if (!ok)
        return EXIT_RUN_FAILED;
    return outcome->pending || outcome->report_pending ? EXIT_UPLOAD_PENDING : EXIT_OK;
}

static char *describe_target(const struct connection *connection)
{
    const struct address *address = &connection->address;
    const char *name = connection->target->name;
    if (address->names_transport)
        return xformat("%s+%s%s", name, address->origin, address->path);
    return xformat("%s://%s%s", name, address->host, address->path);
}

int upload_pending(const char *root, const char *url, const struct upload_options *options,
                   struct upload_outcome *outcome, struct error *err)
{
    *outcome = (struct upload_outcome){ 0 };
    struct connection connection;
    int code = EXIT_BAD_INPUT;
    if (connection_open(url, options, &connection, err) &&
        (connection.history = history_open(root, HISTORY_EXISTING, err))) {
        connection.root = root;
        outcome->target = describe_target(&connection);
        code = run_upload(&connection, options, outcome, err);
    }
    connection_close(&connection);
    return code;
}

void upload_outcome_print(const struct upload_outcome *outcome, FILE *out)
{
    struct buf line = { 0 };
    terminal_add_printable(&line, outcome->target);
    buf_printf(&line, ": %zu sent", outcome->sent);
    if (outcome->skipped)
        buf_printf(&line, ", %zu skipped", outcome->skipped);
    buf_printf(&line, ", %zu pending", outcome->pending);
    if (outcome->refused)
        buf_printf(&line, " (%zu refused)", outcome->refused);
    fprintf(out, "%s%s\n", line.data, outcome->report_pending ? "; the report is pending" : "");
    buf_free(&line);
}
