/* All that is known of one run, as C types. record.c makes the record of it. Unknown numbers are NaN and
 * unknown texts NULL; a `const char *` is borrowed. */
#pragma once

#include "measure/measurement.h"
#include "results/analyser.h"

/* What a run is called. 0 means unknown. Whoever fills it owns the strings. */
struct run_labels {
    char *name; /* the file stem, such as REPO_cls_MobileNetV2_bs8_fp32_SingleP_DP_N1C1 */
    char *model_name;
    long batch_size; /* per card */
    char *fp_item;
    char *run_process_type;
    char *run_mode;
    char *device_num;
    bool to_static;
};

void run_labels_free(struct run_labels *labels);

enum stop_reason {
    STOP_NONE, /* it still runs, or only its log was seen */
    STOP_FINISHED,
    STOP_PRECISE,
    STOP_TIME_LIMIT,
    STOP_STALLED,
    STOP_CRASHED,
    STOP_INTERRUPTED,
};

struct machine {
    char *host, *cpu, *os, *kernel, *gpu, *driver;
    double cores, memory_bytes;
};

void machine_free(struct machine *machine);

/* The package that a job had loaded. */
struct framework {
    const char *name;
    char *version;
};

struct cpu_use {
    double peak_memory_bytes, cpu_seconds, cores_used, other_load_cores;
    double memory_growth; /* bytes a step */
};

/* All zeros if no GPU was used. */
struct gpu_use {
    struct strlist uuids;
    char *name;
    const char *driver;
    double utilization_percent, peak_memory_bytes, mean_power_watts, energy_joules, joules_per_sample;
    double throttled_share;
};

/* --target: when a loss or an accuracy first reached a value. */
struct target {
    char metric[64]; /* empty if there is no target */
    double value;
    bool falls; /* reached from above, as a loss is */
    bool seen;  /* the job has given the metric at all */
    bool reached;
    double seconds, step; /* once reached; seconds from the start of the job */
};

/* From a profiling run's FLOPs and the timed run's speed. */
struct efficiency {
    bool is_known;         /* there was a profiling run */
    double flops_per_step; /* over all cards */
    double tflops_per_card, peak_tflops, mfu;
    char *peak_source;
};

/* What only the harness that started a run knows. */
struct run_context {
    const char *config_hash, *session, *suite, *rerun_of, *launcher, *base_branch;
    const struct strlist *command; /* NULL for a saved log */
    const struct strlist *matrix;  /* KEY=VALUE; NULL or empty without one */
    bool altered, in_checkout, dirty;
    struct strlist variables; /* NAME=VALUE */
};

/* Start from run_result_new. */
struct run_result {
    char run_id[33];
    const struct run_labels *labels;
    const char *model_branch, *model_commit, *frame_version, *frame_commit;
    const char *model_run_time; /* of a saved log, where the caller gives it */
    struct run_context context;
    struct machine machine;
    struct framework framework;

    enum stop_reason stop_reason;
    struct failure failure;
    struct buf nearest_lines; /* with CAUSE_NO_READINGS: set out for a person */
    double started_at;        /* since 1970 */
    double queue_seconds, wall_seconds, first_step_seconds;
    struct cpu_use cpu;
    struct gpu_use gpu;
    struct target target;

    bool measured; /* there was output to read */
    bool probe_was_heard;
    struct measurement measurement;
    const struct profile *profile; /* of the profiling run, borrowed; NULL for none */
    struct efficiency efficiency;
    struct analysis analysis; /* all zeros unless TIPC's analyser gives ips */
    struct {
        enum device_type type;
        const char *name;
        double count;
    } device; /* what really did the work */

    struct {
        long index, count; /* 0 without --repeat */
        size_t runs;       /* measured so far */
        struct interval speed;
    } repeat;
    struct strlist warnings;
};

/* With a fresh run_id, and nothing known. */
struct run_result run_result_new(const struct run_labels *labels);
void run_result_free(struct run_result *result);
