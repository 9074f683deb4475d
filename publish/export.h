/* A history in the formats of other tools (docs/history.md). */
#pragma once

#include <stdio.h>

#include "results/history/series.h"

enum export_format {
    EXPORT_JSONL,
    EXPORT_CSV,
    EXPORT_BENCHER,
    EXPORT_GITHUB,
    EXPORT_GITHUB_MEMORY,
    EXPORT_STEPS, /* chosen by a flag of its own, so it has no name */
};

/* In the order of the enum; NULL-terminated. */
extern const char *const export_format_names[];

/* With a `stream`, whatever is ready is written there and taken out of `out`, so that memory stays small. */
bool export_history(struct history *history, const struct series_filter *filter, enum export_format format,
                    struct buf *out, FILE *stream, struct error *err);
