/* Finds the series that are one benchmark on different numbers of cards, on one kind of hardware and branch.
 */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "publish/dashboard/parts.h"
#include "publish/speed.h"

struct member {
    size_t index; /* in the report */
    const struct gate_result *result;
    const struct run_row *run; /* the newest good one */
    char *family;
    cJSON *record; /* loaded once the member is known to have relatives */
    struct stored_speed speed;
};

static const struct run_row *newest_good_run(const struct gate_result *result)
{
    for (size_t i = result->series ? result->series->run_count : 0; i-- > 0;) {
        const struct run_row *run = &result->series->runs[i];
        if (gate_counts_run(run) && !isnan(gate_speed(result, run)))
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
        { a->result->unit, b->result->unit },
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        int order = strcmp(pairs[i][0], pairs[i][1]);
        if (order)
            return order;
    }
    /* TIPC's arithmetic and the steady speed are never divided by one another. */
    return a->result->uses_steady - b->result->uses_steady;
}

static int compare_cards(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    double first = fmax(a->speed.cards, 0), second = fmax(b->speed.cards, 0);
    return first != second ? (first > second) - (first < second) : strcmp(a->result->name, b->result->name);
}

static cJSON *point_of(const struct member *member, const struct member *fewest)
{
    const char *layout = json_text(member->record, "device_num");
    cJSON *point = cJSON_CreateObject();
    json_set_number(point, "series", (double)member->index);
    json_set_text(point, "layout", layout ? layout : member->result->name);
    json_set_number(point, "cards", member->speed.cards);
    json_set_number(point, "speed", speed_total(&member->speed));
    json_set_number(point, "efficiency", scaling_efficiency(&member->speed, &fewest->speed));
    json_set_number(point, "at", floor(member->run->started_at));
    return point;
}

static void add_group(cJSON *groups, struct member *members, size_t count)
{
    qsort(members, count, sizeof *members, compare_cards);
    cJSON *group = cJSON_CreateObject();
    json_set_text(group, "name", members->family);
    json_set_text(group, "unit", members->result->unit);
    cJSON *points = json_set(group, "points", cJSON_CreateArray());
    const struct member *fewest = NULL;
    bool scales = false;
    for (const struct member *member = members; member < members + count; member++) {
        if (isnan(member->speed.cards) || isnan(speed_total(&member->speed)))
            continue;
        fewest = fewest ? fewest : member;
        scales = member->speed.cards > fewest->speed.cards;
        cJSON_AddItemToArray(points, point_of(member, fewest));
    }
    if (scales)
        cJSON_AddItemToArray(groups, group);
    else
        cJSON_Delete(group);
}

static bool load_group(struct history *history, struct member *members, size_t count, struct error *err)
{
    for (struct member *member = members; member < members + count; member++) {
        member->record = history_load_record(history, member->run->key, err);
        if (!member->record)
            return false;
        member->speed =
            member->result->uses_steady ? speed_of_record(member->record) : speed_from_ips(member->record);
    }
    return true;
}

cJSON *scaling_groups(struct history *history, const struct gate_report *report, struct error *err)
{
    struct member *members = xcalloc(report->count, sizeof *members);
    size_t count = 0;
    for (size_t i = 0; i < report->count; i++) {
        const struct gate_result *result = &report->results[i];
        const struct run_row *run = result->retired ? NULL : newest_good_run(result);
        if (run)
            members[count++] = (struct member){ i, result, run, scaling_family(result->name, NULL) };
    }
    qsort(members, count, sizeof *members, compare_groups);

    cJSON *groups = cJSON_CreateArray();
    bool ok = true;
    for (size_t first = 0, end = 1; ok && first < count; first = end++) {
        while (end < count && compare_groups(&members[first], &members[end]) == 0)
            end++;
        if (end - first > 1 && (ok = load_group(history, members + first, end - first, err)))
            add_group(groups, members + first, end - first);
    }
    for (size_t i = 0; i < count; i++) {
        free(members[i].family);
        cJSON_Delete(members[i].record);
    }
    free(members);
    if (ok)
        return groups;
    cJSON_Delete(groups);
    return NULL;
}
