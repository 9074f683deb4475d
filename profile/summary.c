/* Beside the fields of breakdown_outline, a summary has `blocks` and `places`. Both are arrays of rows, since
 * keys would double its size.
 *
 * A block's row has its steps, the milliseconds of each phase and, with a card, five of the GPU: computing,
 * exposed communication, exposed copies, idle, and idle for data. All are sums over the block.
 *
 * A place's row has its parent or -1, lane, phase, kind, name, file, line, package and calls. Its
 * milliseconds follow: one number for each block, or for a small place their sum. */
#include "profile/summary.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "profile/blocks.h"
#include "profile/breakdown_json.h"
#include "profile/names.h"
#include "stats/describe.h"

enum { MOST_IN_LANE = 150, GPU_FIELDS = 5, PLACE_FIELDS = 9, SIGNIFICANT_DIGITS = 3 };

/* As shares of a step: a smaller place is left out, and a smaller own time is stored as one sum. */
#define SMALLEST_PLACE 0.001
#define SMALLEST_SPREAD 0.0005

/* A larger number can only be damage, and sums of such could overflow a float. */
#define LARGEST_NUMBER 1e15

static void add_number(cJSON *row, double number)
{
    cJSON_AddItemToArray(row, cJSON_CreateNumber(number));
}

static void add_rounded(cJSON *row, double number, int digits)
{
    int decimals = number > 1e-6 ? (int)fmax(0, digits - 1 - floor(log10(number))) : 0;
    add_number(row, round(number * pow(10, decimals)) / pow(10, decimals));
}

static void add_text(cJSON *row, const char *text)
{
    cJSON_AddItemToArray(row, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

static cJSON *blocks_json(const struct profile *profile, const struct blocks *blocks)
{
    cJSON *rows = cJSON_CreateArray();
    for (size_t block = 0; block < blocks->count; block++) {
        struct stretch sum = { 0 };
        for (size_t i = 0; i < profile->stretch_count; i++) {
            if (blocks->of_stretch[i] != (int)block)
                continue;
            for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
                sum.phases[phase] += profile->stretches[i].phases[phase];
            gpu_split_add(&sum.gpu, &profile->stretches[i].gpu, 1);
            sum.gpu_idle_for_data += profile->stretches[i].gpu_idle_for_data;
        }
        const double gpu[GPU_FIELDS] = { sum.gpu.compute, sum.gpu.exposed_communication, sum.gpu.exposed_copy,
                                         sum.gpu.idle, sum.gpu_idle_for_data };
        cJSON *row = cJSON_CreateArray();
        add_rounded(row, blocks->steps[block], 6);
        for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
            add_rounded(row, 1e3 * sum.phases[phase], 6);
        for (size_t i = 0; i < GPU_FIELDS && sum.gpu.total > 0; i++)
            add_rounded(row, 1e3 * gpu[i], 6);
        cJSON_AddItemToArray(rows, row);
    }
    return rows;
}

/* The seconds of each place with all below it, in all steps. With `heirs`, a place's own seconds count for
 * its heir. The caller frees them. */
static double *inclusive_seconds(const struct profile *profile, const uint32_t *heirs)
{
    double *seconds = xcalloc(profile->place_count + 1, sizeof *seconds);
    for (size_t i = 0; i < profile->place_count; i++)
        seconds[heirs ? heirs[i] : i] += place_seconds(&profile->places[i]);
    for (size_t i = profile->place_count; i--;)
        if (profile->places[i].parent != NO_PLACE)
            seconds[profile->places[i].parent] += seconds[i];
    return seconds;
}

/* A place's heir is the place that gets its time and calls in the summary, which is usually itself. But an
 * operator that is called from many lines has many places too small to keep. Their heir is the operator's
 * largest place, so that its totals stay right. The caller frees the array. */
static uint32_t *find_heirs(const struct profile *profile, double least)
{
    double *inclusive = inclusive_seconds(profile, NULL);
    uint32_t *heirs = xcalloc(profile->place_count + 1, sizeof *heirs);
    uint32_t *largest = xcalloc(profile->place_count + 1, sizeof *largest);
    struct names kinds = { 0 };
    for (uint32_t i = 0; i < profile->place_count; i++) {
        const struct tree_place *place = &profile->places[i];
        bool has_operator = place->frame.kind == FRAME_KERNEL && place->parent != NO_PLACE;
        /* A profile has one copy of each text, so the addresses stand for the names. */
        uintptr_t key[] = { place->lane, place->phase, place->frame.kind, (uintptr_t)place->frame.name,
                            has_operator ? (uintptr_t)profile->places[place->parent].frame.name : 0 };
        size_t known = kinds.count;
        uint32_t kind = heirs[i] = names_add(&kinds, key, sizeof key);
        if (kind == known || inclusive[i] > inclusive[largest[kind]])
            largest[kind] = i;
    }
    for (uint32_t i = 0; i < profile->place_count; i++) {
        enum frame_kind kind = profile->places[i].frame.kind;
        heirs[i] =
            kind != FRAME_OWN && kind != FRAME_LIBRARY && inclusive[i] <= least ? largest[heirs[i]] : i;
    }
    names_free(&kinds);
    free(largest);
    free(inclusive);
    return heirs;
}

/* A place is kept if it has more seconds than this. Only those at the ends of the tree count towards the
 * limit, since a deep stack would use it up alone. */
static double threshold_of(const struct profile *profile, const double *inclusive, enum lane lane,
                           double least)
{
    double *ends = xcalloc(profile->place_count + 1, sizeof *ends);
    bool *has_kept_child = xcalloc(profile->place_count + 1, sizeof *has_kept_child);
    size_t count = 0;
    for (size_t i = profile->place_count; i--;) {
        const struct tree_place *place = &profile->places[i];
        if (place->lane != lane || inclusive[i] <= least)
            continue;
        if (!has_kept_child[i])
            ends[count++] = inclusive[i];
        if (place->parent != NO_PLACE)
            has_kept_child[place->parent] = true;
    }
    stats_sort(ends, count);
    double threshold = count > MOST_IN_LANE ? ends[count - MOST_IN_LANE - 1] : least;
    free(ends);
    free(has_kept_child);
    return threshold;
}

struct kept_place {
    const struct tree_place *place;
    int parent;
    double seconds[MOST_BLOCKS], calls;
};

static cJSON *place_row(const struct kept_place *kept, const struct blocks *blocks, double smallest_spread)
{
    const struct tree_place *place = kept->place;
    cJSON *row = cJSON_CreateArray();
    add_number(row, kept->parent);
    add_number(row, place->lane);
    add_number(row, place->phase);
    add_number(row, place->frame.kind);
    add_text(row, place->frame.name);
    add_text(row, place->frame.file);
    add_number(row, place->frame.line);
    add_text(row, place->frame.package);
    add_rounded(row, kept->calls, SIGNIFICANT_DIGITS);
    double total = 0;
    for (size_t block = 0; block < blocks->count; block++)
        total += kept->seconds[block];
    if (total <= smallest_spread)
        add_rounded(row, 1e3 * total, SIGNIFICANT_DIGITS);
    for (size_t block = 0; total > smallest_spread && block < blocks->count; block++)
        add_rounded(row, 1e3 * kept->seconds[block], SIGNIFICANT_DIGITS);
    return row;
}

/* The time of a place that is left out goes to its heir, or to the nearest kept caller of that. */
static void add_places(cJSON *json, const struct profile *profile, const struct blocks *blocks)
{
    double all_seconds = profile_step_seconds(profile) * blocks->all_steps, thresholds[LANE_COUNT];
    uint32_t *heirs = find_heirs(profile, SMALLEST_PLACE * all_seconds);
    double *inclusive = inclusive_seconds(profile, heirs);
    cJSON *omitted = json_set(json, "omitted_ms", cJSON_CreateArray());
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        thresholds[lane] = threshold_of(profile, inclusive, lane, SMALLEST_PLACE * all_seconds);
        add_rounded(omitted, 1e3 * fmax(profile->omitted[lane], thresholds[lane] / blocks->all_steps),
                    SIGNIFICANT_DIGITS);
    }
    struct kept_place *kept = NULL;
    size_t count = 0;
    int *homes = xcalloc(profile->place_count + 1, sizeof *homes);
    for (size_t i = 0; i < profile->place_count; i++) {
        const struct tree_place *place = &profile->places[i];
        homes[i] = place->parent == NO_PLACE ? -1 : homes[place->parent];
        if (inclusive[i] > thresholds[place->lane]) {
            *ARRAY_PUSH(kept, count) = (struct kept_place){ place, homes[i] };
            homes[i] = (int)count - 1;
        }
    }
    for (size_t i = 0; kept && i < profile->place_count; i++) {
        if (homes[heirs[i]] < 0)
            continue;
        struct kept_place *home = &kept[homes[heirs[i]]];
        blocks_add_place(blocks, &profile->places[i], 1, home->seconds);
        home->calls += home->place == &profile->places[heirs[i]] ? profile->places[i].calls : 0;
    }
    cJSON *rows = json_set(json, "places", cJSON_CreateArray());
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(rows, place_row(&kept[i], blocks, SMALLEST_SPREAD * all_seconds));
    free(homes);
    free(heirs);
    free(kept);
    free(inclusive);
}

cJSON *profile_summary(const struct profile *profile)
{
    struct breakdown breakdown = breakdown_of(profile);
    cJSON *json = breakdown_outline(&breakdown);
    breakdown_free(&breakdown);
    json_set_rounded(json, "gpu_lag_ms", 1e3 * profile->card_lag, 3);
    json_set_number(json, "workers", profile->workers);
    json_set_number(json, "samples_per_step", profile->samples_per_step);
    json_set_number(json, "tokens_per_step", profile->tokens_per_step);
    json_set_number(json, "flops_per_step", profile->flops_per_step);
    json_set(json, "packages", json_from_strlist(&profile->packages));
    json_set(json, "settings", json_from_strlist(&profile->settings));
    struct blocks blocks = blocks_of(profile, MOST_BLOCKS);
    json_set(json, "blocks", blocks_json(profile, &blocks));
    if (blocks.count)
        add_places(json, profile, &blocks);
    free(blocks.of_stretch);
    return json;
}

/* Reads `count` amounts from *item on. */
static bool read_amounts(const cJSON *item, double *amounts, size_t count)
{
    size_t i = 0;
    for (; item && i < count; item = item->next) {
        if (!cJSON_IsNumber(item) || !(item->valuedouble >= 0 && item->valuedouble < LARGEST_NUMBER))
            return false;
        amounts[i++] = item->valuedouble;
    }
    return i == count;
}

static bool read_block(struct profile *profile, const cJSON *row)
{
    double amounts[1 + PHASE_COUNT + GPU_FIELDS] = { 0 };
    size_t count = cJSON_IsArray(row) ? (size_t)cJSON_GetArraySize(row) : 0;
    if ((count != 1 + PHASE_COUNT && count != COUNT_OF(amounts)) ||
        !read_amounts(row->child, amounts, count) || amounts[0] < 1e-6)
        return false;
    size_t number = profile_add_stretch(profile, amounts[0], 0);
    struct stretch *stretch = &profile->stretches[number];
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        stretch->seconds += stretch->phases[phase] = amounts[1 + phase] / 1e3;
    const double *gpu = &amounts[1 + PHASE_COUNT];
    gpu_split_add(&stretch->gpu,
                  &(struct gpu_split){ gpu[0], gpu[1], gpu[2], gpu[3], gpu[0] + gpu[1] + gpu[2] + gpu[3] },
                  1e-3);
    stretch->gpu_idle_for_data = gpu[4] / 1e3;
    return profile->stretch_count <= MOST_BLOCKS;
}

static bool read_whole(const cJSON *item, double least, double end, int *out)
{
    if (!item || !cJSON_IsNumber(item) || !(item->valuedouble >= least && item->valuedouble < end))
        return false;
    *out = (int)item->valuedouble;
    return true;
}

/* `numbers` has the place of each row before this one, and gets this row's. */
static bool read_place(struct profile *profile, const cJSON *row, uint32_t *numbers, size_t position,
                       double steps)
{
    size_t size = cJSON_IsArray(row) ? (size_t)cJSON_GetArraySize(row) : 0;
    if (!profile->stretch_count ||
        (size != PLACE_FIELDS + 1 && size != PLACE_FIELDS + profile->stretch_count))
        return false;
    const cJSON *fields[PLACE_FIELDS + 1] = { row->child };
    for (size_t i = 1; i < COUNT_OF(fields); i++)
        fields[i] = fields[i - 1]->next;
    int parent = 0, lane = 0, phase = 0, kind = 0;
    double calls = 0, ms[MOST_BLOCKS] = { 0 };
    struct frame frame = { .name = cJSON_GetStringValue(fields[4]),
                           .file = cJSON_GetStringValue(fields[5]),
                           .package = cJSON_GetStringValue(fields[7]) };
    if (!read_whole(fields[0], -1, (double)position, &parent) ||
        !read_whole(fields[1], 0, LANE_COUNT, &lane) || !read_whole(fields[2], 0, PHASE_COUNT, &phase) ||
        !read_whole(fields[3], 0, FRAME_WAIT + 1, &kind) || !frame.name ||
        !read_whole(fields[6], INT32_MIN, INT32_MAX + 1.0, &frame.line) ||
        !read_amounts(fields[8], &calls, 1) || !read_amounts(fields[PLACE_FIELDS], ms, size - PLACE_FIELDS) ||
        (parent >= 0 && (size_t)parent >= position))
        return false;
    frame.kind = (enum frame_kind)kind;
    numbers[position] = profile_place(profile, parent < 0 ? NO_PLACE : numbers[parent], (enum lane)lane,
                                      (enum phase)phase, &frame);
    for (size_t block = 0; block < profile->stretch_count; block++) {
        double share = profile->stretches[block].steps / steps;
        profile_add_time(profile, block, numbers[position],
                         (size == PLACE_FIELDS + 1 ? share * ms[0] : ms[block]) / 1e3, share * calls);
    }
    return true;
}

static bool read_rows(struct profile *profile, const cJSON *summary, struct error *err)
{
    const cJSON *blocks = json_get(summary, "blocks"), *places = json_get(summary, "places");
    if (!blocks || !cJSON_IsArray(blocks))
        return fail(err, "the stored profile is damaged: it has no blocks");
    double steps = 0;
    for (const cJSON *row = blocks->child; row; row = row->next) {
        if (!read_block(profile, row))
            return fail(err, "the stored profile is damaged: a block is not as it should be");
        steps += profile->stretches[profile->stretch_count - 1].steps;
    }
    uint32_t *numbers = xcalloc((size_t)cJSON_GetArraySize(places) + 1, sizeof *numbers);
    size_t count = 0;
    const cJSON *row = places ? places->child : NULL;
    while (row && read_place(profile, row, numbers, count++, steps))
        row = row->next;
    free(numbers);
    return !row || fail(err, "the stored profile is damaged: place %zu is not as it should be", count);
}

static double seconds_at(const cJSON *json, const char *path)
{
    return fmin(fmax(0, json_number(json, path)), LARGEST_NUMBER) / 1e3;
}

static struct gpu_split read_split(const cJSON *json)
{
    return (struct gpu_split){ seconds_at(json, "gpu.compute_ms"),
                               seconds_at(json, "gpu.exposed_communication_ms"),
                               seconds_at(json, "gpu.exposed_copy_ms"), seconds_at(json, "gpu.idle_ms"),
                               seconds_at(json, "gpu.total_ms") };
}

static int read_rank(const cJSON *json, const char *key)
{
    int rank = -1;
    read_whole(json_get(json, key), 0, INT32_MAX, &rank);
    return rank;
}

static void read_texts(const cJSON *array, struct strlist *texts)
{
    for (const cJSON *item = array ? array->child : NULL; item; item = item->next)
        if (cJSON_IsString(item))
            strlist_add(texts, item->valuestring);
}

struct profile *profile_from_summary(const cJSON *summary, struct error *err)
{
    struct profile *profile = profile_new();
    if (!read_rows(profile, summary, err)) {
        profile_free(profile);
        return NULL;
    }
    profile->unmarked = profile->stretch_count && json_number(summary, "steps") == 0;
    profile->gpu = read_split(summary);
    profile->card_lag = seconds_at(summary, "gpu_lag_ms");
    profile->rank = read_rank(summary, "rank");
    profile->slow_rank = read_rank(summary, "slow_rank");
    const cJSON *ranks = json_get(summary, "ranks"), *omitted = json_get(summary, "omitted_ms");
    for (const cJSON *rank = ranks ? ranks->child : NULL; rank; rank = rank->next)
        *ARRAY_PUSH(profile->ranks, profile->rank_count) =
            (struct rank_profile){ read_rank(rank, "rank"), json_number(rank, "steps"),
                                   json_number(rank, "step_ms") / 1e3, seconds_at(rank, "waiting_ms"),
                                   read_split(rank) };
    read_amounts(omitted ? omitted->child : NULL, profile->omitted, LANE_COUNT);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        profile->omitted[lane] /= 1e3;
    profile->workers = json_number(summary, "workers");
    profile->samples_per_step = json_number(summary, "samples_per_step");
    profile->tokens_per_step = json_number(summary, "tokens_per_step");
    profile->flops_per_step = json_number(summary, "flops_per_step");
    read_texts(json_get(summary, "packages"), &profile->packages);
    read_texts(json_get(summary, "settings"), &profile->settings);
    return profile;
}
