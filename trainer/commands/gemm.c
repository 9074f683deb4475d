/* The `gemm` verb: what this processor can do at best. */
#include <cblas.h>
#include <math.h>

#include "base/memory.h"
#include "base/resources.h"
#include "base/text.h"
#include "trainer/ceiling/bandwidth.h"
#include "trainer/ceiling/matrices.h"
#include "trainer/ceiling/peak.h"
#include "trainer/commands/verbs.h"
#include "trainer/cpu/blas.h"
#include "trainer/cpu/kernels.h"
#include "trainer/log.h"
#include "trainer/memory_room.h"
#include "trainer/parallel/job.h"

enum { SIZE_LIMIT = 1 << 16, THREAD_LIMIT = 1024 };

static const char *const routines[] = { "sgemm", "dgemm" };

struct gemm_settings {
    const char *sizes, *threads;
    int in_double; /* the precision of the steps; the sweep takes both */
    long steps, bandwidth_mb;
    double seconds;
};

/* In ascending order. */
struct numbers {
    long *values;
    size_t count;
};

struct sweep {
    const struct gemm_settings *settings;
    struct numbers sizes, threads;
    const struct kernels *kernels;
    size_t bandwidth_bytes;
    double peak[2]; /* GFLOP/s in fp32 and fp64, for the thread count being measured */
};

static int ascending(const void *left, const void *right)
{
    return (*(const long *)left > *(const long *)right) - (*(const long *)left < *(const long *)right);
}

static long largest(const struct numbers *numbers)
{
    return numbers->values[numbers->count - 1];
}

static bool read_numbers(const char *option, const char *text, long limit, struct numbers *numbers,
                         struct error *err)
{
    struct strlist words = { 0 };
    strlist_split(&words, text, ',');
    bool ok = words.count > 0;
    for (size_t i = 0; ok && i < words.count; i++) {
        long *value = ARRAY_PUSH(numbers->values, numbers->count);
        ok = parse_long(words.items[i], value) && *value >= 1 && *value <= limit;
    }
    strlist_free(&words);
    if (!ok)
        return fail(err, "--%s needs numbers from 1 to %ld, joined by commas, not '%s'", option, limit, text);
    qsort(numbers->values, numbers->count, sizeof *numbers->values, ascending);
    return true;
}

static bool plan_sweep(struct sweep *sweep, struct error *err)
{
    const struct gemm_settings *settings = sweep->settings;
    struct job job;
    sweep->kernels = kernels_choose(err);
    if (!sweep->kernels || !job_join_alone(&job, err) ||
        !read_numbers("sizes", settings->sizes, SIZE_LIMIT, &sweep->sizes, err) ||
        (settings->threads &&
         !read_numbers("threads", settings->threads, THREAD_LIMIT, &sweep->threads, err)))
        return false;
    if (!settings->threads) {
        long all = job_default_threads(&job);
        for (long threads = 1; threads < all; threads *= 2)
            *ARRAY_PUSH(sweep->threads.values, sweep->threads.count) = threads;
        *ARRAY_PUSH(sweep->threads.values, sweep->threads.count) = all;
    }
    sweep->bandwidth_bytes =
        settings->bandwidth_mb ? (size_t)settings->bandwidth_mb * 1000000 : bandwidth_default_bytes();
    double needed =
        fmax(matrices_bytes((size_t)largest(&sweep->sizes), true), (double)sweep->bandwidth_bytes);
    blas_reserve((int)largest(&sweep->threads));
    struct memory_room room = memory_room(1);
    return needed <= room.bytes || fail(err, "out of memory: the sweep needs %.2f GB, but only %.2f GB %s",
                                        needed / 1e9, room.bytes / 1e9, room.limit);
}

static void print_header(const struct sweep *sweep)
{
    struct backend_facts facts = { 0 };
    char *name = processor_name();
    snprintf(facts.device_name, sizeof facts.device_name, "%s", name);
    free(name);
    strlist_printf(&facts.settings, "routine=%s", routines[sweep->settings->in_double]);
    strlist_printf(&facts.settings, "size=%ld", largest(&sweep->sizes));
    strlist_printf(&facts.settings, "threads=%ld", largest(&sweep->threads));
    strlist_printf(&facts.settings, "kernels=%s", sweep->kernels->name);
    strlist_printf(&facts.settings, "blas_kernel=%s", blas_prepare((int)largest(&sweep->threads)));
    strlist_printf(&facts.settings, "blas=%s", openblas_get_config());
    if (openblas_get_num_threads() < largest(&sweep->threads))
        strlist_printf(&facts.warnings, "this OpenBLAS computes on at most %d threads",
                       openblas_get_num_threads());
    log_header("cpu", 1, &facts);
}

static double gflops_of(struct work_done done)
{
    return done.gflop / done.seconds;
}

/* The figures of a row of the table. */
struct cell {
    bool in_double;
    long size;
    double loop_gflops, blas_gflops;
};

static bool measure_cell(struct cell *cell, int threads, double seconds, struct error *err)
{
    struct matrices matrices;
    struct work_done loop = { 0 };
    bool ok = matrices_init(&matrices, (size_t)cell->size, cell->in_double, err);
    if (ok) {
        size_t products = matrices_warm_up(&matrices, threads, seconds);
        cell->blas_gflops = gflops_of(multiply_by_blas(&matrices, products));
        ok = multiply_by_loop(&matrices, threads, seconds, &loop, err);
        cell->loop_gflops = gflops_of(loop);
    }
    matrices_free(&matrices);
    return ok;
}

static void print_metrics(const struct sweep *sweep, const struct cell *cells, size_t count, double bandwidth)
{
    log_metric("peak_gflops", sweep->peak[sweep->settings->in_double]);
    log_metric("sgemm_peak_gflops", sweep->peak[0]);
    log_metric("dgemm_peak_gflops", sweep->peak[1]);
    log_metric("bandwidth_gb_per_s", bandwidth);
    for (const struct cell *cell = cells; cell < cells + count; cell++) {
        char name[64];
        snprintf(name, sizeof name, "%s_%ld_gflops", routines[cell->in_double], cell->size);
        log_metric(name, cell->blas_gflops);
        snprintf(name, sizeof name, "%s_%ld_loop_gflops", routines[cell->in_double], cell->size);
        log_metric(name, cell->loop_gflops);
    }
}

static bool sweep_sizes(struct sweep *sweep, int threads, bool with_metrics, struct error *err)
{
    double seconds = sweep->settings->seconds;
    double bandwidth = 0;
    if (!cpu_fma_peak(threads, false, &sweep->peak[0], err) ||
        !cpu_fma_peak(threads, true, &sweep->peak[1], err) ||
        !bandwidth_measure(sweep->bandwidth_bytes, threads, seconds, &bandwidth, err))
        return false;
    printf("\n%d thread%s: FMA peak %.1f GFLOP/s in fp32 and %.1f in fp64, memory bandwidth %.1f GB/s\n",
           threads, threads == 1 ? "" : "s", sweep->peak[0], sweep->peak[1], bandwidth);
    puts("  routine   size   plain loop GFLOP/s   OpenBLAS GFLOP/s   share of peak");

    size_t count = COUNT_OF(routines) * sweep->sizes.count;
    struct cell *cells = xcalloc(count, sizeof *cells);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct cell *cell = &cells[i];
        *cell = (struct cell){ i >= sweep->sizes.count, sweep->sizes.values[i % sweep->sizes.count] };
        ok = measure_cell(cell, threads, seconds, err);
        if (ok)
            printf("  %-7s %6ld %20.2f %18.2f %14.0f%%\n", routines[cell->in_double], cell->size,
                   cell->loop_gflops, cell->blas_gflops,
                   100 * cell->blas_gflops / sweep->peak[cell->in_double]);
    }
    if (ok && with_metrics) {
        putchar('\n');
        print_metrics(sweep, cells, count, bandwidth);
    }
    free(cells);
    return ok;
}

/* Repeats the largest product and prints each repetition as a step, from which the harness finds a speed and
 * its interval. */
static bool take_steps(const struct sweep *sweep, struct error *err)
{
    const struct gemm_settings *settings = sweep->settings;
    int threads = (int)largest(&sweep->threads);
    struct matrices matrices;
    struct work_done total = { 0 };
    bool ok = matrices_init(&matrices, (size_t)largest(&sweep->sizes), settings->in_double, err);
    size_t products = ok ? matrices_warm_up(&matrices, threads, settings->seconds) : 0;
    for (long step = 1; ok && step <= settings->steps; step++) {
        struct work_done done = multiply_by_blas(&matrices, products);
        total = (struct work_done){ total.gflop + done.gflop, total.seconds + done.seconds };
        printf("[Gemm][Iter: %ld/%ld] batch_cost: %.6fs, speed: %.4f GFLOP/s\n", step, settings->steps,
               done.seconds, gflops_of(done));
    }
    log_metric("gflops", gflops_of(total));
    log_metric("peak_share", gflops_of(total) / sweep->peak[settings->in_double]);
    matrices_free(&matrices);
    return ok;
}

static bool measure(struct sweep *sweep, struct error *err)
{
    print_header(sweep);
    for (size_t i = 0; i < sweep->threads.count; i++)
        if (!sweep_sizes(sweep, (int)sweep->threads.values[i], i + 1 == sweep->threads.count, err))
            return false;
    return take_steps(sweep, err);
}

static int run_gemm(void *settings, const struct arguments *args, struct error *err)
{
    struct sweep sweep = { settings };
    int code = EXIT_BAD_INPUT;
    if (verb_check_no_arguments(args, err) && plan_sweep(&sweep, err))
        code = measure(&sweep, err) ? EXIT_OK : EXIT_RUN_FAILED;
    free(sweep.sizes.values);
    free(sweep.threads.values);
    return code;
}

#define AT(field) offsetof(struct gemm_settings, field)
static const struct option_row rows[] = {
    { "sizes", OPTION_TEXT, AT(sizes), "N,N...",
      "sides of the matrices (default: 64,128,256,512,1024,2048)" },
    { "threads", OPTION_TEXT, AT(threads), "N,N...",
      "thread counts (default: 1, 2, 4 and so on to all cores)" },
    { "time", OPTION_SECONDS, AT(seconds), "SECONDS",
      "about how long to measure each figure (default: 0.2)" },
    { "bandwidth_mb", OPTION_LONG, AT(bandwidth_mb), "MB",
      "memory to measure the bandwidth on (default: 12 times the last cache)", 1, 1e9 },
    { "steps", OPTION_LONG, AT(steps), "N",
      "readings of the largest product on the most threads (default: 10)", 1 },
    { "precision", OPTION_CHOICE, AT(in_double), NULL, "of those readings (default: fp32)",
      .choices = (const char *const[]){ "fp32", "fp64", NULL } },
    { NULL },
};

const struct command gemm_command = {
    .name = "gemm",
    .summary = "measure the processor's ceiling: matrix products, FMA peak and memory bandwidth",
    .usage = { "reference_train gemm [OPTIONS]",
               "Sweeps SGEMM and DGEMM over sizes and thread counts, by a plain triple loop and by OpenBLAS, "
               "beside the measured FMA peak and memory bandwidth. Then it repeats the largest product, to "
               "give the harness a figure to track.",
               "reference_train gemm --sizes 256,1024 --threads 1,2",
               (const struct option_group[]){ { "Options", rows, 0 }, { NULL } } },
    .settings_size = sizeof(struct gemm_settings),
    .defaults = &(const struct gemm_settings){ "64,128,256,512,1024,2048", .steps = 10, .seconds = 0.2 },
    .run = run_gemm,
};
