#include "tests/profile/simulated_job.h"

#include <math.h>

#include "base/memory.h"

enum { MOST_PARTS = 32 };

#define STEP_NOISE 0.06
#define LAUNCH_NOISE 0.02

struct simulation {
    struct profile *profile;
    struct random *random;
    double speed; /* seconds for a millisecond of work, in this step */
    double luck[MOST_PARTS];
    size_t part;
};

static struct frame own(const char *name, const char *file, int line)
{
    return (struct frame){ FRAME_OWN, name, file, line };
}

static double draw(struct simulation *simulation, double ms)
{
    return ms * simulation->speed * simulation->luck[simulation->part++] *
           exp(STEP_NOISE * random_normal(simulation->random));
}

/* Time of the training thread under `inner`, which may have no name, and in the operator if one is named. */
static void spend(struct simulation *simulation, enum phase phase, int line, struct frame inner,
                  const char *operator_name, double ms)
{
    struct profile *profile = simulation->profile;
    size_t step = profile->stretch_count - 1;
    double seconds = draw(simulation, ms);
    if (ms <= 0)
        return;
    profile->stretches[step].seconds += seconds;
    profile->stretches[step].phases[phase] += seconds;
    struct frame stack[] = { own("main", "train.py", line), inner };
    profile_add_stack(profile, step, LANE_PYTHON, phase, stack, inner.name ? 2 : 1, seconds, 0);
    struct frame call[] = { stack[inner.name && inner.kind == FRAME_OWN], { FRAME_OPERATOR, operator_name } };
    if (operator_name)
        profile_add_stack(profile, step, LANE_OPERATORS, phase, call, 2, seconds, 1);
}

static void add_workers(struct simulation *simulation, const struct simulated_job *job, double work)
{
    struct profile *profile = simulation->profile;
    struct frame stack[] = { own("__getitem__", "data.py", 20),
                             own("augment", "data.py", 41 + job->moved_lines),
                             { FRAME_LIBRARY, "resize", "PIL/Image.py", 900, "pillow" } };
    const double ms[] = { 10, 20 + job->transform, 10 + job->package };
    for (size_t i = 0; i < COUNT_OF(stack); i++)
        profile_add_stack(profile, profile->stretch_count - 1, LANE_WORKERS, PHASE_DATA, stack, i + 1,
                          draw(simulation, work * ms[i]), 0);
}

static void add_step(struct simulation *simulation, const struct simulated_job *job, size_t step)
{
    static const char *const updates[] = { "add_",  "mul_",     "sqrt",     "div",
                                           "lerp_", "addcmul_", "addcdiv_", "neg" };
    const struct frame none = { 0 }, get = { FRAME_LIBRARY, "get", "queue.py", 170 },
                       save = { FRAME_LIBRARY, "save", "torch/serialization.py", 900, "torch" };
    double work = 1 - job->less_work, product = work * (35 + job->product);
    int moved = job->moved_lines;
    simulation->part = 0;
    profile_add_stretch(simulation->profile, 1, 0);
    spend(simulation, PHASE_DATA, 10, get, NULL, 1 + job->waiting);
    spend(simulation, PHASE_FORWARD, 11, own("forward", "model.py", 5 + moved), "addmm", product / 3);
    spend(simulation, PHASE_FORWARD, 11, own("forward", "model.py", 6 + moved), "relu", 3 * work);
    spend(simulation, PHASE_FORWARD, 11, own("forward", "model.py", 7 + moved), "copy_", job->copy);
    spend(simulation, PHASE_BACKWARD, 12, none, "mm", 2 * product / 3);
    spend(simulation, PHASE_BACKWARD, 12, none, "threshold_backward", 3 * work);
    for (size_t i = 0; i < COUNT_OF(updates); i++)
        spend(simulation, PHASE_OPTIMIZER, 13, none, updates[i], (4 + job->optimizer) / 8);
    spend(simulation, PHASE_OTHER, 14, own("report", "train.py", 30 + moved), NULL, 3);
    spend(simulation, PHASE_OTHER, 14, own("report", "train.py", 32 + moved), NULL, 1 + job->python);
    spend(simulation, PHASE_OTHER, 15, save, NULL,
          job->checkpoint && step % (size_t)job->checkpoint == 0 ? 40 : 0);
    add_workers(simulation, job, work);
}

struct profile *simulate_job(struct simulated_job job, size_t steps, struct random *random)
{
    struct simulation simulation = { profile_new(), random };
    for (size_t i = 0; i < MOST_PARTS; i++)
        simulation.luck[i] = exp(LAUNCH_NOISE * random_normal(random));
    double burst = 0;
    for (size_t step = 0; step < steps; step++) {
        if (random_uniform(random) < 0.2)
            burst = job.bursts * random_uniform(random);
        simulation.speed = 1e-3 * (1 + job.slowed + burst);
        add_step(&simulation, &job, step);
    }
    simulation.profile->samples_per_step = 64 * (1 - job.less_work);
    simulation.profile->workers = 2;
    strlist_add(&simulation.profile->packages, job.package > 0 ? "pillow=11.1.0" : "pillow=11.0.0");
    return simulation.profile;
}
