#include "base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

enum { CHAINS = 127 };

struct regex {
    char *pattern;
    pcre2_code *code;
    struct regex *next;
};

static struct regex *compile(const char *pattern, struct regex *next)
{
    int problem;
    PCRE2_SIZE where;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_MULTILINE, &problem, &where, NULL);
    if (!code) {
        fprintf(stderr, "a mistake at character %zu of the built-in pattern %s\n", where, pattern);
        abort();
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    struct regex *regex = xmalloc(sizeof *regex);
    *regex = (struct regex){ xstrdup(pattern), code, next };
    return regex;
}

static const struct regex *compiled(const char *pattern)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct regex *chains[CHAINS];
    pthread_mutex_lock(&lock);
    struct regex **known = &chains[strlen(pattern) % CHAINS], *regex = *known;
    while (regex && strcmp(regex->pattern, pattern) != 0)
        regex = regex->next;
    if (!regex)
        regex = *known = compile(pattern, *known);
    pthread_mutex_unlock(&lock);
    return regex;
}

bool regex_search(const char *pattern, const char *text, size_t length, size_t from,
                  struct regex_match *match)
{
    const struct regex *regex = compiled(pattern);
    pcre2_match_data *data = pcre2_match_data_create(REGEX_GROUPS, NULL);
    int groups = pcre2_match(regex->code, (PCRE2_SPTR)text, length, from, 0, data, NULL);
    groups = groups ? groups : REGEX_GROUPS; /* 0 is a match with more groups than there is room for */
    if (match)
        *match = (struct regex_match){ .regex = regex };
    for (size_t i = 0; match && (int)i < groups; i++) {
        const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(data) + 2 * i;
        match->start[i] = ends[0] == PCRE2_UNSET ? NULL : text + ends[0];
        match->length[i] = ends[1] - ends[0];
    }
    pcre2_match_data_free(data);
    return groups > 0;
}

bool regex_find(const char *pattern, const char *text, struct regex_match *match)
{
    return regex_search(pattern, text, strlen(text), 0, match);
}

char *regex_group(const struct regex_match *match, const char *name)
{
    int group = pcre2_substring_number_from_name(match->regex->code, (PCRE2_SPTR)name);
    return group > 0 && match->start[group] ? xstrndup(match->start[group], match->length[group]) : NULL;
}
