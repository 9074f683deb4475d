#include "parsers/files/row_survey.h"

#include "base/memory.h"
#include "base/text.h"

enum { KEPT_RUNS = 64 };

static bool is_count(enum role role)
{
    return role_is_counter(role) || role_is_work_done(role) || role == ROLE_TOTAL_STEPS;
}

void row_survey_note_cell(struct row_survey *survey, struct term term, const struct cell *cell)
{
    survey->sum += isfinite(cell->value) ? cell->value : 0;
    survey->cells[term.role]++;
    survey->says_phase |= term.phase != PHASE_UNSAID;
    if (!is_count(term.role) && !role_is_size(term.role))
        return;
    size_t at = 0;
    while (at < survey->column_count && survey->columns[at].column != cell->column)
        at++;
    if (at == SURVEYED_COLUMNS)
        return;
    /* The count may be the second number, as in "epoch/batch". */
    double value = cell->value + cell->total;
    if (at < survey->column_count) {
        survey->rises[term.role] += value > survey->columns[at].last;
        survey->falls[term.role] += value < survey->columns[at].last;
    }
    survey->columns[at] = (struct surveyed_column){ cell->column, value };
    survey->column_count += at == survey->column_count;
}

void row_survey_note_run(struct row_survey *survey, const char *run)
{
    if (text_equal(run, survey->run))
        return;
    survey->run_changes += survey->run != NULL;
    if (strlist_contains(&survey->runs, run))
        survey->run_returns++;
    else if (survey->runs.count < KEPT_RUNS)
        strlist_add(&survey->runs, run);
    replace_string(&survey->run, xstrdup(run));
}

static bool has_only_steps_and_times(const struct row_survey *survey)
{
    for (enum role role = ROLE_STEP; role < ROLE_COUNT; role++)
        if (survey->cells[role] && role != ROLE_STEP && role != ROLE_TIME)
            return false;
    return !survey->says_phase;
}

const char *row_survey_objection(const struct row_survey *survey, struct term speed)
{
    bool counts = false, sizes_change = false;
    for (enum role role = ROLE_STEP; role < ROLE_COUNT; role++) {
        counts |= is_count(role) && survey->rises[role] > survey->falls[role];
        sizes_change |= role_is_size(role) && survey->rises[role] + survey->falls[role];
    }
    if (survey->has_index)
        return NULL;
    if (survey->run_returns > survey->runs.count)
        return "the rows of several runs take turns; save each run's rows to a file of its own";
    if (!counts && (survey->run_changes || sizes_change))
        return "the rows seem to be the results of several runs: no step or epoch rises through them";
    if (!counts && (speed.role == ROLE_TIME || speed.role == ROLE_ELAPSED))
        return "no step or epoch rises through the rows, so nothing says what their times are of; add one, "
               "or name the time step_time or epoch_time";
    if (survey->cells[ROLE_TIME] && has_only_steps_and_times(survey))
        return "nothing shows that these steps and times are a training's; log the loss with them";
    return NULL;
}

void row_survey_free(struct row_survey *survey)
{
    strlist_free(&survey->runs);
    free(survey->run);
}
