/* A live job whose steps are in a file or folder: `run --watch`. The job's console output is fed as ever, and
 * tells of its failure and its device. */
#pragma once

#include "parsers/source.h"

/* It needs the setting `watched_path`, and has to be opened before the job starts. */
extern const struct source_type watched_source;

/* Times are by the job's clock. Returns whether anything was written since the last look; the earlier
 * `progress` is then void. It does nothing until watched_source_due. */
bool watched_source_look(void *source, double now);
double watched_source_due(const void *source);

/* After the job has ended, or before it is stopped. Only a job that finished leaves no half of a row. */
void watched_source_look_last(void *source, double now, bool has_finished);
