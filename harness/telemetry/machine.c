#include "harness/telemetry/machine.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/resources.h"
#include "base/version.h"

/* Records get published, so only variables that are known to hold no secret go into them. */
static const char *const recorded_variables[] = {
    "*_NUM_THREADS",
    "OMP_DYNAMIC",
    "OMP_PLACES",
    "OMP_PROC_BIND",
    "OMP_THREAD_LIMIT",
    "OMP_WAIT_POLICY",
    "GOMP_CPU_AFFINITY",
    "GOMP_SPINCOUNT",
    "KMP_AFFINITY",
    "KMP_BLOCKTIME",
    "MKL_DYNAMIC",
    "OPENBLAS_CORETYPE",
    "TF_NUM_INTEROP_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_ORDER",
    "CUDA_LAUNCH_BLOCKING",
    "NVIDIA_TF32_OVERRIDE",
    "PYTORCH_CUDA_ALLOC_CONF",
    "NCCL_ALGO",
    "NCCL_PROTO",
    "NCCL_IB_DISABLE",
    "NCCL_P2P_DISABLE",
    "FLAGS_allocator_strategy",
    "FLAGS_conv_workspace_size_limit",
    "FLAGS_cudnn_*",
    "FLAGS_eager_delete_tensor_gb",
    "FLAGS_fraction_of_gpu_memory_to_use",
};

bool machine_has_other_accelerator(void)
{
    /* AMD, TPUs and Gaudi, Ascend, Kunlun, Cambricon, WSL's GPU and Jetson. */
    static const char *const device_files[] = { "/dev/kfd",     "/dev/accel",
                                                "/dev/accel0",  "/dev/davinci_manager",
                                                "/dev/xpuctrl", "/dev/cambricon_ctl",
                                                "/dev/dxg",     "/dev/nvhost-gpu" };
    for (size_t i = 0; i < COUNT_OF(device_files); i++)
        if (path_exists(device_files[i]))
            return true;
    return false;
}

const char *job_variable(const char *name, const struct strlist *added, const struct strlist *removed)
{
    const char *value = strlist_lookup(added, name);
    return value || strlist_contains(removed, name) ? value : getenv(name);
}

static void note_recorded_names(struct strlist *names, char *const *entries)
{
    for (; entries && *entries; entries++) {
        char *name = xstrndup(*entries, strcspn(*entries, "="));
        for (size_t i = 0; i < COUNT_OF(recorded_variables); i++)
            if (fnmatch(recorded_variables[i], name, 0) == 0)
                strlist_add(names, name);
        free(name);
    }
}

static void describe_variables(cJSON *variables, const struct strlist *added, const struct strlist *removed)
{
    struct strlist names = { 0 };
    note_recorded_names(&names, environ);
    note_recorded_names(&names, added->items);
    strlist_sort(&names);
    for (size_t i = 0; i < names.count; i++) {
        const char *value = job_variable(names.items[i], added, removed);
        if (value)
            json_set_text(variables, names.items[i], value);
    }
    strlist_free(&names);
}

void machine_describe(cJSON *environment, const struct strlist *added, const struct strlist *removed)
{
    struct utsname system;
    uname(&system);
    char *cpu = processor_name();
    char *os = file_labelled_text("/etc/os-release", "PRETTY_NAME=", "\"");
    json_set_text(environment, "host", system.nodename);
    json_set_text(environment, "cpu", cpu);
    json_set_number(environment, "cores", cores_available());
    json_set_number(environment, "memory_bytes",
                    (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE));
    json_set_text(environment, "os", os);
    json_set_text(environment, "kernel", system.release);
    json_set_text(environment, "gpu", NULL);
    json_set_text(environment, "driver", NULL);
    json_set_text(environment, "harness", PROJECT_VERSION);
    describe_variables(json_child(environment, "variables"), added, removed);
    free(os);
    free(cpu);
}
