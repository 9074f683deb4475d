/* From the runs of a series to one figure a night. */
#include <math.h>

#include "base/memory.h"
#include "results/gate/parts.h"
#include "stats/describe.h"
#include "stats/levels.h"

enum { NIGHTS_FOR_TYPICAL = 9, RUNS_FOR_LOSS_STEP = 20 };

/* A change point smaller than this is of no use to anybody, however quiet the series. */
static const double least_change_point = 0.001;

static bool is_measured(const struct run_row *run)
{
    return run_is_counted(run) && !run->failed;
}

struct speed gate_speed(const struct gate_result *result, const struct run_row *run)
{
    return series_run_speed(result->series, run, &result->terms);
}

/* A series, and what it takes to read one metric from its runs. */
struct source {
    const struct gate_result *result;
    const struct series *series;
    enum gate_metric metric;
    struct milestone (*milestones)[MILESTONE_COUNT]; /* NULL unless the loss needs them */
};

static double loss_at(const struct source *source, size_t position, double step)
{
    const struct run_row *run = &source->series->runs[position];
    if (run->last_step == step)
        return run->last_loss;
    for (size_t i = 0; source->milestones && i < MILESTONE_COUNT; i++)
        if (source->milestones[position][i].step == step)
            return source->milestones[position][i].loss;
    return NAN;
}

/* Not positive where the run gives none. */
static double figure_of(const struct source *source, const struct track *track, size_t position)
{
    const struct run_row *run = &source->series->runs[position];
    if (!is_measured(run))
        return NAN;
    switch (source->metric) {
    case METRIC_SPEED:
        return series_run_speed(source->series, run, &track->terms).interval.value;
    case METRIC_MEMORY:
        return run->memory;
    case METRIC_GPU_MEMORY:
        return run->gpu_memory;
    default:
        return loss_at(source, position, source->result->loss_step);
    }
}

/* A suspect was picked for being extreme, so it cannot be averaged with its rerun. The rerun sides either
 * with it, and it stands, or with the nights before, and replaces it. */
static double after_rerun(const struct track *track, double suspect, double rerun)
{
    size_t nights = track->count < NIGHTS_FOR_TYPICAL ? track->count : NIGHTS_FOR_TYPICAL;
    double typical = nights ? stats_median(track->values + track->count - nights, nights) : rerun;
    return fabs(rerun - suspect) < fabs(rerun - typical) ? suspect : rerun;
}

static void add_night(struct track *track, const struct source *source, size_t from, size_t to)
{
    double sums[2] = { 0, 0 }, counts[2] = { 0, 0 }; /* of the first runs and of the reruns */
    struct night night = { 0 };
    bool accepted = false;
    for (size_t i = from; i < to; i++) {
        const struct run_row *run = &source->series->runs[i];
        double figure = figure_of(source, track, i);
        accepted = accepted || (run->accepted && !run->failed);
        if (!(figure > 0 && isfinite(figure)))
            continue;
        sums[run->rerun] += figure;
        counts[run->rerun]++;
        night = (struct night){ night.first ? night.first : run, run };
        track->newest = figure;
    }
    if (night.first) {
        double means[2] = { sums[0] / counts[0], sums[1] / counts[1] };
        double value = track->sign * log(means[!counts[0]]);
        if (counts[0] && counts[1])
            value = after_rerun(track, value, track->sign * log(means[1]));
        if (source->metric == METRIC_SPEED)
            track->newest = means[night.last->rerun];
        size_t same_count = track->count;
        *ARRAY_PUSH(track->nights, same_count) = night;
        *ARRAY_PUSH(track->values, track->count) = value;
    }
    if (accepted)
        track->accepted = track->count;
}

static void add_nights(struct track *track, const struct source *source, size_t from)
{
    const struct series *series = source->series;
    for (size_t to = from + 1; from < series->run_count; to++) {
        if (to == series->run_count || !runs_share_night(&series->runs[to - 1], &series->runs[to])) {
            add_night(track, source, from, to);
            from = to;
        }
    }
}

static struct track empty_speed_track(struct speed terms)
{
    return (struct track){ .terms = terms, .sign = terms.unit && terms.unit->is_time ? -1 : 1 };
}

void track_own_speed(const struct gate_result *result, struct track *track)
{
    *track = empty_speed_track(result->terms);
    add_nights(track, &(struct source){ result, result->series, METRIC_SPEED, NULL }, 0);
    track->points = change_points_find(track->values, track->count, least_change_point);
}

/* Whether most of the recent runs have a loss at this step. */
static bool is_shared_step(const struct source *source, double step)
{
    size_t runs = 0, with_loss = 0;
    for (size_t i = source->series->run_count; i-- > 0 && runs < RUNS_FOR_LOSS_STEP;) {
        if (is_measured(&source->series->runs[i])) {
            runs++;
            with_loss += loss_at(source, i, step) > 0;
        }
    }
    return with_loss > LEVEL_LEAST_NIGHTS && 4 * with_loss >= 3 * runs;
}

static bool load_milestones(struct history *history, struct source *source, struct error *err)
{
    source->milestones = xcalloc(source->series->run_count + 1, sizeof *source->milestones);
    return history_load_milestones(history, source->series, source->milestones, err);
}

/* The newest run's last step if the others ended there too, else the latest milestone that they share. */
static bool choose_loss_step(struct history *history, struct gate_result *result, struct source *own,
                             struct source *base, struct error *err)
{
    const struct source *others = base->series ? base : own;
    result->loss_step = result->newest->last_step;
    if (isnan(result->newest->last_loss) || is_shared_step(others, result->loss_step))
        return true;
    if (!load_milestones(history, own, err) || (base->series && !load_milestones(history, base, err)))
        return false;
    const struct milestone *newest = own->milestones[result->newest - result->series->runs];
    for (size_t i = MILESTONE_COUNT; i-- > 0;)
        if (is_shared_step(others, newest[i].step))
            result->loss_step = newest[i].step;
    return true;
}

static void add_nights_to_judge(struct track *track, const struct source *own, const struct source *base)
{
    const struct run_row *runs = own->series->runs;
    size_t first = base->series ? (size_t)(own->result->newest - runs) : 0;
    if (base->series) {
        while (first > 0 && runs_share_night(&runs[first - 1], &runs[first]))
            first--;
        add_nights(track, base, 0);
        track->accepted = track->count; /* a pull request is not to blame for the state of its base */
    }
    add_nights(track, own, first);
    track->points = change_points_find(track->values, track->count, least_change_point);
}

static bool newest_has_figure(const struct track *track, const struct source *own)
{
    const struct run_row *newest = own->result->newest;
    return newest && figure_of(own, track, (size_t)(newest - own->series->runs)) > 0;
}

void track_of_speed(const struct gate_result *result, enum speed_method method, struct track *track)
{
    struct source own = { result, result->series, METRIC_SPEED },
                  base = { result, result->base, METRIC_SPEED };
    struct speed terms = { .method = method };
    series_add_terms(result->series, method, &terms);
    if (result->base && terms.unit)
        series_add_terms(result->base, method, &terms);
    *track = empty_speed_track(terms);
    if (!result->base || newest_has_figure(track, &own))
        add_nights_to_judge(track, &own, &base);
}

bool track_for_verdict(struct history *history, struct gate_result *result, enum gate_metric metric,
                       struct track *track, struct error *err)
{
    struct source own = { result, result->series, metric, NULL },
                  base = { result, result->base, metric, NULL };
    *track = (struct track){ .sign = -1 };
    bool ok = metric != METRIC_LOSS || choose_loss_step(history, result, &own, &base, err);
    if (ok && newest_has_figure(track, &own))
        add_nights_to_judge(track, &own, &base);
    free(own.milestones);
    free(base.milestones);
    return ok;
}

double track_figure(const struct track *track, double value)
{
    return exp(track->sign * value);
}

void track_free(struct track *track)
{
    free(track->values);
    free(track->nights);
    free(track->points.starts);
    *track = (struct track){ 0 };
}
