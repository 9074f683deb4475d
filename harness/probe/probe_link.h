/* The harness's end of the probe in one job: it gets the probe in, feeds what comes back to the probe's
 * source, and brings all ranks to a halt at one step's edge. */
#pragma once

#include "harness/probe/channel.h"
#include "harness/probe/delivery.h"
#include "harness/probe/profiler.h"

/* Zero-initialise it: a link that was never opened does nothing. */
struct probe_link {
    struct channel *channel;
    struct profiler *profiler; /* NULL unless the job is profilable */
    struct delivery delivery;  /* its variables take the place of the job's */
    void *source;
    double hold_at; /* the step at whose end the ranks are to wait; 0 for none */
};

/* `program` is the command's first word without our launcher. `source` is an open probe_source, and is
 * borrowed. Call probe_link_close whatever the result. */
bool probe_link_open(struct probe_link *link, const struct job *job, const char *program, void *source,
                     bool profilable, struct error *err);

/* Takes what has come, without waiting. Returns whether there was anything. */
bool probe_link_read(struct probe_link *link);

/* Whether every rank can be asked to hold. */
bool probe_link_can_hold(const struct probe_link *link);

/* Asks for a hold. It takes calls of probe_link_read until all ranks are there. */
void probe_link_hold(struct probe_link *link);
bool probe_link_is_held(const struct probe_link *link);
void probe_link_release(struct probe_link *link);

/* Hears no more, and lets a held job go on. The probe's files stay until probe_link_close. */
void probe_link_hang_up(struct probe_link *link);
void probe_link_close(struct probe_link *link);
