/* --resume: the tree remembers when each sweep or suite was last started, so that its finished runs can be
 * told from those of the night before. */
#pragma once

#include "harness/run/provenance.h"
#include "results/tree.h"

struct session_mark {
    char id[17];
    double started; /* since 1970; 0 where a session is resumed that the tree knows nothing of */
};

/* `key` is any text that names the sweep. With `resume` it reads that sweep's last mark, else it writes a new
 * one. */
bool resume_mark(const char *root, const char *key, bool resume, struct session_mark *mark,
                 struct error *err);

/* The record of a run that is done: ok, of this config and commit, since the mark, and with all its repeats.
 * Otherwise NULL. */
cJSON *resume_finished_record(const char *root, const struct session_mark *mark,
                              const struct planned_run *run, const struct provenance *provenance);
