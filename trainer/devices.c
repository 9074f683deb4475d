#include "trainer/devices.h"

#include <dlfcn.h>

#include "trainer/cpu/cpu.h"
#include "trainer/cuda/module.h"
#include "trainer/module.h"

/* From the driver's CUresult, whose header a build without the toolkit lacks. */
enum { DRIVER_SUCCESS = 0, DRIVER_IS_A_STUB = 34, DRIVER_HAS_NO_DEVICE = 100 };

static enum gpu_state ask_driver(struct error *err)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    int (*start)(unsigned flags) = driver ? dlsym(driver, "cuInit") : NULL;
    int (*explain)(int status, const char **text) = start ? dlsym(driver, "cuGetErrorString") : NULL;
    if (!explain) {
        error_set(err, "no NVIDIA driver (%s)", dlerror());
        return GPU_ABSENT;
    }
    int status = start(0);
    if (status == DRIVER_SUCCESS)
        return GPU_WORKS;
    const char *text = NULL;
    explain(status, &text);
    error_set(err, "%s (error %d in cuInit)", text ? text : "the driver does not start", status);
    return status == DRIVER_HAS_NO_DEVICE || status == DRIVER_IS_A_STUB ? GPU_ABSENT : GPU_BROKEN;
}

struct gpu_finding device_find_gpu(int card, struct strlist *facts)
{
    struct gpu_finding found = { 0 };
    found.state = ask_driver(&found.problem);
    if (found.state == GPU_WORKS) {
        const struct cuda_module *module = module_symbol("cuda", "cuda_module", &found.problem);
        if (module && module->try_card(card, facts, &found.problem))
            found.backend = module->backend;
        else
            found.state = GPU_BROKEN;
    }
    if (!found.backend)
        error_prefix(&found.problem, "no GPU can be used");
    return found;
}

const struct backend_ops *device_backend(enum device device, int card, struct strlist *warnings,
                                         struct error *err)
{
    if (device == DEVICE_CPU)
        return &cpu_backend;
    struct strlist facts = { 0 };
    struct gpu_finding found = device_find_gpu(card, &facts);
    strlist_free(&facts);
    if (found.backend)
        return found.backend;
    if (device == DEVICE_GPU) {
        *err = found.problem;
        return NULL;
    }
    if (found.state == GPU_BROKEN)
        strlist_printf(warnings, "this machine has a GPU, but the run is on the CPU: %s",
                       found.problem.message);
    return &cpu_backend;
}
