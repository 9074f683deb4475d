#include "harness/ab/costs.h"

#include <math.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/memory.h"

/* Memory may grow with the steps, so the second run of a round takes as many as the first, if that takes no
 * more than this many times as long. */
static const double MOST_CATCHING_UP = 4;

/* CPU time is read no more often than this: the kernel counts it in ticks of 10 ms, and each look goes
 * through all of the job's processes. */
static const double CPU_LOOK_SECONDS = 0.1;
enum { LEAST_CPU_LOOKS = 3 };

static const struct unit megabytes = { "MB" }, gpu_megabytes = { "MB on the GPU" }, seconds = { "s" },
                         cpu_a_sample = { "CPU ms/sample" }, cpu_a_token = { "CPU ms/token" },
                         cpu_a_step = { "CPU ms/step" };

struct cost {
    double value; /* NaN if the run gave none */
    const struct unit *unit;
};

static void train_for_memory(struct cost_round *round, struct side_run *run)
{
    const struct training_progress *progress = &run->job.progress;
    double steps = round->steps ? round->steps : INFINITY;
    double most_seconds = round->seconds * (round->steps ? MOST_CATCHING_UP : 1);
    while (side_run_await_step(run, INFINITY) && progress->steps_done < steps &&
           side_run_trained_seconds(run) < most_seconds)
        ;
    round->steps = progress->steps_done;
}

static struct cost peak_memory(const struct run_result *result)
{
    return result->gpu.peak_memory_bytes > 0
               ? (struct cost){ result->gpu.peak_memory_bytes / 1e6, &gpu_megabytes }
               : (struct cost){ result->cpu.peak_memory_bytes / 1e6, &megabytes };
}

/* The CPU time of all the job's processes, from one step line to a later one. The first third is left out as
 * warm-up. */
static struct cost train_for_cpu(const struct cost_round *round, struct side_run *run)
{
    const struct watched_job *job = &run->job;
    struct look {
        double time, steps, cpu_seconds;
    } *looks = NULL;
    size_t count = 0;
    while ((count < LEAST_CPU_LOOKS || looks[count - 1].time < looks[0].time + round->seconds) &&
           side_run_await_step(run, INFINITY)) {
        if (count && job->last_step_at < looks[count - 1].time + CPU_LOOK_SECONDS)
            continue;
        *ARRAY_PUSH(looks, count) = (struct look){ job->last_step_at, job->progress.steps_done,
                                                   process_tree_cpu_seconds(&job->tree) };
    }
    struct cost cost = { NAN, &cpu_a_step };
    if (count >= LEAST_CPU_LOOKS) {
        const struct look *from = &looks[count / 3], *to = &looks[count - 1];
        cost.value = 1000 * (to->cpu_seconds - from->cpu_seconds) / (to->steps - from->steps);
        const struct unit *rate;
        double work = measurement_step_work(&job->progress, &job->meter.known, &rate);
        if (work > 0)
            cost =
                (struct cost){ cost.value / work, rate->work == WORK_TOKENS ? &cpu_a_token : &cpu_a_sample };
    }
    free(looks);
    return cost;
}

static void train_to_target(struct side_run *run, double most_seconds)
{
    struct watched_job *job = &run->job;
    if (!side_run_await_step(run, INFINITY))
        return;
    double deadline = job->last_step_at + most_seconds;
    while (!run->result.target.reached && watched_job_seconds(job) < deadline &&
           watched_job_poll(job, deadline - watched_job_seconds(job)))
        ;
}

static bool explain_missing(const struct contest *contest, const struct side_run *run, struct error *err)
{
    const char *label = run->contender->label;
    const struct target *target = &run->result.target;
    if (contest->options.metric == AB_CPU)
        return fail(err, "%s trained too briefly for its CPU time to be measured", label);
    if (contest->options.metric != AB_TARGET)
        return fail(err, "%s gave no %s", label, ab_metric_words[contest->options.metric].noun);
    if (!target->seen)
        return fail(err, "%s never gave '%s'; --target takes 'loss' or a name under `metrics`", label,
                    target->metric);
    contest->outcome->too_slow = true;
    return fail(err, "%s did not reach %s in %s of training%s", label, contest->options.target,
                clock_format_duration(side_run_trained_seconds(run)).text,
                run->result.stop_reason == STOP_PRECISE ? ", which is all that --time gives a run" : "");
}

/* Ends the run. */
static bool measure(struct contest *contest, struct cost_round *round, struct side_run *run,
                    struct cost *cost, struct error *err)
{
    enum ab_metric metric = contest->options.metric;
    if (metric == AB_MEMORY)
        train_for_memory(round, run);
    else if (metric == AB_CPU)
        *cost = train_for_cpu(round, run);
    else if (metric == AB_TARGET)
        train_to_target(run, contest->options.time);
    else
        side_run_await_step(run, INFINITY);
    if (!side_run_finish(run, err)) {
        contest->outcome->too_slow = side_run_timed_out(run);
        return false;
    }
    if (metric == AB_MEMORY)
        *cost = peak_memory(&run->result);
    else if (metric == AB_TARGET)
        *cost = (struct cost){ run->result.target.seconds, &seconds };
    else if (metric == AB_STARTUP) /* a short job's lines may be read only after it has ended */
        *cost = (struct cost){ run->first_step_at ? run->first_step_at : run->job.last_step_at, &seconds };
    if (run->job.suspended_seconds > 0 || interrupt_signal())
        *cost = (struct cost){ NAN };
    return !cost->unit || (cost->value > 0 && isfinite(cost->value)) || explain_missing(contest, run, err);
}

bool cost_take_turn(struct contest *contest, struct cost_round *round, int side, struct turn *turn,
                    double *trained_seconds, struct error *err)
{
    struct ab_outcome *outcome = contest->outcome;
    const struct contender *contender = &contest->contenders[side];
    enum ab_metric metric = contest->options.metric;
    if ((metric == AB_MEMORY || metric == AB_CPU) && contender_is_elsewhere(contender))
        return fail(err, "%s runs on another machine or in a container, where its %s cannot be seen",
                    contender->label, ab_metric_words[metric].noun);
    struct side_run run = { 0 };
    if (!side_run_start(&run, contest, side, err))
        return false;
    struct cost cost = { NAN };
    bool ok = measure(contest, round, &run, &cost, err);
    *trained_seconds = fmin(*trained_seconds, side_run_trained_seconds(&run));
    run_result_free(&run.result);
    if (!ok) {
        outcome->failed_side = side;
        return false;
    }
    *turn = (struct turn){ cost.value, 1 };
    if (!outcome->unit)
        outcome->unit = cost.unit;
    return !cost.unit || cost.unit == outcome->unit ||
           fail(err, "%s gives %s and the other side %s, which cannot be compared", contender->label,
                cost.unit->name, outcome->unit->name);
}
