/* Numbers as logs print them: 12, -0.5, 1.2E+01, 3,580, nan, inf, and durations such as 1:02:03.5.
 * The layout of a number is found once for all lines of one shape; reading it then takes a few instructions.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum number_kind {
    NUMBER_NONE,    /* no number at all */
    NUMBER_SHORT,   /* digits and at most one point, few enough to be exact in a double */
    NUMBER_CLOCK,   /* with colons; reads as seconds */
    NUMBER_GENERAL, /* with a sign, commas, an exponent or many digits; nan and inf */
};

struct number_layout {
    uint8_t kind;     /* an enum number_kind */
    uint8_t whole;    /* NUMBER_SHORT: digits before the point */
    uint8_t decimals; /* digits after the point */
    bool exponent;
};

/* Depends on where the text has digits, not on which. */
struct number_layout number_layout(const char *text, size_t length);

/* Correctly rounded, whatever the locale. NaN for NUMBER_NONE. */
double number_read(const char *text, size_t length, struct number_layout layout);

/* The same for a text whose layout is not known yet. */
static inline double number_of_text(const char *text, size_t length)
{
    return number_read(text, length, number_layout(text, length));
}

/* What the last digit is worth; 0 if that is too small to matter or unknown. */
double number_resolution(struct number_layout layout);

enum { NUMBER_WINDOW = 16 };

/* A number's place in all lines of one shape, and how to read it there without a loop: its digits are picked
 * from a window of the line into four groups of four, and each group has a weight. */
struct number_place {
    double weights[4];
    uint8_t picks[NUMBER_WINDOW]; /* each a place in the window, or above 127 for a leading zero */
    double divisor;               /* of the weighted sum; 0 if the number cannot be read this way */
    uint32_t window;              /* where it starts in the line */
    uint32_t start, length;
    struct number_layout layout;
};

/* The line has at least `line_length` bytes. */
struct number_place number_place(const char *line, size_t line_length, size_t start, size_t length);

/* Gives what number_read would for each place. */
void numbers_read(const char *line, const struct number_place *places, size_t count, double *values);
