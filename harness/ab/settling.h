/* How long a job trains before it is up to speed, so that its later starts warm up no longer than they must.
 */
#pragma once

#include <stddef.h>

/* The speeds of one start. Zero it first, and free `items`. */
struct speed_log {
    struct logged_speed {
        double trained_seconds, speed;
    } * items;
    size_t count;
};

/* Zero it first. */
struct settling {
    double full_speed;
    double seconds;
};

void speed_log_add(struct speed_log *log, double trained_seconds, double speed);

/* The first start sets the full speed. A busy machine can only delay it, so the quickest start counts. */
void settling_learn(struct settling *settling, const struct speed_log *log);
