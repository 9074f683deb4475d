/* A gain is time that a step takes more than before, and an entry is an operator or a function (tally.h).
 * Each phase is explained on its own. If a few entries hold most of its gain, they are the causes. If the
 * gain is spread over many, the cause is what encloses them: a function of the user's, or the phase. */
#include "profile/compare/attribute.h"

#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "profile/compare/facts.h"
#include "profile/compare/locate.h"

/* The share of its phase's gain that an entry needs, to be a cause of its own. */
#define MAJOR_SHARE 0.25

/* A card that is busy for this share of a step sets its pace. */
#define SATURATED 0.9

struct attribution {
    const struct noise *noise;
    const struct tally *tally;
    struct causes *causes;
    struct strlist changed_packages;
    double listed; /* seconds a step */
};

/* The entries that each hold a major share of a phase's gain, and their sum. */
struct majors {
    uint32_t *entries;
    size_t count;
    struct block_times time;
};

static char *text_if_found(struct frame frame)
{
    return frame.name ? frame_text(&frame) : NULL;
}

static struct change_cause *add_time(struct attribution *attribution, enum cause_kind kind, char *name,
                                     const struct search *search, const struct block_times *time)
{
    struct change_cause *cause = causes_add(attribution->causes, kind, name);
    cause->before = 1e3 * fmax(0, tally_mean(attribution->tally, time, BEFORE));
    cause->after = 1e3 * fmax(0, tally_mean(attribution->tally, time, AFTER));
    cause->ms_per_step = cause->after - cause->before;
    cause->phase = search->phase;
    cause->lane = search->lane;
    cause->rank = attribution->tally->profiles[cause->ms_per_step >= 0 ? AFTER : BEFORE]->slow_rank;
    return cause;
}

/* Call it after adding a cause. If the time was gained in the code of a package whose version changed, the
 * two causes become one, which names the package. */
static void finish_cause(struct attribution *attribution, struct search search)
{
    struct causes *causes = attribution->causes;
    struct change_cause *cause = &causes->items[causes->count - 1];
    attribution->listed += cause->ms_per_step / 1e3;
    if (search.lane == LANE_OPERATORS)
        search = (struct search){ attribution->noise, LANE_PYTHON, search.phase, NO_NAME, search.gain };
    if (!attribution->changed_packages.count || !attribution->tally->both_have[search.lane])
        return;
    struct frame function = locate_inside(&search, &attribution->changed_packages);
    for (struct change_cause *package = causes->items; function.name && package < cause; package++) {
        if (package->kind != CAUSE_PACKAGE || !text_equal(package->name, function.package) ||
            !isnan(package->ms_per_step))
            continue;
        struct change_cause old = *cause;
        bool names_site = old.kind == CAUSE_FUNCTION && !old.site;
        cause->kind = CAUSE_PACKAGE;
        cause->name = package->name;
        cause->before_text = package->before_text;
        cause->after_text = package->after_text;
        cause->site = names_site ? xstrdup(old.name) : old.site;
        cause->inside = old.kind == CAUSE_OPERATOR ? xstrdup(old.name) : frame_text(&function);
        free(old.name);
        free(old.inside);
        *package = *cause;
        causes->count--;
        return;
    }
}

/* The GPU's lane counts calls of kernels, so an operator's calls are taken from the host's lane. */
static void set_calls(const struct tally *tally, const struct entry *entry, struct change_cause *cause)
{
    enum lane lane = entry->frame->kind == FRAME_OPERATOR ? LANE_OPERATORS : entry->lane;
    for (const struct entry *other = tally->entries; other < tally->entries + tally->entry_count; other++) {
        if (other->lane == lane && other->phase == entry->phase && other->key == entry->key &&
            other->calls[BEFORE] + other->calls[AFTER] > 0) {
            cause->calls_before = other->calls[BEFORE];
            cause->calls_after = other->calls[AFTER];
        }
    }
}

static struct search search_for(const struct attribution *attribution, uint32_t number)
{
    const struct entry *entry = &attribution->tally->entries[number];
    return (struct search){ attribution->noise, entry->lane, entry->phase, number,
                            noise_own_gain(attribution->noise, &entry->time, entry->lane) };
}

/* Adds the entry as a cause. If it is the training loop itself, whose name would tell the user nothing, the
 * library function that it called is named instead. */
static struct change_cause *add_entry(struct attribution *attribution, uint32_t number)
{
    const struct entry *entry = &attribution->tally->entries[number];
    struct search search = search_for(attribution, number);
    struct frame site = locate_site(&search), inside = locate_inside(&search, NULL);
    bool is_operator = entry->lane == LANE_OPERATORS || entry->lane == LANE_GPU;
    if (!is_operator &&
        (!entry->frame || (inside.file && locate_is_loop(attribution->tally, entry->frame)))) {
        struct change_cause *cause =
            add_time(attribution, CAUSE_FUNCTION, frame_text(&inside), &search, &entry->time);
        cause->site = text_if_found(site);
        return cause;
    }
    struct frame function = { 0 };
    if (!is_operator)
        function = locate_function(&search);
    char *name = frame_text(function.name ? &function : entry->frame);
    struct change_cause *cause =
        add_time(attribution, is_operator ? CAUSE_OPERATOR : CAUSE_FUNCTION, name, &search, &entry->time);
    cause->site = is_operator ? text_if_found(site) : NULL;
    cause->inside = entry->frame->kind == FRAME_KERNEL ? NULL : text_if_found(inside);
    set_calls(attribution->tally, entry, cause);
    return cause;
}

/* Where a loader has workers, the training thread's functions in PHASE_DATA only wait for them. */
static bool knows_functions(const struct tally *tally, enum phase phase)
{
    return tally->both_have[LANE_PYTHON] && !(phase == PHASE_DATA && tally->either_has[LANE_WORKERS]);
}

static bool can_be_named(const struct attribution *attribution, uint32_t number)
{
    const struct entry *entry = &attribution->tally->entries[number];
    if (entry->lane == LANE_PYTHON && !knows_functions(attribution->tally, entry->phase))
        return false;
    struct search search = search_for(attribution, number);
    return entry->frame || locate_inside(&search, NULL).name;
}

/* `lane` is LANE_PYTHON for all of the training thread, operators included. */
static struct majors find_majors(const struct attribution *attribution, enum lane lane, enum phase phase,
                                 double gain)
{
    struct majors majors = { 0 };
    for (uint32_t i = 0; i < attribution->tally->entry_count; i++) {
        const struct entry *entry = &attribution->tally->entries[i];
        if ((entry->lane == LANE_OPERATORS ? LANE_PYTHON : entry->lane) != lane ||
            (entry->phase != phase && lane != LANE_WORKERS))
            continue;
        if (fabs(noise_own_gain(attribution->noise, &entry->time, lane)) >= MAJOR_SHARE * fabs(gain) &&
            noise_entry_is_clear(attribution->noise, i) && can_be_named(attribution, i)) {
            *ARRAY_PUSH(majors.entries, majors.count) = i;
            block_times_add(&majors.time, &entry->time, 1);
        }
    }
    return majors;
}

/* Host and card work side by side, and only the one that the other waits for lengthens the step. */
static bool sets_the_pace(const struct attribution *attribution, enum lane lane, double gain)
{
    const struct tally *tally = attribution->tally;
    if (!tally->both_have[LANE_GPU] || !attribution->noise->tests)
        return true;
    enum side slow = gain > 0 ? AFTER : BEFORE;
    double direction = gain > 0 ? 1 : -1;
    bool saturated =
        tally_mean(tally, &tally->card_idle, slow) < (1 - SATURATED) * tally_mean(tally, &tally->whole, slow);
    if (lane == LANE_GPU)
        return saturated || direction * tally_gain(tally, &tally->waits) > attribution->noise->floor;
    return !saturated || direction * tally_gain(tally, &tally->card_idle) > attribution->noise->floor;
}

/* For a gain that no single entry holds. `is_rest` says that other causes of this phase are listed. */
static void add_spread_gain(struct attribution *attribution, enum lane lane, enum phase phase,
                            const struct block_times *time, bool is_rest)
{
    struct search search = { attribution->noise, lane, phase, NO_NAME,
                             noise_own_gain(attribution->noise, time, lane) };
    if (!sets_the_pace(attribution, lane, search.gain))
        return;
    bool looks_for_function = !is_rest && phase != PHASE_COMMUNICATION && lane == LANE_PYTHON &&
                              knows_functions(attribution->tally, phase);
    struct frame function = looks_for_function ? locate_enclosing(&search) : (struct frame){ 0 };
    bool names_function =
        function.name && (phase == PHASE_OTHER || !locate_is_loop(attribution->tally, &function));
    struct change_cause *cause =
        names_function ? add_time(attribution, CAUSE_FUNCTION, frame_text(&function), &search, time)
                       : add_time(attribution, CAUSE_PHASE, xstrdup(phase_names[phase]), &search, time);
    cause->is_rest = is_rest;
    if (!names_function) {
        cause->lane = lane == LANE_GPU ? LANE_GPU : LANE_COUNT;
        cause->site = text_if_found(function);
    }
    finish_cause(attribution, search);
}

static void explain_phase(struct attribution *attribution, enum lane lane, enum phase phase)
{
    const struct noise *noise = attribution->noise;
    const struct block_times *time =
        lane == LANE_GPU ? &attribution->tally->card[phase] : &attribution->tally->host[phase];
    double gain = noise_own_gain(noise, time, lane);
    /* Communication is named only as a phase: the call in which a rank happens to wait is not the cause. */
    struct majors majors = { 0 };
    if (phase != PHASE_COMMUNICATION)
        majors = find_majors(attribution, lane, phase, gain);
    struct block_times rest = *time;
    block_times_add(&rest, &majors.time, -1);
    bool rest_is_clear = noise_phase_is_clear(noise, &rest, lane, phase);
    if (rest_is_clear && noise_own_gain(noise, &rest, lane) / gain > 0.5 &&
        noise_phase_is_clear(noise, time, lane, phase)) {
        add_spread_gain(attribution, lane, phase, time, false);
    } else {
        for (size_t i = 0; i < majors.count; i++) {
            struct search search = search_for(attribution, majors.entries[i]);
            if (sets_the_pace(attribution, lane, search.gain)) {
                add_entry(attribution, majors.entries[i]);
                finish_cause(attribution, search);
            }
        }
        if (rest_is_clear)
            add_spread_gain(attribution, lane, phase, &rest, true);
    }
    free(majors.entries);
}

/* The seconds that slower loader workers add to a step. That is the longer wait for data. But workers that
 * share cores with the training slow all of it, so if more of the step's gain is unexplained, it is that. */
static double cost_of_workers(const struct attribution *attribution)
{
    const struct tally *tally = attribution->tally;
    const struct block_times *data = &tally->host[PHASE_DATA];
    double step = noise_step_gain(attribution->noise), left = step - attribution->listed;
    double waited =
        noise_phase_is_clear(attribution->noise, data, LANE_PYTHON, PHASE_DATA) ? tally_gain(tally, data) : 0;
    bool much_is_left = noise_step_is_clear(attribution->noise) && left / step > MAJOR_SHARE;
    return much_is_left && fabs(left) > fabs(waited) ? left : waited;
}

static bool explain_workers(struct attribution *attribution)
{
    const struct tally *tally = attribution->tally;
    double cost = tally->both_have[LANE_WORKERS] ? cost_of_workers(attribution) : 0;
    if (cost == 0)
        return false;
    struct block_times all = { 0 };
    for (const struct entry *entry = tally->entries; entry < tally->entries + tally->entry_count; entry++)
        block_times_add(&all, &entry->time, entry->lane == LANE_WORKERS);
    struct majors majors = find_majors(attribution, LANE_WORKERS, PHASE_DATA,
                                       noise_own_gain(attribution->noise, &all, LANE_WORKERS));
    double gain = 0; /* in units of the cost */
    for (size_t i = 0; i < majors.count; i++)
        gain += fmax(0, tally_gain(tally, &tally->entries[majors.entries[i]].time) / cost);
    bool explains = gain >= MAJOR_SHARE;
    for (size_t i = 0; explains && i < majors.count; i++) {
        if (tally_gain(tally, &tally->entries[majors.entries[i]].time) / cost <= 0)
            continue;
        add_entry(attribution, majors.entries[i])->ms_per_step /= fmax(1, gain);
        finish_cause(attribution, search_for(attribution, majors.entries[i]));
    }
    free(majors.entries);
    return explains;
}

void attribute_times(const struct noise *noise, struct causes *causes)
{
    struct attribution attribution = { noise, noise->tally, causes };
    for (size_t i = 0; i < causes->count; i++) {
        const struct change_cause *cause = &causes->items[i];
        if (cause->kind == CAUSE_PACKAGE && cause->before_text && cause->after_text)
            strlist_add(&attribution.changed_packages, cause->name);
    }
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        if (phase != PHASE_DATA)
            explain_phase(&attribution, LANE_PYTHON, phase);
        if (noise->tally->both_have[LANE_GPU])
            explain_phase(&attribution, LANE_GPU, phase);
    }
    if (!explain_workers(&attribution))
        explain_phase(&attribution, LANE_PYTHON, PHASE_DATA);
    strlist_free(&attribution.changed_packages);
}
