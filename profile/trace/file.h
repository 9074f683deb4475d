/* From a trace file, plain or compressed, to its events. */
#pragma once

#include "profile/trace/events.h"

enum trace_outcome {
    TRACE_READ,
    TRACE_FOREIGN, /* the file is something else, or another tool's trace */
    TRACE_FAILED,  /* unreadable, cut, damaged or past a limit */
};

/* "-" is standard input. The caller frees the events whatever the outcome. */
enum trace_outcome trace_file_read(const char *path, struct events *events, struct error *err);
