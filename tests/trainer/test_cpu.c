#include <criterion/criterion.h>
#include <omp.h>
#include <stdlib.h>

#include "tests/trainer/cpu_checks.h"
#include "trainer/cpu/cpu.h"

extern const struct kernels kernels_wide;

/* The workers take turns on one thread, which gives the same results and spares a busy machine their waiting.
 */
static void check_in_turns(const struct kernels *kernels, int workers)
{
    struct error err;
    omp_set_max_active_levels(0);
    cr_assert(check_cpu_networks(kernels, workers, &err), "%s", err.message);
    cr_assert(check_cpu_conversions(kernels, &err), "%s", err.message);
}

Test(cpu, every_instruction_set_conforms)
{
    for (const struct kernels *const *set = kernels_available(); *set; set++)
        check_in_turns(*set, 2);
}

Test(cpu, sixteen_lanes_conform)
{
#ifdef __x86_64__
    if (!kernels_available()[1])
        cr_skip_test("the 16-lane build needs AVX2");
#endif
    check_in_turns(&kernels_wide, 1);
    check_in_turns(&kernels_wide, 16);
}

Test(cpu, sixty_four_workers_conform)
{
    check_in_turns(kernels_available()[0], 64);
}

Test(cpu, real_threads_conform)
{
    struct error err;
    cr_assert(check_cpu_networks(kernels_available()[0], 3, &err), "%s", err.message);
}

static size_t bytes_for(const char *layers, const char *engine)
{
    struct fixture fixture;
    fixture_open(&fixture, &(struct network_case){ "block", 1, { 32, 32, 3 }, layers });
    struct backend_options options = { .batch_size = 64, .threads = 1, .engine = engine };
    size_t bytes = cpu_backend.host_bytes(&fixture.graph, &options);
    fixture_close(&fixture);
    return bytes;
}

Test(cpu, a_widened_tensor_is_not_stored)
{
    const char *block = "{type: conv, channels: 16, kernel: 1}, {type: conv, channels: 96, kernel: 1},"
                        "{type: batch_norm}, {type: relu6}, {type: depthwise_conv, kernel: 3, stride: 2},";
    size_t wide_tensor = sizeof(float) * 64 * 32 * 32 * 96;
    cr_assert_lt(bytes_for(block, "auto") + wide_tensor, bytes_for(block, "direct"));
}

Test(cpu, the_environment_chooses_the_kernels)
{
    struct error err;
    const struct kernels *const *last = kernels_available();
    while (last[1])
        last++;
    setenv("REFERENCE_TRAIN_KERNELS", (*last)->name, 1);
    cr_assert_eq(kernels_choose(&err), *last);
    setenv("REFERENCE_TRAIN_KERNELS", "mmx", 1);
    cr_assert_null(kernels_choose(&err));
    cr_assert_not_null(strstr(err.message, (*last)->name));
}
