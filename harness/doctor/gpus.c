/* The driver, the cards, the CUDA runtime and cuDNN, as a program on this machine would find them, and
 * whether they fit one another. Nothing here needs their headers. */
#include <dlfcn.h>
#include <link.h>
#include <math.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/doctor/checkup.h"
#include "harness/telemetry/nvml.h"
#include "results/summary.h"

/* A major of 0 is unknown. */
struct version {
    int major, minor, patch;
};

/* From the number that the runtime and the driver give: 12040 is 12.4. */
static struct version cuda_version(int number)
{
    return (struct version){ number / 1000, number % 1000 / 10, 0 };
}

struct found_library {
    char *path;    /* NULL if there is none */
    bool off_path; /* it is in the toolkit's folder, where the loader does not look */
    struct version version;
};

struct cuda_libraries {
    struct found_library runtime;
    char *runtime_refusal; /* why the runtime finds no device, in its own words; NULL if it finds some */
    int device_count;
    struct found_library cudnn;
    char *header_path; /* of cuDNN; NULL if there is none */
    struct version header_version;
};

static const char *const runtime_names[] = { "libcudart.so", "libcudart.so.13", "libcudart.so.12",
                                             "libcudart.so.11.0", NULL };
static const char *const cudnn_names[] = { "libcudnn.so", "libcudnn.so.9", "libcudnn.so.8", "libcudnn.so.7",
                                           NULL };

static const char *toolkit_folder(void)
{
    const char *folder = variable_text(variable_text("CUDA_HOME") ? "CUDA_HOME" : "CUDA_PATH");
    return folder ? folder : "/usr/local/cuda";
}

static void *open_any(const char *folder, const char *const *names)
{
    void *library = NULL;
    for (; !library && *names; names++) {
        char *path = path_join(folder, *names);
        library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
        free(path);
    }
    return library;
}

/* Programs ask for a versioned name, so those come before the toolkit's link without one. The library stays
 * loaded: CUDA's do not survive being unloaded. */
static void *open_library(const char *const *names, struct found_library *found)
{
    void *library = open_any("", names + 1);
    if (!library)
        library = open_any("", names);
    if (!library) {
        char *folder = path_join(toolkit_folder(), "lib64");
        library = open_any(folder, names);
        found->off_path = library != NULL;
        free(folder);
    }
    struct link_map *map;
    if (library && dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0)
        found->path = xstrdup(map->l_name);
    return library;
}

/* ISO C has no conversion from dlsym's result to a function pointer. */
static bool bind_function(void *library, const char *name, void *slot)
{
    void *address = library ? dlsym(library, name) : NULL;
    memcpy(slot, &address, sizeof address);
    return address != NULL;
}

static void inspect_runtime(struct cuda_libraries *found)
{
    void *library = open_library(runtime_names, &found->runtime);
    int (*get_version)(int *);
    int (*count_devices)(int *);
    const char *(*error_text)(int);
    int version = 0;
    if (bind_function(library, "cudaRuntimeGetVersion", (void *)&get_version) && get_version(&version) == 0)
        found->runtime.version = cuda_version(version);
    if (bind_function(library, "cudaGetDeviceCount", (void *)&count_devices) &&
        bind_function(library, "cudaGetErrorString", (void *)&error_text)) {
        int status = count_devices(&found->device_count);
        found->runtime_refusal = status ? xstrdup(error_text(status)) : NULL;
    }
}

static void inspect_cudnn(struct found_library *found)
{
    enum { FIRST_WITH_FIVE_DIGITS = 90000 };
    size_t (*get_version)(void);
    if (!bind_function(open_library(cudnn_names, found), "cudnnGetVersion", (void *)&get_version))
        return;
    int version = (int)get_version();
    int unit = version >= FIRST_WITH_FIVE_DIGITS ? 10000 : 1000;
    found->version = (struct version){ version / unit, version % unit / 100, version % 100 };
}

static int defined_number(const char *path, const char *definition)
{
    char *text = file_labelled_text(path, definition, " \t");
    int number = text ? (int)strtol(text, NULL, 10) : 0;
    free(text);
    return number;
}

/* Looks for cuDNN's header in the folders that a build searches, in the same order. Before cuDNN 8 the
 * version is in cudnn.h. */
static void inspect_header(struct cuda_libraries *found)
{
    static const char *const names[] = { "cudnn_version.h", "cudnn.h" };
    char *own = path_join(toolkit_folder(), "include");
    const char *const folders[] = { own, "/usr/local/include", "/usr/include" };
    for (size_t i = 0; !found->header_path && i < COUNT_OF(folders) * COUNT_OF(names); i++) {
        char *path = path_join(folders[i / COUNT_OF(names)], names[i % COUNT_OF(names)]);
        found->header_version = (struct version){ defined_number(path, "#define CUDNN_MAJOR"),
                                                  defined_number(path, "#define CUDNN_MINOR"),
                                                  defined_number(path, "#define CUDNN_PATCHLEVEL") };
        if (found->header_version.major)
            found->header_path = xstrdup(path);
        free(path);
    }
    free(own);
}

static bool at_least(struct version version, int major, int minor)
{
    return version.major > major || (version.major == major && version.minor >= minor);
}

/* The lowest compute capability that these libraries support, from NVIDIA's support matrices. */
static struct version least_capability(const struct cuda_libraries *found)
{
    if (found->runtime.version.major >= 13 || at_least(found->cudnn.version, 9, 11))
        return (struct version){ 7, 5 };
    if (found->runtime.version.major == 12 || found->cudnn.version.major == 9)
        return (struct version){ 5, 0 };
    return (struct version){ found->cudnn.version.major ? 3 : 0, 0 };
}

static void check_driver(struct checkup *checkup, const struct gpu_inventory *inventory, const char *failure)
{
    if (inventory) {
        struct version newest = cuda_version(inventory->cuda_version);
        if (newest.major)
            checkup_add(checkup, "driver", "%s, for CUDA up to %d.%d", inventory->driver, newest.major,
                        newest.minor);
        else
            checkup_add(checkup, "driver", "%s", inventory->driver);
        return;
    }
    /* Container images have the driver's libraries even where there is no card, so a driver that does not
     * start is a problem only if a remedy knows its message. */
    const struct remedy *remedy = remedy_for_line(&checkup->remedies, failure);
    checkup_add(checkup, "driver", "%s", failure);
    checkup_flag(checkup, HEALTH_ABSENT, "no-device");
    if (remedy && !remedy->symptom)
        checkup_flag_by_text(checkup, HEALTH_PROBLEM);
}

static void check_card(struct checkup *checkup, const struct gpu *gpu, size_t index, struct version least)
{
    char *name = xformat("gpu_%zu", index);
    struct version capability = { gpu->compute_major, gpu->compute_minor };
    bool too_old = capability.major && !at_least(capability, least.major, least.minor);
    struct buf text = { 0 };
    buf_add_text(&text, gpu->handle ? gpu->name : "cannot be opened");
    if (gpu->handle && isfinite(gpu->memory_bytes))
        buf_printf(&text, ", %s", bytes_text(gpu->memory_bytes).text);
    if (capability.major)
        buf_printf(&text, ", compute capability %d.%d", capability.major, capability.minor);
    if (too_old)
        buf_printf(&text, "; the installed libraries need %d.%d", least.major, least.minor);
    checkup_add(checkup, name, "%s", text.data);
    if (too_old || !gpu->handle)
        checkup_flag(checkup, HEALTH_PROBLEM, too_old ? "old-card" : "no-device");
    buf_free(&text);
    free(name);
}

static void check_cards(struct checkup *checkup, const struct gpu_inventory *inventory,
                        const struct cuda_libraries *found)
{
    checkup->gpu_count = inventory ? inventory->count : 0;
    checkup_add(checkup, "gpus", "%zu", checkup->gpu_count);
    if (!checkup->gpu_count)
        checkup_flag(checkup, HEALTH_ABSENT, "no-device");
    for (size_t i = 0; inventory && i < inventory->count; i++)
        check_card(checkup, &inventory->gpus[i], i, least_capability(found));
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible)
        checkup_add(checkup, "cuda_visible_devices", "%s",
                    *visible ? visible : "empty, which hides every GPU");
}

/* Frameworks from PyPI bring their own copies, so a missing one is no more than a warning. */
static void check_library(struct checkup *checkup, const char *name, const struct found_library *library,
                          const char *remedy_name)
{
    struct buf text = { 0 };
    if (library->version.major)
        buf_printf(&text, "%d.%d", library->version.major, library->version.minor);
    if (library->version.patch)
        buf_printf(&text, ".%d", library->version.patch);
    checkup_add(checkup, name, "%s%s%s%s", buf_text(&text), text.length ? ", " : "",
                library->path ? library->path : "not found",
                library->off_path ? ", where the loader does not look" : "");
    if (!library->path || library->off_path)
        checkup_flag(checkup, checkup->gpu_count ? HEALTH_WARNING : HEALTH_ABSENT,
                     checkup->gpu_count ? remedy_name : "");
    buf_free(&text);
}

/* The runtime is asked rather than the versions compared, because compatibility packages bend the rules.
 * Without a driver it only complains that the driver is old. */
static void check_runtime_works(struct checkup *checkup, const struct cuda_libraries *found)
{
    if (!found->runtime.path || !checkup->gpu_count)
        return;
    if (!found->runtime_refusal) {
        checkup_add(checkup, "cuda_devices", "%d", found->device_count);
        return;
    }
    checkup_add(checkup, "cuda_devices", "none: %s", found->runtime_refusal);
    checkup_flag_by_text(checkup, HEALTH_PROBLEM);
}

static void check_header(struct checkup *checkup, const struct cuda_libraries *found)
{
    struct version header = found->header_version;
    struct version library = found->cudnn.version;
    if (!found->header_path)
        return;
    checkup_add(checkup, "cudnn_header", "%d.%d.%d, %s", header.major, header.minor, header.patch,
                found->header_path);
    if (library.major && (library.major != header.major || library.minor < header.minor))
        checkup_flag(checkup, checkup->gpu_count ? HEALTH_PROBLEM : HEALTH_WARNING, "cudnn-mismatch");
}

void checkup_gpus(struct checkup *checkup)
{
    struct error failure = { "" };
    const struct gpu_inventory *inventory = nvml_inventory(&failure);
    struct cuda_libraries found = { 0 };
    inspect_runtime(&found);
    inspect_cudnn(&found.cudnn);
    inspect_header(&found);
    check_driver(checkup, inventory, failure.message);
    check_cards(checkup, inventory, &found);
    check_library(checkup, "cuda_runtime", &found.runtime, "missing-cudart");
    check_runtime_works(checkup, &found);
    check_library(checkup, "cudnn", &found.cudnn, "missing-cudnn");
    check_header(checkup, &found);
    free(found.runtime.path);
    free(found.runtime_refusal);
    free(found.cudnn.path);
    free(found.header_path);
}
