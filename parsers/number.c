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

struct number_place number_place(const char *line, size_t line_length, size_t start, size_t length)
{
    enum { GROUP = 4, NO_DIGIT = 0x80 };
    struct number_layout layout = number_layout(line + start, length);
    bool is_clock = layout.kind == NUMBER_CLOCK;
    size_t end = start + length, window = end > NUMBER_WINDOW ? end - NUMBER_WINDOW : 0;
    struct number_place place = { .window = (uint32_t)window, (uint32_t)start, (uint32_t)length, layout };
    bool fits = is_clock
                    ? !layout.decimals && layout.whole <= GROUP && length - layout.whole <= strlen(":00:00")
                    : layout.kind == NUMBER_SHORT;
    if (!fits || line_length < NUMBER_WINDOW)
        return place;

    /* From the last digit to the first. Each part of a clock has a group of its own. */
    memset(place.picks, NO_DIGIT, sizeof place.picks);
    for (size_t at = end, unused = NUMBER_WINDOW; at-- > start;) {
        if (is_digit(line[at]))
            place.picks[--unused] = (uint8_t)(at - window);
        else if (line[at] == ':')
            unused -= unused % GROUP;
    }
    static const double decimal[] = { 1e12, 1e8, 1e4, 1 }, sexagesimal[] = { 0, 3600, 60, 1 };
    memcpy(place.weights, is_clock ? sexagesimal : decimal, sizeof place.weights);
    place.divisor = powers_of_ten[layout.decimals];
    return place;
}

static double read_at(const char *line, const struct number_place *place)
{
    return number_read(line + place->start, place->length, place->layout);
}

#ifdef __x86_64__
#include <immintrin.h>

/* The products and their sum are whole numbers below 2^53, so only the division rounds, as in read_short. */
__attribute__((target("avx2"))) static void avx2_read(const char *line, const struct number_place *place,
                                                      size_t count, double *value)
{
    for (const double *end = value + count; value < end; value++, place++) {
        if (!(place->divisor > 0)) {
            *value = read_at(line, place);
            continue;
        }
        __m128i window = _mm_loadu_si128((const __m128i *)(line + place->window));
        __m128i digits = _mm_shuffle_epi8(_mm_and_si128(window, _mm_set1_epi8(0x0f)),
                                          _mm_loadu_si128((const __m128i *)place->picks));
        __m128i pairs = _mm_maddubs_epi16(digits, _mm_set1_epi16(1 << 8 | 10));
        __m128i groups = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
        __m256d parts = _mm256_mul_pd(_mm256_cvtepi32_pd(groups), _mm256_loadu_pd(place->weights));
        __m128d halves = _mm_add_pd(_mm256_castpd256_pd128(parts), _mm256_extractf128_pd(parts, 1));
        *value = (halves[0] + halves[1]) / place->divisor;
    }
}
#endif

void numbers_read(const char *line, const struct number_place *places, size_t count, double *values)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        avx2_read(line, places, count, values);
        return;
    }
#endif
    for (size_t i = 0; i < count; i++)
        values[i] = read_at(line, &places[i]);
}
