#include "parsers/probe/probe_source.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "parsers/probe/team.h"

/* A launch with fewer steps may not have left its warm-up, and gives way to a longer one before it. */
enum { FEW_STEPS = 30 };

/* The work is known if at most one step in this many lacks it. Those steps are left out. */
enum { STEPS_FOR_ONE_UNKNOWN = 50 };

/* A job that waited for the harness may end its step this long before the harness knows that it was away. */
static const double delay_margin_seconds = 0.1;

static const struct sample_kind counted_steps = { .coverage = COVERS_STEP,
                                                  .scope = SCOPE_GLOBAL,
                                                  .sample_steps = 1 };

struct speaker {
    struct probe_stream stream;
    struct team *team; /* NULL before it has said which rank it is */
};

struct probe {
    bool keeps_steps;
    struct buf line;
    bool line_is_too_long;
    struct speaker **speakers;
    size_t speaker_count;
    struct team **teams;
    size_t team_count;
    size_t signs;
    bool is_evaluating;
    double delayed_until;
    char *trouble; /* the first that any stream had */

    /* The timeline holds the first `steps_done` steps of this team. */
    struct team *shown;
    struct timeline timeline;
    size_t steps_done;
    double work_done, seconds_done;
};

static void *open_probe(const struct source_settings *settings)
{
    struct probe *probe = xcalloc(1, sizeof *probe);
    probe->keeps_steps = settings->keeps_steps;
    probe->delayed_until = NAN;
    return probe;
}

/* From joint steps to the timeline. */

static double work_of(const struct joint_step *step, enum work work)
{
    return work == WORK_TOKENS ? step->tokens : work == WORK_SAMPLES ? step->samples : 1;
}

static bool is_timed(const struct joint_step *step, enum work work)
{
    return !isnan(step->seconds + work_of(step, work));
}

static bool knows(const struct team *team, enum work work)
{
    size_t from = team->step_count > TEAM_LEARNING_STEPS ? TEAM_LEARNING_STEPS : 0, unknown = 0;
    for (size_t i = from; i < team->step_count; i++)
        unknown += isnan(work_of(&team->steps[i], work)) != 0;
    return unknown <= (team->step_count - from) / STEPS_FOR_ONE_UNKNOWN;
}

static void add_sample(struct probe *probe, const struct joint_step *step)
{
    enum work work = probe->timeline.work;
    double amount = work_of(step, work), rate = amount / step->seconds;
    probe->steps_done++;
    if (!is_timed(step, work))
        return;
    probe->work_done += amount;
    probe->seconds_done += step->seconds;
    struct sample sample = sample_blank(&counted_steps, unit_of_rate(work));
    sample.step = (double)probe->steps_done;
    sample.work = amount;
    sample.speed = sample.rate = rate;
    sample.step_seconds = step->seconds;
    sample.data_seconds = step->wait;
    timeline_add(&probe->timeline, &sample);
}

/* The unit is weighed again whenever the steps have doubled, so that the time stays linear. */
static void show(struct probe *probe, struct team *team, bool is_final)
{
    bool has_doubled = (team->step_count ^ probe->steps_done) > probe->steps_done;
    if (team != probe->shown || has_doubled || is_final) {
        enum work work = knows(team, WORK_TOKENS)    ? WORK_TOKENS
                         : knows(team, WORK_SAMPLES) ? WORK_SAMPLES
                                                     : WORK_STEPS;
        if (team != probe->shown || work != probe->timeline.work) {
            timeline_free(&probe->timeline);
            probe->timeline = (struct timeline){ &counted_steps, work, probe->keeps_steps };
            probe->shown = team;
            probe->steps_done = 0;
            probe->work_done = probe->seconds_done = 0;
        }
    }
    while (probe->steps_done < team->step_count)
        add_sample(probe, &team->steps[probe->steps_done]);
}

/* Reading. */

static struct team *latest_team(const struct probe *probe)
{
    return probe->team_count ? probe->teams[probe->team_count - 1] : NULL;
}

static void note_trouble(struct probe *probe, const char *trouble)
{
    if (!probe->trouble)
        probe->trouble = copy_optional(trouble);
}

static void read_message(struct probe *probe, struct speaker *speaker, const char *line, size_t length,
                         double arrival)
{
    struct probe_stream *stream = &speaker->stream;
    struct probe_step step;
    enum probe_message message = probe_stream_read(stream, line, length, arrival, &step);
    note_trouble(probe, stream->trouble);
    probe->signs += message != PROBE_NOTHING;
    if (message == PROBE_INTRODUCTION) {
        if (!probe->team_count || !team_admits(latest_team(probe), stream))
            /* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
            *ARRAY_PUSH(probe->teams, probe->team_count) = xcalloc(1, sizeof(struct team));
        speaker->team = latest_team(probe);
        team_add(speaker->team, stream);
    } else if (message == PROBE_STEP) {
        double until = probe->delayed_until - stream->clock_offset;
        step.was_delayed = step.began < until && step.time > until - delay_margin_seconds;
        team_report(speaker->team, stream, &step);
        if (speaker->team->step_count && speaker->team == latest_team(probe))
            show(probe, speaker->team, false);
    }
    probe->is_evaluating = message == PROBE_EVALUATING;
}

static void read_line(struct probe *probe, double arrival)
{
    const char *line = buf_text(&probe->line);
    char *rest;
    size_t number = strtoul(line, &rest, 10);
    if (rest == line)
        return;
    if (number >= PROBE_STREAM_LIMIT) {
        note_trouble(probe, "the job is past its limit of training processes");
        return;
    }
    while (number >= probe->speaker_count)
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
        *ARRAY_PUSH(probe->speakers, probe->speaker_count) = xcalloc(1, sizeof(struct speaker));
    struct speaker *speaker = probe->speakers[number];
    if (probe->line_is_too_long)
        note_trouble(probe, "a line of its stream is past the limit of 1 MiB");
    else if (*rest == ' ')
        read_message(probe, speaker, rest, probe->line.length - (size_t)(rest - line), arrival);
    else
        speaker->stream.closed = true;
}

static void feed(void *source, const char *bytes, size_t length, double arrival)
{
    struct probe *probe = source;
    while (length) {
        const char *end = memchr(bytes, '\n', length);
        size_t piece = end ? (size_t)(end - bytes) : length, room = PROBE_LINE_LIMIT - probe->line.length;
        probe->line_is_too_long |= piece > room;
        buf_add(&probe->line, bytes, piece > room ? room : piece);
        if (!end)
            return;
        read_line(probe, arrival);
        buf_truncate(&probe->line, 0);
        probe->line_is_too_long = false;
        bytes += piece + 1;
        length -= piece + 1;
    }
}

void probe_source_note_delay(void *source, double until)
{
    ((struct probe *)source)->delayed_until = until;
}

void probe_source_note_release(void *source)
{
    struct probe *probe = source;
    for (size_t i = 0; i < probe->speaker_count; i++)
        probe->speakers[i]->stream.held = false;
}

static double cards_of(const struct team *team)
{
    const struct probe_stream *first = team->members[0].stream;
    return (double)first->ranks * first->cards;
}

static struct training_progress progress_of(const void *source)
{
    const struct probe *probe = source;
    struct training_progress progress = training_progress_blank();
    progress.signs = probe->signs;
    if (!probe->timeline.steps || probe->trouble)
        return progress;
    progress.timeline = (struct timeline *)&probe->timeline;
    progress.readings = probe->steps_done;
    progress.step = progress.steps_done = (double)probe->steps_done;
    progress.speed = probe->work_done / probe->seconds_done;
    progress.unit = unit_of_rate(probe->timeline.work);
    progress.sizes.cards = cards_of(probe->shown);
    progress.device_type = probe->shown->members[0].stream->device_type;
    progress.interlude = probe->is_evaluating;
    progress.counted =
        (struct counted_so_far){ (double)probe->timeline.steps, probe->work_done, probe->seconds_done };
    return progress;
}

static double no_metric(const void *source, const char *name)
{
    (void)source, (void)name;
    return NAN;
}

struct probe_position probe_source_position(const void *source)
{
    const struct probe *probe = source;
    const struct team *team = latest_team(probe);
    bool hears_all = team && team_is_whole(team) && !probe->trouble;
    struct probe_position position = { hears_all, hears_all };
    for (size_t i = 0; team && i < team->member_count; i++) {
        const struct probe_stream *stream = team->members[i].stream;
        position.hears_all &= !stream->closed;
        position.all_held &= stream->held && stream->steps == team->members[0].stream->steps;
        position.next_edge = fmax(position.next_edge, (double)(stream->steps + !stream->held));
    }
    position.all_held &= position.hears_all;
    return position;
}

double probe_source_slow_rank(const void *source)
{
    const struct team *team = ((const struct probe *)source)->shown;
    return team ? team_slow_rank(team, team->step_count / 2) : NAN;
}

/* Finishing. */

static double began_at(const struct team *team)
{
    const struct probe_stream *stream = team->members[0].stream;
    return stream->first_began + stream->clock_offset;
}

static double ended_at(const struct team *team)
{
    const struct probe_stream *stream = team->members[0].stream;
    return stream->last_step_time + stream->clock_offset;
}

static struct team *team_to_measure(const struct probe *probe)
{
    struct team *last = latest_team(probe), *longest = last;
    for (size_t i = 0; i < probe->team_count; i++)
        team_form(probe->teams[i]);
    for (size_t i = 0; i < probe->team_count; i++)
        longest = probe->teams[i]->step_count > longest->step_count ? probe->teams[i] : longest;
    return last && last->step_count < FEW_STEPS ? longest : last;
}

static bool has_company(const struct probe *probe, const struct team *team)
{
    double shared = 0;
    for (size_t i = 0; i < probe->team_count; i++)
        if (probe->teams[i] != team && probe->teams[i]->step_count)
            shared += fmax(fmin(ended_at(team), ended_at(probe->teams[i])) -
                               fmax(began_at(team), began_at(probe->teams[i])),
                           0);
    return shared > (ended_at(team) - began_at(team)) / 4;
}

static struct evidence finish(void *source, struct timeline **timeline)
{
    struct probe *probe = source;
    struct evidence evidence = { .loss = NAN };
    struct team *team = team_to_measure(probe);
    *timeline = NULL;
    if (team && team->is_out_of_step)
        note_trouble(probe, "the ranks do not step together");
    else if (team && team->step_count && has_company(probe, team))
        note_trouble(probe, "several processes train at once, and not as the ranks of one job");
    evidence.why_no_steps = copy_optional(probe->trouble);
    if (probe->trouble || !team || !team->step_count)
        return evidence;

    show(probe, team, true);
    timeline_finish(&probe->timeline);
    *timeline = probe->timeline.steps ? &probe->timeline : NULL;
    struct facts *facts = &evidence.facts;
    facts->sizes.cards = cards_of(team);
    facts->device_type = team->members[0].stream->device_type;
    facts->device_name = copy_optional(team->members[0].stream->device_name);
    if (probe->timeline.work == WORK_STEPS)
        strlist_printf(&facts->warnings,
                       "the probe cannot tell the work of a step, so the speed is in steps/s: %s; compare "
                       "only runs with the same batch",
                       team->work_unknown ? team->work_unknown
                                          : "neither a data loader nor the model's input shows the batch");
    if (probe->team_count > 1)
        strlist_printf(
            &facts->warnings,
            "the job trained %zu times; steady describes the %s, so give each training a run of its own",
            probe->team_count, team == latest_team(probe) ? "last" : "longest");
    return evidence;
}

bool probe_source_is_partial(const void *source)
{
    return !team_is_whole(((const struct probe *)source)->shown);
}

void probe_source_span(const void *source, double *from, double *to)
{
    const struct team *team = ((const struct probe *)source)->shown;
    *from = began_at(team);
    *to = team->members[0].stream->last_sign + team->members[0].stream->clock_offset;
}

/* The parts take from the wall time in turn, so they add up to it however the clocks differ. */
static double take(double *left, double seconds)
{
    seconds = fmin(fmax(round(1e3 * seconds), 0), *left);
    *left -= seconds;
    return seconds / 1e3;
}

static struct time_spent time_of(const struct probe *probe, double started, double wall_seconds)
{
    double training = 0, evaluation = 0, first = INFINITY, last = -INFINITY;
    for (size_t i = 0; i < probe->team_count; i++) {
        const struct team *team = probe->teams[i];
        if (!team->step_count)
            continue;
        const struct member *lead = team->members;
        training += lead->totals.seconds - team->evaluation - lead->totals.other;
        evaluation += lead->stream->first_evaluation + team->evaluation + lead->stream->final_evaluation;
        first = fmin(first, began_at(team) - lead->stream->first_evaluation);
        last = fmax(last, ended_at(team) + lead->stream->final_evaluation);
    }
    struct time_spent time;
    double left = round(1e3 * wall_seconds);
    time.training = take(&left, training);
    time.evaluation = take(&left, evaluation);
    time.startup = take(&left, first - started);
    time.shutdown = take(&left, started + wall_seconds - last);
    time.other = left / 1e3;
    return time;
}

static void count_work(const struct team *team, enum work work, size_t warmup, struct count *count)
{
    double steps = 0, seconds = 0, sums[2] = { 0 }, known[2] = { 0 };
    for (size_t i = 0, lap = 0; i < team->step_count; i++) {
        const struct joint_step *step = &team->steps[i];
        if (!is_timed(step, work) || lap++ < warmup)
            continue;
        steps++;
        seconds += step->seconds;
        for (enum work each = WORK_SAMPLES; each <= WORK_TOKENS; each++) {
            sums[each] += fmax(work_of(step, each), 0);
            known[each] += !isnan(work_of(step, each));
        }
    }
    count->steps_per_second = steps / seconds;
    count->samples_per_step = knows(team, WORK_SAMPLES) ? sums[WORK_SAMPLES] / known[WORK_SAMPLES] : NAN;
    count->tokens_per_step = knows(team, WORK_TOKENS) ? sums[WORK_TOKENS] / known[WORK_TOKENS] : NAN;
}

struct count probe_source_count(const void *source, size_t warmup, double started, double wall_seconds)
{
    const struct probe *probe = source;
    const struct team *team = probe->shown;
    const struct probe_stream *first = team->members[0].stream;
    struct count count = {
        .steps = team->step_count,
        .card_batch = team->card_batch ? team->card_batch : NAN,
        .card_step = team->card_step ? team->card_step : NAN,
        .time = time_of(probe, started, wall_seconds),
        .slow_rank = team_slow_rank(team, warmup),
        .framework = copy_optional(first->framework),
        .version = copy_optional(first->version),
        .precision = copy_optional(first->precision),
    };
    strlist_extend(&count.packages, &first->packages);
    count_work(team, probe->timeline.work, warmup, &count);
    for (const struct member *member = team->members; member < team->members + team->member_count; member++) {
        struct rank_totals totals = member_totals_after(member, warmup);
        double share = fmin(totals.wait / (totals.seconds - totals.evaluation), 1);
        *ARRAY_PUSH(count.ranks, count.rank_count) =
            (struct rank_count){ member->stream->rank, copy_optional(member->stream->host),
                                 totals.steps_with_a_loader ? share : NAN };
    }
    return count;
}

static void close_probe(void *source)
{
    struct probe *probe = source;
    for (size_t i = 0; i < probe->team_count; i++) {
        team_free(probe->teams[i]);
        free(probe->teams[i]);
    }
    for (size_t i = 0; i < probe->speaker_count; i++) {
        probe_stream_free(&probe->speakers[i]->stream);
        free(probe->speakers[i]);
    }
    free(probe->teams);
    free(probe->speakers);
    free(probe->trouble);
    timeline_free(&probe->timeline);
    buf_free(&probe->line);
    free(probe);
}

const struct source_type probe_source = { .open = open_probe,
                                          .feed = feed,
                                          .progress = progress_of,
                                          .metric = no_metric,
                                          .finish = finish,
                                          .close = close_probe };
