#include "harness/probe/profiler.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/probe/channel.h"
#include "profile/sampled_rank.h"

/* These bound the time, memory and disk that a job can make the harness use. */
enum { MOST_READS = 256, PROCESS_LIMIT = 65536, MOST_GENERATIONS = 16, COPY_BYTES = 64 << 10 };
static const double trace_limit_bytes = 4e9;

/* One Python process of the job. */
struct connection {
    struct sampled_process *process; /* NULL before its first line, and once it is of no more use */
    bool has_closed;
    int trace; /* a file without a name, so that nothing is left behind; -1 for none */
    double trace_bytes;
};

struct profiler {
    struct channel *channel;
    struct buf line;
    struct connection *connections; /* by the number of their stream */
    size_t connection_count;
    struct sampled_steps *logged;
    size_t logged_count;
};

struct profiler *profiler_open(bool over_network, struct error *err)
{
    struct channel *channel = channel_open(over_network, err);
    if (!channel)
        return NULL;
    struct profiler *profiler = xcalloc(1, sizeof *profiler);
    profiler->channel = channel;
    return profiler;
}

const char *profiler_setting(const struct profiler *profiler)
{
    return channel_setting(profiler->channel);
}

/* Listening. */

static void drop_trace(struct connection *connection)
{
    if (connection->trace >= 0)
        close(connection->trace);
    connection->trace = -1;
    connection->trace_bytes = 0;
}

static void drop_process(struct connection *connection)
{
    drop_trace(connection);
    if (connection->process)
        sampled_process_free(connection->process);
    connection->process = NULL;
}

static int open_nameless_file(void)
{
    char *path = path_temporary("benchmark_train-trace-XXXXXX");
    int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    free(path);
    return file;
}

static void add_to_trace(struct connection *connection, const char *bytes, size_t length)
{
    if (connection->process->trouble)
        return;
    if (connection->trace < 0)
        connection->trace = open_nameless_file();
    connection->trace_bytes += (double)length;
    bool fits = connection->trace_bytes <= trace_limit_bytes;
    if (fits && connection->trace >= 0 && write_all(connection->trace, bytes, length))
        return;
    connection->process->trouble = fits ? xformat("cannot keep the trace under $TMPDIR: %s", strerror(errno))
                                        : xstrdup("the trace is past the limit of 4 GB");
    drop_trace(connection);
}

static void read_line(struct profiler *profiler, const char *line, size_t length)
{
    char *rest;
    size_t number = strtoul(line, &rest, 10);
    if (number >= PROCESS_LIMIT)
        return;
    while (number >= profiler->connection_count)
        ARRAY_PUSH(profiler->connections, profiler->connection_count)->trace = -1;
    struct connection *connection = &profiler->connections[number];
    if (*rest != ' ') {
        connection->has_closed = true;
        /* A job may start a process for each step, so those that ended without a sample are not kept. */
        if (connection->process && !connection->process->sample_count && connection->process->rank < 0)
            drop_process(connection);
        return;
    }
    if (!connection->process)
        connection->process = sampled_process_new();
    length -= (size_t)(++rest - line);
    if (*rest == 'T')
        add_to_trace(connection, rest + 1, length - 1);
    else
        sampled_process_read(connection->process, rest, length, clock_monotonic());
}

static void take_bytes(void *context, const char *bytes, size_t length)
{
    struct profiler *profiler = context;
    buf_add(&profiler->line, bytes, length);
    if (!length || bytes[length - 1] != '\n')
        return;
    read_line(profiler, profiler->line.data, profiler->line.length - 1);
    buf_truncate(&profiler->line, 0);
}

bool profiler_read(struct profiler *profiler)
{
    int reads = 0;
    while (reads < MOST_READS && channel_read(profiler->channel, take_bytes, profiler))
        reads++;
    return reads > 0;
}

bool profiler_has_heard_python(const struct profiler *profiler)
{
    return profiler->connection_count > 0;
}

/* Asking. */

static void ask(struct profiler *profiler, const char *verb, int argument)
{
    for (size_t i = 0; i < profiler->connection_count; i++) {
        struct connection *connection = &profiler->connections[i];
        drop_trace(connection);
        if (connection->has_closed)
            drop_process(connection);
        else if (connection->process)
            sampled_process_forget(connection->process);
    }
    free(profiler->logged);
    profiler->logged = NULL;
    profiler->logged_count = 0;
    channel_ask(profiler->channel, verb, argument);
}

void profiler_ask_for_profile(struct profiler *profiler, int slow_rank)
{
    ask(profiler, "profile", slow_rank);
}

void profiler_ask_for_flops(struct profiler *profiler, bool may_uncompile)
{
    ask(profiler, "count", may_uncompile);
}

void profiler_ask_no_more(struct profiler *profiler)
{
    channel_ask(profiler->channel, NULL, 0);
}

bool profiler_is_answered(const struct profiler *profiler)
{
    for (size_t i = 0; i < profiler->connection_count; i++) {
        const struct connection *connection = &profiler->connections[i];
        if (connection->process && connection->process->is_answering && !connection->has_closed)
            return false;
    }
    return true;
}

void profiler_note_steps(struct profiler *profiler, double from, double to, double steps)
{
    size_t count = profiler->logged_count;
    from = count ? fmax(from, profiler->logged[count - 1].span.to) : from;
    if (steps > 0 && to > from)
        *ARRAY_PUSH(profiler->logged, profiler->logged_count) = (struct sampled_steps){ { from, to }, steps };
}

/* From the answers to profiles. */

/* The connections that have a process. Free `items` afterwards. */
struct process_list {
    const struct connection **items;
    size_t count;
};

static struct process_list list_processes(const struct profiler *profiler)
{
    struct process_list processes = { xcalloc(profiler->connection_count + 1, sizeof(struct connection *)) };
    for (size_t i = 0; i < profiler->connection_count; i++)
        if (profiler->connections[i].process)
            processes.items[processes.count++] = &profiler->connections[i];
    return processes;
}

static const struct sampled_process *parent_of(const struct process_list *processes,
                                               const struct sampled_process *child)
{
    for (size_t i = 0; i < processes->count; i++)
        if (processes->items[i]->process->pid == child->parent &&
            text_equal(processes->items[i]->process->host, child->host))
            return processes->items[i]->process;
    return NULL;
}

/* Whether the process descends from the trainer. One that trains itself is another rank, so neither it nor
 * its descendants are this trainer's workers. */
static bool works_for(const struct process_list *processes, const struct sampled_process *process,
                      const struct sampled_process *trainer)
{
    for (int i = 0; i < MOST_GENERATIONS && process && !process->step_count && process != trainer; i++)
        if ((process = parent_of(processes, process)) == trainer)
            return true;
    return false;
}

/* How many steps begin in the first `seconds`, but at most a third of them. */
static size_t warmup_of(const struct sampled_steps *steps, size_t count, double seconds)
{
    size_t warmup = 0;
    while (warmup < count / 3 && steps[warmup].span.from < steps[0].span.from + seconds)
        warmup++;
    return warmup;
}

static struct profile *profile_of_rank(const struct process_list *processes, struct sampled_rank rank,
                                       double warmup_seconds, struct error *trouble)
{
    rank.warmup = warmup_of(rank.steps, rank.step_count, warmup_seconds);
    rank.workers = xcalloc(processes->count + 1, sizeof(struct sampled_process *));
    for (size_t i = 0; i < processes->count; i++)
        if (processes->items[i]->process->sample_count &&
            works_for(processes, processes->items[i]->process, rank.trainer))
            rank.workers[rank.worker_count++] = processes->items[i]->process;
    struct profile *profile = sampled_rank_profile(&rank, trouble);
    free(rank.workers);
    return profile;
}

static size_t changes_of_stack(const struct sampled_process *process)
{
    size_t changes = 0;
    uint32_t last = UINT32_MAX;
    for (size_t i = 0; i < process->sample_count; i++) {
        if (process->samples[i].thread == 0) {
            changes += process->samples[i].stack != last;
            last = process->samples[i].stack;
        }
    }
    return changes;
}

/* Which process trains, in a job without a known framework: the first whose stack changes about as often as
 * step lines appear. A launcher's stack stands still, and workers start later. Failing that, as when a step
 * is one long call, it is the one that changes most, and of equals the last. */
static const struct sampled_process *find_trainer(const struct process_list *processes, size_t lines)
{
    const struct sampled_process *best = NULL;
    size_t most = 1;
    for (size_t i = 0; i < processes->count; i++) {
        size_t changes = changes_of_stack(processes->items[i]->process);
        if (changes > 1 + lines / 2)
            return processes->items[i]->process;
        if (changes >= most) {
            best = processes->items[i]->process;
            most = changes;
        }
    }
    return best;
}

/* For a job without a known framework, whose steps are known only from its log lines. */
static void take_by_the_log(const struct profiler *profiler, const struct process_list *processes,
                            double warmup_seconds, struct script_alias script, struct profile_turns *turns,
                            struct error *trouble)
{
    const struct sampled_process *trainer = find_trainer(processes, profiler->logged_count);
    if (!trainer || !profiler->logged_count || isnan(trainer->clock_offset))
        return;
    struct sampled_steps *steps = NULL;
    size_t count = 0;
    for (size_t i = 0; i < profiler->logged_count; i++) {
        struct time_span span = profiler->logged[i].span;
        span = (struct time_span){ span.from - trainer->clock_offset, span.to - trainer->clock_offset };
        if (span.from >= trainer->samples[0].from &&
            span.to <= trainer->samples[trainer->sample_count - 1].to)
            *ARRAY_PUSH(steps, count) = (struct sampled_steps){ span, profiler->logged[i].steps };
    }
    struct sampled_rank rank = { .trainer = trainer, .steps = steps, .step_count = count, .script = script };
    if (count)
        profile_turns_add(turns, profile_of_rank(processes, rank, warmup_seconds, trouble));
    free(steps);
}

/* A process that ended in the middle of its answer has sent only a part of its trace, which is of no use. */
static bool has_trace(const struct connection *connection)
{
    return connection->trace >= 0 && !connection->process->is_answering && connection->process->step_count;
}

void profiler_take_profiles(struct profiler *profiler, double warmup_seconds, struct script_alias script,
                            struct profile_turns *turns, struct error *trouble)
{
    struct process_list processes = list_processes(profiler);
    bool has_steps = false;
    for (size_t i = 0; i < processes.count; i++) {
        const struct sampled_process *trainer = processes.items[i]->process;
        if (trainer->trouble)
            error_set(trouble, "%s", trainer->trouble);
        if (!trainer->step_count || !trainer->sample_count)
            continue;
        has_steps = true;
        char *trace =
            has_trace(processes.items[i]) ? xformat("/proc/self/fd/%d", processes.items[i]->trace) : NULL;
        struct sampled_rank rank = { .trainer = trainer,
                                     .steps = trainer->steps,
                                     .step_count = trainer->step_count,
                                     .trace = trace,
                                     .script = script };
        profile_turns_add(turns, profile_of_rank(&processes, rank, warmup_seconds, trouble));
        free(trace);
    }
    if (!has_steps)
        take_by_the_log(profiler, &processes, warmup_seconds, script, turns, trouble);
    free(processes.items);
}

static bool save_trace(int trace, const char *path, struct error *err)
{
    gzFile packed = gzopen(path, "wb1e");
    char bytes[COPY_BYTES];
    ssize_t got = 0;
    bool ok = packed != NULL;
    for (off_t at = 0; ok && (got = pread(trace, bytes, sizeof bytes, at)) > 0; at += got)
        ok = gzwrite(packed, bytes, (unsigned)got) == got;
    ok = (packed && gzclose(packed) == Z_OK) && ok && got == 0;
    if (!ok) {
        error_set(err, "%s: cannot write: %s", path, strerror(errno));
        unlink(path);
    }
    return ok;
}

bool profiler_save_traces(struct profiler *profiler, const char *folder, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < profiler->connection_count; i++) {
        const struct connection *connection = &profiler->connections[i];
        if (!has_trace(connection))
            continue;
        char *path = xformat("%s/rank%d.json.gz", folder, connection->process->rank);
        ok = folder_make(folder, err) && save_trace(connection->trace, path, err);
        free(path);
    }
    return ok;
}

struct step_flops profiler_flops(const struct profiler *profiler, struct error *trouble)
{
    struct step_flops sum = { 0 }, unknown = { NAN, NAN, NAN };
    double ranks = 0;
    for (size_t i = 0; i < profiler->connection_count; i++) {
        const struct sampled_process *process = profiler->connections[i].process;
        const struct counted_flops *counted = process ? &process->counted : NULL;
        if (process && (process->trouble || counted->uncounted)) {
            if (process->trouble)
                error_set(trouble, "%s", process->trouble);
            else
                error_set(trouble,
                          "the framework has no formula for %s; for an MFU, give it one with "
                          "torch.utils.flop_counter.register_flop_formula",
                          counted->uncounted);
            return unknown;
        }
        if (!process || !counted->steps)
            continue;
        sum.flops += counted->flops / counted->steps;
        sum.work += counted->work / counted->steps;
        sum.ranks++;
        ranks = process->ranks;
        if (counted->precision)
            snprintf(sum.precision, sizeof sum.precision, "%s", counted->precision);
    }
    if (sum.ranks != ranks)
        error_set(trouble, "%.0f of %.0f ranks counted theirs; see the profiling run's log", sum.ranks,
                  ranks);
    return sum.ranks == ranks && sum.flops > 0 ? sum : unknown;
}

void profiler_close(struct profiler *profiler)
{
    if (!profiler)
        return;
    channel_close(profiler->channel);
    for (size_t i = 0; i < profiler->connection_count; i++)
        drop_process(&profiler->connections[i]);
    free(profiler->connections);
    free(profiler->logged);
    buf_free(&profiler->line);
    free(profiler);
}
