/* The probe's streams as one source (docs/probe.md). It is only ever live. Each line that it is fed is a
 * stream's number, a space and one message; a number alone says that the stream has closed. Streams are
 * numbered from 0, and arrivals are by clock_monotonic. */
#pragma once

#include "measure/count.h"
#include "parsers/source.h"

enum { PROBE_STREAM_LIMIT = 65536, PROBE_LINE_LIMIT = 1 << 20 };

/* Without a timeline, why_no_steps is NULL if no process reported. */
extern const struct source_type probe_source;

/* The job may have had to wait for the harness until this moment, so the step that spans it is not timed. */
void probe_source_note_delay(void *source, double until);

/* The ranks that were held go on. */
void probe_source_note_release(void *source);

/* Where the ranks of the latest launch stand. */
struct probe_position {
    bool hears_all;   /* every rank has reported, and still can */
    bool all_held;    /* at the same step's edge */
    double next_edge; /* the first step at whose edge every rank can still stop */
};

struct probe_position probe_source_position(const void *source);

/* The rank that the others have lately waited for; NaN if none stands out. */
double probe_source_slow_rank(const void *source);

/* These three are for a source that has a timeline, and the last for after finish. */

/* Whether some ranks went unheard. */
bool probe_source_is_partial(const void *source);

/* When the first step began and the job was last seen at work, by clock_monotonic. */
void probe_source_span(const void *source, double *from, double *to);

/* For a job that started at `started`, by clock_monotonic. `warmup` counts the timeline's laps. */
struct count probe_source_count(const void *source, size_t warmup, double started, double wall_seconds);
