/* Small questions about C strings, strict number parsing, and "did you mean". */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Either may be NULL, which equals only NULL. */
bool text_equal(const char *left, const char *right);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* An environment variable's value; NULL where it is unset or empty. */
const char *variable_text(const char *name);

/* Cuts trailing white space in place and returns the first character that is not white space. */
char *text_trim(char *text);

/* A copy of text with every `from` (not empty) replaced. */
char *text_replace(const char *text, const char *from, const char *to);

/* These accept only a text that is wholly one finite decimal number. */
bool parse_long(const char *text, long *out);
bool parse_double(const char *text, double *out);

/* "90", "90s", "250ms", "5m", "2h" or "7d"; not negative. */
bool parse_seconds(const char *text, double *out);

/* "1%" and "0.01" both give 0.01; not negative. */
bool parse_fraction(const char *text, double *out);

/* true/false, yes/no, on/off in any case, or 1/0. */
bool parse_bool(const char *text, bool *out);

/* Position of word in a NULL-terminated list, or -1. */
int text_index(const char *word, const char *const *list);

/* The candidate (NULL-terminated list, or NULL) that word is most likely a slip for, or NULL. */
const char *text_nearest(const char *word, const char *const *candidates);

struct hint {
    char text[512];
};

/* "did you mean 'X'?" where a candidate is near, else "expected one of: A, B". Use `.text` in a message. */
struct hint text_hint(const char *word, const char *const *candidates);
