/* `history accept` and `history ignore`: from what a person names to the runs that get the mark. */
#include "results/gate/gate.h"
#include "results/history/outstanding.h"

static const char *past_tense(const struct decision *decision)
{
    if (decision->mark == MARK_ACCEPTED)
        return decision->reason ? "accepted" : "no longer accepted";
    return decision->reason ? "ignored" : "no longer ignored";
}

/* Marks the newest run, or takes the mark from the newest run that has it. */
static bool decide_series(struct history *history, const struct gate_result *result,
                          const struct decision *decision, struct strlist *done, struct error *err)
{
    if (decision->mark == MARK_ACCEPTED && decision->reason && result->verdict == GATE_MISSING) {
        strlist_printf(done, "%s: no longer expected", result->name);
        return history_stop_expecting(history, result->name, err);
    }
    const struct run_row *run = decision->reason ? result->newest : NULL;
    /* A suite judges the run that it has just made even if that is a trial, so that is the run to mark. */
    if (decision->reason && result->passed_over && result->passed_over->trial &&
        result->passed_over->by_suite)
        run = result->passed_over;
    for (size_t i = 0; !decision->reason && result->series && i < result->series->run_count; i++) {
        const struct run_row *row = &result->series->runs[i];
        if (decision->mark == MARK_ACCEPTED ? row->accepted : row->ignored)
            run = row;
    }
    if (!run)
        return fail(err, "%s has no run that could be %s", result->name, past_tense(decision));
    strlist_printf(done, "%s: run %.12s is %s", result->name, run->run_id, past_tense(decision));
    return history_mark(history, run->key, decision->mark, decision->reason, err);
}

static bool decide_name(struct history *history, const struct gate_report *report,
                        const struct series_filter *filter, const struct decision *decision,
                        struct strlist *done, struct error *err)
{
    const struct gate_result *first = NULL;
    size_t matches = 0, alarms = 0;
    for (size_t i = 0; i < report->count; i++) {
        const struct gate_result *result = &report->results[i];
        if (!series_filter_takes_name(filter, result->name))
            continue;
        first = first ? first : result;
        matches++;
        if (decision->mark == MARK_ACCEPTED && decision->reason && !result->retired &&
            result->verdict <= GATE_REGRESSION) {
            alarms++;
            if (!decide_series(history, result, decision, done, err))
                return false;
        }
    }
    if (alarms)
        return true;
    if (matches > 1)
        return fail(err, "'%s' names %zu series; narrow it with --device or --branch, or give a run id",
                    filter->names.items[0], matches);
    if (first)
        return decide_series(history, first, decision, done, err);

    long key = 0;
    if (!history_find_run(history, filter->names.items[0], &key, err))
        return key ? false : series_filter_fail(history, filter, err);
    strlist_printf(done, "run %s is %s", filter->names.items[0], past_tense(decision));
    return history_mark(history, key, decision->mark, decision->reason, err);
}

bool decision_apply(struct history *history, const struct gate_options *options,
                    const struct decision *decision, struct strlist *done, struct error *err)
{
    /* All the series are judged, so that each has the verdict that a plain `check` gives it. */
    struct gate_options all_names = *options;
    all_names.filter.names = (struct strlist){ 0 };
    struct gate_report report;
    bool began = gate_judge(history, &all_names, &report, err) && transaction_begin(history, err), ok = began;
    for (size_t i = 0; ok && i < options->filter.names.count; i++) {
        struct series_filter one = { .names = { options->filter.names.items + i, 1 } };
        ok = decide_name(history, &report, &one, decision, done, err);
    }
    gate_report_free(&report);
    return began && transaction_end(history, ok, err);
}
