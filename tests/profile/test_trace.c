#include <math.h>

#include "base/buffer.h"
#include "base/random.h"
#include "profile/breakdown.h"
#include "profile/trace.h"
#include "profile/trace/intervals.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

enum { MOMENTS = 64 };

/* One bit for each moment is the reference. */
static uint64_t draw_set(struct random *random, struct interval_set *set)
{
    uint64_t bits = 0;
    for (uint64_t count = random_below(random, 8); count--;) {
        int64_t start = (int64_t)random_below(random, MOMENTS),
                end = earlier(MOMENTS, start + (int64_t)random_below(random, 12));
        intervals_add(set, start, end);
        for (int64_t moment = start; moment < end; moment++)
            bits |= 1ULL << moment;
    }
    intervals_settle(set);
    return bits;
}

Test(intervals, agree_with_sets_of_bits)
{
    struct random random = { 1 };
    int wrong = 0;
    for (int trial = 0; trial < 2000; trial++) {
        struct interval_set set = { 0 }, other = { 0 };
        uint64_t bits = draw_set(&random, &set), other_bits = draw_set(&random, &other);
        (trial % 2 ? intervals_keep : intervals_remove)(&set, &other);
        bits &= trial % 2 ? other_bits : ~other_bits;
        for (int64_t start = 0; start < MOMENTS; start++)
            wrong += intervals_within(&set, start, INT64_MAX) != __builtin_popcountll(bits >> start);
        intervals_free(&set);
        intervals_free(&other);
    }
    cr_expect_eq(wrong, 0);
}

static bool find_site(void *context, size_t step, double seconds, struct frame *site)
{
    (void)context;
    *site = (struct frame){ FRAME_OWN, "forward", "model.py", 100 * (int)step + (int)(1e3 * seconds + 0.5) };
    return true;
}

/* The one sample is taken 2 ms into the second step. */
static double find_gap(void *context, size_t step, double seconds)
{
    (void)context;
    return fabs(0.01 * (double)step + seconds - 0.012);
}

static void learn_phase(void *context, size_t step, double from, double to, enum phase phase)
{
    buf_printf(context, "%zu %.0f-%.0f %s, ", step, 1e3 * from, 1e3 * to, phase_names[phase]);
}

static bool find_pause(void *context, size_t step, size_t number, double *from, double *to)
{
    (void)context;
    *from = 0.006;
    *to = 0.009;
    return step == 0 && number == 0;
}

#define EVENT(category, name, start, length, correlation)                                                    \
    "{\"ph\": \"X\", \"cat\": \"" category "\", \"name\": \"" name                                           \
    "\", \"pid\": 1, \"tid\": 1, \"ts\": " #start ", \"dur\": " #length                                      \
    ", \"args\": {\"correlation\": " #correlation "}},"

Test(trace, a_sampler_gives_the_sites_and_takes_its_pauses_out)
{
    /* clang-format off */
    const char *path = scratch_file("trace.json", "["
        EVENT("user_annotation", "ProfilerStep#1", 1000, 10000, 0)
        EVENT("cpu_op", "aten::addmm", 2000, 4000, 0)
        EVENT("cuda_runtime", "cudaLaunchKernel", 2000, 10, 1)
        EVENT("kernel", "gemm", 3000, 1000, 1)
        EVENT("cpu_op", "aten::argmax", 7500, 2000, 0)
        EVENT("cuda_runtime", "cudaLaunchKernel", 7500, 10, 2)
        EVENT("kernel", "reduce", 8000, 1000, 2)
        "{}]");
    /* clang-format on */
    struct buf phases = { 0 };
    struct error err;
    struct site_finder finder = { find_site, find_gap, &phases, learn_phase, find_pause };
    struct profile *profile = trace_read_with_sites(path, &finder, &err);
    cr_assert(profile, "%s", err.message);
    expect_owned(buf_take(&phases), "0 0-1 other, 0 1-5 forward, 0 5-6 other, 0 9-10 other, ");

    struct breakdown breakdown = breakdown_of(profile);
    cr_expect_float_eq(breakdown.step, 0.007, 1e-9);
    cr_expect_float_eq(breakdown.gpu.idle, 0.006, 1e-9);
    cr_assert_eq(breakdown.operators.count, 1);
    cr_expect_eq(breakdown.operators.items[0].site->line, 3);
    cr_expect_float_eq(breakdown.operators.items[0].gpu_seconds, 0.001, 1e-9);
    breakdown_free(&breakdown);
    profile_free(profile);
}

Test(trace, an_operator_without_a_sample_takes_the_site_of_its_twin_in_another_step)
{
    /* clang-format off */
    const char *path = scratch_file("trace.json", "["
        EVENT("user_annotation", "ProfilerStep#1", 0, 10000, 0)
        EVENT("cpu_op", "aten::lt", 3000, 200, 0)
        EVENT("user_annotation", "ProfilerStep#2", 10000, 10000, 0)
        EVENT("cpu_op", "aten::lt", 11950, 100, 0)
        "{}]");
    /* clang-format on */
    struct error err;
    struct profile *profile = trace_read_with_sites(path, &(struct site_finder){ find_site, find_gap }, &err);
    cr_assert(profile, "%s", err.message);
    struct breakdown breakdown = breakdown_of(profile);
    cr_expect_eq(breakdown.operators.items[0].site->line, 102);
    breakdown_free(&breakdown);
    profile_free(profile);
}
