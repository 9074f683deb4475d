#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/memory.h"

bool text_equal(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *variable_text(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

char *text_trim(char *text)
{
    static const char white_space[] = " \t\n\v\f\r";
    text += strspn(text, white_space);
    size_t length = strlen(text);
    while (length && strchr(white_space, text[length - 1]))
        text[--length] = '\0';
    return text;
}

char *text_replace(const char *text, const char *from, const char *to)
{
    struct buf out = { 0 };
    for (const char *hit; *from && (hit = strstr(text, from)); text = hit + strlen(from)) {
        buf_add(&out, text, (size_t)(hit - text));
        buf_add_text(&out, to);
    }
    buf_add_text(&out, text);
    return buf_take(&out);
}

bool parse_long(const char *text, long *out)
{
    char *end;
    errno = 0;
    long value = strtol(text, &end, 10);
    if (end == text || *end || errno || isspace((unsigned char)*text))
        return false;
    *out = value;
    return true;
}

/* Reads a leading decimal number and returns what follows it. strtod alone would take hex, "inf" and "nan".
 */
static const char *leading_number(const char *text, double *out)
{
    char *end;
    *out = strtod(text, &end);
    bool decimal = end != text && strspn(text, "+-.0123456789eE") >= (size_t)(end - text);
    return decimal && isfinite(*out) ? end : NULL;
}

bool parse_double(const char *text, double *out)
{
    double value;
    const char *rest = leading_number(text, &value);
    if (!rest || *rest)
        return false;
    *out = value;
    return true;
}

struct unit {
    const char *suffix;
    double times, over;
};

static bool parse_with_unit(const char *text, const struct unit *units, size_t count, double *out)
{
    double value;
    const char *rest = leading_number(text, &value);
    if (!rest || value < 0)
        return false;
    rest += strspn(rest, " ");
    for (size_t i = 0; i < count; i++) {
        double scaled = value * units[i].times / units[i].over;
        if (strcmp(rest, units[i].suffix) == 0 && isfinite(scaled)) {
            *out = scaled;
            return true;
        }
    }
    return false;
}

bool parse_seconds(const char *text, double *out)
{
    static const struct unit units[] = {
        { "", 1, 1 },     { "s", 1, 1 },    { "ms", 1, 1000 }, { "m", 60, 1 },
        { "min", 60, 1 }, { "h", 3600, 1 }, { "d", 86400, 1 },
    };
    return parse_with_unit(text, units, COUNT_OF(units), out);
}

bool parse_fraction(const char *text, double *out)
{
    static const struct unit units[] = { { "", 1, 1 }, { "%", 1, 100 } };
    return parse_with_unit(text, units, COUNT_OF(units), out);
}

bool parse_bool(const char *text, bool *out)
{
    static const char *const false_then_true[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };
    for (size_t i = 0; i < COUNT_OF(false_then_true); i++) {
        if (strcasecmp(text, false_then_true[i]) == 0) {
            *out = i % 2;
            return true;
        }
    }
    return false;
}

int text_index(const char *word, const char *const *list)
{
    for (int i = 0; list[i]; i++)
        if (strcmp(word, list[i]) == 0)
            return i;
    return -1;
}

enum { LONGEST_WORD = 128 };

/* Edit distance that ignores case and counts a swap of neighbours as one slip (optimal string alignment). */
static size_t slips_between(const char *a, const char *b)
{
    size_t rows = strlen(a);
    size_t columns = strlen(b);
    if (rows > LONGEST_WORD || columns > LONGEST_WORD)
        return LONGEST_WORD;

    unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = { { 0 } };
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            int best = (int)(i + j);
            if (i && j) {
                bool differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differs);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[rows][columns];
}

const char *text_nearest(const char *word, const char *const *candidates)
{
    const char *nearest = NULL;
    size_t length = strlen(word);
    /* A longer word may have more slips: one in a word of two letters, and four from nine letters on. */
    size_t too_far = MIN(length / 3, 3) + 2;
    for (; candidates && *candidates; candidates++) {
        size_t slips = slips_between(word, *candidates);
        if (length >= 3 && text_starts_with(*candidates, word))
            slips = MIN(slips, 2);
        if (slips < too_far) {
            too_far = slips;
            nearest = *candidates;
        }
    }
    return nearest;
}

struct hint text_hint(const char *word, const char *const *candidates)
{
    struct buf text = { 0 };
    const char *nearest = text_nearest(word, candidates);
    if (nearest)
        buf_printf(&text, "did you mean '%s'?", nearest);
    else
        for (size_t i = 0; candidates && candidates[i]; i++)
            buf_printf(&text, "%s%s", i ? ", " : "expected one of: ", candidates[i]);

    struct hint hint;
    if (text.length >= sizeof hint.text) {
        const char *last_whole = memrchr(text.data, ' ', sizeof hint.text - sizeof " ...");
        buf_truncate(&text, (size_t)(last_whole - text.data));
        buf_add_text(&text, " ...");
    }
    snprintf(hint.text, sizeof hint.text, "%s", text.length ? text.data : "there is none to choose from");
    buf_free(&text);
    return hint;
}
