#include "harness/telemetry/machine.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/resources.h"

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

/* A CUDA context needs nvidia-uvm; merely asking whether there is a GPU opens it too, which errs on the safe
 * side. kfd is AMD's, dxg is WSL's, and accel is the kernel's class for other accelerators. */
bool accelerator_is_open(const struct pid_list *members)
{
    bool found = false;
    for (size_t i = 0; i < members->count && !found; i++) {
        char *pattern = xformat("/proc/%d/fd/*", (int)members->items[i]);
        glob_t links = { 0 };
        glob(pattern, GLOB_NOSORT, NULL, &links);
        for (size_t k = 0; k < links.gl_pathc; k++) {
            char target[32] = "";
            found |= readlink(links.gl_pathv[k], target, sizeof target - 1) > 0 &&
                     fnmatch("/dev/@(nvidia-uvm|kfd|dxg|accel)*", target, FNM_EXTMATCH) == 0;
        }
        globfree(&links);
        free(pattern);
    }
    return found;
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

struct strlist job_tuning_variables(const struct strlist *added, const struct strlist *removed)
{
    struct strlist names = { 0 }, variables = { 0 };
    note_recorded_names(&names, environ);
    note_recorded_names(&names, added->items);
    strlist_sort(&names);
    for (size_t i = 0; i < names.count; i++) {
        const char *value = job_variable(names.items[i], added, removed);
        if (value)
            strlist_assign(&variables, names.items[i], value);
    }
    strlist_free(&names);
    return variables;
}

struct machine machine_describe(void)
{
    struct utsname system;
    uname(&system);
    return (struct machine){ .host = xstrdup(system.nodename),
                             .cpu = processor_name(),
                             .os = file_labelled_text("/etc/os-release", "PRETTY_NAME=", "\""),
                             .kernel = xstrdup(system.release),
                             .cores = cores_available(),
                             .memory_bytes =
                                 (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) };
}

/* Parents come first in a process tree, so the framework is in one of the first few processes. */
enum { MAP_SIZE_LIMIT = 16 << 20, MOST_PROCESSES_TO_READ = 4 };

/* A Python package's folder, and the folder of metadata beside it that carries its version. */
static const struct {
    const char *name, *folder, *metadata;
} frameworks[] = {
    { "paddle", "-packages/paddle/", "paddlepaddle*-[0-9]*-info" },
    { "torch", "-packages/torch/", "torch-[0-9]*-info" },
    { "jax", "-packages/jaxlib/", "jaxlib-[0-9]*-info" },
    { "tensorflow", "-packages/tensorflow/", "tensorflow*-[0-9]*-info" },
    { "mxnet", "-packages/mxnet/", "mxnet*-[0-9]*-info" },
};

/* From NAME-VERSION.dist-info or NAME-VERSION-pyX.Y.egg-info. Of several matches the shortest name is the
 * framework itself, and the others are its add-ons. */
static char *installed_version(const char *packages, const char *metadata)
{
    struct strlist names = { 0 };
    struct error unreadable;
    folder_list(packages, &names, &unreadable);
    const char *best = NULL;
    for (size_t i = 0; i < names.count; i++)
        if (fnmatch(metadata, names.items[i], 0) == 0 &&
            (!best || strcspn(names.items[i], "-") < strcspn(best, "-")))
            best = names.items[i];

    char *version = NULL;
    if (best) {
        char *stem = xstrndup(best, (size_t)(strrchr(best, '.') ? strrchr(best, '.') - best : 0));
        const char *start = stem + strcspn(stem, "-");
        version = *start ? xstrndup(start + 1, strcspn(start + 1, "-")) : NULL;
        free(stem);
    }
    strlist_free(&names);
    return version;
}

static struct framework identify_in_map(const char *map)
{
    for (size_t i = 0; i < COUNT_OF(frameworks); i++) {
        const char *hit = strstr(map, frameworks[i].folder);
        if (!hit)
            continue;
        const char *line = hit;
        while (line > map && line[-1] != '\n')
            line--;
        const char *path = strchrnul(line, '/');
        char *packages = xstrndup(path, (size_t)(hit + strlen("-packages") - path));
        struct framework found = { frameworks[i].name, installed_version(packages, frameworks[i].metadata) };
        free(packages);
        return found;
    }
    return (struct framework){ 0 };
}

struct framework framework_identify(const struct pid_list *members)
{
    struct framework found = { 0 };
    for (size_t i = 0; !found.name && i < members->count && i < MOST_PROCESSES_TO_READ; i++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/maps", members->items[i]);
        struct buf map = { 0 };
        struct error gone;
        if (file_read(path, MAP_SIZE_LIMIT, &map, &gone))
            found = identify_in_map(buf_text(&map));
        buf_free(&map);
    }
    return found;
}
