/* The ranks of one launch. Their reports of a step are joined into one step of the whole job. */
#pragma once

#include "parsers/probe/stream.h"

/* A rank may be this many steps ahead of another. */
enum { TEAM_LEAD_LIMIT = 100000 };

/* How many batches make a step may not show in the first steps. */
enum { TEAM_LEARNING_STEPS = 2 };

/* Seconds. Unknown numbers are NaN. */
struct joint_step {
    double seconds; /* without evaluation and holds; NaN if the harness may have delayed the step */
    double samples, tokens;
    double wait; /* for data, on average over the ranks */
};

/* A rank's seconds so far. */
struct rank_totals {
    double seconds, evaluation, other, forward, wait;
    size_t steps, steps_with_a_loader;
};

struct member {
    const struct probe_stream *stream;
    bool has_own_batch; /* that no earlier rank shares */
    struct probe_step *unjoined;
    size_t first_unjoined, end_unjoined, capacity;
    struct rank_totals totals;
    struct rank_totals *marks; /* after the first step, and then ever further apart */
    size_t mark_count;
};

/* Zero-initialise it. */
struct team {
    struct member *members; /* by rank, once `is_formed` */
    size_t member_count;
    bool is_formed;
    size_t members_ready;     /* that have a step to join */
    const char *work_unknown; /* why the ranks' work cannot be added up, or NULL */
    bool is_out_of_step;      /* past TEAM_LEAD_LIMIT */

    struct joint_step *steps;
    size_t step_count;
    double seconds, evaluation, unassigned; /* of the slowest rank */
    double card_batch, card_step;
};

/* Whether the stream can be another of its ranks. */
bool team_admits(const struct team *team, const struct probe_stream *stream);

/* The stream is borrowed. One that comes after the team has formed without it is left out. */
void team_add(struct team *team, const struct probe_stream *stream);
bool team_is_whole(const struct team *team);

void team_report(struct team *team, const struct probe_stream *stream, const struct probe_step *step);

/* Waits no longer for missing ranks. */
void team_form(struct team *team);

/* The member's seconds after about `warmup` steps. */
struct rank_totals member_totals_after(const struct member *member, size_t warmup);

/* The rank that the others wait for; NaN if none stands out. */
double team_slow_rank(const struct team *team, size_t warmup);

void team_free(struct team *team);
