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

static void put_rarest_first(struct strlist *words, const struct word_uses *uses)
{
    for (size_t i = 1; i < words->count; i++) {
        char *first = words->items[0], *word = words->items[i];
        size_t own = uses_of(uses, word), least = uses_of(uses, first);
        if (own < least || (own == least && strlen(word) > strlen(first))) {
            words->items[0] = word;
            words->items[i] = first;
        }
    }
}

/* A literal needs two bytes, so a single letter takes the sign that follows a name. */
static void add_literal(struct strlist *literals, const char *word, size_t length)
{
    if (length > 1)
        strlist_add_owned(literals, xstrndup(word, length));
    for (const char *sign = "=: '\""; length == 1 && *sign; sign++)
        strlist_printf(literals, "%c%c", *word, *sign);
}

/* A plural's "s" is left off, since it may stay small after capitals, as in "GPUs". */
static void add_spellings(struct strlist *literals, const char *word)
{
    char *text = xstrdup(word);
    size_t length = strlen(text);
    length -= length > 3 && text[length - 1] == 's';
    add_literal(literals, text, length);
    text[0] = (char)toupper((unsigned char)text[0]);
    add_literal(literals, text, length);
    for (size_t i = 1; i < length; i++)
        text[i] = (char)toupper((unsigned char)text[i]);
    add_literal(literals, text, length);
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

struct size_names size_names_of(const struct vocabulary *vocabulary)
{
    struct size_names names = { .count = 0 };
    struct word_uses uses = { .count = 0 };
    enum role role;
    const char *name;
    for (size_t i = 0; (name = vocabulary_entry(vocabulary, i, &role)); i++) {
        if (role_is_size(role))
            strlist_split(ARRAY_PUSH(names.words, names.count), name, ' ');
        else
            count_uses(&uses, name);
    }
    struct strlist literals = { 0 };
    for (size_t i = 0; i < names.count; i++) {
        put_rarest_first(&names.words[i], &uses);
        add_spellings(&literals, names.words[i].items[0]);
    }
    names.literals = without_needless(&literals);
    strlist_free(&literals);
    name_index_free(&uses.words);
    free(uses.counts);
    return names;
}

bool size_names_occur(const struct size_names *names, const char *text, size_t length)
{
    char *small = xstrndup(text, length);
    for (char *at = small; *at; at++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at | ' ' : *at);
    bool occurs = false;
    for (size_t i = 0; !occurs && i < names->count; i++) {
        occurs = true;
        for (size_t k = 0; occurs && k < names->words[i].count; k++)
            occurs = strstr(small, names->words[i].items[k]) != NULL;
    }
    free(small);
    return occurs;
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
    for (size_t i = 0; i < names->count; i++)
        strlist_free(&names->words[i]);
    free(names->words);
    strlist_free(&names->literals);
}
