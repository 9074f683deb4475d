/* What the runs of a series mean together: their order, which of them are of the branch's newest code, and
 * which make one night (docs/gate.md). */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "results/history/series.h"

/* A trial is a run with uncommitted changes, or of an older commit, and the gate passes over it. But after
 * this many nights or commits in a row, such runs are simply how the benchmark is run, and they count. */
enum { LASTING_TRIALS = 5 };

/* The clocks of two hosts may differ by a minute. Runs by hand within a working day make one night. */
static const double clock_slack_seconds = 60, night_seconds = 8 * 3600, week_seconds = 7 * 24 * 3600;

bool run_is_counted(const struct run_row *run)
{
    return !run->ignored && !run->altered && !run->interrupted && !run->trial;
}

static int latest_stored_first(const void *left, const void *right)
{
    const struct run_row *a = left, *b = right;
    return (a->key < b->key) - (a->key > b->key);
}

static int oldest_first(const void *left, const void *right)
{
    const struct run_row *a = left, *b = right;
    return a->started_at != b->started_at ? (a->started_at > b->started_at) - (a->started_at < b->started_at)
                                          : latest_stored_first(right, left);
}

/* Records that came with no date all have their file's, which says nothing about when they ran. */
static bool has_own_date(const struct series *series, const struct run_row *run)
{
    return (run == series->runs || run[-1].started_at != run->started_at || run[-1].misdated) &&
           (run + 1 == series->runs + series->run_count || run[1].started_at != run->started_at);
}

/* A run that is dated in the future began no later than the next one that was stored. */
static void correct_dates(struct series *series)
{
    double now = clock_wall() + clock_slack_seconds, next = NAN;
    if (series->runs[series->run_count - 1].started_at <= now)
        return;
    qsort(series->runs, series->run_count, sizeof *series->runs, latest_stored_first);
    for (struct run_row *run = series->runs; run < series->runs + series->run_count; run++) {
        if (run->started_at <= now) {
            next = has_own_date(series, run) ? run->started_at : next;
        } else if (!isnan(next)) {
            run->started_at = next;
            run->misdated = true;
        }
    }
    qsort(series->runs, series->run_count, sizeof *series->runs, oldest_first);
}

static int by_text_and_place(const void *left, const void *right)
{
    const char *const *a = *(const char *const *const *)left, *const *b = *(const char *const *const *)right;
    int order = *a == *b ? 0 : strcmp(*a, *b);
    return order ? order : (a > b) - (a < b);
}

size_t *first_equal_texts(const char *const *texts, size_t count)
{
    const char *const **sorted = xcalloc(count + 1, sizeof *sorted);
    size_t *first = xcalloc(count + 1, sizeof *first);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &texts[i];
    qsort(sorted, count, sizeof *sorted, by_text_and_place);
    for (size_t i = 0, group = 0; i < count; i++) {
        group = text_equal(*sorted[i], *sorted[group]) ? group : i;
        first[sorted[i] - texts] = (size_t)(sorted[group] - texts);
    }
    free(sorted);
    return first;
}

/* Commits are taken to be in the order in which they were first run. */
static void mark_trials(struct series *series)
{
    bool ever_clean = false;
    for (struct run_row *run = series->runs; run < series->runs + series->run_count; run++) {
        run->trial = TRIAL_NONE;
        ever_clean = ever_clean || (run_is_counted(run) && !run->dirty);
    }
    const char **commits = xcalloc(series->run_count, sizeof *commits);
    for (size_t i = 0; i < series->run_count; i++) {
        struct run_row *run = &series->runs[i];
        if (run_is_counted(run) && run->dirty && ever_clean && !run->accepted)
            run->trial = TRIAL_UNCOMMITTED;
        commits[i] = run_is_counted(run) ? run->commit : "";
    }
    size_t *first = first_equal_texts(commits, series->run_count);
    for (size_t i = 0, newest = 0; i < series->run_count; i++) {
        if (*commits[i] && first[i] >= newest)
            newest = first[i];
        else if (*commits[i] && !series->runs[i].accepted)
            series->runs[i].trial = TRIAL_OLD_COMMIT;
    }
    free(first);
    free(commits);
}

bool runs_share_start(const struct run_row *earlier, const struct run_row *later)
{
    return later->rerun || (*later->session && strcmp(earlier->session, later->session) == 0);
}

/* Lets the trials among [from, to) count if they have lasted, as in a checkout that always has a patch or on
 * a branch that was reset. A suite's trials also count in the `session` that has just made them. No run in
 * the range counts yet. */
static void count_lasting_trials(struct series *series, size_t from, size_t to, const char *session)
{
    size_t starts = 0, suite_starts = 0, commits = 0;
    const struct run_row *first = NULL, *last = NULL;
    for (const struct run_row *run = series->runs + from; run < series->runs + to; run++) {
        if (!run->trial)
            continue;
        bool is_start = !last || !runs_share_start(last, run);
        starts += is_start;
        suite_starts += is_start && run->by_suite;
        commits += run->trial == TRIAL_UNCOMMITTED && (!last || !text_equal(last->commit, run->commit));
        first = first ? first : run;
        last = run;
    }
    bool goes_on = last && to == series->run_count;
    bool all = commits >= LASTING_TRIALS ||
               (goes_on && starts >= LASTING_TRIALS && last->started_at - first->started_at >= week_seconds);
    bool suites = goes_on && (suite_starts >= LASTING_TRIALS || text_equal(last->session, session));
    for (struct run_row *run = series->runs + from; run < series->runs + to; run++)
        if (suites ? run->by_suite : all)
            run->trial = TRIAL_NONE;
}

/* Whether a person ran the same commit again within hours. Runs with exactly the same date are not such
 * repeats: they were imported without dates, and got their file's. */
static bool repeats_by_hand(const struct run_row *first, const struct run_row *run)
{
    double later = run->started_at - first->started_at;
    return later > 0 && later < night_seconds && !first->by_suite && !run->by_suite && *run->commit &&
           text_equal(first->commit, run->commit) && text_equal(first->host, run->host) &&
           text_equal(first->config_hash, run->config_hash);
}

static void number_nights(struct series *series)
{
    const struct run_row *first = series->runs;
    for (struct run_row *run = series->runs + 1; run < series->runs + series->run_count; run++) {
        bool is_experiment = (run->trial || run->altered) && !run->by_suite;
        bool joins = is_experiment || runs_share_start(run - 1, run) || repeats_by_hand(first, run);
        first = joins ? first : run;
        run->night = run[-1].night + !joins;
    }
}

void series_arrange(struct series *series, const char *session)
{
    if (!series->run_count)
        return;
    correct_dates(series);
    series->newest_at = fmin(series->runs[series->run_count - 1].started_at, clock_wall());
    mark_trials(series);
    for (size_t from = 0, to = 0; to <= series->run_count; to++) {
        if (to == series->run_count || run_is_counted(&series->runs[to])) {
            count_lasting_trials(series, from, to, session);
            from = to + 1;
        }
    }
    number_nights(series);
}
