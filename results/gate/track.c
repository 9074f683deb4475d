#include "results/gate/track.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "results/speed_unit.h"
#include "stats/describe.h"
#include "stats/levels.h"

enum { NIGHTS_FOR_TYPICAL = 9, RUNS_FOR_LOSS_STEP = 20 };

/* A change point smaller than this is of no use to anybody, however quiet the series. */
static const double least_change_point = 0.001;

bool gate_counts_run(const struct run_row *run)
{
    return !run->ignored && !run->altered && !run->interrupted;
}

const struct run_row *gate_newest_run(const struct series *series)
{
    for (size_t i = series->run_count; i-- > 0;)
        if (gate_counts_run(&series->runs[i]))
            return &series->runs[i];
    return NULL;
}

static bool is_measured(const struct run_row *run)
{
    return gate_counts_run(run) && !run->failed;
}

double gate_speed(const struct gate_result *result, const struct run_row *run)
{
    double speed = result->uses_steady ? run->steady : run->ips;
    const char *unit = result->uses_steady ? run->steady_unit : run->ips_unit;
    bool comparable = !*unit || !*result->unit || speed_units_agree(unit, result->unit);
    return !run->failed && speed > 0 && comparable ? speed : NAN;
}

static bool all_have_steady(const struct series *series)
{
    for (size_t i = 0; i < series->run_count; i++)
        if (is_measured(&series->runs[i]) && !(series->runs[i].steady > 0))
            return false;
    return true;
}

void track_choose_speed(struct gate_result *result)
{
    const struct series *series = result->series;
    const struct run_row *model = NULL; /* the newest measured run, else the newest with any speed */
    for (size_t i = 0; i < series->run_count; i++)
        if (is_measured(&series->runs[i]) || (!series->runs[i].failed && !(model && is_measured(model))))
            model = &series->runs[i];
    result->uses_steady = model && model->steady > 0 && all_have_steady(series) &&
                          (!result->base || all_have_steady(result->base));
    result->unit = !model ? "" : result->uses_steady ? model->steady_unit : model->ips_unit;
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
static double figure_of(const struct source *source, size_t position)
{
    const struct run_row *run = &source->series->runs[position];
    if (!is_measured(run))
        return NAN;
    switch (source->metric) {
    case METRIC_SPEED:
        return gate_speed(source->result, run);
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

bool gate_same_night(const struct run_row *earlier, const struct run_row *later)
{
    return later->rerun || (*later->session && strcmp(earlier->session, later->session) == 0);
}

static void add_night(struct track *track, const struct source *source, size_t from, size_t to)
{
    double sums[2] = { 0, 0 }, counts[2] = { 0, 0 }; /* of the first runs and of the reruns */
    struct night night = { 0 };
    bool accepted = false;
    for (size_t i = from; i < to; i++) {
        const struct run_row *run = &source->series->runs[i];
        double figure = figure_of(source, i);
        accepted = accepted || (run->accepted && !run->failed);
        if (!(figure > 0 && isfinite(figure)))
            continue;
        sums[run->rerun] += track->sign * log(figure);
        counts[run->rerun]++;
        night = (struct night){ night.first ? night.first : run, run };
        track->newest = figure;
    }
    if (night.first) {
        double value = counts[0] ? sums[0] / counts[0] : sums[1] / counts[1];
        if (counts[0] && counts[1])
            value = after_rerun(track, value, sums[1] / counts[1]);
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
        if (to == series->run_count || !gate_same_night(&series->runs[to - 1], &series->runs[to])) {
            add_night(track, source, from, to);
            from = to;
        }
    }
}

static void start_track(const struct gate_result *result, enum gate_metric metric, struct track *track)
{
    *track = (struct track){ .sign = metric == METRIC_SPEED && !speed_unit_is_time(result->unit) ? 1 : -1 };
}

void track_own_speed(const struct gate_result *result, struct track *track)
{
    start_track(result, METRIC_SPEED, track);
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

static void add_pull_request(struct track *track, const struct source *own, const struct source *base)
{
    const struct run_row *runs = own->series->runs;
    size_t first = (size_t)(own->result->newest - runs);
    while (first > 0 && gate_same_night(&runs[first - 1], &runs[first]))
        first--;
    add_nights(track, base, 0);
    track->accepted = track->count; /* a pull request is not to blame for the state of its base */
    add_nights(track, own, first);
}

bool track_for_verdict(struct history *history, struct gate_result *result, enum gate_metric metric,
                       struct track *track, struct error *err)
{
    struct source own = { result, result->series, metric, NULL },
                  base = { result, result->base, metric, NULL };
    start_track(result, metric, track);
    bool ok = metric != METRIC_LOSS || choose_loss_step(history, result, &own, &base, err);
    if (ok && figure_of(&own, (size_t)(result->newest - result->series->runs)) > 0) {
        if (result->base)
            add_pull_request(track, &own, &base);
        else
            add_nights(track, &own, 0);
        track->points = change_points_find(track->values, track->count, least_change_point);
    }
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
