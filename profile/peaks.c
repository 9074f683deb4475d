#include "profile/peaks.h"

#include <ctype.h>
#include <math.h>

#include "base/catalog.h"
#include "base/memory.h"
#include "base/text.h"

#define SHIPPED "cards"

static const char *const row_keys[] = { "card", "unless", "source", "fp64", "fp32",
                                        "tf32", "fp16",   "bf16",   "fp8",  NULL };
static const char *const *const precisions = row_keys + 3;

struct search {
    struct strlist words; /* of the card's name */
    const char *precision;
    size_t most_words;
    struct peak *peak;
};

/* "NVIDIA A100-SXM4-80GB" has four words. Only whole words match, so that an A100 is no A10. */
static struct strlist words_of(const char *name)
{
    char *text = xstrdup(name);
    for (char *at = text; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : ' ';
    struct strlist words = { 0 };
    strlist_split(&words, text, ' ');
    free(text);
    return words;
}

/* How many of the text's words the card's name has. `all` says whether that is each of them. */
static size_t shared_words(const struct search *search, const char *text, bool *all)
{
    struct strlist words = words_of(text);
    size_t shared = 0;
    for (size_t i = 0; i < words.count; i++)
        shared += strlist_contains(&search->words, words.items[i]);
    *all = shared == words.count;
    strlist_free(&words);
    return shared;
}

static bool read_row(const struct node *row, struct search *search, struct error *err)
{
    static const char *const required[] = { "card", "source", NULL };
    const char *card = "", *unless = "", *source = "";
    if (!node_check_keys(row, row_keys, required, err) || !node_read_text(row, "card", &card, err) ||
        !node_read_text(row, "unless", &unless, err) || !node_read_text(row, "source", &source, err))
        return false;
    double wanted = NAN;
    for (const char *const *precision = precisions; *precision; precision++) {
        double tflops = NAN;
        if (!node_read_double(row, *precision, &tflops, err))
            return false;
        if (tflops <= 0)
            return node_fail(node_get(row, *precision), err, "'%s' must be TFLOP/s above 0", *precision);
        wanted = text_equal(*precision, search->precision) ? tflops : wanted;
    }
    bool all, ignored;
    size_t words = shared_words(search, card, &all);
    if (!all || !words || words < search->most_words || shared_words(search, unless, &ignored))
        return true;
    search->most_words = words;
    search->peak->tflops = wanted;
    replace_string(&search->peak->source,
                   isnan(wanted) ? NULL : xformat("%s, dense %s: %s", card, search->precision, source));
    return true;
}

static bool read_file(const char *name, struct search *search, struct error *err)
{
    static const char *const keys[] = { "cards", NULL };
    struct yaml_tree *tree = catalog_load("peaks", name, err);
    if (!tree)
        return false;
    const struct node *rows;
    bool ok = node_check_keys(yaml_tree_root(tree), keys, keys, err) &&
              node_read_nested(yaml_tree_root(tree), "cards", NODE_LIST, &rows, err);
    for (size_t i = 0; ok && i < rows->count; i++)
        ok = read_row(rows->items[i], search, err);
    yaml_tree_free(tree);
    return ok;
}

bool peak_find(const char *card, const char *precision, struct peak *peak, struct error *err)
{
    *peak = (struct peak){ NAN };
    struct search search = { words_of(card ? card : ""), precision, 0, peak };
    /* A MIG instance's name contains the whole card's, but it has only a part of the peak. So only a row with
     * all of its words counts. */
    if (strlist_contains(&search.words, "mig"))
        search.most_words = search.words.count;
    struct strlist names = { 0 };
    catalog_names("peaks", &names);
    /* The user's files come last, so that they win a tie. */
    bool ok = read_file(SHIPPED, &search, err);
    for (size_t i = 0; ok && i < names.count; i++)
        ok = text_equal(names.items[i], SHIPPED) || read_file(names.items[i], &search, err);
    if (!ok) {
        free(peak->source);
        *peak = (struct peak){ NAN };
    }
    strlist_free(&names);
    strlist_free(&search.words);
    return ok;
}
