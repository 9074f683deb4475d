/* Which series a report is about. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "results/gate/parts.h"
#include "results/history/outstanding.h"
#include "stats/levels.h"

static const double hour = 3600, day = 24 * 3600;

static bool load_once(struct history *history, struct series *series, struct error *err)
{
    return series->runs || history_load_runs(history, series, err);
}

/* The series of one name that are not pull requests. They are listed once for each name, since a search for
 * each of thousands of old pull requests would take quadratic time. */
struct namesakes {
    const char *name;
    struct branch {
        struct series *series;
    } * branches; /* those that are no pull requests */
    size_t count;
};

static void find_namesakes(const struct series_list *all, struct series *series, struct namesakes *found)
{
    if (text_equal(found->name, series->name))
        return;
    free(found->branches);
    *found = (struct namesakes){ series->name };
    while (series > all->items && text_equal(series[-1].name, found->name))
        series--;
    for (; series < all->items + all->count && text_equal(series->name, found->name); series++)
        if (!*series->base_branch)
            ARRAY_PUSH(found->branches, found->count)->series = series;
}

static struct series *find_base(const struct namesakes *namesakes, const struct series *series,
                                const char *branch)
{
    for (size_t i = 0; i < namesakes->count; i++) {
        struct series *other = namesakes->branches[i].series;
        if (text_equal(other->branch, branch) && text_equal(other->hardware, series->hardware))
            return other == series ? NULL : other;
    }
    return NULL;
}

/* For a branch with too few runs to be judged alone: the longest one that has enough. */
static const struct series *likely_base(const struct namesakes *namesakes, const struct series *series)
{
    const struct series *longest = series;
    for (size_t i = 0; i < namesakes->count; i++) {
        const struct series *other = namesakes->branches[i].series;
        if (*other->branch && text_equal(other->hardware, series->hardware) &&
            other->run_count > longest->run_count)
            longest = other;
    }
    return series->run_count <= LEVEL_LEAST_NIGHTS && longest->run_count > LEVEL_LEAST_NIGHTS ? longest
                                                                                              : NULL;
}

static struct gate_result *add_result(struct gate_report *report, const char *name)
{
    struct gate_result *result = ARRAY_PUSH(report->results, report->count);
    *result = (struct gate_result){ .name = name, .verdict = GATE_TOO_FEW, .loss_step = NAN };
    result->causes.unexplained_share = NAN;
    for (size_t m = 0; m < METRIC_COUNT; m++)
        result->findings[m] = (struct finding){ GATE_TOO_FEW, DOUBT_NONE, NAN, NAN, NAN, NAN, NAN, NAN };
    return result;
}

static bool add_series(struct history *history, const struct gate_options *options,
                       struct gate_report *report, struct series *series, struct namesakes *namesakes,
                       struct error *err)
{
    find_namesakes(&report->series, series, namesakes);
    const char *branch = options->base_branch ? options->base_branch : series->base_branch;
    struct series *base = *branch ? find_base(namesakes, series, branch) : NULL;
    if (!load_once(history, series, err) || (base && !load_once(history, base, err)))
        return false;
    if (options->filter.session)
        series_arrange(series, options->filter.session);
    struct gate_result *result = add_result(report, series->name);
    result->series = series;
    result->base = base;
    for (size_t i = 0; i < series->run_count; i++)
        if (run_is_counted(&series->runs[i]))
            result->newest = &series->runs[i];
    const struct run_row *last = series->run_count ? &series->runs[series->run_count - 1] : NULL;
    result->passed_over = last && (last->altered || last->trial) ? last : NULL;
    if (*branch && !base && (*series->base_branch || !text_equal(branch, series->branch)))
        strlist_printf(&result->notes, "its base, %s, has no run of it on this hardware", branch);
    const struct series *likely = *branch ? NULL : likely_base(namesakes, series);
    if (likely)
        strlist_printf(&result->notes, "this branch is young; --base %s judges it against that one",
                       likely->branch);
    return true;
}

static int by_key(const void *left, const void *right)
{
    const struct series *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

static bool add_selected(struct history *history, const struct gate_options *options,
                         struct gate_report *report, struct error *err)
{
    const struct series_filter *filter = &options->filter;
    bool everything = !filter->names.count && !filter->branch && !filter->hardware && !filter->session;
    struct series_list selected = { 0 };
    bool ok = everything || history_list_series(history, filter, &selected, err);
    if (selected.count)
        qsort(selected.items, selected.count, sizeof *selected.items, by_key);
    struct namesakes namesakes = { 0 };
    for (size_t i = 0; ok && i < report->series.count; i++) {
        struct series *series = &report->series.items[i];
        if (everything ||
            (selected.count && bsearch(series, selected.items, selected.count, sizeof *series, by_key)))
            ok = add_series(history, options, report, series, &namesakes, err);
    }
    free(namesakes.branches);
    series_list_free(&selected);
    return ok;
}

/* Marks the series of one name that newer ones have replaced. Otherwise a merged pull request, or old runs
 * with no hardware, would decide the exit code for ever. */
static void mark_replaced(struct gate_result *namesakes, size_t count)
{
    double latest = -INFINITY, latest_placed = -INFINITY; /* of the branches, and of those with hardware */
    for (size_t i = 0; i < count; i++) {
        const struct series *series = namesakes[i].series;
        latest = *series->base_branch ? latest : fmax(latest, series->newest_at);
        if (!*series->base_branch && *series->hardware)
            latest_placed = fmax(latest_placed, series->newest_at);
    }
    for (struct gate_result *result = namesakes; result < namesakes + count; result++) {
        const struct series *series = result->series;
        result->replaced = latest - series->newest_at > 7 * day;
        result->retired = (*series->base_branch && latest - series->newest_at > hour) ||
                          (!*series->hardware && latest_placed - series->newest_at > 7 * day);
        if (result->replaced || result->retired)
            strlist_add(&result->notes, "the benchmark has gone on, on other hardware or another branch");
    }
}

/* With --base, the verdicts that are asked for are those of the other branches, as long as there are any. */
static void leave_out_base(struct gate_report *report, const char *branch)
{
    bool has_others = false;
    for (const struct gate_result *result = report->results; result < report->results + report->count;
         result++)
        has_others = has_others || (result->base && !result->retired && !result->replaced);
    size_t kept = 0;
    for (size_t i = 0; has_others && i < report->count; i++) {
        struct gate_result *result = &report->results[i];
        if (result->series && !*result->series->base_branch && text_equal(result->series->branch, branch)) {
            strlist_free(&result->notes);
            free(result->reason);
        } else {
            report->results[kept++] = *result;
        }
    }
    report->count = has_others ? kept : report->count;
}

/* The mean time between its last nights; NaN if it has only one. */
static double usual_gap(const struct series *series)
{
    enum { MOST_GAPS = 10 };
    double gaps = 0, oldest = series->newest_at;
    for (size_t i = series->run_count; i-- > 1 && gaps < MOST_GAPS;) {
        if (series->runs[i - 1].night != series->runs[i].night) {
            gaps++;
            oldest = series->runs[i - 1].started_at;
        }
    }
    return gaps > 0 ? (series->newest_at - oldest) / gaps : NAN;
}

/* A series is stale once it has missed two of its usual nights while others ran. Missing one may only mean
 * that a night started late. */
static void mark_if_stale(struct gate_result *result, double latest)
{
    const struct series *series = result->series;
    double usual = usual_gap(series);
    if (result->replaced || *series->base_branch || isnan(usual))
        return;
    double silence = latest - series->newest_at;
    result->stale = silence > fmax(2.5 * usual, 1.5 * day);
    if (result->stale)
        strlist_printf(&result->notes,
                       "it has stopped running: its last run is %.0f days older than the newest of all",
                       silence / day);
}

static struct series *newest_of_name(const struct series_list *all, const char *name)
{
    struct series *newest = NULL;
    for (struct series *series = all->items; series && series < all->items + all->count; series++)
        if (text_equal(series->name, name) && (!newest || series->newest_at > newest->newest_at))
            newest = series;
    return newest;
}

static bool add_missing(struct history *history, const struct gate_options *options,
                        struct gate_report *report, const struct absence *absence, struct error *err)
{
    const struct series_filter *filter = &options->filter;
    struct series *series = newest_of_name(&report->series, absence->name);
    struct gate_result *result = NULL;
    for (size_t i = 0; series && i < report->count; i++)
        if (report->results[i].series == series)
            result = &report->results[i];
    if (!result) {
        if (!series_filter_takes_name(filter, absence->name) ||
            (series && (filter->branch || filter->hardware)))
            return true;
        struct namesakes namesakes = { 0 };
        bool ok = !series || add_series(history, options, report, series, &namesakes, err);
        free(namesakes.branches);
        if (!ok)
            return false;
        if (!series) {
            strlist_add(&report->unknown_names, absence->name);
            add_result(report, report->unknown_names.items[report->unknown_names.count - 1]);
        }
        result = &report->results[report->count - 1];
    }
    result->verdict = GATE_MISSING;
    result->reason = xformat("the suite %s expected it on the night of %.10s, and it did not run",
                             absence->suite, clock_format_iso(absence->since).text);
    return true;
}

bool selection_fill(struct history *history, const struct gate_options *options, struct gate_report *report,
                    struct error *err)
{
    if (!add_selected(history, options, report, err))
        return false;

    double latest = -INFINITY;
    for (size_t i = 0; i < report->count; i++)
        latest = fmax(latest, report->results[i].series->newest_at);
    for (size_t from = 0, to = 1; !options->filter.session && to <= report->count; to++) {
        if (to == report->count || !text_equal(report->results[to].name, report->results[from].name)) {
            mark_replaced(report->results + from, to - from);
            from = to;
        }
    }
    for (size_t i = 0; !options->filter.session && i < report->count; i++)
        mark_if_stale(&report->results[i], latest);

    struct absence_list absent;
    bool ok = history_list_absent(history, options->filter.session, &absent, err);
    for (size_t i = 0; ok && i < absent.count; i++)
        ok = add_missing(history, options, report, &absent.items[i], err);
    absence_list_free(&absent);
    if (options->base_branch)
        leave_out_base(report, options->base_branch);
    return ok;
}
