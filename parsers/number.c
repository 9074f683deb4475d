#include "parsers/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { EXACT_DIGITS = 15, LONGEST_NUMBER = 120 };

static const double powers_of_ten[EXACT_DIGITS + 1] = { 1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                        1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15 };

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static size_t count_digits(const char *text, const char *end)
{
    const char *at = text;
    while (at < end && is_digit(*at))
        at++;
    return (size_t)(at - text);
}

static bool is_word(const char *text, const char *end, const char *word)
{
    return (size_t)(end - text) == strlen(word) && strncasecmp(text, word, strlen(word)) == 0;
}

static const char *skip_sign(const char *text, const char *end)
{
    return text + (text < end && (*text == '-' || *text == '+'));
}

struct number_layout number_layout(const char *text, size_t length)
{
    const struct number_layout none = { NUMBER_NONE };
    const char *end = text + length;
    const char *at = skip_sign(text, end);
    if (is_word(at, end, "nan") || is_word(at, end, "inf") || is_word(at, end, "infinity"))
        return (struct number_layout){ NUMBER_GENERAL };
    if (length > LONGEST_NUMBER)
        return none;

    size_t whole = count_digits(at, end);
    bool plain = at == text;
    bool clock = false;
    for (at += whole; whole && at < end && *at == ':' && count_digits(at + 1, end) == 2; at += 3)
        clock = true;
    for (; whole && !clock && at < end && *at == ',' && count_digits(at + 1, end) == 3; at += 4)
        plain = false;
    size_t decimals = 0;
    if (at < end && (*at == '.' || (clock && *at == ','))) {
        decimals = count_digits(at + 1, end);
        at += 1 + decimals;
    }
    bool exponent = !clock && at < end && (*at == 'e' || *at == 'E');
    if (exponent) {
        at = skip_sign(at + 1, end);
        if (!count_digits(at, end))
            return none;
        at += count_digits(at, end);
    }
    if (at != end || whole + decimals == 0 || (clock && !plain))
        return none;
    bool exact = plain && !exponent && whole + decimals <= EXACT_DIGITS;
    enum number_kind kind = clock ? NUMBER_CLOCK : exact ? NUMBER_SHORT : NUMBER_GENERAL;
    return (struct number_layout){ (uint8_t)kind, (uint8_t)whole, (uint8_t)decimals, exponent };
}

static int64_t add_digits(int64_t value, const char *digits, size_t count)
{
    for (size_t i = 0; i < count; i++)
        value = 10 * value + (digits[i] - '0');
    return value;
}

/* Both numbers are exact, so their quotient is correctly rounded (Clinger's fast path). */
static double read_short(const char *text, size_t whole, size_t decimals)
{
    int64_t digits = add_digits(0, text, whole);
    if (!decimals)
        return (double)digits;
    return (double)add_digits(digits, text + whole + 1, decimals) / powers_of_ten[decimals];
}

static int two_digits(const char *text)
{
    return 10 * (text[0] - '0') + (text[1] - '0');
}

static double read_clock(const char *text, size_t length, struct number_layout layout)
{
    if (layout.whole == 2 && length == 5 && !layout.decimals && text[2] == ':') /* a bar's elapsed time */
        return 60 * two_digits(text) + two_digits(text + 3);
    if (layout.whole == 2 && length == 8 && !layout.decimals &&
        text[5] == ':') /* most stamps, on most lines */
        return 3600 * two_digits(text) + 60 * two_digits(text + 3) + two_digits(text + 6);
    if (layout.whole > EXACT_DIGITS)
        return NAN;
    double seconds = (double)add_digits(0, text, layout.whole);
    size_t at = layout.whole;
    for (; at < length && text[at] == ':'; at += 3)
        seconds = 60 * seconds + two_digits(text + at + 1);
    if (layout.decimals)
        seconds += read_short(text + at, 0, layout.decimals < EXACT_DIGITS ? layout.decimals : EXACT_DIGITS);
    return seconds;
}

/* The programs never leave the C locale, so strtod's decimal point is '.'. */
static double read_general(const char *text, size_t length)
{
    char copy[LONGEST_NUMBER + 1];
    size_t used = 0;
    for (size_t i = 0; i < length; i++)
        if (text[i] != ',')
            copy[used++] = text[i];
    copy[used] = '\0';
    return strtod(copy, NULL);
}

double number_read(const char *text, size_t length, struct number_layout layout)
{
    if (layout.kind == NUMBER_SHORT)
        return read_short(text, layout.whole, layout.decimals);
    if (layout.kind == NUMBER_CLOCK)
        return read_clock(text, length, layout);
    return layout.kind == NUMBER_GENERAL ? read_general(text, length) : NAN;
}

double number_resolution(struct number_layout layout)
{
    return layout.exponent || layout.decimals > EXACT_DIGITS ? 0 : 1 / powers_of_ten[layout.decimals];
}

/* The values of the last `count` digits of a little-endian word. */
static uint64_t last_digits(size_t count)
{
    return count ? UINT64_C(0x0f0f0f0f0f0f0f0f) << 8 * (8 - count) : 0;
}

struct number_masks number_masks(struct number_layout layout, size_t length, size_t end)
{
    size_t digits = (size_t)layout.whole + layout.decimals;
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || layout.kind != NUMBER_SHORT || digits > 8 ||
        !layout.whole || end < 9)
        return (struct number_masks){ 0 };
    uint64_t after_point = last_digits(length > digits ? layout.decimals : digits);
    return (struct number_masks){ after_point, last_digits(digits) & ~after_point,
                                  powers_of_ten[layout.decimals] };
}
