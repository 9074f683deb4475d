#include "harness/plan/common/template.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/words.h"
#include "harness/plan/common/facts.h"

/* The length of the placeholder that starts at text, braces included, or 0. */
static size_t placeholder_length(const char *text)
{
    if (text[0] != '{' || !isalpha((unsigned char)text[1]))
        return 0;
    size_t length = 2;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_-*", text[length])))
        length++;
    return text[length] == '}' ? length + 1 : 0;
}

static const char *look_up(const char *name, const struct strlist *facts, const char **missing,
                           struct error *err)
{
    const char *value = facts_require(facts, name, err);
    if (value && !*value)
        *missing = value - strlen(name) - 1;
    return value;
}

static bool add_product(char *factors, const struct strlist *facts, struct buf *out, const char **missing,
                        struct error *err)
{
    long product = 1;
    for (const char *factor; (factor = strsep(&factors, "*"));) {
        const char *value = isdigit((unsigned char)*factor) ? factor : look_up(factor, facts, missing, err);
        if (!value || !*value)
            return value != NULL;
        long number = 0;
        if (!parse_long(value, &number))
            return fail(err, "cannot multiply by %s: '%s' is not a whole number", factor, value);
        if (__builtin_mul_overflow(product, number, &product))
            return fail(err, "the product with %s is too large", factor);
    }
    buf_printf(out, "%ld", product);
    return true;
}

static bool add_placeholder(char *name, const struct strlist *facts, struct buf *out, const char **missing,
                            struct error *err)
{
    if (strchr(name, '*'))
        return add_product(name, facts, out, missing, err);
    const char *value = look_up(name, facts, missing, err);
    if (value)
        buf_add_text(out, value);
    return value != NULL;
}

bool template_fill(const char *text, const struct strlist *facts, struct buf *out, const char **missing,
                   struct error *err)
{
    bool ok = true;
    while (ok && *text) {
        size_t next = placeholder_length(text + 1);
        size_t length = placeholder_length(text);
        if (*text == '{' && next && text[next + 1] == '}') {
            buf_add(out, text + 1, next);
            text += next + 2;
        } else if (*text == '$' && next) {
            buf_add(out, text, next + 1);
            text += next + 1;
        } else if (length) {
            char *name = xstrndup(text + 1, length - 2);
            ok = add_placeholder(name, facts, out, missing, err);
            free(name);
            text += length;
        } else {
            buf_add_char(out, *text++);
        }
    }
    return ok;
}

static bool stands_for_words(const char *word)
{
    size_t length = placeholder_length(word);
    return length && !word[length] && strspn(word + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == length - 2;
}

bool template_fill_words(const char *text, const struct strlist *facts, struct strlist *out,
                         const char **missing, struct error *err)
{
    struct strlist words = { 0 };
    bool ok = words_split(text, &words, err);
    for (size_t i = 0; ok && i < words.count; i++) {
        bool several = stands_for_words(words.items[i]);
        const char *may_be_empty = NULL;
        struct buf filled = { 0 };
        ok = template_fill(words.items[i], facts, &filled, several ? &may_be_empty : missing, err);
        if (several)
            ok = ok && words_split(buf_text(&filled), out, err);
        else
            strlist_add(out, buf_text(&filled));
        buf_free(&filled);
    }
    strlist_free(&words);
    return ok;
}
