#include "harness/telemetry/usage_watch.h"

#include <math.h>
#include <sched.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/resources.h"
#include "stats/describe.h"

/* The kernel counts in ticks of 10 ms, which say little about a shorter run. */
static const double shortest_run_to_judge = 1;

/* Other load is warned of above both of these. A machine's own services take less. */
static const double other_load_share_to_warn = 0.1;
static const double other_cores_to_warn = 0.25;
static const double stolen_share_to_warn = 0.02;

/* To measure shared memory the kernel walks the job's page tables, which is slow. That may take this share of
 * the run, plus an allowance for the start, when memory grows fastest. */
static const double walking_share = 0.003;
static const double walking_allowance_seconds = 0.03;

static struct cpu_times read_cpu_times(void)
{
    enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, COLUMNS };
    struct cpu_times times = { 0 };
    cpu_set_t allowed;
    struct buf text = { 0 };
    struct error absent;
    bool ok = sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
              file_read("/proc/stat", CONFIG_SIZE_LIMIT, &text, &absent);
    double tick = 1 / (double)sysconf(_SC_CLK_TCK);
    for (char *at = ok ? text.data : NULL; at && (at = strstr(at, "\ncpu"));) {
        size_t cpu = strtoul(at + strlen("\ncpu"), &at, 10);
        double ticks[COLUMNS];
        for (int i = 0; i < COLUMNS; i++)
            ticks[i] = strtod(at, &at);
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        times.busy += tick * (ticks[USER] + ticks[NICE] + ticks[SYSTEM]);
        times.stolen += tick * ticks[STEAL];
        times.cpus++;
    }
    buf_free(&text);
    return times;
}

static double harness_cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static double oom_kills(void)
{
    return proc_labelled_number("/proc/vmstat", "oom_kill ");
}

void usage_watch_start(struct usage_watch *watch)
{
    *watch = (struct usage_watch){
        .started = clock_monotonic(),
        .machine_before = read_cpu_times(),
        .harness_cpu_before = harness_cpu_seconds(),
        .oom_kills_before = oom_kills(),
        .cpu_seconds_at_stop = NAN,
    };
}

/* Forked loader workers share most of their pages, so the sum of resident sizes can be several times the
 * truth. The proportional size is right but costly: it is taken only when that sum has grown. */
static void measure_shared_memory(struct usage_watch *watch, const struct pid_list *members, double resident)
{
    double elapsed = clock_monotonic() - watch->started;
    bool affordable = watch->seconds_walking <= walking_allowance_seconds + walking_share * elapsed;
    bool grown = resident > 1.01 * watch->resident_at_last_walk;
    /* Writing to a shared page takes memory without changing any resident size, so measure now and then
     * anyway. */
    bool overdue = watch->samples % 32 == 0;
    /* The walks during a rise can use up the allowance, and a short run would end before it earns another.
     * So a new highest level is measured whatever that costs, once the rise has stopped. */
    bool at_new_level = resident <= watch->resident_before && resident > 1.01 * watch->most_resident_walked;
    if (!at_new_level && !(affordable && (grown || overdue)))
        return;

    double before = harness_cpu_seconds();
    double total = 0;
    for (size_t i = 0; i < members->count; i++)
        total += fmax(process_proportional_bytes(members->items[i]), 0);
    watch->peak_bytes = fmax(watch->peak_bytes, total);
    watch->resident_at_last_walk = resident;
    watch->most_resident_walked = fmax(watch->most_resident_walked, resident);
    watch->seconds_walking += harness_cpu_seconds() - before;
}

static void mark_memory(struct usage_watch *watch, double steps, double bytes)
{
    struct memory_mark *marks = watch->marks;
    if (!(steps > (watch->mark_count ? marks[watch->mark_count - 1].steps + watch->steps_between_marks : 0)))
        return;
    if (watch->mark_count == MOST_MEMORY_MARKS) {
        watch->steps_between_marks = (steps - marks->steps) / (MOST_MEMORY_MARKS / 2.0);
        watch->mark_count /= 2;
        for (size_t i = 0; i < watch->mark_count; i++)
            marks[i] = marks[2 * i];
    }
    marks[watch->mark_count++] = (struct memory_mark){ steps, bytes };
}

/* Bytes a step. It is the least growth from one quarter of the run to the next: a leak grows in every
 * quarter, unlike a cache that fills or a single evaluation. */
static double memory_growth(const struct usage_watch *watch)
{
    enum { PARTS = 4, LEAST_MARKS = 2 };
    size_t each = watch->mark_count / PARTS;
    if (each < LEAST_MARKS)
        return NAN;
    double least = INFINITY;
    struct memory_mark before = { NAN, NAN };
    for (size_t part = 0; part < PARTS; part++) {
        const struct memory_mark *marks = watch->marks + watch->mark_count - (PARTS - part) * each;
        double steps[MOST_MEMORY_MARKS / PARTS], bytes[MOST_MEMORY_MARKS / PARTS];
        for (size_t i = 0; i < each; i++) {
            steps[i] = marks[i].steps;
            bytes[i] = marks[i].bytes;
        }
        struct memory_mark middle = { stats_median(steps, each), stats_median(bytes, each) };
        least = fmin(least, (middle.bytes - before.bytes) / (middle.steps - before.steps));
        before = middle;
    }
    return fmax(least, 0);
}

void usage_watch_sample(struct usage_watch *watch, const struct pid_list *members, double steps_done)
{
    double resident = 0;
    for (size_t i = 0; i < members->count; i++) {
        struct process_status status;
        if (!process_read_status(members->items[i], &status))
            continue;
        resident += status.resident_bytes;
        watch->running_sum += status.state == 'R';
    }
    watch->samples++;
    mark_memory(watch, steps_done, resident);
    if (members->count == 1)
        watch->peak_bytes = fmax(watch->peak_bytes, resident);
    else if (resident > watch->peak_bytes)
        measure_shared_memory(watch, members, resident);
    watch->resident_before = resident;
}

void usage_watch_note_stop(struct usage_watch *watch, const struct process_tree *tree)
{
    watch->cpu_seconds_at_stop = process_tree_cpu_seconds(tree);
}

bool usage_watch_saw_oom_kill(const struct usage_watch *watch)
{
    return oom_kills() > watch->oom_kills_before;
}

/* Returns the cores that others kept busy, or NaN. */
static double warn_of_disturbance(const struct usage_watch *watch, const struct process_tree *tree,
                                  struct strlist *warnings)
{
    double seconds = clock_monotonic() - watch->started;
    struct cpu_times now = read_cpu_times();
    if (seconds < shortest_run_to_judge || !now.cpus)
        return NAN;

    double ours = tree->cpu_seconds + harness_cpu_seconds() - watch->harness_cpu_before;
    double other_cores = fmax(now.busy - watch->machine_before.busy - ours, 0) / seconds;
    double stolen_share = (now.stolen - watch->machine_before.stolen) / seconds / now.cpus;
    if (other_cores > fmax(other_cores_to_warn, other_load_share_to_warn * now.cpus))
        strlist_printf(
            warnings,
            "other load took %.0f%% of the processor; to compare two versions on a busy machine, use ab",
            100 * fmin(other_cores / now.cpus, 1));
    if (stolen_share > stolen_share_to_warn)
        strlist_printf(
            warnings,
            "steal time: the hypervisor took %.0f%% of the processor; to compare two versions here, use ab",
            100 * stolen_share);

    double running = watch->running_sum / fmax((double)watch->samples, 1);
    double cores = cores_available();
    if (watch->samples >= 3 && running > ceil(cores) + 0.5)
        strlist_printf(warnings,
                       "more workers than cores: %.0f processes of the run competed for %g core%s; lower the "
                       "number of workers or threads",
                       running, cores, cores == 1 ? "" : "s");
    return other_cores;
}

/* The kernel keeps each process's peak, which samples can miss. But it counts from before the exec, so for a
 * job that is smaller than the harness it gives the harness's size. */
static double peak_memory(const struct usage_watch *watch, const struct process_tree *tree)
{
    const double touched_before_exec = 2e6;
    bool is_harness_size = tree->largest_process_bytes < tree->forked_bytes + touched_before_exec;
    return is_harness_size && watch->peak_bytes > 0 ? watch->peak_bytes
                                                    : fmax(watch->peak_bytes, tree->largest_process_bytes);
}

struct cpu_use usage_watch_result(const struct usage_watch *watch, const struct process_tree *tree,
                                  double seconds, struct strlist *warnings)
{
    if (!tree->all_ended || isnan(tree->cpu_seconds))
        return (struct cpu_use){ NAN, NAN, NAN, NAN, NAN };
    double cpu_seconds = fmin(watch->cpu_seconds_at_stop, tree->cpu_seconds);
    return (struct cpu_use){ peak_memory(watch, tree), cpu_seconds, cpu_seconds / seconds,
                             warn_of_disturbance(watch, tree, warnings), memory_growth(watch) };
}
