/* From the runs of a series to one figure a night. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "results/gate/parts.h"
#include "stats/describe.h"
#include "stats/host_offsets.h"
#include "stats/levels.h"

/* How far back to look for the level that a rerun is compared with, and for a step that most runs reached. */
enum { NIGHTS_FOR_TYPICAL = 9, RUNS_FOR_LOSS_STEP = 20 };

/* A change point smaller than this is of no use to anybody, however quiet the series. */
static const double least_change_point = 0.001;

static bool is_measured(const struct run_row *run)
{
    return run_is_counted(run) && !run->failed;
}

/* A pull request's base as it stood when the request ran, or as it stands if it was too young then. Only its
 * last nights matter, so that the time for a request does not grow with the history. It borrows its runs. */
static struct series base_of(const struct gate_result *result)
{
    if (!result->base)
        return (struct series){ 0 };
    struct series base = *result->base;
    size_t end = 0, first;
    for (size_t above = base.run_count; result->newest && end < above;) {
        size_t middle = (end + above) / 2;
        if (base.runs[middle].started_at <= result->newest->started_at)
            end = middle + 1;
        else
            above = middle;
    }
    if (!end || base.runs[end - 1].night < LEVEL_LEAST_NIGHTS)
        end = base.run_count;
    size_t nights = 0, night = 0;
    for (first = end; first > 0; first--) {
        const struct run_row *run = &base.runs[first - 1];
        if (!is_measured(run))
            continue;
        nights += !nights || run->night != night;
        night = run->night;
        if (nights > NOISE_NIGHTS)
            break;
    }
    base.runs += first;
    base.run_count = end - first;
    return base;
}

/* A series, and what it takes to read one metric from its runs. */
struct metric_source {
    const struct gate_result *result;
    const struct series *series;
    enum gate_metric metric;
    struct milestone (*milestones)[MILESTONE_COUNT]; /* NULL unless the loss needs them */
    const double *bridged;                           /* NULL unless the speed needs them */
};

static double loss_at(const struct metric_source *source, size_t position, double step)
{
    const struct run_row *run = &source->series->runs[position];
    if (run->last_step == step)
        return run->last_loss;
    for (size_t i = 0; source->milestones && i < MILESTONE_COUNT; i++)
        if (source->milestones[position][i].step == step)
            return source->milestones[position][i].loss;
    return NAN;
}

/* Not positive where the run needs no bridge, or has none. */
static double bridged_speed(const struct metric_source *source, size_t position)
{
    return source->bridged ? source->bridged[position] : 0;
}

/* With the track's offset. Not positive where the run gives none. */
static double figure_of(const struct metric_source *source, const struct track *track, size_t position)
{
    const struct run_row *run = &source->series->runs[position];
    if (!is_measured(run))
        return NAN;
    if (source->metric == METRIC_SPEED)
        return bridged_speed(source, position) > 0
                   ? bridged_speed(source, position)
                   : series_run_speed(source->series, run, &track->terms).interval.value;
    if (source->metric == METRIC_LOSS)
        return loss_at(source, position, source->result->loss_step);
    return metric_compares(source->metric, run, source->result->newest)
               ? gate_figure(source->result, run, source->metric) + track->offset
               : NAN;
}

/* The night's value where a suspect was run again. Their mean would be biased, since the suspect was picked
 * for being extreme. So the suspect stays if the rerun is nearer to it than to the recent nights, and else
 * the rerun replaces it. */
static double after_rerun(const struct track *track, double suspect, double rerun)
{
    size_t nights = track->count < NIGHTS_FOR_TYPICAL ? track->count : NIGHTS_FOR_TYPICAL;
    double typical = nights ? stats_median(track->values + track->count - nights, nights) : rerun;
    return fabs(rerun - suspect) < fabs(rerun - typical) ? suspect : rerun;
}

static void add_night(struct track *track, const struct metric_source *source, size_t from, size_t to)
{
    double sums[2] = { 0, 0 }, counts[2] = { 0, 0 }; /* of the first runs and of the reruns */
    struct night night = { 0 };
    bool accepted = false;
    for (size_t i = from; i < to; i++) {
        const struct run_row *run = &source->series->runs[i];
        double figure = figure_of(source, track, i);
        accepted = accepted || (run->accepted && !run->failed);
        bool never_reached = source->metric == METRIC_TARGET && run->target_missed && !track->count;
        if (!(figure > 0 && isfinite(figure)) || never_reached)
            continue;
        sums[run->rerun] += figure;
        counts[run->rerun]++;
        night = (struct night){ night.first ? night.first : run, run, bridged_speed(source, i) > 0 };
        track->newest = figure - track->offset;
    }
    if (night.first) {
        double means[2] = { sums[0] / counts[0], sums[1] / counts[1] };
        double value = track->sign * log(means[!counts[0]]);
        if (counts[0] && counts[1])
            value = after_rerun(track, value, track->sign * log(means[1]));
        if (source->metric == METRIC_SPEED)
            track->newest = means[night.last->rerun];
        size_t same_count = track->count;
        *ARRAY_PUSH(track->confirmed, same_count) = night.last->rerun;
        same_count = track->count;
        *ARRAY_PUSH(track->nights, same_count) = night;
        *ARRAY_PUSH(track->values, track->count) = value;
    }
    if (accepted)
        track->accepted = track->count;
}

static void add_nights(struct track *track, const struct metric_source *source, size_t from)
{
    const struct series *series = source->series;
    for (size_t to = from + 1; from < series->run_count; to++) {
        if (to == series->run_count || series->runs[to - 1].night != series->runs[to].night) {
            add_night(track, source, from, to);
            from = to;
        }
    }
}

static void even_out_hosts(struct track *track)
{
    size_t count = track->count, same = 0;
    while (same < count && text_equal(track->nights[same].last->host, track->nights[0].last->host))
        same++;
    if (same == count)
        return;
    const char **names = xcalloc(count, sizeof *names);
    double *offsets = xcalloc(count, sizeof *offsets), lowest = 0, highest = 0;
    for (size_t i = 0; i < count; i++)
        names[i] = track->nights[i].last->host;
    size_t *hosts = first_equal_texts(names, count);
    host_offsets_find(track->values, hosts, count, offsets);
    for (size_t i = 0; i < count; i++) {
        track->nights[i].new_host = isnan(offsets[i]);
        offsets[i] = isnan(offsets[i]) ? 0 : offsets[i];
        lowest = fmin(lowest, offsets[i]);
        highest = fmax(highest, offsets[i]);
    }
    for (size_t i = 0; i < count; i++)
        track->values[i] += offsets[count - 1] - offsets[i];
    track->host_spread = highest - lowest;
    free(hosts);
    free(offsets);
    free(names);
}

void track_find_points(struct track *track, double least_range)
{
    double lowest = INFINITY, highest = -INFINITY;
    for (size_t i = 0; i < track->count; i++) {
        lowest = fmin(lowest, track->values[i]);
        highest = fmax(highest, track->values[i]);
    }
    if (highest - lowest > least_range)
        track->points = change_points_find(track->values, track->count, least_change_point);
}

static struct track empty_speed_track(struct speed terms)
{
    return (struct track){ .terms = terms, .sign = terms.unit && terms.unit->is_time ? -1 : 1 };
}

void track_own_speed(const struct gate_result *result, struct track *track)
{
    *track = empty_speed_track(result->terms);
    add_nights(track, &(struct metric_source){ result, result->series, METRIC_SPEED, NULL, result->bridged },
               0);
    even_out_hosts(track);
    track_find_points(track, 0);
}

/* Whether three recent runs in four have a loss at this step. Asking for all would let one short run set the
 * step for weeks. */
static bool is_shared_step(const struct metric_source *source, double step)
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

static bool load_milestones(struct history *history, struct metric_source *source, struct error *err)
{
    source->milestones = xcalloc(source->series->run_count + 1, sizeof *source->milestones);
    return history_load_milestones(history, source->series, source->milestones, err);
}

/* The newest run's last step if the others ended there too, else the latest milestone that they share. */
static bool choose_loss_step(struct history *history, struct gate_result *result, struct metric_source *own,
                             struct metric_source *base, struct error *err)
{
    const struct metric_source *others = base->series ? base : own;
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

static void add_nights_to_judge(struct track *track, const struct metric_source *own,
                                const struct metric_source *base)
{
    const struct run_row *runs = own->series->runs;
    size_t first = base->series ? (size_t)(own->result->newest - runs) : 0;
    if (base->series) {
        while (first > 0 && runs[first - 1].night == runs[first].night)
            first--;
        add_nights(track, base, 0);
        track->accepted = track->count; /* a pull request is not to blame for the state of its base */
    }
    add_nights(track, own, first);
    if (base->series && track->count) /* a pull request has no next night to confirm a drop */
        track->confirmed[track->count - 1] = true;
    even_out_hosts(track);
}

static bool newest_has_figure(const struct track *track, const struct metric_source *own)
{
    const struct run_row *newest = own->result->newest;
    return newest && figure_of(own, track, (size_t)(newest - own->series->runs)) > 0;
}

/* The unit and method in which the series is judged: the newest run's, unless an earlier run was counted by
 * the probe. Otherwise one night without the probe would hide that a step does less work than it did. */
static struct speed choose_terms(const struct series *series, const struct series *base,
                                 enum speed_method method)
{
    struct speed terms = { .method = method };
    for (size_t i = series->run_count; method == SPEED_STEADY && i-- > 0;) {
        struct speed speed = speed_by_method(&series->runs[i].speeds, method);
        if (run_is_counted(&series->runs[i]) && speed_knows_more(&speed, &terms))
            terms = speed;
    }
    series_add_terms(series, method, &terms);
    if (terms.unit)
        series_add_terms(base, method, &terms);
    return terms;
}

void track_of_speed(const struct gate_result *result, enum speed_method method, struct track *track)
{
    struct series recent = base_of(result);
    *track = empty_speed_track(choose_terms(result->series, &recent, method));
    double *bridged = bridge_speeds(&recent, result->series, &track->terms, &track->bridge_error);
    struct metric_source own = { result, result->series, METRIC_SPEED, NULL,
                                 bridged ? bridged + recent.run_count : NULL },
                         base = { result, result->base ? &recent : NULL, METRIC_SPEED, NULL, bridged };
    if (!result->base || newest_has_figure(track, &own))
        add_nights_to_judge(track, &own, &base);
    track_find_points(track, 0);
    if (bridged)
        track->bridged = memmove(bridged, own.bridged, result->series->run_count * sizeof *bridged);
}

static bool has_other_speeds(const struct series *series, const struct speed *terms)
{
    for (size_t i = 0; i < series->run_count; i++)
        if (is_measured(&series->runs[i]) && !speed_in_terms(&series->runs[i].speeds, terms).unit)
            return true;
    return false;
}

bool track_lacks_runs(const struct gate_result *result, const struct track *track)
{
    struct series base = base_of(result);
    return !track->terms.unit || has_other_speeds(result->series, &track->terms) ||
           has_other_speeds(&base, &track->terms);
}

bool track_for_verdict(struct history *history, struct gate_result *result, enum gate_metric metric,
                       struct track *track, struct error *err)
{
    struct series recent = base_of(result);
    struct metric_source own = { result, result->series, metric },
                         base = { result, result->base ? &recent : NULL, metric };
    *track = (struct track){ .sign = metric == METRIC_LENGTH ? 1 : -1,
                             .offset = metric_offset(metric, result->newest) };
    bool ok = metric != METRIC_LOSS || choose_loss_step(history, result, &own, &base, err);
    if (ok && newest_has_figure(track, &own))
        add_nights_to_judge(track, &own, &base);
    free(own.milestones);
    free(base.milestones);
    return ok;
}

double track_figure(const struct track *track, double value)
{
    double figure = exp(track->sign * value) - track->offset;
    return figure < 1e-9 * track->offset ? 0 : figure; /* what rounding leaves of the offset */
}

void track_free(struct track *track)
{
    free(track->values);
    free(track->nights);
    free(track->confirmed);
    free(track->bridged);
    free(track->points.starts);
    *track = (struct track){ 0 };
}
