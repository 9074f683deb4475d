#include "trainer/training/efficiency.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "trainer/ceiling/peak.h"
#include "trainer/log.h"
#include "trainer/training/flops.h"

enum { MOST_WARMUP = 3, FIRST_REPORT = 4 };

static double measure_peak(const struct training *training)
{
    double gflops = 0;
    struct error unknown;
    bool on_cpu = text_equal(training->backend->ops->device, "cpu");
    return on_cpu && cpu_fma_peak(training->options.threads, false, &gflops, &unknown) ? gflops : NAN;
}

struct efficiency efficiency_begin(const struct training *training, long planned_steps)
{
    return (struct efficiency){
        .training = training,
        .peak_gflops = measure_peak(training),
        .warmup = planned_steps / 2 < MOST_WARMUP ? planned_steps / 2 : MOST_WARMUP,
    };
}

void efficiency_add_step(struct efficiency *efficiency, const struct step_report *report)
{
    efficiency->skipped_updates += report->outcome.skipped;
    if (efficiency->warmup > 0) {
        efficiency->warmup--;
        return;
    }
    efficiency->steps++;
    efficiency->seconds += report->batch_s;
    efficiency->communication.total_s += report->communication.total_s;
    efficiency->communication.exposed_s += report->communication.exposed_s;
}

bool efficiency_is_due(const struct efficiency *efficiency)
{
    return efficiency->steps >= FIRST_REPORT && (efficiency->steps & (efficiency->steps - 1)) == 0;
}

/* Measuring the peak takes only a moment, so a busy neighbour can make it come out too low. A very high share
 * is a sign of that, and the peak is then measured again. */
static void print_share_of_peak(struct efficiency *efficiency, double gflops)
{
    static const double suspicious_share = 0.7;
    if (gflops > suspicious_share * efficiency->peak_gflops)
        efficiency->peak_gflops = fmax(efficiency->peak_gflops, measure_peak(efficiency->training));
    if (gflops > efficiency->peak_gflops) {
        puts("warning: the peak could not be measured undisturbed, so peak_share is missing or too high");
        return;
    }
    log_metric("peak_gflops", efficiency->peak_gflops);
    log_metric("peak_share", gflops / efficiency->peak_gflops);
}

void efficiency_print(struct efficiency *efficiency)
{
    const struct training *training = efficiency->training;
    double steps = (double)efficiency->steps;
    double speed = (double)training->options.batch_size * steps / efficiency->seconds;
    double gflops = speed * flops_of_sample(&training->graph, training->backend) / 1e9;
    log_metric("gflops", gflops);
    log_metric("effective_gflops", speed * flops_of_sample(&training->graph, NULL) / 1e9);
    print_share_of_peak(efficiency, gflops);
    if (training->buckets.all_reduce) {
        log_metric("communication_ms", 1e3 * efficiency->communication.total_s / steps);
        log_metric("communication_exposed_ms", 1e3 * efficiency->communication.exposed_s / steps);
    }
    if (training->loss_scale.dynamic) {
        log_metric("loss_scale", training->loss_scale.value);
        log_metric("skipped_updates", (double)efficiency->skipped_updates);
    }
}
