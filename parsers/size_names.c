#include "parsers/size_names.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "parsers/rows/name_index.h"

/* How often each word stands in the vocabulary outside the names of sizes. A word that many other names have,
 * such as "step", is on most lines of a log. */
struct word_uses {
    struct name_index words;
    size_t *counts; /* by the word's number */
    size_t count;
};

static void count_uses(struct word_uses *uses, const char *name)
{
    for (size_t length; *name; name += length + (name[length] == ' ')) {
        length = strcspn(name, " ");
        size_t number = (size_t)name_index_find(&uses->words, name, length);
        if (number < uses->count) {
            uses->counts[number]++;
        } else {
            name_index_add(&uses->words, name, length);
            *ARRAY_PUSH(uses->counts, uses->count) = 1;
        }
    }
}

static size_t uses_of(const struct word_uses *uses, const char *word)
{
    if (strlen(word) == 1)
        return SIZE_MAX;
    size_t number = (size_t)name_index_find(&uses->words, word, strlen(word));
    return number < uses->count ? uses->counts[number] : 0;
}

static const char *rarest_of(const struct strlist *words, const struct word_uses *uses)
{
    const char *rarest = words->items[0];
    for (size_t i = 1; i < words->count; i++) {
        size_t own = uses_of(uses, words->items[i]), least = uses_of(uses, rarest);
        if (own < least || (own == least && strlen(words->items[i]) > strlen(rarest)))
            rarest = words->items[i];
    }
    return rarest;
}

/* A literal needs two bytes, so a single letter takes the sign that follows a name. */
static void add_literal(struct strlist *literals, const char *word, size_t length)
{
    if (length > 1)
        strlist_add_owned(literals, xstrndup(word, length));
    for (const char *sign = "=: '\""; length == 1 && *sign; sign++)
        strlist_printf(literals, "%c%c", *word, *sign);
}

/* A plural's "s" may stay small after capitals, as in "GPUs". */
static void add_spellings(struct strlist *literals, const char *word)
{
    char *text = xstrdup(word);
    size_t length = strlen(text);
    add_literal(literals, text, length);
    text[0] = (char)toupper((unsigned char)text[0]);
    add_literal(literals, text, length);
    for (size_t i = 1; i < length; i++)
        text[i] = (char)toupper((unsigned char)text[i]);
    add_literal(literals, text, length - (length > 3 && word[length - 1] == 's'));
    free(text);
}

/* A literal that holds another finds no line that the other would not. */
static struct strlist without_needless(const struct strlist *literals)
{
    struct strlist kept = { 0 };
    for (size_t i = 0; i < literals->count; i++) {
        const char *literal = literals->items[i];
        bool is_needed = !strlist_contains(&kept, literal);
        for (size_t k = 0; is_needed && k < literals->count; k++)
            is_needed = !strstr(literal, literals->items[k]) || strcmp(literal, literals->items[k]) == 0;
        if (is_needed)
            strlist_add(&kept, literal);
    }
    return kept;
}

static bool has_any(const struct strlist *literals, const struct strlist *words)
{
    for (size_t i = 0; i < words->count; i++)
        if (strlist_contains(literals, words->items[i]))
            return true;
    return false;
}

/* The bits of a name's words. Past 64 words some share a bit, and a single letter has none, which only lets
 * more lines through. `known` has the words so far. */
static uint64_t add_words(struct size_names *names, const struct strlist *words, struct name_index *known)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        if (strlen(word) < NEEDLE_LEAST_LENGTH)
            continue;
        long number = name_index_find(known, word, strlen(word));
        if (number < 0) {
            number = (long)name_index_add(known, word, strlen(word));
            needles_add(&names->words, word, (size_t)number % 64);
        }
        bits |= UINT64_C(1) << number % 64;
    }
    return bits;
}

struct size_names size_names_of(const struct vocabulary *vocabulary)
{
    struct word_uses uses = { .count = 0 };
    enum role role;
    const char *name;
    for (size_t i = 0; (name = vocabulary_entry(vocabulary, i, &role)); i++)
        if (!role_is_size(role))
            count_uses(&uses, name);

    struct size_names names = { .count = 0 };
    struct strlist literals = { 0 };
    struct name_index known = { 0 };
    for (size_t i = 0; (name = vocabulary_entry(vocabulary, i, &role)); i++) {
        if (!role_is_size(role))
            continue;
        struct strlist words = { 0 };
        strlist_split(&words, name, ' ');
        if (!has_any(&literals, &words))
            add_spellings(&literals, rarest_of(&words, &uses));
        *ARRAY_PUSH(names.word_bits, names.count) = add_words(&names, &words, &known);
        strlist_free(&words);
    }
    names.literals = without_needless(&literals);
    strlist_free(&literals);
    name_index_free(&known);
    name_index_free(&uses.words);
    free(uses.counts);
    return names;
}

bool size_names_occur(const struct size_names *names, const char *shape, size_t length)
{
    char *small = xmalloc(length + VECTOR_PADDING);
    for (size_t i = 0; i < length; i++)
        small[i] = (char)(shape[i] >= 'A' && shape[i] <= 'Z' ? shape[i] | ' ' : shape[i]);
    memset(small + length, 0, VECTOR_PADDING);
    uint64_t found = 0;
    needles_find(&names->words, small, length, &found);
    free(small);
    for (size_t i = 0; i < names->count; i++)
        if ((found & names->word_bits[i]) == names->word_bits[i])
            return true;
    return false;
}

bool size_names_have_literal(const struct size_names *names, const char *text, size_t length)
{
    for (size_t i = 0; i < names->literals.count; i++)
        if (memmem(text, length, names->literals.items[i], strlen(names->literals.items[i])))
            return true;
    return false;
}

void size_names_free(struct size_names *names)
{
    needles_free(&names->words);
    free(names->word_bits);
    strlist_free(&names->literals);
}
