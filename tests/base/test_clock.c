#include <criterion/criterion.h>
#include <math.h>

#include "base/clock.h"
#include "base/memory.h"

Test(clock, reads_iso_dates_with_and_without_a_zone)
{
    static const char *const cases[][2] = {
        { "2026-03-01T02:15:07.123Z", "2026-03-01T02:15:07.123Z" },
        { "2026-03-01", "2026-03-01T00:00:00.000Z" },
        { "0001-01-01", "0001-01-01T00:00:00.000Z" },
        { "2026-03-01 02:15", "2026-03-01T02:15:00.000Z" },
        { "2026-03-01T02:15:07+08:00", "2026-02-28T18:15:07.000Z" },
        { "2024-02-29T23:00:00,5-0130", "2024-03-01T00:30:00.500Z" },
        { "2026-12-31T23:59:59.9996Z", "2027-01-01T00:00:00.000Z" },
        { "1969-12-31T23:59:59.250Z", "1969-12-31T23:59:59.250Z" },
    };
    setenv("TZ", "CST-8", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double time;
        cr_assert(clock_parse_iso(cases[i][0], &time), "%s", cases[i][0]);
        cr_expect_str_eq(clock_format_iso(time).text, cases[i][1]);
    }
}

Test(clock, refuses_what_is_no_date)
{
    static const char *const refused[] = {
        "",           "yesterday",   "26-03-01",         "01-03-2026",          "2026-02-30",
        "2026-13-01", "2026-03-01T", "2026-03-01T25:00", "2026-03-01T02:15 CET"
    };
    double time = 1;
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        cr_expect_not(clock_parse_iso(refused[i], &time), "'%s'", refused[i]);
    cr_expect_eq(time, 1);
}

Test(clock, durations_change_unit_after_rounding)
{
    cr_expect_str_eq(clock_format_duration(0.85).text, "850 ms");
    cr_expect_str_eq(clock_format_duration(0.9999).text, "1 s");
    cr_expect_str_eq(clock_format_duration(4.24).text, "4.2 s");
    cr_expect_str_eq(clock_format_duration(59.6).text, "1 min 00 s");
    cr_expect_str_eq(clock_format_duration(3599.7).text, "1 h 00 min");
    cr_expect_str_eq(clock_format_duration(7800).text, "2 h 10 min");
}

Test(clock, any_number_has_a_text)
{
    cr_expect_str_eq(clock_format_iso(1e308).text, "9999-12-31T23:59:59.999Z");
    cr_expect_str_eq(clock_format_iso(-1e308).text, "0000-01-01T00:00:00.000Z");
    cr_expect_str_eq(clock_format_iso(NAN).text, "0000-01-01T00:00:00.000Z");
    cr_expect_str_eq(clock_format_duration(-1e308).text, "-1e+308 s");
    cr_expect_str_eq(clock_format_duration(NAN).text, "nan s");
}

Test(clock, sleeps_at_least_as_long_as_asked)
{
    double start = clock_monotonic();
    clock_sleep(-1);
    clock_sleep(0.01);
    cr_expect_geq(clock_monotonic() - start, 0.0099);
}
