/* NVIDIA's management library, loaded at run time so that one build serves machines with and without a
 * driver. */
#pragma once

#include "base/error.h"
#include "harness/run/processes.h"

/* A card, or one of the instances that MIG has split a card into. */
struct gpu {
    void *handle;
    char uuid[96];
    char name[96];
    double memory_bytes;
    int compute_major, compute_minor; /* 0 if unknown */
    struct gpu *instances;            /* those that this process may open */
    size_t instance_count;
};

struct gpu_inventory {
    char driver[96];
    int cuda_version; /* the newest that the driver supports: 12040 is 12.4; 0 if unknown */
    struct gpu *gpus; /* in NVML's order, which is that of the PCI bus */
    size_t count;
};

/* Loaded once and kept. NULL, with the reason, where there is no working driver. */
const struct gpu_inventory *nvml_inventory(struct error *err);

/* What the card does not report is NaN. */
struct gpu_status {
    double utilization_percent;
    double memory_bytes;
    double power_watts;
    double energy_joules; /* since the driver was loaded */
    double throttled;     /* 1 if power or heat holds the clocks down, else 0 */
};

struct gpu_status nvml_read(const struct gpu *gpu);

struct gpu_processes {
    struct gpu_process {
        pid_t pid;           /* as the driver numbers it */
        double memory_bytes; /* NaN if it does not say */
    } * items;
    size_t count;
    bool refused; /* the driver gave no list, which says nothing of who is there */
};

/* The processes that compute on the card. Free items afterwards. */
struct gpu_processes nvml_processes(const struct gpu *gpu);
