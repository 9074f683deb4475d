/* The figures that the gate watches: their names, how each is read from a run, and what change of it matters.
 */
#include <math.h>

#include "base/text.h"
#include "results/gate/parts.h"

/* Smaller changes of memory or start-up time never count, since Python's own start varies by this much. */
static const double least_bytes = 16e6, least_seconds = 1;

/* CPU use must rise by this many cores, since a job that mostly waits can double its CPU time with no
 * harm. */
static const double least_cores = 0.1;

/* A run ends far earlier if it loses this share of its work. */
static const double least_work_lost = 0.4;

const char *gate_metric_name(enum gate_metric metric)
{
    static const char *const names[] = {
        [METRIC_SPEED] = "speed",
        [METRIC_LENGTH] = "length",
        [METRIC_MEMORY] = "memory",
        [METRIC_GPU_MEMORY] = "gpu_memory",
        [METRIC_MEMORY_GROWTH] = "memory_growth",
        [METRIC_LOSS] = "loss",
        [METRIC_STARTUP] = "startup",
        [METRIC_TARGET] = "target",
        [METRIC_CPU] = "cpu",
    };
    return names[metric];
}

struct speed gate_speed(const struct gate_result *result, const struct run_row *run)
{
    struct speed speed = series_run_speed(result->series, run, &result->terms);
    double bridged = result->bridged ? result->bridged[run - result->series->runs] : 0;
    if (bridged > 0) {
        speed = result->terms;
        speed.interval = (struct interval){ bridged, NAN, NAN };
    }
    return speed;
}

double gate_figure(const struct gate_result *result, const struct run_row *run, enum gate_metric metric)
{
    switch (metric) {
    case METRIC_LENGTH:
        return run->work_done;
    case METRIC_MEMORY:
        return run->memory;
    case METRIC_GPU_MEMORY:
        return run->gpu_memory;
    case METRIC_MEMORY_GROWTH:
        return run->memory_growth;
    case METRIC_LOSS:
        return run->last_loss;
    case METRIC_STARTUP:
        return run->startup;
    case METRIC_TARGET:
        return run->target_seconds;
    case METRIC_CPU:
        return run->cpu_cores > 0
                   ? run->cpu_cores / speed_per_second(speed_in_terms(&run->speeds, &result->terms))
                   : NAN;
    default:
        return gate_speed(result, run).interval.value;
    }
}

bool metric_compares(enum gate_metric metric, const struct run_row *run, const struct run_row *newest)
{
    switch (metric) {
    case METRIC_LENGTH: /* the newest run must have ended by itself, and not at a time limit */
        return newest->finished && run->work_is_counted == newest->work_is_counted &&
               text_equal(run->config_hash, newest->config_hash);
    case METRIC_CPU: /* the start-up's share depends on the length of the run */
        return text_equal(run->config_hash, newest->config_hash);
    case METRIC_MEMORY_GROWTH: /* a log's step may be a batch, of which the optimiser takes several */
        return run->speeds.counted == newest->speeds.counted;
    case METRIC_STARTUP: /* the probe sees the first step sooner than a log shows it */
        return newest->speeds.counted || !run->speeds.counted;
    case METRIC_TARGET: /* the time of a run that missed it is too short to set a norm */
        return text_equal(run->target, newest->target) && (!run->target_missed || newest->target_missed);
    default:
        return true;
    }
}

double metric_offset(enum gate_metric metric, const struct run_row *newest)
{
    return metric == METRIC_MEMORY_GROWTH ? least_bytes / fmax(newest->last_step, 1) : 0;
}

/* The logarithm of the rise from `figure - amount` to `figure`. It stays finite where the figure is the
 * smaller. */
static double rise_by(double amount, double figure)
{
    return -log1p(-fmin(amount / figure, 0.99));
}

double metric_least_change(enum gate_metric metric, const struct gate_options *options,
                           const struct run_row *newest, double figure)
{
    double speed = -log1p(-options->min_change), time = fmax(log1p(options->min_time_change), speed);
    switch (metric) {
    case METRIC_LENGTH:
        return -log1p(-least_work_lost);
    case METRIC_MEMORY:
    case METRIC_GPU_MEMORY:
        return fmax(log1p(options->min_memory_change), rise_by(least_bytes, figure));
    case METRIC_MEMORY_GROWTH: /* it must double, and add least_bytes over the run (see metric_offset) */
        return fmax(log(2), log1p(options->min_memory_change));
    case METRIC_LOSS:
        return log1p(options->min_loss_change);
    case METRIC_STARTUP:
    case METRIC_TARGET:
        return fmax(time, rise_by(least_seconds, figure));
    case METRIC_CPU:
        return fmax(time, rise_by(least_cores, newest->cpu_cores));
    default:
        return speed;
    }
}
