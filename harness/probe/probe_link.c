#include "harness/probe/probe_link.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "parsers/probe/probe_source.h"

/* Enough reads to empty the sockets, but a job that never stops sending cannot hold the harness up. */
enum { MOST_READS = 256 };

/* A port is opened only where ranks may be on other machines. */
static bool may_leave_machine(const struct job *job, const char *program)
{
    static const char *const launchers[] = { "srun", "mpirun", "mpiexec", NULL };
    const char *nodes = variable_text("SLURM_JOB_NUM_NODES");
    return job->remote || (nodes && !text_equal(nodes, "1")) ||
           text_index(path_name(program), launchers) >= 0;
}

bool probe_link_open(struct probe_link *link, const struct job *job, const char *program, void *source,
                     bool profilable, struct error *err)
{
    link->source = source;
    link->channel = channel_open(may_leave_machine(job, program), err);
    if (!link->channel ||
        (profilable && !(link->profiler = profiler_open(may_leave_machine(job, program), err))))
        return false;
    return delivery_prepare(&link->delivery, job, channel_setting(link->channel),
                            profilable ? profiler_setting(link->profiler) : "", err);
}

static void feed_source(void *source, const char *bytes, size_t length)
{
    probe_source.feed(source, bytes, length, clock_monotonic());
}

/* Asks all ranks to stop at the end of the same step. One may have passed that step before the request
 * reached it, and would then wait in a collective for those that stopped. So the step is raised to the first
 * at which all can still stop. */
static void agree_on_edge(struct probe_link *link)
{
    struct probe_position position = probe_source_position(link->source);
    if (!position.hears_all) {
        probe_link_release(link);
    } else if (position.next_edge > link->hold_at) {
        link->hold_at = position.next_edge;
        channel_ask(link->channel, "hold", (long)link->hold_at);
    }
}

bool probe_link_read(struct probe_link *link)
{
    if (link->profiler)
        profiler_read(link->profiler);
    int reads = 0;
    while (link->channel && reads < MOST_READS && channel_read(link->channel, feed_source, link->source))
        reads++;
    if (reads && link->hold_at)
        agree_on_edge(link);
    return reads > 0;
}

bool probe_link_can_hold(const struct probe_link *link)
{
    return link->channel && probe_source_position(link->source).hears_all;
}

void probe_link_hold(struct probe_link *link)
{
    if (link->channel)
        agree_on_edge(link);
}

bool probe_link_is_held(const struct probe_link *link)
{
    if (!link->hold_at)
        return false;
    struct probe_position position = probe_source_position(link->source);
    return position.all_held && position.next_edge == link->hold_at;
}

void probe_link_release(struct probe_link *link)
{
    if (!link->hold_at)
        return;
    link->hold_at = 0;
    probe_source_note_release(link->source);
    channel_ask(link->channel, NULL, 0);
}

void probe_link_hang_up(struct probe_link *link)
{
    channel_close(link->channel);
    link->channel = NULL;
    profiler_close(link->profiler);
    link->profiler = NULL;
    link->hold_at = 0;
}

void probe_link_close(struct probe_link *link)
{
    probe_link_hang_up(link);
    delivery_free(&link->delivery);
    *link = (struct probe_link){ 0 };
}
