/* calculate FUNCTION NUMBER...: prints what a function of stats/ gives, for comparison with SciPy. */
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "stats/describe.h"
#include "stats/distributions.h"
#include "stats/interval.h"
#include "stats/mean_error.h"
#include "stats/paired.h"

static void print_three(double value, double low, double high)
{
    printf("%.17g %.17g %.17g\n", value, low, high);
}

static void print_paired(const double *seconds, size_t count)
{
    struct paired_test test = { 0 };
    for (size_t i = 0; i + 1 < count; i += 2)
        paired_add(&test, (struct turn_pair){ { 1, seconds[i] }, { 1, seconds[i + 1] } });
    struct paired_result result = paired_conclude(&test);
    print_three(result.typical.value, result.typical.low, result.typical.high);
    print_three(result.total.value, result.total.low, result.total.high);
    paired_free(&test);
}

static void calculate(const char *function, const double *x, size_t count)
{
    for (size_t i = 0; i + 1 < count; i += 2) {
        if (text_equal(function, "cdf"))
            printf("%.17g\n", student_cdf(x[i], x[i + 1]));
        if (text_equal(function, "quantile"))
            printf("%.17g\n", student_quantile(x[i], x[i + 1]));
    }
    if (text_equal(function, "describe")) {
        print_three(stats_mean(x, count), stats_variance(x, count), stats_mad(x, count));
        print_three(stats_median(x, count), stats_quantile(x, count, 0.1), stats_quantile(x, count, 1));
    }
    if (text_equal(function, "runs") || (text_equal(function, "ratio") && count == 6)) {
        struct interval interval = text_equal(function, "runs")
                                       ? interval_between_runs(x, count)
                                       : interval_ratio((struct interval){ x[0], x[1], x[2] },
                                                        (struct interval){ x[3], x[4], x[5] });
        print_three(interval.value, interval.low, interval.high);
    }
    if (text_equal(function, "mean_error"))
        printf("%.17g\n", mean_error_95(x, count));
    if (text_equal(function, "paired"))
        print_paired(x, count);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    double *numbers = xcalloc((size_t)argc, sizeof *numbers);
    for (int i = 2; i < argc; i++)
        numbers[i - 2] = strtod(argv[i], NULL);
    calculate(argv[1], numbers, (size_t)argc - 2);
    free(numbers);
    return 0;
}
