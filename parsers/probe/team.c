#include "parsers/probe/team.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

/* A rank that has not reported when another is this far on, by both measures, is out of the probe's reach. */
enum { PATIENCE_STEPS = 10, PATIENCE_SECONDS = 5 };

enum { STARTING_STEPS = 2 };

/* A slow rank is later at the backward pass than every other by this share of a step. */
static const double slow_share = 0.1;

static struct member *member_of(const struct team *team, const struct probe_stream *stream)
{
    if (team_is_whole(team) && team->is_formed)
        return &team->members[stream->rank];
    for (size_t i = 0; i < team->member_count; i++)
        if (team->members[i].stream->rank == stream->rank)
            return &team->members[i];
    return NULL;
}

bool team_is_whole(const struct team *team)
{
    return team->member_count && team->member_count == (size_t)team->members[0].stream->ranks;
}

bool team_admits(const struct team *team, const struct probe_stream *stream)
{
    return !team->member_count ||
           (stream->ranks == team->members[0].stream->ranks && !member_of(team, stream));
}

void team_add(struct team *team, const struct probe_stream *stream)
{
    if (team->is_formed)
        return;
    ARRAY_PUSH(team->members, team->member_count)->stream = stream;
    if (team_is_whole(team))
        team_form(team);
}

/* Whose work counts. */

/* Of the ranks of one replica, the first that takes data in. */
static void choose_by_replica(struct team *team)
{
    bool *taken = xcalloc(team->member_count, sizeof *taken);
    for (int later_stages = 0; later_stages < 2; later_stages++) {
        for (size_t i = 0; i < team->member_count; i++) {
            const struct probe_stream *stream = team->members[i].stream;
            size_t replica = (size_t)stream->replica;
            if (stream->is_later_stage == later_stages && !taken[replica])
                team->members[i].has_own_batch = taken[replica] = true;
        }
    }
    free(taken);
}

/* Ranks with the same first batch are parts of one model, unless they hold the same weights too: then they
 * are replicas that were given equal data, as a benchmark often does. */
static bool choose_by_digest(struct team *team)
{
    bool any = false;
    for (size_t i = 0; i < team->member_count; i++) {
        const struct probe_stream *stream = team->members[i].stream;
        if (stream->is_later_stage)
            continue;
        if (isnan(stream->batch_digest))
            return false;
        const struct member *first = team->members;
        while (first->stream->is_later_stage || first->stream->batch_digest != stream->batch_digest)
            first++;
        if (first->stream != stream && isnan(first->stream->weights_digest + stream->weights_digest))
            return false;
        team->members[i].has_own_batch =
            first->stream == stream || first->stream->weights_digest == stream->weights_digest;
        any = true;
    }
    return any;
}

static void choose_batches(struct team *team)
{
    bool has_replicas = true;
    for (size_t i = 0; i < team->member_count; i++)
        has_replicas &= team->members[i].stream->replica < (double)team->member_count;
    if (!team_is_whole(team))
        team->work_unknown = "it did not reach every rank";
    else if (has_replicas)
        choose_by_replica(team);
    else if (!choose_by_digest(team))
        team->work_unknown = "nothing shows which ranks share a batch";
}

/* Joining. */

static void add_to_totals(struct member *member, const struct probe_step *step)
{
    struct rank_totals *totals = &member->totals;
    totals->seconds += step->time - step->began;
    totals->evaluation += step->evaluation;
    totals->other += step->other;
    totals->forward += step->forward;
    totals->wait += fmax(step->wait, 0);
    totals->steps_with_a_loader += !isnan(step->wait);
    size_t marked = member->mark_count ? member->marks[member->mark_count - 1].steps : 0;
    if (++totals->steps > marked + marked / 16)
        *ARRAY_PUSH(member->marks, member->mark_count) = *totals;
}

/* The job is as far as its slowest rank, and while one rank evaluates the others wait for it. In the first
 * steps they also wait for one that starts late, or whose probe is listing the packages; there the quickest
 * rank has the true time. */
static double seconds_of_step(struct team *team)
{
    bool is_starting = team->step_count <= STARTING_STEPS;
    double seconds = is_starting ? INFINITY : 0, evaluation = 0;
    for (const struct member *member = team->members; member < team->members + team->member_count; member++) {
        size_t counts_from = is_starting ? team->step_count - 1 : STARTING_STEPS;
        double own = member->totals.seconds - (counts_from ? member->marks[counts_from - 1].seconds : 0);
        seconds = is_starting ? fmin(seconds, own) : fmax(seconds, own);
        evaluation = fmax(evaluation, member->totals.evaluation);
    }
    double step = seconds - team->seconds - (evaluation - team->evaluation) + team->unassigned;
    team->unassigned = fmin(step, 0);
    team->seconds = is_starting ? 0 : seconds;
    team->evaluation = evaluation;
    return fmax(step, 1e-6);
}

static void join_step(struct team *team)
{
    double unknown = team->work_unknown ? NAN : 0, ranks_with_a_loader = 0;
    bool was_delayed = false;
    struct joint_step *joint = ARRAY_PUSH(team->steps, team->step_count);
    *joint = (struct joint_step){ .samples = unknown, .tokens = unknown };
    for (struct member *member = team->members; member < team->members + team->member_count; member++) {
        const struct probe_step *step = &member->unjoined[member->first_unjoined++];
        team->members_ready -= member->first_unjoined == member->end_unjoined;
        add_to_totals(member, step);
        was_delayed |= step->was_delayed;
        joint->wait += fmax(step->wait, 0);
        ranks_with_a_loader += member->totals.steps_with_a_loader > 0;
        if (!member->has_own_batch)
            continue;
        joint->samples += step->samples;
        joint->tokens += step->tokens;
        if (team->step_count > TEAM_LEARNING_STEPS) {
            team->card_step = fmax(team->card_step, step->samples / member->stream->cards);
            team->card_batch = fmax(team->card_batch, step->samples / step->batches / member->stream->cards);
        }
    }
    joint->wait = ranks_with_a_loader ? joint->wait / ranks_with_a_loader : NAN;
    double seconds = seconds_of_step(team);
    joint->seconds = was_delayed ? NAN : seconds;
}

static void join_steps(struct team *team)
{
    while (team->is_formed && team->members_ready == team->member_count)
        join_step(team);
}

static int by_rank(const void *left, const void *right)
{
    return (int)(((const struct member *)left)->stream->rank - ((const struct member *)right)->stream->rank);
}

void team_form(struct team *team)
{
    if (team->is_formed || !team->member_count)
        return;
    qsort(team->members, team->member_count, sizeof *team->members, by_rank);
    team->is_formed = true;
    choose_batches(team);
    join_steps(team);
}

void team_report(struct team *team, const struct probe_stream *stream, const struct probe_step *step)
{
    struct member *member = member_of(team, stream);
    if (!member || member->stream != stream || team->is_out_of_step)
        return;
    size_t waiting = member->end_unjoined - member->first_unjoined;
    team->is_out_of_step = waiting >= TEAM_LEAD_LIMIT;
    team->members_ready += !waiting;
    if (member->first_unjoined > waiting) {
        memmove(member->unjoined, member->unjoined + member->first_unjoined, waiting * sizeof *step);
        member->first_unjoined = 0;
        member->end_unjoined = waiting;
    }
    *ARRAY_ROOM(member->unjoined, member->end_unjoined, member->capacity) = *step;
    if (waiting >= PATIENCE_STEPS &&
        step->arrival - member->unjoined[member->first_unjoined].arrival > PATIENCE_SECONDS)
        team_form(team);
    join_steps(team);
}

/* Comparing the ranks. */

struct rank_totals member_totals_after(const struct member *member, size_t warmup)
{
    struct rank_totals all = member->totals, before = { 0 };
    for (size_t i = 0; i < member->mark_count && member->marks[i].steps < all.steps &&
                       (before.steps < warmup || before.steps < STARTING_STEPS);
         i++)
        before = member->marks[i];
    all.seconds -= before.seconds;
    all.evaluation -= before.evaluation;
    all.other -= before.other;
    all.forward -= before.forward;
    all.wait -= before.wait;
    return all;
}

double team_slow_rank(const struct team *team, size_t warmup)
{
    double latest = 0, next = 0, rank = NAN, seconds = 0;
    for (const struct member *member = team->members; member < team->members + team->member_count; member++) {
        if (member->stream->is_later_stage) /* a pipeline's stages wait for each other by design */
            return NAN;
        /* A GPU works behind the host's back, so the host's other times say nothing about it. */
        struct rank_totals totals = member_totals_after(member, warmup);
        double late =
            totals.wait + (member->stream->device_type == DEVICE_CPU ? totals.other + totals.forward : 0);
        next = fmax(next, fmin(late, latest));
        rank = late > latest ? (double)member->stream->rank : rank;
        latest = fmax(latest, late);
        seconds = fmax(seconds, totals.seconds - totals.evaluation);
    }
    return team->member_count > 1 && latest - next > slow_share * seconds ? rank : NAN;
}

void team_free(struct team *team)
{
    for (size_t i = 0; i < team->member_count; i++) {
        free(team->members[i].unjoined);
        free(team->members[i].marks);
    }
    free(team->members);
    free(team->steps);
}
