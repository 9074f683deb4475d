/* One job of a TIPC run: the config's lines become the pieces in capitals, and the dialect orders them. */
#pragma once

#include "harness/plan/tipc/settings.h"

enum job_kind {
    JOB_TIMED,
    JOB_PROFILING,
    JOB_PORTABLE, /* the timed job less its output folder, whose name would tell any two specs apart */
};

/* A job, less its time limit. `facts` hold the spec and the place. */
bool tipc_render_job(const struct tipc *tipc, const struct strlist *facts, enum job_kind kind,
                     struct job *job, struct error *err);
