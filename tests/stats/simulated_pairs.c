#include "tests/stats/simulated_pairs.h"

#include <math.h>

#include "stats/schedule.h"

static const double STEP_SECONDS = 0.02, STEP_NOISE = 0.04, SLICE_SECONDS = 0.04, BURST_SECONDS = 0.7;
static const double WANDER_CORRELATION = 0.9, WARMUP_STEPS = 47, LATER_WARMUP_STEPS = 8;
static const double FREEZES_SECONDS = 30;

struct machine {
    const struct pair_model *model;
    struct random *random;
    double now, next_switch;
    bool crowded;
};

struct job {
    const struct stall_model *stalls;
    double cost, wander;
    double steps, next_stall, frozen_at;
};

static bool stalls_now(struct machine *machine, struct job *job, double now)
{
    const struct stall_model *stalls = job->stalls;
    double position = stalls->every_steps ? job->steps : now,
           every = stalls->every_steps + stalls->every_seconds;
    if (!stalls->seconds || position < job->next_stall)
        return false;
    job->next_stall += every * (stalls->at_random ? -log(1 - random_uniform(machine->random)) : 1);
    return true;
}

/* A stall comes at the start of its step, so a freeze of `frozen` seconds begins just after it does. */
static double take_step(struct machine *machine, struct job *job, double frozen)
{
    const struct pair_model *model = machine->model;
    while (machine->now >= machine->next_switch) {
        machine->crowded = !machine->crowded;
        machine->next_switch -= BURST_SECONDS * log(1 - random_uniform(machine->random));
    }
    double slowdown = machine->crowded ? model->burst : 1;
    double noise =
        (machine->crowded && model->burst > 1 ? 3 : 1) * STEP_NOISE * random_normal(machine->random);
    double seconds = STEP_SECONDS * job->cost * slowdown * exp(model->wander * job->wander + noise);
    if (model->freezes && random_uniform(machine->random) < model->freezes * seconds / FREEZES_SECONDS)
        seconds += model->freeze_seconds * random_uniform(machine->random);
    if (stalls_now(machine, job, machine->now - frozen))
        seconds +=
            job->stalls->asleep ? fmax(0, job->stalls->seconds - frozen) : job->stalls->seconds * slowdown;
    job->steps++;
    machine->now += seconds;
    return seconds;
}

static struct turn take_turn(struct machine *machine, struct job *job, double slice)
{
    job->wander = WANDER_CORRELATION * job->wander +
                  sqrt(1 - WANDER_CORRELATION * WANDER_CORRELATION) * random_normal(machine->random);
    double frozen = machine->now - job->frozen_at, seconds = take_step(machine, job, frozen);
    struct turn turn = { .lead_in = { 1, seconds, frozen }, .slowest = { 1, seconds, 1, job->steps, true } };
    turn.work = fmax(1, round(slice / (STEP_SECONDS * job->cost)));
    turn.work += (double)random_below(machine->random, 2);
    for (int i = 0; i < (int)turn.work; i++) {
        seconds = take_step(machine, job, 0);
        turn.seconds += seconds;
        if (seconds > turn.slowest.seconds)
            turn.slowest = (struct slowest_line){ 1, seconds, 1, job->steps };
    }
    job->frozen_at = machine->now;
    return turn;
}

static void start_jobs(struct machine *machine, double warmup_steps, struct job jobs[SIDES])
{
    const struct pair_model *model = machine->model;
    struct random *random = machine->random;
    for (size_t i = 0; i < SIDES; i++) {
        const struct stall_model *stalls = &model->stalls[i];
        double luck = exp(model->start_spread * random_normal(random));
        jobs[i] = (struct job){ stalls, luck / (i == SIDE_B ? 1 + model->change : 1), random_normal(random),
                                .frozen_at = machine->now };
        jobs[i].next_stall = stalls->every_steps && !stalls->at_random
                                 ? stalls->every_steps - fmod(warmup_steps, stalls->every_steps)
                                 : random_uniform(random) * (stalls->every_steps + stalls->every_seconds);
        jobs[i].next_stall += stalls->every_seconds ? machine->now : 0;
    }
}

struct paired_result simulate_pair(const struct pair_model *model, struct random *random,
                                   double *seconds_used)
{
    struct machine machine = { model, random };
    struct paired_test test = { .margin = model->margin };
    struct schedule schedule =
        schedule_new(model->seconds ? model->seconds : SCHEDULE_DEFAULT_SECONDS, !model->seconds);
    struct paired_result result;
    struct job jobs[SIDES];
    start_jobs(&machine, WARMUP_STEPS, jobs);
    double uncounted = 0;
    enum schedule_step step = SCHEDULE_GO_ON;
    for (size_t start = 1; step != SCHEDULE_CLEAR;) {
        double now = machine.now - uncounted;
        if (now >= schedule.time &&
            !schedule_add_overtime(&schedule, &test, now, model->extend_to - machine.now))
            break;
        if (step == SCHEDULE_RESTART) {
            double seconds = SIDES * (model->startup_seconds + LATER_WARMUP_STEPS * STEP_SECONDS);
            machine.now += seconds;
            start_jobs(&machine, LATER_WARMUP_STEPS, jobs);
            start++;
            uncounted += schedule_restarted(&schedule, &test, machine.now - uncounted, seconds);
        }
        double slice = SLICE_SECONDS * (0.5 + random_uniform(random));
        size_t first = random_below(random, SIDES);
        struct turn turns[SIDES];
        for (size_t i = 0; i < SIDES; i++)
            turns[first ^ i] = take_turn(&machine, &jobs[first ^ i], slice);
        paired_add(&test, (struct turn_pair){ turns[SIDE_A], turns[SIDE_B], start });
        step = schedule_next(&schedule, &test, machine.now - uncounted, &result);
    }
    if (step != SCHEDULE_CLEAR)
        result = paired_conclude(&test);
    paired_free(&test);
    *seconds_used = machine.now;
    return result;
}

static double seconds_a_step(const struct pair_model *model, size_t side)
{
    /* The machine is crowded for half of the time, in which it takes fewer than half of the steps. */
    const struct stall_model *stalls = &model->stalls[side];
    double slowdown = 2 / (1 + 1 / model->burst), stall = stalls->seconds * (stalls->asleep ? 1 : slowdown);
    double step = STEP_SECONDS * slowdown / (side == SIDE_B ? 1 + model->change : 1);
    if (stalls->every_seconds)
        return step / (1 - stall / stalls->every_seconds);
    return step + (stalls->every_steps ? stall / stalls->every_steps : 0);
}

double pair_true_change(const struct pair_model *model)
{
    return seconds_a_step(model, SIDE_A) / seconds_a_step(model, SIDE_B) - 1;
}
