#include "harness/telemetry/gpu_watch.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/telemetry/nvml.h"

static const double throttled_share_to_warn = 0.05;

struct time_mean {
    double sum, seconds;
};

/* How sure it is that the run used a card. The run's cards are those with the strongest kind that occurs. */
enum evidence_of_use {
    NO_EVIDENCE,
    BECAME_BUSY, /* a card that the job can see; in a container the driver's pids are not ours */
    OWN_PROCESS,
};

struct watched_gpu {
    const struct gpu *gpu;
    bool visible;
    bool busy_for_others; /* before the start, and the job was not told to use it */
    enum evidence_of_use evidence;
    struct pid_list processes_before;
    bool shared;
    struct gpu_reading previous;
    double peak_memory_bytes;
    double energy_joules;
    struct time_mean utilization, power, throttled;
};

struct gpu_watch {
    const struct gpu_inventory *inventory;
    struct watched_gpu *gpus;
    double previous_time;
    bool was_training;
};

static bool all_alike(const struct gpu_inventory *inventory)
{
    for (size_t i = 1; i < inventory->count; i++)
        if (strcmp(inventory->gpus[i].name, inventory->gpus[0].name) != 0)
            return false;
    return true;
}

/* CUDA numbers the fastest card first and NVML goes by the bus, so a number names a UUID only where the two
 * orders agree. Elsewhere any card may be meant, and the evidence decides. */
static bool is_visible(const struct gpu_inventory *inventory, size_t index, const char *visible,
                       const char *order)
{
    bool numbers_agree = text_equal(order, "PCI_BUS_ID") || all_alike(inventory);
    bool found = !visible;
    struct strlist entries = { 0 };
    strlist_split(&entries, visible ? visible : "", ',');
    for (size_t i = 0; i < entries.count; i++) {
        long number;
        if (parse_long(entries.items[i], &number))
            found |= number >= 0 && (!numbers_agree || (size_t)number == index);
        else
            found |= text_starts_with(entries.items[i], "MIG-") ||
                     text_starts_with(inventory->gpus[index].uuid, entries.items[i]);
    }
    strlist_free(&entries);
    return found;
}

struct gpu_watch *gpu_watch_start(const char *visible, const char *order)
{
    struct error absent;
    const struct gpu_inventory *inventory = nvml_inventory(&absent);
    if (!inventory || !inventory->count)
        return NULL;

    struct gpu_watch *watch = xcalloc(1, sizeof *watch);
    watch->inventory = inventory;
    watch->gpus = xcalloc(inventory->count, sizeof *watch->gpus);
    for (size_t i = 0; i < inventory->count; i++) {
        struct watched_gpu *watched = &watch->gpus[i];
        watched->gpu = &inventory->gpus[i];
        watched->visible = is_visible(inventory, i, visible, order);
        watched->processes_before = nvml_processes(watched->gpu);
        watched->previous = nvml_read(watched->gpu);
        watched->busy_for_others = !visible && watched->previous.utilization_percent > 0;
        watched->peak_memory_bytes = NAN;
    }
    watch->previous_time = clock_monotonic();
    return watch;
}

static void weigh_evidence(struct watched_gpu *watched, const struct pid_list *members)
{
    struct pid_list processes = nvml_processes(watched->gpu);
    enum evidence_of_use found = NO_EVIDENCE;
    if (watched->visible && !watched->busy_for_others && !processes.count &&
        nvml_read(watched->gpu).utilization_percent > 0)
        found = BECAME_BUSY;
    for (size_t i = 0; i < processes.count; i++) {
        if (pid_list_contains(members, processes.items[i]))
            found = OWN_PROCESS;
        else if (pid_list_contains(&watched->processes_before, processes.items[i]))
            watched->shared = true;
        else if (watched->visible && found == NO_EVIDENCE)
            found = BECAME_BUSY;
    }
    if (found > watched->evidence)
        watched->evidence = found;
    free(processes.items);
}

static void add_to_mean(struct time_mean *mean, double value, double seconds)
{
    if (isnan(value))
        return;
    mean->sum += value * seconds;
    mean->seconds += seconds;
}

static double mean_of(struct time_mean mean)
{
    return mean.seconds > 0 ? mean.sum / mean.seconds : NAN;
}

static void take_reading(struct watched_gpu *watched, double seconds, bool training)
{
    struct gpu_reading now = nvml_read(watched->gpu);
    /* The card's own counter misses nothing between samples; older cards have only the momentary power. */
    double joules = now.energy_joules - watched->previous.energy_joules;
    if (isnan(joules))
        joules = now.power_watts * seconds;
    watched->energy_joules += joules;
    watched->peak_memory_bytes = fmax(watched->peak_memory_bytes, now.memory_bytes);
    if (training) {
        add_to_mean(&watched->utilization, now.utilization_percent, seconds);
        add_to_mean(&watched->power, joules / seconds, seconds);
        add_to_mean(&watched->throttled, now.throttled, seconds);
    }
    watched->previous = now;
}

void gpu_watch_sample(struct gpu_watch *watch, const struct pid_list *members, bool training)
{
    if (!watch)
        return;
    double now = clock_monotonic();
    for (size_t i = 0; i < watch->inventory->count; i++) {
        struct watched_gpu *watched = &watch->gpus[i];
        weigh_evidence(watched, members);
        if (watched->visible || watched->evidence)
            take_reading(watched, now - watch->previous_time, training && watch->was_training);
    }
    watch->previous_time = now;
    watch->was_training = training;
}

void gpu_watch_finish(struct gpu_watch *watch)
{
    for (size_t i = 0; watch && i < watch->inventory->count; i++)
        if (watch->gpus[i].evidence)
            take_reading(&watch->gpus[i], clock_monotonic() - watch->previous_time, false);
}

bool gpu_watch_saw_training(const struct gpu_watch *watch)
{
    return watch && watch->was_training;
}

static struct gpu_use add_up(const struct gpu_watch *watch, enum evidence_of_use evidence,
                             struct strlist *warnings)
{
    struct gpu_use use = { .driver = watch->inventory->driver,
                           .peak_memory_bytes = NAN,
                           .throttled_share = NAN };
    struct strlist names = { 0 };
    for (size_t i = 0; i < watch->inventory->count; i++) {
        const struct watched_gpu *watched = &watch->gpus[i];
        if (watched->evidence != evidence)
            continue;
        strlist_add(&use.uuids, watched->gpu->uuid);
        if (!strlist_contains(&names, watched->gpu->name))
            strlist_add(&names, watched->gpu->name);
        use.utilization_percent += mean_of(watched->utilization);
        use.mean_power_watts += mean_of(watched->power);
        use.energy_joules += watched->energy_joules;
        use.peak_memory_bytes = fmax(use.peak_memory_bytes, watched->peak_memory_bytes);
        use.throttled_share = fmax(use.throttled_share, mean_of(watched->throttled));
        if (watched->shared)
            strlist_add(warnings, "another process was using a GPU of this run");
    }
    use.utilization_percent /= (double)use.uuids.count;
    use.name = strlist_join(&names, " + ");
    strlist_free(&names);
    return use;
}

struct gpu_use gpu_watch_result(const struct gpu_watch *watch, const struct speed *speed,
                                struct strlist *warnings)
{
    enum evidence_of_use strongest = NO_EVIDENCE;
    for (size_t i = 0; watch && i < watch->inventory->count; i++)
        if (watch->gpus[i].evidence > strongest)
            strongest = watch->gpus[i].evidence;
    if (strongest == NO_EVIDENCE)
        return (struct gpu_use){ .name = NULL };
    struct gpu_use use = add_up(watch, strongest, warnings);

    /* The speed must be that of these very cards: not a cluster's, nor one card's of several. */
    bool comparable =
        speed->unit == unit_of_rate(WORK_SAMPLES) && fmax(speed->cards, 1) == (double)use.uuids.count;
    use.joules_per_sample = comparable ? use.mean_power_watts / speed->interval.value : NAN;
    if (use.throttled_share > throttled_share_to_warn)
        strlist_printf(warnings, "a GPU was throttled by power or heat for %.0f%% of the run",
                       100 * use.throttled_share);
    return use;
}

void gpu_watch_free(struct gpu_watch *watch)
{
    if (!watch)
        return;
    for (size_t i = 0; i < watch->inventory->count; i++)
        free(watch->gpus[i].processes_before.items);
    free(watch->gpus);
    free(watch);
}
