/* How much more memory this process can take before it is refused, swapped out or killed. */
#pragma once

struct memory_room {
    double bytes;
    const char *limit; /* what sets it, to follow an amount: "is free on this machine" */
};

/* This process's share of the free memory, where `sharers` processes, this one included, are about to take
 * the same amount. */
struct memory_room memory_room(int sharers);

/* What the limit in a control group's folder leaves, or infinity. */
double memory_left_in_group(const char *folder);
