#include "tests/fuzz/plans.h"

#include "base/memory.h"
#include "tests/fuzz/fuzz.h"

void check_plan(const char *config, const char *dialect, size_t variant)
{
    static const char *const specs[] = { "dynamic_bs8_fp32_DP_N1C1", NULL, "dynamic_bs8_fp16_DP_N1C2",
                                         "dynamicTostatic_bs8_fp32_DP_N1C1", "dynamic_bs8_fp32_DP_N2C4" };
    const char *spec = specs[variant % COUNT_OF(specs)];
    struct plan_options options = { .dialect = dialect, .gpus = "0,1,2,3,4,5,6,7", .hosts = "one,two" };
    struct error err = { "" };
    struct plan plan = { 0 };
    if (accepted(plan_from_config(config, spec, &options, &plan, &err), &err)) {
        require_no(plan.count ? NULL : "a plan has no runs");
        plan_print(&plan, stdout);
    }
    plan_free(&plan);

    struct planned_dataset *datasets;
    size_t count;
    if (variant % 7 == 0) {
        accepted(plan_datasets(config, &options, &datasets, &count, &err), &err);
        planned_datasets_free(datasets, count);
    }
}
