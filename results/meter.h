/* A source together with what is known of its run, and with TIPC's analyser beside it where that applies. */
#pragma once

#include "base/json.h"
#include "parsers/source.h"
#include "results/run_result.h"

struct meter {
    const struct source_type *type;
    void *source;
    struct analyser *analyser; /* NULL: ips is the steady speed */
    struct run_knowledge known;
    bool cut_off; /* the job did not come to an end of its own with status 0 */

    /* Of a live job. Times are by clock_monotonic. */
    void *probe; /* an open probe_source, which the meter closes; or NULL */
    double started_at, last_reading_at;
    size_t readings; /* of the log */
};

/* `analyser` may be NULL. */
struct meter meter_open(const struct source_type *type, struct source_settings settings,
                        const struct analyser_settings *analyser, struct run_knowledge known);

/* For a saved_source: reads a file or folder; "-" is standard input. A name of TIPC's form fills *labels,
 * which is zeroed, and the gaps in what is known. */
bool meter_read_file(struct meter *meter, const char *path, struct run_labels *labels, struct error *err);

/* How far a live job has come: by the probe where that has counted steps, with the log's loss and total. */
struct training_progress meter_progress(struct meter *meter);

/* Ends the input and fills the measurement, ips, the device, the framework's version and the failure that the
 * input shows. A caller that knows better, from an exit status, replaces that failure. */
void meter_finish(struct meter *meter, struct run_result *result);
void meter_close(struct meter *meter);

/* All of the above. Returns NULL if the file cannot be read. */
cJSON *record_of_file(const char *path, struct format_set *formats, struct error *err);
