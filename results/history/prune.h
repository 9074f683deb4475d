/* Making room in a tree: the logs in archive/ go, and the history keeps every run. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct prune_outcome {
    size_t files;
    double bytes;
};

/* Deletes the archived logs last written before `before` (since 1970), or with `dry_run` only counts them. */
bool prune_logs(const char *root, double before, bool dry_run, struct prune_outcome *outcome,
                struct error *err);

/* Drops the profiles of the pairs that ran before then, and counts those pairs. Their causes stay. */
bool prune_pair_profiles(const char *root, double before, bool dry_run, long *pairs, struct error *err);
