#include "harness/telemetry/gpu_watch.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/telemetry/gpu_users.h"

/* A busy card touches its power limit now and then, which is not worth a warning. */
static const double throttled_share_to_warn = 0.05;

struct time_mean {
    double sum, seconds;
};

struct watched_gpu {
    struct gpu_users users;
    struct gpu_status previous;
    double peak_memory_bytes; /* of the whole card */
    double energy_joules;
    struct time_mean utilization, power, throttled;
};

struct gpu_watch {
    const struct gpu_inventory *inventory;
    struct watched_gpu *gpus; /* a card that is split has its instances here in its place */
    size_t count;
    double previous_time;
    bool was_training;
};

static bool all_alike(const struct gpu_inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++)
        if (inventory->gpus[i].instance_count ||
            strcmp(inventory->gpus[i].name, inventory->gpus[0].name) != 0)
            return false;
    return true;
}

/* Whether an entry of CUDA_VISIBLE_DEVICES names `gpu`, which is the card or one of its MIG instances. An
 * instance may also be named MIG-<card's UUID>/<number>/<number>. If we cannot see a card's instances, any
 * MIG- entry may be one of them. */
static bool is_named(const char *entry, const struct gpu *card, const struct gpu *gpu)
{
    return text_starts_with(gpu->uuid, entry) || text_starts_with(card->uuid, entry) ||
           (text_starts_with(entry, "MIG-") && (gpu == card || strstr(entry, card->uuid)));
}

/* CUDA numbers the fastest card first and NVML goes by the bus, so a number names a UUID only where the two
 * orders agree. Elsewhere every card counts as visible, and its processes show whether the job uses it. */
static bool is_visible(const struct gpu_inventory *inventory, size_t index, const struct gpu *gpu,
                       const char *visible, const char *order)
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
            found |= is_named(entries.items[i], &inventory->gpus[index], gpu);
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
    for (size_t i = 0; i < inventory->count; i++) {
        const struct gpu *card = &inventory->gpus[i];
        for (size_t j = 0; j == 0 || j < card->instance_count; j++) {
            const struct gpu *gpu = card->instance_count ? &card->instances[j] : card;
            *ARRAY_PUSH(watch->gpus, watch->count) = (struct watched_gpu){
                .users = gpu_users_start(gpu, is_visible(inventory, i, gpu, visible, order), visible != NULL),
                .previous = nvml_read(gpu),
                .peak_memory_bytes = NAN,
            };
        }
    }
    watch->previous_time = clock_monotonic();
    return watch;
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

static void sample_gpu(struct watched_gpu *watched, double seconds, bool training)
{
    struct gpu_status now = nvml_read(watched->users.gpu);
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
    for (size_t i = 0; i < watch->count; i++) {
        struct watched_gpu *watched = &watch->gpus[i];
        gpu_users_look(&watched->users, members, watch->was_training);
        if (watched->users.visible || watched->users.evidence)
            sample_gpu(watched, now - watch->previous_time, training && watch->was_training);
    }
    watch->previous_time = now;
    watch->was_training = training;
}

void gpu_watch_finish(struct gpu_watch *watch)
{
    for (size_t i = 0; watch && i < watch->count; i++)
        if (watch->gpus[i].users.evidence)
            sample_gpu(&watch->gpus[i], clock_monotonic() - watch->previous_time, false);
}

bool gpu_watch_missed_nothing(const struct gpu_watch *watch)
{
    for (size_t i = 0; watch && i < watch->count; i++)
        if (watch->gpus[i].users.in_doubt)
            return false;
    return watch && watch->was_training;
}

static struct gpu_use add_up(const struct gpu_watch *watch, enum evidence_of_use evidence,
                             struct strlist *warnings)
{
    struct gpu_use use = { .driver = watch->inventory->driver,
                           .peak_memory_bytes = NAN,
                           .throttled_share = NAN };
    struct strlist names = { 0 };
    bool shared = false, memory_known = true;
    for (size_t i = 0; i < watch->count; i++) {
        const struct watched_gpu *watched = &watch->gpus[i];
        if (watched->users.evidence != evidence)
            continue;
        strlist_add(&use.uuids, watched->users.gpu->uuid);
        if (!strlist_contains(&names, watched->users.gpu->name))
            strlist_add(&names, watched->users.gpu->name);
        use.utilization_percent += mean_of(watched->utilization);
        use.mean_power_watts += mean_of(watched->power);
        use.energy_joules += watched->energy_joules;
        double bytes = gpu_users_peak_bytes(&watched->users, watched->peak_memory_bytes);
        memory_known = memory_known && !isnan(bytes);
        use.peak_memory_bytes = memory_known ? fmax(use.peak_memory_bytes, bytes) : NAN;
        use.throttled_share = fmax(use.throttled_share, mean_of(watched->throttled));
        shared = shared || gpu_users_shared(&watched->users);
    }
    if (shared)
        strlist_add(warnings, "another process was using a GPU of this run; choose a free one with --gpus");
    use.utilization_percent /= (double)use.uuids.count;
    use.name = strlist_join(&names, " + ");
    strlist_free(&names);
    return use;
}

struct gpu_use gpu_watch_result(const struct gpu_watch *watch, const struct speed *speed,
                                struct strlist *warnings)
{
    enum evidence_of_use strongest = NO_EVIDENCE;
    for (size_t i = 0; watch && i < watch->count; i++)
        if (watch->gpus[i].users.evidence > strongest)
            strongest = watch->gpus[i].users.evidence;
    if (strongest == NO_EVIDENCE)
        return (struct gpu_use){ .name = NULL };
    struct gpu_use use = add_up(watch, strongest, warnings);

    /* The speed must be that of these very cards: not a cluster's, nor one card's of several. */
    bool comparable =
        speed->unit == unit_of_rate(WORK_SAMPLES) && fmax(speed->cards, 1) == (double)use.uuids.count;
    use.joules_per_sample = comparable ? use.mean_power_watts / speed->interval.value : NAN;
    if (use.throttled_share > throttled_share_to_warn)
        strlist_printf(
            warnings,
            "a GPU was throttled by power or heat for %.0f%% of the run; check its cooling and power limit",
            100 * use.throttled_share);
    return use;
}

void gpu_watch_free(struct gpu_watch *watch)
{
    if (!watch)
        return;
    for (size_t i = 0; i < watch->count; i++)
        gpu_users_free(&watch->gpus[i].users);
    free(watch->gpus);
    free(watch);
}
