/* The gate's report for a terminal, a pull request, a CI system and other programs. */
#pragma once

#include <stdio.h>

#include "results/gate/gate.h"

/* One line of `check --json`. The caller deletes it. */
cJSON *verdict_to_json(const struct gate_result *result);

/* The name, with the hardware and branch where they are known. The caller frees it. */
char *verdict_title(const struct gate_result *result);

/* Lines that say what changed at each change point of a result. */
void verdict_print_changes(const struct gate_result *result, FILE *stream);

struct verdict_outputs {
    bool json;
    const char *markdown, *junit; /* paths, or NULL */
};

/* --json, --markdown and --junit, for a struct verdict_outputs. */
extern const struct option_row verdict_output_rows[];

/* Prints the table or the JSON Lines on standard output, and writes the files. */
bool verdicts_publish(const struct gate_report *report, const struct verdict_outputs *outputs,
                      struct error *err);
