/* The pieces of the page, for the files of this folder. page/types.d.ts describes the data that they write.
 */
#pragma once

#include "publish/dashboard/dashboard.h"

/* Where a run is among the series' own. NaN for NULL, and for a run of a pull request's base. */
double page_position(const struct series *series, const struct run_row *run);

/* Appends a measurement with the digits that the page can use, or null. */
void page_add_number(struct buf *out, double value);

/* Appends the Overview, as JSON. */
bool overview_write(struct history *history, const struct gate_report *report,
                    const struct dashboard_options *options, struct buf *out, struct error *err);

/* The list of ScalingGroup. Returns NULL on failure. */
cJSON *scaling_groups(struct history *history, const struct gate_report *report, struct error *err);

/* Appends the SeriesHistory, as JSON. */
void series_history_write(const struct gate_result *result, struct buf *out);

/* Appends the RunDetails of one run, as JSON. */
bool run_details_write(struct history *history, const char *root, const struct series *series,
                       size_t position, struct buf *out, struct error *err);

/* The RunProfile of a record's `profile`; NULL for NULL, or if it is damaged. */
cJSON *run_profile_of(const cJSON *summary);

/* Whether there is anything to say of why the series has changed. */
bool verdict_has_comparison(const struct gate_result *result);

/* These append a Comparison, as JSON: that of such a result, and that of a pair which has causes. The first
 * takes over the `profiles` that gate_find_causes gave. */
bool verdict_comparison_write(struct history *history, const struct gate_result *result,
                              struct profile_pair *profiles, struct buf *out, struct error *err);
bool pair_comparison_write(struct history *history, const struct series *series,
                           const struct stored_pair *pair, struct buf *out, struct error *err);
