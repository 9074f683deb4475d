/* The flags of the parse verb, among them those of TIPC's analysis.py. */
#pragma once

#include "parsers/format_set.h"
#include "results/meter.h"

struct parse_settings {
    struct format_options formats;
    bool explain;
    const char *series;
    double samples_per_epoch;

    const char *filename, *speed_log_file, *log_with_profiler, *profiler_path;
    const char *model_name, *fp_item, *run_process_type, *run_mode, *device_num;
    long batch_size, cards;
    struct analyser_settings analyser; /* UNSET and NULL where a flag is absent */
};

extern const struct parse_settings parse_defaults;
extern const struct option_group parse_option_groups[];

/* What the flags mean for every log. */
struct parse_request {
    const struct parse_settings *settings;
    struct run_knowledge known;
    bool analysed; /* ips is upstream's arithmetic */
    struct analyser_settings analyser;
};

bool parse_request_make(const struct parse_settings *settings, struct parse_request *request,
                        struct error *err);

/* Sets the labels that the flags give, and for analysis.py's form those of its environment variables. */
void parse_request_label(const struct parse_request *request, struct run_labels *labels,
                         struct run_result *result);
