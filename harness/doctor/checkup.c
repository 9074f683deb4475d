/* The list of doctor's lines, and its checks of the processor, the trainer, the launchers and the disks. */
#include "harness/doctor/checkup.h"

#include <errno.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/resources.h"
#include "base/text.h"
#include "harness/run/capture.h"
#include "prepare/cache.h"
#include "results/summary.h"

enum { ANSWER_SECONDS = 30 };
static const double least_free_bytes = 1e9;

void checkup_add(struct checkup *checkup, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct checkup_line *line = ARRAY_PUSH(checkup->lines, checkup->count);
    line->name = xstrdup(name);
    line->value = xvformat(format, args);
    va_end(args);
}

void checkup_flag(struct checkup *checkup, enum health health, const char *remedy_name)
{
    struct checkup_line *line = &checkup->lines[checkup->count - 1];
    line->health = health;
    line->remedy = remedy_named(&checkup->remedies, remedy_name);
}

void checkup_flag_by_text(struct checkup *checkup, enum health health)
{
    struct checkup_line *line = &checkup->lines[checkup->count - 1];
    line->health = health;
    line->remedy = remedy_for_line(&checkup->remedies, line->value);
}

void checkup_free(struct checkup *checkup)
{
    for (size_t i = 0; i < checkup->count; i++) {
        free(checkup->lines[i].name);
        free(checkup->lines[i].value);
    }
    free(checkup->lines);
    remedies_free(&checkup->remedies);
}

void checkup_processor(struct checkup *checkup)
{
    char *name = processor_name();
    checkup_add(checkup, "cpu", "%s", name);
    checkup_add(checkup, "cores", "%g usable of %ld", cores_available(), sysconf(_SC_NPROCESSORS_ONLN));
    checkup_add(checkup, "memory", "%s",
                bytes_text((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE)).text);
    free(name);
}

/* Gives the lines that `program argument` prints, or else adds a line that says why there are none. */
static void ask_program(struct checkup *checkup, const char *name, const char *program, const char *argument,
                        const char *first_folder, struct strlist *lines)
{
    char *path = first_folder ? path_find_program(program, first_folder) : NULL;
    if (!path)
        path = path_find_program(program, getenv("PATH"));
    if (!path) {
        checkup_add(checkup, name, "no %s on PATH", program);
        checkup_flag(checkup, HEALTH_ABSENT, "");
        return;
    }
    struct strlist argv = { 0 };
    strlist_add_owned(&argv, path);
    strlist_add(&argv, argument);
    struct buf output = { 0 };
    struct error err;
    if (process_capture(&(struct process_request){ &argv }, ANSWER_SECONDS, &output, &err)) {
        strlist_split(lines, buf_text(&output), '\n');
    } else {
        checkup_add(checkup, name, "%s", err.message);
        checkup_flag_by_text(checkup, HEALTH_WARNING);
    }
    buf_free(&output);
    strlist_free(&argv);
}

/* OpenBLAS falls back on these two slow kernels when it does not know the processor. */
static bool blas_ignores_vector_units(const char *kernel, const char *units)
{
    return units && strcasestr(units, "avx2") &&
           (!strcasecmp(kernel, "Prescott") || !strcasecmp(kernel, "Katmai"));
}

void checkup_trainer(struct checkup *checkup)
{
    static const char *const shown_elsewhere[] = { "cpu", "cores", "models", NULL };
    struct strlist lines = { 0 };
    const char *units = NULL;
    char *beside = path_program_folder();
    ask_program(checkup, "reference_train", "reference_train", "info", beside, &lines);
    free(beside);
    for (size_t i = 0; i < lines.count; i++) {
        char *key = lines.items[i];
        char *separator = strstr(key, ": ");
        if (!separator)
            continue;
        *separator = '\0';
        const char *value = separator + 2;
        if (text_index(key, shown_elsewhere) >= 0)
            continue;
        checkup_add(checkup, text_equal(key, "version") ? "reference_train" : key, "%s", value);
        if (text_equal(key, "vector_units"))
            units = value;
        else if (text_equal(key, "blas_kernel") && blas_ignores_vector_units(value, units))
            checkup_flag(checkup, HEALTH_WARNING, "slow-blas");
        else if (text_starts_with(value, "not built") ||
                 (text_equal(key, "gpu_error") && !checkup->gpu_count))
            checkup_flag(checkup, HEALTH_ABSENT, "");
        else if (text_ends_with(key, "_error"))
            checkup_flag_by_text(checkup, HEALTH_WARNING);
    }
    strlist_free(&lines);
}

void checkup_launchers(struct checkup *checkup)
{
    static const struct {
        const char *name, *program;
    } launchers[] = { { "mpirun", "mpirun" }, { "slurm", "srun" } };
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        struct strlist lines = { 0 };
        ask_program(checkup, launchers[i].name, launchers[i].program, "--version", NULL, &lines);
        if (lines.count)
            checkup_add(checkup, launchers[i].name, "%s", lines.items[0]);
        strlist_free(&lines);
    }
    const char *job = getenv("SLURM_JOB_ID");
    const char *nodes = getenv("SLURM_JOB_NODELIST");
    if (job)
        checkup_add(checkup, "slurm_allocation", "job %s%s%s", job, nodes ? " on " : "", nodes ? nodes : "");
}

/* A folder that does not exist yet will be made on the disk of the nearest one above it. */
static void check_disk(struct checkup *checkup, const char *name, const char *folder)
{
    char *existing = xstrdup(folder);
    while (!path_exists(existing) && strlen(existing) > 1)
        replace_string(&existing, path_folder(existing));
    struct statvfs disk;
    bool is_folder = path_is_folder(existing);
    if (!is_folder || statvfs(existing, &disk) != 0 || access(existing, W_OK) != 0) {
        checkup_add(checkup, name, "%s cannot be written: %s", folder, strerror(is_folder ? errno : ENOTDIR));
        checkup_flag(checkup, HEALTH_WARNING, "");
    } else {
        double free_bytes = (double)disk.f_bavail * (double)disk.f_frsize;
        checkup_add(checkup, name, "%s free for %s", bytes_text(free_bytes).text, folder);
        if (disk.f_blocks && free_bytes < least_free_bytes)
            checkup_flag(checkup, HEALTH_WARNING, "full-disk");
    }
    free(existing);
}

void checkup_disks(struct checkup *checkup, const char *tree, const struct prepare_options *data)
{
    char *cache = cache_root(data);
    check_disk(checkup, "log_disk", tree);
    if (cache)
        check_disk(checkup, "cache_disk", cache);
    free(cache);
}
