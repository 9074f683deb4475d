/* Joins what a log shows with how its job ended, into the record's stop_reason and failure. */
#pragma once

#include "harness/run/supervise.h"

/* Call after measurement_fill. */
void ending_report(const struct job_outcome *outcome, const struct run_options *options, cJSON *record);
