/* Learns how long a job takes to reach its full speed, so that later starts warm up only as long as needed.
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
    double seconds; /* of training until it was reached */
};

void speed_log_add(struct speed_log *log, double trained_seconds, double speed);

/* The first start sets the full speed. A busy machine can only delay reaching it, so `seconds` is that of the
 * quickest start. */
void settling_learn(struct settling *settling, const struct speed_log *log);
