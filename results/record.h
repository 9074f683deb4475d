/* The record of one run (docs/record.md), written once from its result. Stored records stay cJSON objects, so
 * that fields which this version does not know survive. Read them with base/json.h. */
#pragma once

#include "base/json.h"
#include "results/run_result.h"

enum { RECORD_SCHEMA = 1 };

/* steady.source, by enum timing. */
extern const char *const timing_names[];

/* The caller deletes it. */
cJSON *record_of(const struct run_result *result);
bool record_failed(const cJSON *record);

/* For records that another program wrote: one with every field and nothing known, and two ways to amend it.
 */
cJSON *record_new(void);
void record_fail(cJSON *record, enum cause cause, const char *text);
void record_warn(cJSON *record, const char *format, ...) PRINTF_LIKE(2);

/* Appends the record as one line, without a newline. Unlike json_write it spells a whole ips as TIPC does:
 * 800.0, and 0 for a failure. */
void record_write(struct buf *out, const cJSON *record);

/* Writes the record and a newline to standard output. */
void record_print(const cJSON *record);
