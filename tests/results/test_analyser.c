/* PaddleSeg's edits, which no flag of `parse` reaches. */
#include <criterion/criterion.h>
#include <string.h>

#include "results/analyser.h"

Test(analyser, reads_equals_as_colon_and_skips_the_start_of_each_epoch)
{
    static const char log[] = "epoch=1, loss=9 ips=1\nepoch=1, loss=8 ips=10\r\nno epoch: x ips=20\n"
                              "epoch=2, loss=7 ips=1\repoch=2, loss=6, ips=60";
    struct analyser_settings settings = ANALYSER_DEFAULTS;
    settings.variant = ANALYSER_2022;
    settings.equals_as_colon = true;
    settings.skip_per_epoch = 1;
    struct analyser *analyser = analyser_new(&settings);
    for (size_t i = 0; i < strlen(log); i++)
        analyser_feed(analyser, log + i, 1);
    analyser_finish(analyser);

    struct analysis analysis;
    struct error err;
    cr_assert(analyser_result(analyser, 8, 2, &analysis, &err), "%s", err.message);
    cr_expect_eq(analysis.ips, 60);
    cr_expect_str_eq(analysis.convergence_value, "6");
    free(analysis.convergence_value);
    analyser_free(analyser);
}
