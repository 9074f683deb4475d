/* Sending a history's runs to another system (docs/uploads.md). What a target has not confirmed stays
 * pending, and goes with the next call. */
#pragma once

#include "net/http.h"

/* All zeros are the defaults. */
struct upload_options {
    const char *target;      /* a target's name, for a URL whose scheme does not give it */
    const char *credentials; /* a file of NAME=VALUE lines, which override the environment */
    const char *report;      /* an HTML file for a target that stores files; NULL for none */
    bool skip_refused;
    struct http_options http; /* has rows of its own */
};

/* --credentials and --skip-refused, for a struct upload_options. */
extern const struct option_row upload_option_rows[];

/* --target, likewise. A suite leaves it out: it has several URLs, and the name belongs to a flag of its runs.
 */
extern const struct option_row upload_target_rows[];

struct upload_outcome {
    char *target; /* its name and address, without credentials; the caller frees it */
    size_t sent;
    size_t skipped; /* the target has no use for them, or --skip-refused */
    size_t pending; /* the refused among them */
    size_t refused;
    bool report_pending;
};

/* Checks the URL and the credentials' form, and sends nothing. Sets *stores_files (may be NULL) to whether
 * the target takes the report. No message quotes a credential, even one inside the URL. */
bool upload_check(const char *url, const struct upload_options *options, bool *stores_files,
                  struct error *err);

/* Sends what is pending in the tree at `root`, with each failure as a warning on standard error.
 * Returns an exit code: EXIT_UPLOAD_PENDING while anything is left, a signal's if interrupt_signal() cut it
 * short, and with a message in err, EXIT_BAD_INPUT or EXIT_RUN_FAILED. */
int upload_pending(const char *root, const char *url, const struct upload_options *options,
                   struct upload_outcome *outcome, struct error *err);

/* One line, such as "influxdb://db:8086/nightly: 3 sent, 1 pending". */
void upload_outcome_print(const struct upload_outcome *outcome, FILE *out);
