#include "publish/upload/upload.h"

#include <string.h>
#include <unistd.h>

#include "base/exit_code.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/sha256.h"
#include "base/terminal.h"
#include "publish/upload/dispatch.h"
#include "publish/upload/target.h"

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
