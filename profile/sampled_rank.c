#include "profile/sampled_rank.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "profile/trace.h"

/* A thread that has no known task is a worker if it uses a processor for this share of the time. */
static const double LEAST_BUSY_SHARE = 0.05;
enum { MOST_THREADS = 256, MOST_SAMPLES_TRIED = 64 };

static double overlap(struct time_span one, struct time_span other)
{
    return fmax(fmin(one.to, other.to) - fmax(one.from, other.from), 0);
}

static double training_seconds(const struct sampled_steps *step, struct time_span span)
{
    double seconds = overlap(step->span, span);
    for (size_t i = 0; i < step->evaluation_count; i++)
        seconds -= overlap(step->evaluations[i], span);
    return fmax(seconds, 0);
}

/* The trace. */

struct sites {
    const struct sampled_rank *rank;
    const struct known_stack *stacks;
    struct stack_sample *samples; /* of the training thread */
    size_t count;
    struct phase_span {
        size_t stretch;
        struct time_span span;
        enum phase phase;
    } * phases;
    size_t phase_count;
};

static void learn_phase(void *context, size_t step, double from, double to, enum phase phase)
{
    struct sites *sites = context;
    const struct sampled_rank *rank = sites->rank;
    if (step < rank->warmup || step >= rank->step_count)
        return;
    double began = rank->steps[step].span.from;
    *ARRAY_PUSH(sites->phases, sites->phase_count) =
        (struct phase_span){ step - rank->warmup, { began + from, began + to }, phase };
}

/* PHASE_COUNT between the steps. */
static enum phase phase_at(const struct sites *sites, double time)
{
    size_t low = 0, high = sites->phase_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (sites->phases[middle].span.to < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low < sites->phase_count && sites->phases[low].span.from <= time ? sites->phases[low].phase
                                                                            : PHASE_COUNT;
}

/* Evaluations are pauses. So is the whole of a step that is left out, such as one of the warm-up. */
static bool find_pause(void *context, size_t index, size_t number, double *from, double *to)
{
    const struct sampled_rank *rank = ((const struct sites *)context)->rank;
    if (index < rank->warmup || index >= rank->step_count) {
        *from = 0;
        *to = INFINITY;
        return number == 0;
    }
    const struct sampled_steps *step = &rank->steps[index];
    if (number >= step->evaluation_count)
        return false;
    *from = step->evaluations[number].from - step->span.from;
    *to = step->evaluations[number].to - step->span.from;
    return true;
}

static size_t first_sample_after(const struct sites *sites, double time)
{
    size_t low = 0, high = sites->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (sites->samples[middle].to < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The stack of the nearest sample in the same phase, or NULL if none is near. Most operators, and some
 * phases, are too short to have a sample of their own. */
static const struct known_stack *stack_near(const struct sites *sites, double time)
{
    enum phase phase = phase_at(sites, time);
    size_t later = first_sample_after(sites, time), earlier = later;
    for (int tried = 0; tried < MOST_SAMPLES_TRIED && (earlier > 0 || later < sites->count); tried++) {
        bool goes_back = later == sites->count || (earlier > 0 && time - sites->samples[earlier - 1].to <
                                                                      sites->samples[later].to - time);
        const struct stack_sample *sample = &sites->samples[goes_back ? --earlier : later++];
        if (phase_at(sites, sample->to) == phase)
            return &sites->stacks[sample->stack];
    }
    return NULL;
}

static bool find_site(void *context, size_t step, double seconds, struct frame *site)
{
    const struct sites *sites = context;
    const struct known_stack *stack = step < sites->rank->step_count
                                          ? stack_near(sites, sites->rank->steps[step].span.from + seconds)
                                          : NULL;
    if (stack && stack->site)
        *site = *stack->site;
    return stack && stack->site;
}

static double find_gap(void *context, size_t step, double seconds)
{
    const struct sites *sites = context;
    if (step >= sites->rank->step_count)
        return INFINITY;
    double time = sites->rank->steps[step].span.from + seconds;
    size_t later = first_sample_after(sites, time);
    return fmin(later ? time - sites->samples[later - 1].to : INFINITY,
                later < sites->count ? sites->samples[later].to - time : INFINITY);
}

static void add_in_phase(struct profile *profile, const struct phase_span *part,
                         const struct known_stack *stack, double seconds)
{
    enum phase phase = part->phase;
    /* The trace marks only the framework's own loader. Waiting for the user's is data time too. */
    if (stack->awaits_workers && phase != PHASE_DATA) {
        double *phases = profile->stretches[part->stretch].phases, moved = fmin(seconds, phases[phase]);
        phases[phase] -= moved;
        phases[phase = PHASE_DATA] += moved;
    }
    profile_add_stack(profile, part->stretch, LANE_PYTHON, phase, stack->frames, stack->depth, seconds, 0);
}

/* The trace knows exactly when each phase began and ended, so the samples within one share out just its time.
 * A late sample then cannot move time to the next phase, and a function's operators can be taken out of its
 * time. */
static void share_out_phases(struct profile *profile, const struct sites *sites)
{
    for (const struct phase_span *part = sites->phases; part != sites->phases + sites->phase_count; part++) {
        const struct known_stack *stack = NULL;
        double given = part->span.from;
        for (size_t i = first_sample_after(sites, given);
             i < sites->count && sites->samples[i].to <= part->span.to; i++) {
            stack = &sites->stacks[sites->samples[i].stack];
            add_in_phase(profile, part, stack, sites->samples[i].to - given);
            given = sites->samples[i].to;
        }
        stack = stack ? stack : stack_near(sites, (part->span.from + part->span.to) / 2);
        if (stack)
            add_in_phase(profile, part, stack, part->span.to - given);
    }
}

/* Also drops a last step that the trace has but the probe did not report, as the job ended during it. */
static void keep_steps_after_warmup(struct profile *profile, const struct sampled_rank *rank)
{
    profile->stretch_count = rank->step_count - rank->warmup;
    memmove(profile->stretches, profile->stretches + rank->warmup,
            profile->stretch_count * sizeof *profile->stretches);
    for (size_t i = 0; i < profile->place_count; i++) {
        size_t *filled = &profile->places[i].filled;
        *filled = *filled < rank->step_count ? *filled : rank->step_count;
        *filled = *filled > rank->warmup ? *filled - rank->warmup : 0;
        if (*filled)
            memmove(profile->places[i].seconds, profile->places[i].seconds + rank->warmup,
                    *filled * sizeof *profile->places[i].seconds);
    }
}

static struct profile *read_trace(struct sites *sites, struct error *err)
{
    const struct sampled_rank *rank = sites->rank;
    for (size_t i = 0; i < rank->trainer->sample_count; i++)
        if (rank->trainer->samples[i].thread == 0)
            *ARRAY_PUSH(sites->samples, sites->count) = rank->trainer->samples[i];
    struct site_finder finder = { .find = find_site,
                                  .find_gap = find_gap,
                                  .learn_phase = learn_phase,
                                  .find_pause = find_pause,
                                  .context = sites };
    struct profile *profile = trace_read_with_sites(rank->trace, &finder, err);
    if (profile && (profile->unmarked || profile->stretch_count - rank->step_count > 1)) {
        error_set(err, "the trace does not have a mark for each of the %zu steps", rank->step_count);
        profile_free(profile);
        return NULL;
    }
    if (profile) {
        keep_steps_after_warmup(profile, rank);
        share_out_phases(profile, sites);
    }
    return profile;
}

/* The samples. */

struct filling {
    struct profile *profile;
    const struct sampled_steps *steps; /* one for each stretch */
    bool has_trace;                    /* the training thread has its time already */
    double workers_seconds;            /* for which workers were watched */
};

struct watched_thread {
    uint32_t thread;
    double seconds, cpu_seconds; /* within the steps */
    bool had_a_task;
};

/* Of one process. */
struct threads {
    struct watched_thread items[MOST_THREADS + 1]; /* the last takes all the rest */
    size_t count;
};

static size_t first_step_after(const struct filling *filling, double time)
{
    size_t low = 0, high = filling->profile->stretch_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (filling->steps[middle].span.to <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct watched_thread *thread_of(struct threads *threads, const struct stack_sample *sample)
{
    size_t at = 0;
    while (at < threads->count && threads->items[at].thread != sample->thread)
        at++;
    if (at == threads->count && at < MOST_THREADS)
        threads->items[threads->count++].thread = sample->thread;
    return &threads->items[at];
}

static bool is_a_worker(const struct watched_thread *thread)
{
    return thread->had_a_task || thread->cpu_seconds > LEAST_BUSY_SHARE * thread->seconds;
}

static double cpu_share(const struct stack_sample *sample)
{
    return fmin(sample->cpu_seconds / (sample->to - sample->from), 1);
}

/* The steps that a sample reaches into, from the first to before the end. */
static size_t steps_of_sample(const struct filling *filling, const struct stack_sample *sample, size_t *end)
{
    size_t first = *end = first_step_after(filling, sample->from);
    while (*end < filling->profile->stretch_count && filling->steps[*end].span.from < sample->to)
        ++*end;
    return first;
}

static double seconds_in(const struct filling *filling, size_t step, const struct stack_sample *sample)
{
    return training_seconds(&filling->steps[step], (struct time_span){ sample->from, sample->to });
}

static void add_training(struct filling *filling, const struct stack_sample *sample,
                         const struct known_stack *stack)
{
    for (size_t end, i = steps_of_sample(filling, sample, &end); i < end; i++) {
        double seconds = seconds_in(filling, i, sample);
        profile_add_phase(filling->profile, i, stack->phase, seconds);
        if (seconds > 0)
            profile_add_stack(filling->profile, i, LANE_PYTHON, stack->phase, stack->frames, stack->depth,
                              seconds, 0);
    }
}

/* Workers mostly wait for something to do, in as many ways as there are libraries. So their time counts where
 * they are known to have a task, and otherwise only as far as they used a processor. */
static void add_work(struct filling *filling, const struct stack_sample *sample,
                     const struct known_stack *stack)
{
    for (size_t end, i = steps_of_sample(filling, sample, &end); i < end; i++) {
        double seconds = seconds_in(filling, i, sample) * (stack->does_a_task ? 1 : cpu_share(sample));
        if (seconds > 0)
            profile_add_stack(filling->profile, i, LANE_WORKERS, PHASE_DATA, stack->frames, stack->depth,
                              seconds, 0);
    }
}

static void add_process(struct filling *filling, const struct sampled_process *process,
                        const struct known_stack *stacks, bool is_trainer)
{
    struct threads threads = { 0 };
    for (size_t i = 0; i < process->sample_count; i++) {
        const struct stack_sample *sample = &process->samples[i];
        if (is_trainer && sample->thread == 0) {
            if (!filling->has_trace)
                add_training(filling, sample, &stacks[sample->stack]);
            continue;
        }
        struct watched_thread *thread = thread_of(&threads, sample);
        for (size_t end, step = steps_of_sample(filling, sample, &end); step < end; step++) {
            double seconds = seconds_in(filling, step, sample);
            thread->seconds += seconds;
            thread->cpu_seconds += seconds * cpu_share(sample);
            thread->had_a_task |= seconds > 0 && stacks[sample->stack].does_a_task;
        }
    }
    for (size_t i = 0; i < process->sample_count; i++) {
        const struct stack_sample *sample = &process->samples[i];
        if (!(is_trainer && sample->thread == 0) && is_a_worker(thread_of(&threads, sample)))
            add_work(filling, sample, &stacks[sample->stack]);
    }

    /* A worker's process has helper threads, and still is one worker. */
    double seconds = 0;
    for (const struct watched_thread *thread = threads.items; thread < threads.items + threads.count;
         thread++)
        if (is_a_worker(thread))
            seconds = is_trainer ? seconds + thread->seconds : fmax(seconds, thread->seconds);
    filling->workers_seconds += seconds;
}

static struct profile *bare_steps(const struct sampled_rank *rank)
{
    struct profile *profile = profile_new();
    for (const struct sampled_steps *step = rank->steps + rank->warmup; step < rank->steps + rank->step_count;
         step++)
        profile_add_stretch(profile, step->steps, training_seconds(step, step->span));
    return profile;
}

struct profile *sampled_rank_profile(const struct sampled_rank *rank, struct error *trouble)
{
    const struct sampled_process *trainer = rank->trainer;
    struct known_stack *stacks = known_stacks_of(trainer, &trainer->modules, rank->script);
    struct sites sites = { rank, stacks };
    struct profile *traced = rank->trace ? read_trace(&sites, trouble) : NULL;
    struct profile *profile = traced ? traced : bare_steps(rank);
    struct filling filling = { profile, rank->steps + rank->warmup, traced != NULL };
    add_process(&filling, trainer, stacks, true);
    free(sites.samples);
    free(sites.phases);
    known_stacks_free(stacks, trainer->stack_count);
    for (size_t i = 0; i < rank->worker_count; i++) {
        stacks = known_stacks_of(rank->workers[i], &trainer->modules, rank->script);
        add_process(&filling, rank->workers[i], stacks, false);
        known_stacks_free(stacks, rank->workers[i]->stack_count);
    }

    if (filling.workers_seconds > 0)
        profile->workers = fmax(
            round(filling.workers_seconds / (profile_step_seconds(profile) * profile_steps(profile))), 1);
    profile->rank = trainer->rank < 0 ? 0 : trainer->rank;
    strlist_extend(&profile->packages, &trainer->packages);
    strlist_extend(&profile->settings, &trainer->settings);
    if (trainer->python)
        strlist_assign(&profile->settings, "python", trainer->python);
    return profile;
}
