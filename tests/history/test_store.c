#include <criterion/criterion.h>
#include <math.h>

#include "results/history/outstanding.h"
#include "results/history/series.h"
#include "results/record.h"
#include "tests/support/scratch.h"

static struct history *history;
static struct error err;

#define MUST(call) cr_assert(call, "%s", err.message)

static void open_history(void)
{
    MUST(history = history_open(scratch_path("tree"), HISTORY_CREATE, &err));
}

static void close_history(void)
{
    history_close(history);
}

TestSuite(store, .init = open_history, .fini = close_history);

static long add(const char *name, const char *started_at, const char *session,
                const struct step_series *steps)
{
    cJSON *record = record_new();
    json_set_text(record, "name", name);
    json_set_text(record, "started_at", started_at);
    json_set_text(record, "session", session);
    json_set_number(record, "ips", 12.5);
    long key = 0;
    MUST(history_add(history, record, steps, &err));
    MUST(history_add(history, record, steps, &err));
    MUST(history_find_run(history, json_text(record, "run_id"), &key, &err));
    cJSON_Delete(record);
    return key;
}

Test(store, rows_come_back_once_and_by_time)
{
    long later = add("a'); DROP TABLE runs; --", "2026-01-02", "night", NULL);
    long earlier = add("a'); DROP TABLE runs; --", "2026-01-01", NULL, NULL);
    struct series_list list;
    MUST(history_list_series(history, NULL, &list, &err));
    cr_assert_eq(list.count, 1);
    MUST(history_load_runs(history, list.items, &err));
    const struct run_row *runs = list.items->runs;
    cr_assert_eq(list.items->run_count, 2);
    cr_assert(runs[0].key == earlier && runs[1].key == later);
    cr_assert(runs[0].speeds.ips == 12.5 && isnan(runs[0].speeds.steady.value) && !runs[0].accepted &&
              !runs[0].failed);
    cr_assert_str_eq(runs[0].commit, "");
    cr_assert_str_eq(runs[1].session, "night");
    series_list_free(&list);
}

Test(store, long_step_series_are_thinned_without_losing_time)
{
    struct step_series steps = { 0 }, stored;
    double seconds = 0;
    for (int i = 1; i <= 10007; i++) {
        double speed = i % 100 == 3 ? 1 : 50;
        step_series_add(&steps, i, speed, 1.0 / i);
        seconds += 1 / speed;
    }
    MUST(history_load_steps(history, add("a", NULL, NULL, &steps), &stored, &err));
    cr_assert(stored.count <= STEP_SERIES_LIMIT && stored.count > STEP_SERIES_LIMIT / 2);
    cr_assert_eq(stored.points[stored.count - 1].step, 10007);
    double before = 0;
    for (size_t i = 0; i < stored.count; i++) {
        const struct step_point *point = &stored.points[i];
        cr_assert(point->step == (double)point->reading + 1 && point->loss == 1 / point->step);
        seconds -= (point->step - before) / point->speed;
        before = point->step;
    }
    cr_assert_float_eq(seconds, 0, 1e-9);
    step_series_free(&steps);
    step_series_free(&stored);
}

Test(store, each_target_has_its_own_deliveries)
{
    long keys[] = { add("a", "2026-01-03", NULL, NULL), add("b", "2026-01-02", NULL, NULL),
                    add("c", "2026-01-01", NULL, NULL) };
    MUST(history_set_delivery(history, "one", keys + 1, 1, DELIVERY_CONFIRMED, NULL, &err));
    MUST(history_set_delivery(history, "one", keys, 1, DELIVERY_REFUSED, "too big", &err));
    struct delivery_list list;
    MUST(history_list_undelivered(history, "one", &list, &err));
    cr_assert_eq(list.count, 2);
    cr_assert(list.items[0].key == keys[2] && list.items[0].state == DELIVERY_PENDING);
    cr_assert(list.items[1].key == keys[0] && list.items[1].state == DELIVERY_REFUSED);
    cr_assert_str_eq(list.items[1].reason, "too big");
    delivery_list_free(&list);
    MUST(history_list_undelivered(history, "two", &list, &err));
    cr_assert_eq(list.count, 3);
    delivery_list_free(&list);
}

Test(store, an_expected_name_is_absent_until_it_runs)
{
    struct strlist names = { 0 };
    strlist_split(&names, "resumed,stale,by hand", ',');
    add("resumed", "2020-01-02", "tonight", NULL);
    add("stale", "2020-01-01", "last night", NULL);
    MUST(history_expect(history, "nightly", "tonight", &names, &err));
    add("by hand", "2999-01-01", NULL, NULL);

    struct absence_list list;
    MUST(history_list_absent(history, NULL, &list, &err));
    cr_assert_eq(list.count, 1);
    cr_assert_str_eq(list.items[0].name, "stale");
    absence_list_free(&list);
    MUST(history_list_absent(history, "another night", &list, &err));
    cr_assert_eq(list.count, 0);
    strlist_free(&names);
}
