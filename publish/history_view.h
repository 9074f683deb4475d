/* The tables of `history list` and `history show`, on standard output. */
#pragma once

#include "results/gate/gate.h"

/* A row, or a line of JSON, for each series. */
bool history_view_series(struct history *history, const struct series_filter *filter, bool json,
                         struct error *err);

/* The last `last` runs of a series (0 for all), then its verdict and its change points. */
void history_view_runs(const struct gate_result *result, size_t last);
