/* A stand-in for NVIDIA's libnvidia-ml.so.1 with two cards. Card 0 is busy with somebody else's process.
 * Card 1 is throttled, and runs a process for each line "PID [BYTES]" of ./gpu1.pid. With STAND_IN_MIG set it
 * is split, answers as nvml.h says that such a card does without privileges, and the processes are on the
 * second of its two instances. STAND_IN_MIG=closed hides the instances too. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED(name, ...)                                                                                  \
    int name(__VA_ARGS__);                                                                                   \
    int name(__VA_ARGS__)

enum { NOT_SUPPORTED = 3, NO_PERMISSION = 4, NOT_FOUND = 6 };
enum { FIRST_INSTANCE = 2, SECOND_INSTANCE = 3 };

static const unsigned cards[] = { 0, 1, FIRST_INSTANCE, SECOND_INSTANCE };

struct process {
    unsigned pid;
    uint64_t bytes;
    unsigned gpu_instance, compute_instance;
};

static bool is_split(const unsigned *card)
{
    return *card == 1 && getenv("STAND_IN_MIG");
}

static bool is_instance(const unsigned *card)
{
    return *card >= FIRST_INSTANCE;
}

EXPORTED(nvmlInit_v2, void)
{
    return 0;
}

EXPORTED(nvmlSystemGetDriverVersion, char *text, unsigned size)
{
    return snprintf(text, size, "555.1") < 0;
}

EXPORTED(nvmlDeviceGetCount_v2, unsigned *count)
{
    *count = 2;
    return 0;
}

EXPORTED(nvmlDeviceGetHandleByIndex_v2, unsigned index, const unsigned **card)
{
    *card = &cards[index];
    return 0;
}

EXPORTED(nvmlDeviceGetMaxMigDeviceCount, const unsigned *card, unsigned *count)
{
    *count = is_split(card) ? 7 : 0;
    return 0;
}

/* The instances' numbers have gaps. */
EXPORTED(nvmlDeviceGetMigDeviceHandleByIndex, const unsigned *card, unsigned index, const unsigned **instance)
{
    const char *mode = getenv("STAND_IN_MIG");
    if (*card != 1 || !mode || strcmp(mode, "closed") == 0 || (index != 0 && index != 4))
        return NOT_FOUND;
    *instance = &cards[index ? SECOND_INSTANCE : FIRST_INSTANCE];
    return 0;
}

EXPORTED(nvmlDeviceGetUUID, const unsigned *card, char *text, unsigned size)
{
    return snprintf(text, size, "%s-%u", is_instance(card) ? "MIG" : "GPU", *card) < 0;
}

EXPORTED(nvmlDeviceGetName, const unsigned *card, char *text, unsigned size)
{
    if (is_instance(card))
        return snprintf(text, size, "Stand-in 1 MIG 3g.4gb") < 0;
    return snprintf(text, size, "Stand-in %u", *card) < 0;
}

EXPORTED(nvmlDeviceGetUtilizationRates, const unsigned *card, unsigned *gpu_then_memory)
{
    gpu_then_memory[0] = gpu_then_memory[1] = *card ? 90 : 40;
    return is_split(card) || is_instance(card) ? NOT_SUPPORTED : 0;
}

EXPORTED(nvmlDeviceGetMemoryInfo, const unsigned *card, uint64_t *total_free_used)
{
    total_free_used[0] = 8000000000;
    total_free_used[2] = *card ? 2000000000 : 5000000000;
    total_free_used[1] = total_free_used[0] - total_free_used[2];
    return is_split(card) ? NO_PERMISSION : 0;
}

EXPORTED(nvmlDeviceGetPowerUsage, const unsigned *card, unsigned *milliwatts)
{
    *milliwatts = *card ? 200000 : 70000;
    return is_instance(card) ? NOT_SUPPORTED : 0;
}

EXPORTED(nvmlDeviceGetCurrentClocksThrottleReasons, const unsigned *card, uint64_t *reasons)
{
    *reasons = *card ? 0x20 : 0;
    return is_instance(card) ? NOT_SUPPORTED : 0;
}

static unsigned read_processes(const char *path, unsigned room, struct process *processes)
{
    unsigned count = 0;
    FILE *file = fopen(path, "r");
    for (char line[64]; file && count < room && fgets(line, sizeof line, file); count++) {
        char *rest;
        unsigned pid = (unsigned)strtoul(line, &rest, 10);
        processes[count] = (struct process){ pid, *rest == ' ' ? strtoull(rest, NULL, 10) : UINT64_MAX };
    }
    if (file)
        fclose(file);
    return count;
}

/* Each look at the card leaves ./gpu1.seen, for a test that waits for one. */
EXPORTED(nvmlDeviceGetComputeRunningProcesses_v3, const unsigned *card, unsigned *count,
         struct process *processes)
{
    if (is_split(card))
        return NO_PERMISSION;
    if (*card == 0 || *card == FIRST_INSTANCE) {
        *count = 1;
        processes[0] = (struct process){ 1, 5000000000 };
        return 0;
    }
    *count = read_processes("gpu1.pid", *count, processes);
    FILE *seen = fopen("gpu1.seen", "w");
    if (seen)
        fclose(seen);
    return 0;
}

/* The clients of the Multi-Process Service are in ./gpu1.mps. */
EXPORTED(nvmlDeviceGetMPSComputeRunningProcesses_v3, const unsigned *card, unsigned *count,
         struct process *processes)
{
    *count = *card == 1 ? read_processes("gpu1.mps", *count, processes) : 0;
    return is_split(card) ? NO_PERMISSION : 0;
}
