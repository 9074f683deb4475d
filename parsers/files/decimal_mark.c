#include "parsers/files/decimal_mark.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define DIGITS "0123456789"

/* The length of what parts two groups of digits here, or 0. */
static size_t separator_length(const char *text)
{
    static const char *const separators[] = { ".", ",", " ", "'", "\u00a0", "\u202f", "\u2019" };
    for (size_t i = 0; i < COUNT_OF(separators); i++)
        if (text_starts_with(text, separators[i]) && isdigit((unsigned char)text[strlen(separators[i])]))
            return strlen(separators[i]);
    return 0;
}

struct digit_groups {
    const char *first, *last; /* separators; NULL if there is none */
    const char *end;
    size_t leading, trailing; /* digits before the first and after the last */
    bool are_regular;         /* those between have three digits, and all but the last separator are alike */
};

static struct digit_groups groups_of(const char *text)
{
    struct digit_groups groups = { .leading = strspn(text, DIGITS), .are_regular = true };
    groups.end = text + groups.leading;
    for (size_t length; groups.leading && (length = separator_length(groups.end));) {
        groups.are_regular &= !groups.last || (groups.trailing == 3 && *groups.last == *groups.first);
        groups.first = groups.first ? groups.first : groups.end;
        groups.last = groups.end;
        groups.trailing = strspn(groups.end + length, DIGITS);
        groups.end += length + groups.trailing;
    }
    return groups;
}

/* Sets *has_fraction to whether the last separator is the decimal mark. Returns false for no number. */
static bool find_mark(const char *text, const struct digit_groups *groups, enum decimal_mark usual,
                      enum decimal_mark *shown, bool *has_fraction)
{
    char first = *groups->first, last = *groups->last;
    bool may_group = groups->leading <= 3 && *text != '0', is_alone = groups->first == groups->last;
    enum decimal_mark mark = last == '.' ? DECIMAL_POINT : last == ',' ? DECIMAL_COMMA : DECIMAL_UNSHOWN;
    if (is_alone && mark && may_group && groups->trailing == 3 && tolower(*groups->end) != 'e') {
        *shown = mark == DECIMAL_POINT ? DECIMAL_POINT_OR_NONE : DECIMAL_COMMA_OR_NONE;
        *has_fraction = mark == usual;
        return true;
    }
    *has_fraction = mark && (is_alone || first != last);
    *shown = *has_fraction || !mark ? mark : mark == DECIMAL_POINT ? DECIMAL_COMMA : DECIMAL_POINT;
    return groups->are_regular &&
           (*has_fraction ? is_alone || may_group : may_group && groups->trailing == 3);
}

enum decimal_mark decimal_respell(const char *text, enum decimal_mark usual, struct buf *plain)
{
    static const char minus[] = "\u2212";
    buf_truncate(plain, 0);
    if (*text == '-' || text_starts_with(text, minus)) {
        buf_add_char(plain, '-');
        text += *text == '-' ? 1 : strlen(minus);
    }
    struct digit_groups groups = groups_of(text);
    enum decimal_mark shown;
    bool has_fraction;
    if (!groups.first || *groups.end == ':' || *groups.end == '/' ||
        !find_mark(text, &groups, usual, &shown, &has_fraction)) {
        buf_add_text(plain, text);
        return DECIMAL_UNSHOWN;
    }
    for (const char *at = text; at < groups.end; at++)
        if (isdigit((unsigned char)*at))
            buf_add_char(plain, *at);
        else if (at == groups.last && has_fraction)
            buf_add_char(plain, '.');
    buf_add_text(plain, groups.end);
    return shown;
}
