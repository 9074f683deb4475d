/* Finds the series that are one benchmark on different numbers of cards, on one kind of hardware and branch.
 */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "publish/dashboard/parts.h"
#include "results/log_name.h"
#include "results/stored_speed.h"

struct member {
    size_t index; /* in the report */
    const struct gate_result *result;
    const struct run_row *run; /* the newest good one */
    char *family;
};

static const struct run_row *newest_good_run(const struct gate_result *result)
{
    for (size_t i = result->series ? result->series->run_count : 0; i-- > 0;) {
        const struct run_row *run = &result->series->runs[i];
        if (run_is_counted(run) && speed_of_run(&run->speeds).unit)
            return run;
    }
    return NULL;
}

static int compare_groups(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    const char *pairs[][2] = {
        { a->family, b->family },
        { a->result->series->hardware, b->result->series->hardware },
        { a->result->series->branch, b->result->series->branch },
        { a->result->series->base_branch, b->result->series->base_branch },
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        int order = strcmp(pairs[i][0], pairs[i][1]);
        if (order)
            return order;
    }
    return 0;
}

static int compare_cards(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    double first = fmax(a->run->speeds.cards, 0), second = fmax(b->run->speeds.cards, 0);
    return first != second ? (first > second) - (first < second) : strcmp(a->result->name, b->result->name);
}

/* The steady speed if all of them have one, else the ips that they share. */
static struct speed common_terms(const struct member *members, size_t count)
{
    enum speed_method method = SPEED_STEADY;
    for (size_t i = 0; i < count; i++)
        if (speed_of_run(&members[i].run->speeds).method == SPEED_IPS)
            method = SPEED_IPS;
    struct speed terms = speed_by_method(&members->run->speeds, method);
    terms.scope = SCOPE_GLOBAL;
    terms.cards = NAN; /* each member has its own number of cards */
    return terms;
}

/* The n of the record's NnCc, or NaN. */
static double machines_of(const cJSON *record)
{
    const char *device_num = json_text(record, "device_num");
    return device_num_cards(device_num) ? (double)strtol(device_num + 1, NULL, 10) : NAN;
}

static bool add_group(struct history *history, cJSON *groups, struct member *members, size_t count,
                      struct error *err)
{
    qsort(members, count, sizeof *members, compare_cards);
    struct speed terms = common_terms(members, count), fewest = { 0 };
    cJSON *group = cJSON_CreateObject();
    json_set_text(group, "name", members->family);
    json_set_text(group, "unit", speed_unit_name(&terms));
    cJSON *points = json_set(group, "points", cJSON_CreateArray());
    bool ok = true, scales = false;
    for (const struct member *member = members; ok && member < members + count; member++) {
        struct speed speed = series_mean_speed(member->result->series, member->run, &terms);
        if (isnan(speed.cards) || isnan(speed_total(&speed)))
            continue;
        fewest = fewest.unit ? fewest : speed;
        scales = speed.cards > fewest.cards;
        cJSON *record = history_load_brief_record(history, member->run->key, err),
              *point = cJSON_CreateObject();
        json_set_number(point, "series", (double)member->index);
        json_set_number(point, "machines", machines_of(record));
        json_set_number(point, "cards", speed.cards);
        json_set_number(point, "speed", speed_total(&speed));
        json_set_number(point, "efficiency", speed_scaling_efficiency(&speed, &fewest));
        json_set_number(point, "at", floor(member->run->started_at));
        cJSON_AddItemToArray(points, point);
        ok = record != NULL;
        cJSON_Delete(record);
    }
    if (scales)
        cJSON_AddItemToArray(groups, group);
    else
        cJSON_Delete(group);
    return ok;
}

cJSON *scaling_groups(struct history *history, const struct gate_report *report, struct error *err)
{
    struct member *members = xcalloc(report->count, sizeof *members);
    size_t count = 0;
    for (size_t i = 0; i < report->count; i++) {
        const struct gate_result *result = &report->results[i];
        const struct run_row *run = result->retired ? NULL : newest_good_run(result);
        if (run)
            members[count++] = (struct member){ i, result, run, name_without_cards(result->name, NULL) };
    }
    qsort(members, count, sizeof *members, compare_groups);

    cJSON *groups = cJSON_CreateArray();
    bool ok = true;
    for (size_t first = 0, end = 1; ok && first < count; first = end++) {
        while (end < count && compare_groups(&members[first], &members[end]) == 0)
            end++;
        ok = end - first == 1 || add_group(history, groups, members + first, end - first, err);
    }
    for (size_t i = 0; i < count; i++)
        free(members[i].family);
    free(members);
    if (ok)
        return groups;
    cJSON_Delete(groups);
    return NULL;
}
