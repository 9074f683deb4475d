#include "parsers/rows/cell.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "measure/unit.h"
#include "parsers/number.h"

static bool digit_at(const char *at, const char *end)
{
    return at < end && *at >= '0' && *at <= '9';
}

static bool letter_at(const char *at, const char *end)
{
    return at < end && (isalpha((unsigned char)*at) || *at == '_');
}

static bool byte_at(const char *at, const char *end, const char *bytes)
{
    return at < end && *at && strchr(bytes, *at);
}

static const char *skip_digits(const char *at, const char *end)
{
    while (digit_at(at, end))
        at++;
    return at;
}

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && *at == ' ')
        at++;
    return at;
}

static bool has_group(const char *at, const char *end, char separator, long digits)
{
    return at < end && *at == separator && skip_digits(at + 1, end) - at == 1 + digits;
}

/* NULL if no number starts here. No part of 127.0.0.1 or of 12,5 passes for one. */
static const char *number_end(const char *text, const char *end)
{
    const char *start = text + byte_at(text, end, "+-");
    if (end - start >= 3 && (strncasecmp(start, "nan", 3) == 0 || strncasecmp(start, "inf", 3) == 0)) {
        const char *at = start + (end - start >= 8 && strncasecmp(start, "infinity", 8) == 0 ? 8 : 3);
        return letter_at(at, end) ? NULL : at;
    }
    const char *whole_end = skip_digits(start, end), *at = whole_end;
    while (at > start && has_group(at, end, ':', 2) && !(at == whole_end && at - start > 4))
        at += 3;
    bool is_clock = at > whole_end;
    while (!is_clock && at > start && whole_end - start <= 3 && has_group(at, end, ',', 3))
        at += 4;
    if (byte_at(at, end, is_clock ? ".," : ".") && digit_at(at + 1, end))
        at = skip_digits(at + 1, end);
    else if (at == start || (byte_at(at, end, ",") && digit_at(at + 1, end)))
        return NULL;
    if (!is_clock && byte_at(at, end, "eE") && digit_at(at + 1 + byte_at(at + 1, end, "+-"), end))
        at = skip_digits(at + 2, end);
    return byte_at(at, end, ".") && digit_at(at + 1, end) ? NULL : at;
}

static const char *read_number(const char *text, const char *end, struct cell *cell)
{
    const char *stop = number_end(text, end);
    struct number_layout layout = { NUMBER_NONE };
    if (stop)
        layout = number_layout(text, (size_t)(stop - text));
    if (layout.kind == NUMBER_NONE)
        return NULL;
    cell->value = number_read(text, (size_t)(stop - text), layout);
    cell->resolution = (float)number_resolution(layout);
    cell->scale = layout.kind == NUMBER_CLOCK;
    cell->has_one_colon = layout.kind == NUMBER_CLOCK && stop - text <= (long)strlen("23:59");
    return stop;
}

/* A word is all in ASCII or all in Chinese, whose characters have three bytes each. */
static const char *skip_word(const char *at, const char *end)
{
    const char *start = at;
    while (letter_at(at, end))
        at++;
    while (!letter_at(start, end) && end - at >= 3 && byte_at(at, end, "\xe4\xe5\xe6\xe7\xe8\xe9"))
        at += 3;
    return at;
}

/* Reads a unit such as "ms" or "(min)", moves *at past it and returns its seconds. It returns 0 if there is
 * none, and for the "s" of "2 s/it", which is part of a longer unit. */
static double take_time_unit(const char **at, const char *end, bool spaced)
{
    const char *start = *at + (spaced && byte_at(*at, end, " "));
    bool is_bracketed = byte_at(start, end, "([");
    const char *stop = skip_word(start += is_bracketed, end);
    if (is_bracketed && !byte_at(stop, end, ")]"))
        return 0;
    size_t length = (size_t)(stop - start);
    double seconds = length == 1 && *start == 'm'   ? 60
                     : length == 1 && *start == 'd' ? 86400
                     : length                       ? seconds_of_word(start, length)
                                                    : 0;
    bool is_name = start > *at && byte_at(stop, end, ":=");
    const char *after = skip_spaces(stop, end);
    if (!seconds || is_name || (byte_at(after, end, "/") && letter_at(skip_spaces(after + 1, end), end)))
        return 0;
    *at = stop + is_bracketed;
    return seconds;
}

/* `at` is after the first number, which is in the cell. Each further part has a smaller unit. */
static const char *read_duration(const char *at, const char *end, bool spaced, struct cell *cell)
{
    double unit = take_time_unit(&at, end, spaced);
    if (!unit)
        return at;
    *cell = (struct cell){ cell->column, cell->resolution * (float)unit, cell->value * unit, .scale = 1 };
    while (unit > 1 || (unit == 1 && digit_at(at, end))) { /* "3s194ms", but not "3s, 194ms" */
        const char *next = skip_spaces(at + byte_at(at, end, ",:"), end);
        next += end - next > 4 && memcmp(next, "and ", 4) == 0 ? 4 : 0;
        struct cell part = { 0 };
        if (!digit_at(next, end) || !(next = read_number(next, end, &part)))
            break;
        double smaller = part.scale ? 1 : take_time_unit(&next, end, true);
        if (!smaller || smaller >= unit)
            break;
        cell->value += part.value * smaller;
        cell->resolution = part.resolution * (float)smaller;
        unit = smaller;
        at = next;
    }
    return at;
}

static const char *read_multiplier(const char *at, const char *end, struct cell *cell)
{
    if (!byte_at(at, end, "kKMBGT") || letter_at(at + 1, end))
        return at;
    double factor = *at == 'M' ? 1e6 : *at == 'T' ? 1e12 : *at == 'B' || *at == 'G' ? 1e9 : 1e3;
    cell->value *= factor;
    cell->resolution *= (float)factor;
    return at + 1;
}

static const char *read_total(const char *at, const char *end, struct cell *cell)
{
    const char *next = skip_spaces(at, end);
    if (next > at && end - next > 3 && memcmp(next, "of ", 3) == 0)
        next += 3;
    else if (!byte_at(next++, end, "/"))
        return at;
    struct cell total = { 0 };
    next = skip_spaces(next, end);
    if (!digit_at(next, end) || !(next = read_number(next, end, &total)) || total.scale)
        return at;
    next = read_multiplier(next, end, &total);
    cell->total = total.value;
    return next;
}

size_t cell_read(const char *text, const char *end, bool spaced_unit, struct cell *cell)
{
    *cell = (struct cell){ cell->column };
    const char *at = read_number(text, end, cell);
    if (!at)
        return 0;
    if (cell->scale)
        return (size_t)(at - text);
    cell->is_percent = byte_at(at, end, "%");
    at = cell->is_percent ? at + 1 : read_duration(at, end, spaced_unit, cell);
    if (!cell->is_percent && !cell->scale)
        at = read_total(read_multiplier(at, end, cell), end, cell);
    return (size_t)(at - text);
}
