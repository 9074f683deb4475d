/* One trace file as a profile. */
#pragma once

#include "profile/trace.h"
#include "profile/trace/file.h"

struct one_trace {
    const char *path;
    struct profile *profile; /* NULL unless the trace was read */
    char process[32];        /* the id of the process that wrote it */
    int64_t start;           /* of its first step */
};

/* `sites` may be NULL. */
enum trace_outcome one_trace_read(struct one_trace *trace, const char *path, const struct site_finder *sites,
                                  struct error *err);
