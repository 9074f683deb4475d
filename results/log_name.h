/* The labels in a log's name, where that is TIPC's: REPO_MODEL_bs8_fp32_DP_N1C1_log. */
#pragma once

#include "results/run_result.h"

/* Fills *labels, which is zeroed, and returns true; or leaves it if the name has another form. */
bool log_name_labels(const char *path, struct run_labels *labels);

/* The cards of NnCc, or 1 for NnXc as TIPC's analyser has it; 0 for anything else. */
long device_num_cards(const char *device_num);

/* TIPC records hybrid modes such as DP2-MP2-PP2 as "Collective". */
const char *recorded_run_mode(const char *run_mode);
