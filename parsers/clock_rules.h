/* How the time between two lines of a log is taken. */
#pragma once

#include <stdbool.h>

/* From one time of day to the next, over midnight too. */
static inline double seconds_between_stamps(double earlier, double later)
{
    double seconds = later - earlier;
    return seconds < -3600 ? seconds + 24 * 3600 : seconds;
}

/* A gap this long, and this many times what its steps should take, is a suspended or resumed job and no
 * stall.
 */
static inline bool is_break(double seconds, double expected)
{
    enum { BREAK_SECONDS = 600, BREAK_FACTOR = 20 };
    return seconds > BREAK_SECONDS && seconds > BREAK_FACTOR * expected;
}
