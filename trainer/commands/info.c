/* The `info` verb: what this build can use on this machine. `benchmark_train doctor` reads its lines. */
#include <cblas.h>

#include "base/catalog.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/resources.h"
#include "base/version.h"
#include "trainer/commands/verbs.h"
#include "trainer/cpu/blas.h"
#include "trainer/cpu/kernels.h"
#include "trainer/devices.h"
#include "trainer/log.h"
#include "trainer/module.h"
#include "trainer/parallel/job.h"

/* Frees the list. */
static void add_list(struct strlist *facts, const char *key, struct strlist *list)
{
    char *text = strlist_join(list, ", ");
    strlist_assign(facts, key, list->count ? text : "none");
    free(text);
    strlist_free(list);
}

static void add_vector_units(struct strlist *facts)
{
    static const char *const known[] = { "sse2",  "sse4_2",  "avx",         "avx2",        "fma",
                                         "f16c",  "avx512f", "avx512_bf16", "avx512_fp16", "amx_bf16",
                                         "asimd", "asimdhp", "bf16",        "sve",         "sve2" };
    char *line = file_labelled_text("/proc/cpuinfo", "flags", " \t:");
    if (!line)
        line = file_labelled_text("/proc/cpuinfo", "Features", " \t:");
    struct strlist flags = { 0 };
    struct strlist units = { 0 };
    strlist_split(&flags, line ? line : "", ' ');
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strlist_contains(&flags, known[i]))
            strlist_add(&units, known[i]);
    add_list(facts, "vector_units", &units);
    strlist_free(&flags);
    free(line);
}

static void add_processor(struct strlist *facts)
{
    char *name = processor_name();
    strlist_assign(facts, "cpu", name);
    free(name);
    strlist_printf(facts, "cores=%g", cores_available());
    add_vector_units(facts);

    struct error problem;
    const struct kernels *chosen = kernels_choose(&problem);
    strlist_assign(facts, chosen ? "kernels" : "kernels_error", chosen ? chosen->name : problem.message);
    struct strlist names = { 0 };
    for (const struct kernels *const *set = kernels_available(); *set; set++)
        strlist_add(&names, (*set)->name);
    add_list(facts, "kernels_available", &names);
}

static void add_blas(struct strlist *facts)
{
    const char *kernel = blas_prepare(1);
    int threading = openblas_get_parallel();
    strlist_assign(facts, "blas", openblas_get_config());
    strlist_assign(facts, "blas_threading",
                   threading == OPENBLAS_OPENMP   ? "openmp"
                   : threading == OPENBLAS_THREAD ? "pthreads"
                                                  : "none");
    strlist_assign(facts, "blas_kernel", kernel);
}

static void add_mpi(struct strlist *facts)
{
    struct error problem;
    char *path = module_path("mpi");
    const struct mpi_module *mpi = path ? job_load_mpi(&problem) : NULL;
    strlist_assign(facts, "mpi", mpi ? mpi->describe() : path ? "not usable" : "not built in");
    if (path && !mpi)
        strlist_assign(facts, "mpi_error", problem.message);
    free(path);
}

static void add_gpu(struct strlist *facts)
{
    char *path = module_path("cuda");
    strlist_assign(facts, "cuda_module", path ? path : "not built");
    free(path);
    struct gpu_finding found = device_find_gpu(0, facts);
    if (!found.backend)
        strlist_assign(facts, "gpu_error", found.problem.message);
}

static int run_info(void *settings, const struct arguments *args, struct error *err)
{
    (void)settings;
    if (!verb_check_no_arguments(args, err))
        return EXIT_BAD_INPUT;
    struct strlist facts = { 0 };
    strlist_assign(&facts, "version", PROJECT_VERSION);
    add_processor(&facts);
    add_blas(&facts);
    add_mpi(&facts);
    add_gpu(&facts);
    struct strlist models = { 0 };
    catalog_names("models", &models);
    add_list(&facts, "models", &models);
    log_pairs("", &facts);
    strlist_free(&facts);
    return EXIT_OK;
}

const struct command info_command = {
    .name = "info",
    .summary = "say what this build can use on this machine",
    .usage = { "reference_train info",
               "Prints the processor's vector units, the kernels, the BLAS, MPI, the state of the CUDA "
               "module and the models, a `key: value` line each.",
               "reference_train info" },
    .run = run_info,
};
