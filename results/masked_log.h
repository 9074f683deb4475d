/* Masked copies of a run's log. The log in the tree keeps the job's bytes, and whatever leaves the tree has
 * its secrets masked. Only the process that ran the job knew their values, so it notes where in the log they
 * stand, and a later process reads them from there. No secret is stored a second time. */
#pragma once

#include "results/tree.h"

/* Call when the run has ended. Notes the places of the secrets that this process has learned. */
bool masked_log_note_secrets(const char *root, const cJSON *record, struct error *err);

/* Learns the secrets that were noted for the log that is open as `fd`. Here and below, `record` must be the
 * one that was loaded last, because loading a record also learns the secrets of its command. */
void masked_log_recall_secrets(const char *root, const cJSON *record, enum tree_file log, int fd);

/* Writes the log, which is at `path`, masked to the descriptor `to`. */
bool masked_log_copy(const char *root, const cJSON *record, enum tree_file log, const char *path, int to,
                     struct error *err);
