#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "profile/peaks.h"
#include "tests/support/scratch.h"

static double peak_of(const char *card, const char *precision)
{
    struct peak peak;
    struct error err;
    cr_assert(peak_find(card, precision, &peak, &err), "%s", err.message);
    cr_expect_eq(peak.source == NULL, isnan(peak.tflops) != 0);
    free(peak.source);
    return peak.tflops;
}

static void write_own_peaks(const char *text)
{
    setenv("BENCHMARK_TRAIN_PATH", scratch_path("data"), 1);
    scratch_file("data/peaks/a.yaml", text);
}

Test(peaks, cards_are_found_by_their_drivers_names)
{
    cr_expect_eq(peak_of("NVIDIA A100-SXM4-80GB", "bf16"), 312);
    cr_expect_eq(peak_of("NVIDIA A100 80GB PCIe", "tf32"), 156);
    cr_expect_eq(peak_of("NVIDIA A10", "fp16"), 125);
    cr_expect_eq(peak_of("NVIDIA H100 80GB HBM3", "bf16"), 989);
    cr_expect_eq(peak_of("NVIDIA H100 PCIe", "bf16"), 756);
    cr_expect_eq(peak_of("Tesla V100-SXM2-32GB", "fp32"), 15.7);
    cr_expect_eq(peak_of("AMD Instinct MI300X", "bf16"), 1300);
}

Test(peaks, a_near_miss_is_unknown)
{
    const char *const cases[][2] = {
        { "NVIDIA H100 NVL", "fp32" },
        { "NVIDIA H200 NVL", "bf16" },
        { "Tesla T4", "bf16" },
        { "NVIDIA A10G", "fp16" },
        { "AMD EPYC 7B13", "fp32" },
        { "NVIDIA A100-SXM4-40GB MIG 1g.5gb", "bf16" },
        { NULL, "bf16" },
        { "NVIDIA L4", NULL },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect(isnan(peak_of(cases[i][0], cases[i][1])), "case %zu", i);
}

Test(peaks, a_users_file_adds_and_overrides)
{
    write_own_peaks("cards:\n- {card: A10G, fp16: 70, source: us}\n- {card: a100, bf16: 300, source: us}\n");
    cr_expect_eq(peak_of("NVIDIA A10G", "fp16"), 70);
    cr_expect_eq(peak_of("NVIDIA A100-SXM4-80GB", "bf16"), 300);
    cr_expect_eq(peak_of("NVIDIA L4", "bf16"), 121);
}

Test(peaks, a_bad_row_is_named_with_its_line)
{
    write_own_peaks("cards:\n- {card: A10G, fp16: 70, source: us}\n- {card: X, bf16: 0, source: us}\n");
    struct peak peak;
    struct error err;
    cr_expect_not(peak_find("NVIDIA A10G", "fp16", &peak, &err));
    cr_expect(strstr(err.message, "a.yaml:3: 'bf16' must be") && isnan(peak.tflops), "%s", err.message);
}
