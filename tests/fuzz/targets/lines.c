/* The two readers of a log's raw bytes: the line splitter, and TIPC's analyser in each of its modes. */
#include <math.h>

#include "base/memory.h"
#include "results/analyser.h"
#include "tests/fuzz/fuzz.h"
#include "tests/parsers/properties.h"

/* NaN if there is no result. */
static double analyse(const struct analyser_settings *settings, const char *log, size_t size, size_t cut)
{
    struct analyser *analyser = analyser_new(settings);
    analyser_feed(analyser, log, cut);
    analyser_feed(analyser, log + cut, size - cut);
    analyser_finish(analyser);
    struct error err = { "" };
    struct analysis analysis;
    bool ok = accepted(analyser_result(analyser, 8, 2, &analysis, &err), &err);
    require_no(!ok || isfinite(analysis.ips) ? NULL : "ips is not a number");
    free(analysis.convergence_value);
    analyser_free(analyser);
    return ok ? analysis.ips : NAN;
}

static size_t choose(size_t *choices, size_t count)
{
    size_t choice = *choices % count;
    *choices /= count;
    return choice;
}

static void check_analyser(const char *log, size_t size)
{
    static const char *const separators[] = { NULL, NULL, ",", ": " };
    static const char *const ranges[] = { NULL, NULL, "3", "0:-1" };
    size_t choices = size * 2654435761U;
    struct analyser_settings settings = ANALYSER_DEFAULTS;
    settings.variant = (int)choose(&choices, 2);
    settings.model_mode = (long)choose(&choices, 6) - 1;
    settings.separator = separators[choose(&choices, COUNT_OF(separators))];
    settings.range = ranges[choose(&choices, COUNT_OF(ranges))];
    settings.position = (long)choose(&choices, 3) - 1;
    settings.skip_steps = (long)choose(&choices, 3);
    settings.equals_as_colon = choose(&choices, 2);
    settings.skip_per_epoch = (long)choose(&choices, 2);

    struct error err = { "" };
    if (!accepted(analyser_check_settings(&settings, &err), &err))
        return;
    double whole = analyse(&settings, log, size, 0);
    double split = analyse(&settings, log, size, size / 2);
    require_no(whole == split || (isnan(whole) && isnan(split)) ? NULL
                                                                : "ips depends on the stream's pieces");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    require_no(check_lines((const char *)data, size, size));
    check_analyser((const char *)data, size);
    return 0;
}
