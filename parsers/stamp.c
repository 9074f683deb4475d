#include "parsers/stamp.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/memory.h"
#include "base/regex.h"

enum { HOUR = 3600, DAY = 24 * HOUR, YEAR_DAYS = 365 };

#define MONTH "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"

size_t stamp_date_before(const char *text, size_t at, size_t *date_start)
{
    static const char pattern[] =
        "(?<![\\d.])(\\d{1,4}[-/.]\\d\\d?[-/.]\\d{1,4}|\\d\\d[-/]\\d\\d|\\d{8}|(?<=\\b[IWEF])\\d{4}|" MONTH
        "[ -]+\\d\\d?(?:,? \\d{4})?|\\d\\d?[ /-]" MONTH "(?:[ /-]\\d{2,4})?)[] T_,|:[-]{1,3}\\z";
    struct regex_match match;
    if (!regex_search(pattern, text, at, at > DATE_BYTES ? at - DATE_BYTES : 0, &match))
        return 0;
    *date_start = (size_t)(match.start[1] - text);
    return match.length[1];
}

/* The numbers of a date in their written order. A month's name counts as its number. */
struct date {
    int parts[3];
    size_t count;
    int month_at; /* where the name stood, or -1 */
};

static void add_part(struct date *date, int part)
{
    if (date->count < COUNT_OF(date->parts))
        date->parts[date->count++] = part;
}

static struct date date_of(const char *text, size_t length)
{
    static const char months[] = "janfebmaraprmayjunjulaugsepoctnovdec";
    struct date date = { .month_at = -1 };
    for (size_t at = 0; at < length; at++) {
        int number = 0;
        size_t start = at;
        for (; at < length && at - start < 8 && isdigit((unsigned char)text[at]); at++)
            number = 10 * number + (text[at] - '0');
        if (at - start == length && length > 4)
            add_part(&date, number / 10000);
        if (at - start == length) { /* 20250304, or glog's 0304 */
            add_part(&date, number / 100 % 100);
            number %= 100;
        }
        if (at > start)
            add_part(&date, number);
        for (size_t month = 0; date.month_at < 0 && at + 3 <= length && month < 12; month++) {
            if (strncasecmp(text + at, months + 3 * month, 3) == 0) {
                date.month_at = (int)date.count;
                add_part(&date, (int)month + 1);
            }
        }
    }
    return date;
}

struct order {
    int year, month, day; /* the places of the parts */
};

/* Days since 1970, or NaN if the date cannot be in this order. One without a year is put in `usual_year`. */
static double day_number(struct date date, struct order order, int usual_year)
{
    if ((size_t)order.month >= date.count || (size_t)order.day >= date.count ||
        (date.month_at >= 0 && date.month_at != order.month))
        return NAN;
    int year = (size_t)order.year < date.count ? date.parts[order.year] : usual_year;
    struct tm civil = { .tm_year = year < 100 ? year + 100 : year - 1900,
                        .tm_mon = date.parts[order.month] - 1,
                        .tm_mday = date.parts[order.day] };
    if (civil.tm_mon < 0 || civil.tm_mon > 11 || civil.tm_mday < 1 || civil.tm_mday > 31)
        return NAN;
    return floor((double)timegm(&civil) / DAY);
}

/* Tries year-month-day, month-day-year and day-month-year, and takes the shortest distance. NaN if none fits.
 */
static double days_between(struct date from, struct date to)
{
    static const struct order orders[] = { { 0, 1, 2 }, { 2, 0, 1 }, { 2, 1, 0 } };
    double best = NAN;
    for (size_t i = 0; from.count == to.count && i < COUNT_OF(orders); i++) {
        /* Only a 29th of February shows a leap year where no year is printed. */
        for (int year = 2023; year <= 2024; year++) {
            double days = day_number(to, orders[i], year) - day_number(from, orders[i], year);
            days += from.count < 3 && days < -YEAR_DAYS / 2.0 ? YEAR_DAYS : 0;
            if (days != 0 && (isnan(best) || fabs(days) < fabs(best)))
                best = days;
        }
    }
    return best;
}

static void change_date(struct stamp_clock *clock, const char *date, size_t length, double time_of_day)
{
    double days = days_between(date_of(clock->date, clock->date_length), date_of(date, length));
    if (!isnan(days)) {
        /* On a 12-hour clock the new day starts at 12, which follows the old one's 11 without a leap. */
        bool at_twelve = days == 1 && !clock->has_24_hours && time_of_day >= 12 * HOUR;
        clock->midnight += at_twelve ? clock->half_day + 12 * HOUR : DAY * days;
        clock->half_day = at_twelve ? -12 * HOUR : 0;
    }
    memcpy(clock->date, date, length);
    clock->date_length = length;
}

double stamp_clock_read(struct stamp_clock *clock, const char *date, size_t date_length, double time_of_day)
{
    if (isnan(time_of_day))
        return NAN;
    clock->has_24_hours |= time_of_day < HOUR || time_of_day >= 13 * HOUR;
    date_length = date_length <= DATE_BYTES ? date_length : 0;
    if (date_length && date != clock->date &&
        (date_length != clock->date_length || memcmp(date, clock->date, date_length) != 0))
        change_date(clock, date, date_length, time_of_day);
    double time = clock->midnight + clock->half_day + time_of_day;

    /* Lines may be up to an hour out of order, as when summer time ends. */
    bool went_back = clock->started && time + HOUR + 1 < clock->latest;
    if (went_back && !clock->has_24_hours && time + 12 * HOUR >= clock->latest)
        clock->half_day += 12 * HOUR;
    else if (went_back && !date_length)
        clock->midnight += DAY * ceil((clock->latest - HOUR - time) / DAY);
    clock->started = true;
    return clock->latest = clock->midnight + clock->half_day + time_of_day;
}
