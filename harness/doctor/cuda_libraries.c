#include "harness/doctor/cuda_libraries.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"

static const char *const runtime_names[] = { "libcudart.so", "libcudart.so.13", "libcudart.so.12",
                                             "libcudart.so.11.0", NULL };
static const char *const cudnn_names[] = { "libcudnn.so", "libcudnn.so.9", "libcudnn.so.8", "libcudnn.so.7",
                                           NULL };

static const char *toolkit_folder(void)
{
    const char *folder = getenv("CUDA_HOME");
    if (!folder || !*folder)
        folder = getenv("CUDA_PATH");
    return folder && *folder ? folder : "/usr/local/cuda";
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

/* Programs ask for a versioned name, so those come before the toolkit's link without one. */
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

static void probe_runtime(struct cuda_libraries *found)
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

static void probe_cudnn(struct found_library *found)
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

/* In the order in which a build with the toolkit sees them. Before cuDNN 8 the version is in cudnn.h. */
static void probe_header(struct cuda_libraries *found)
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

struct version cuda_version(int number)
{
    return (struct version){ number / 1000, number % 1000 / 10, 0 };
}

void cuda_libraries_probe(struct cuda_libraries *found)
{
    *found = (struct cuda_libraries){ 0 };
    probe_runtime(found);
    probe_cudnn(&found->cudnn);
    probe_header(found);
}

void cuda_libraries_free(struct cuda_libraries *found)
{
    free(found->runtime.path);
    free(found->runtime_refusal);
    free(found->cudnn.path);
    free(found->header_path);
}
