/* The declarations follow NVML's stable C interface, so that no CUDA toolkit is needed to build. */
#include "harness/telemetry/nvml.h"

#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"

enum { NVML_SUCCESS = 0, MOST_PROCESSES = 256 };

/* The software power cap, and the hardware, thermal and power-brake slowdowns. The other reasons for low
 * clocks are idleness and settings. */
static const unsigned long long throttling_reasons = 0x04 | 0x08 | 0x20 | 0x40 | 0x80;

struct nvml_utilization {
    unsigned gpu, memory;
};

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_process {
    unsigned pid;
    unsigned long long used_memory;
    unsigned gpu_instance, compute_instance;
};

static struct {
    int (*init)(void);
    const char *(*error_text)(int);
    int (*driver_version)(char *, unsigned);
    int (*cuda_version)(int *);
    int (*count)(unsigned *);
    int (*handle)(unsigned, void **);
    int (*uuid)(void *, char *, unsigned);
    int (*name)(void *, char *, unsigned);
    int (*capability)(void *, int *, int *);
    int (*utilization)(void *, struct nvml_utilization *);
    int (*memory)(void *, struct nvml_memory *);
    int (*power)(void *, unsigned *);
    int (*energy)(void *, unsigned long long *);
    int (*clock_reasons)(void *, unsigned long long *);
    int (*processes)(void *, unsigned *, struct nvml_process *);
    int (*mps_processes)(void *, unsigned *, struct nvml_process *);
    int (*most_instances)(void *, unsigned *);
    int (*instance)(void *, unsigned, void **);
} nvml;

/* Drivers differ in which functions they have, so each call is guarded. */
#define SUCCEEDS(function, ...) (nvml.function && nvml.function(__VA_ARGS__) == NVML_SUCCESS)

static void bind_functions(void *library)
{
    const struct {
        void *slot;
        const char *name, *older_name;
    } symbols[] = {
        { &nvml.init, "nvmlInit_v2", "nvmlInit" },
        { &nvml.error_text, "nvmlErrorString" },
        { &nvml.driver_version, "nvmlSystemGetDriverVersion" },
        { &nvml.cuda_version, "nvmlSystemGetCudaDriverVersion" },
        { &nvml.count, "nvmlDeviceGetCount_v2", "nvmlDeviceGetCount" },
        { &nvml.handle, "nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetHandleByIndex" },
        { &nvml.uuid, "nvmlDeviceGetUUID" },
        { &nvml.name, "nvmlDeviceGetName" },
        { &nvml.capability, "nvmlDeviceGetCudaComputeCapability" },
        { &nvml.utilization, "nvmlDeviceGetUtilizationRates" },
        { &nvml.memory, "nvmlDeviceGetMemoryInfo" },
        { &nvml.power, "nvmlDeviceGetPowerUsage" },
        { &nvml.energy, "nvmlDeviceGetTotalEnergyConsumption" },
        { &nvml.clock_reasons, "nvmlDeviceGetCurrentClocksEventReasons",
          "nvmlDeviceGetCurrentClocksThrottleReasons" },
        { &nvml.processes, "nvmlDeviceGetComputeRunningProcesses_v3",
          "nvmlDeviceGetComputeRunningProcesses_v2" },
        { &nvml.mps_processes, "nvmlDeviceGetMPSComputeRunningProcesses_v3",
          "nvmlDeviceGetMPSComputeRunningProcesses_v2" },
        { &nvml.most_instances, "nvmlDeviceGetMaxMigDeviceCount" },
        { &nvml.instance, "nvmlDeviceGetMigDeviceHandleByIndex" },
    };
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address && symbols[i].older_name)
            address = dlsym(library, symbols[i].older_name);
        memcpy(symbols[i].slot, &address, sizeof address);
    }
}

static void describe_gpu(void *handle, struct gpu *gpu)
{
    gpu->handle = handle;
    struct nvml_memory memory;
    gpu->memory_bytes = SUCCEEDS(memory, gpu->handle, &memory) ? (double)memory.total : NAN;
    if (!SUCCEEDS(uuid, gpu->handle, gpu->uuid, sizeof gpu->uuid))
        gpu->uuid[0] = '\0';
    if (!SUCCEEDS(name, gpu->handle, gpu->name, sizeof gpu->name))
        gpu->name[0] = '\0';
    if (!SUCCEEDS(capability, gpu->handle, &gpu->compute_major, &gpu->compute_minor))
        gpu->compute_major = gpu->compute_minor = 0;
}

static void describe_card(unsigned index, struct gpu *card)
{
    void *handle;
    /* A card that cannot be opened keeps its place, or the later ones would get the wrong numbers. */
    if (!SUCCEEDS(handle, index, &handle))
        return;
    describe_gpu(handle, card);
    unsigned most = 0;
    if (!SUCCEEDS(most_instances, card->handle, &most))
        return;
    for (unsigned i = 0; i < most; i++)
        if (SUCCEEDS(instance, card->handle, i, &handle))
            describe_gpu(handle, ARRAY_PUSH(card->instances, card->instance_count));
}

static bool load_inventory(struct gpu_inventory *inventory, struct error *err)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(err, "no NVIDIA driver: %s", dlerror());
    bind_functions(library);
    int status = nvml.init ? nvml.init() : -1;
    if (status != NVML_SUCCESS)
        return fail(err, "NVML does not start: %s",
                    nvml.error_text ? nvml.error_text(status) : "no reason given");

    unsigned count = 0;
    if (!SUCCEEDS(count, &count))
        return fail(err, "NVML does not list the GPUs");
    if (!SUCCEEDS(driver_version, inventory->driver, sizeof inventory->driver))
        inventory->driver[0] = '\0';
    if (!SUCCEEDS(cuda_version, &inventory->cuda_version))
        inventory->cuda_version = 0;
    for (unsigned i = 0; i < count; i++)
        describe_card(i, ARRAY_PUSH(inventory->gpus, inventory->count));
    return true;
}

const struct gpu_inventory *nvml_inventory(struct error *err)
{
    static struct gpu_inventory inventory;
    static struct error reason;
    static enum { UNTRIED, LOADED, ABSENT } state;
    if (state == UNTRIED)
        state = load_inventory(&inventory, &reason) ? LOADED : ABSENT;
    if (state == LOADED)
        return &inventory;
    *err = reason;
    return NULL;
}

struct gpu_status nvml_read(const struct gpu *gpu)
{
    struct gpu_status status = { NAN, NAN, NAN, NAN, NAN };
    struct nvml_utilization utilization;
    struct nvml_memory memory;
    unsigned milliwatts;
    unsigned long long millijoules;
    unsigned long long reasons;
    if (!gpu->handle)
        return status;
    if (SUCCEEDS(utilization, gpu->handle, &utilization))
        status.utilization_percent = utilization.gpu;
    if (SUCCEEDS(memory, gpu->handle, &memory))
        status.memory_bytes = (double)memory.used;
    if (SUCCEEDS(power, gpu->handle, &milliwatts))
        status.power_watts = milliwatts / 1000.0;
    if (SUCCEEDS(energy, gpu->handle, &millijoules))
        status.energy_joules = (double)millijoules / 1000;
    if (SUCCEEDS(clock_reasons, gpu->handle, &reasons))
        status.throttled = (reasons & throttling_reasons) != 0;
    return status;
}

static void add_processes(struct gpu_processes *list, const struct nvml_process *processes, unsigned count)
{
    for (unsigned i = 0; i < count && i < MOST_PROCESSES; i++) {
        size_t place = 0;
        while (place < list->count && list->items[place].pid != (pid_t)processes[i].pid)
            place++;
        if (place < list->count)
            continue;
        /* No process computes with no memory, so 0 is as unknown as NVML_VALUE_NOT_AVAILABLE. */
        unsigned long long bytes = processes[i].used_memory;
        *ARRAY_PUSH(list->items, list->count) =
            (struct gpu_process){ (pid_t)processes[i].pid,
                                  bytes && bytes != ULLONG_MAX ? (double)bytes : NAN };
    }
}

struct gpu_processes nvml_processes(const struct gpu *gpu)
{
    struct gpu_processes list = { 0 };
    if (!gpu->handle)
        return list;
    struct nvml_process processes[MOST_PROCESSES] = { 0 };
    unsigned count = MOST_PROCESSES;
    list.refused = !SUCCEEDS(processes, gpu->handle, &count, processes);
    if (!list.refused)
        add_processes(&list, processes, count);
    count = MOST_PROCESSES;
    if (SUCCEEDS(mps_processes, gpu->handle, &count, processes))
        add_processes(&list, processes, count);
    return list;
}
