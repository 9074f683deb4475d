/* Searching text with a regular expression, by PCRE2. The log's formats have a faster way of their own. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { REGEX_GROUPS = 16 };

/* Where the groups of a match lie in the text; group 0 is the whole match. It borrows the text. */
struct regex_match {
    const char *start[REGEX_GROUPS]; /* NULL for a group that took no part */
    size_t length[REGEX_GROUPS];
    const struct regex *regex;
};

/* Looks for the first match that starts at or after text[from]. The text may hold any bytes, and `^` and `$`
 * match at each line. The pattern is one of the program's own: it is compiled once and kept, and a mistake in
 * it aborts. `match` may be NULL. */
bool regex_search(const char *pattern, const char *text, size_t length, size_t from,
                  struct regex_match *match);

/* regex_search in the whole of a C string. */
bool regex_find(const char *pattern, const char *text, struct regex_match *match);

/* A copy of the group (?<name>...), or NULL if the pattern has none or it took no part. */
char *regex_group(const struct regex_match *match, const char *name);
