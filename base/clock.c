#include "base/clock.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double clock_monotonic(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

void clock_sleep(double seconds)
{
    if (seconds > 0) {
        seconds = fmin(seconds, INT_MAX);
        nanosleep(&(struct timespec){ (time_t)seconds, (long)(fmod(seconds, 1) * 1e9) }, NULL);
    }
}

struct time_text clock_format_iso(double since_1970)
{
    static const double year_0_ms = -62167219200e3, year_10000_ms = 253402300800e3;
    double milliseconds = fmin(fmax(round(since_1970 * 1000), year_0_ms), year_10000_ms - 1);
    time_t whole = (time_t)floor(milliseconds / 1000);
    struct tm date = { 0 };
    gmtime_r(&whole, &date);

    struct time_text out;
    size_t length = strftime(out.text, sizeof out.text, "%4Y-%m-%dT%H:%M:%S", &date);
    snprintf(out.text + length, sizeof out.text - length, ".%03.0fZ", milliseconds - (double)whole * 1000);
    return out;
}

struct time_text clock_format_duration(double seconds)
{
    struct time_text out;
    bool is_plain = fabs(seconds) < INT_MAX;
    long whole = is_plain ? lround(seconds) : 0;
    if (!is_plain)
        snprintf(out.text, sizeof out.text, "%.3g s", seconds);
    else if (seconds < 0.9995)
        snprintf(out.text, sizeof out.text, "%.0f ms", seconds * 1000);
    else if (whole < 60)
        snprintf(out.text, sizeof out.text, "%.2g s", seconds);
    else if (whole < 3600)
        snprintf(out.text, sizeof out.text, "%ld min %02ld s", whole / 60, whole % 60);
    else
        snprintf(out.text, sizeof out.text, "%ld h %02ld min", whole / 3600, whole / 60 % 60);
    return out;
}

static const char *read_fraction(const char *at, double *fraction)
{
    if (*at != '.' && *at != ',')
        return at;
    double scale = 1;
    for (at++; *at >= '0' && *at <= '9'; at++)
        *fraction += (*at - '0') * (scale /= 10);
    return at;
}

bool clock_parse_iso(const char *text, double *since_1970)
{
    struct tm date = { 0 };
    struct tm zone = { 0 };
    double fraction = 0;
    /* strptime alone would read 26-03-01 as a day in the year 26. */
    const char *at = strspn(text, "0123456789") == 4 ? strptime(text, "%Y-%m-%d", &date) : NULL;
    if (at && (*at == 'T' || *at == ' ')) {
        at = strptime(at + 1, "%H:%M", &date);
        if (at && *at == ':')
            at = strptime(at + 1, "%S", &date);
        if (at)
            at = read_fraction(at, &fraction);
        if (at && *at)
            at = strptime(at, "%z", &zone);
    }
    if (!at || *at)
        return false;

    int day = date.tm_mday;
    time_t whole = timegm(&date);
    if (date.tm_mday != day) /* timegm moves 30 February into March */
        return false;
    *since_1970 = (double)(whole - zone.tm_gmtoff) + fraction;
    return true;
}
