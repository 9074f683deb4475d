/* Passes a job's output on in whole lines, each with the time at which its text came. The line that is still
 * open is held back, since a stop could leave "ips: 1" of "ips: 125". */
#pragma once

#include "base/buffer.h"

/* Set the first two fields and zero the rest. Free `open` afterwards. */
struct whole_lines {
    void (*deliver)(void *context, const char *bytes, size_t length, double arrival);
    void *context;
    struct buf open;
    double open_arrival; /* of its latest bytes */
};

void whole_lines_feed(struct whole_lines *lines, const char *bytes, size_t length, double arrival);

/* Delivers the open line too, for a job that has nothing to add to it. */
void whole_lines_flush(struct whole_lines *lines);
