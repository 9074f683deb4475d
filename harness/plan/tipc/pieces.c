#include "harness/plan/tipc/pieces.h"

#include <fnmatch.h>

#include "base/memory.h"
#include "harness/plan/common/facts.h"
#include "harness/plan/common/template.h"

static bool conditions_hold(const struct node *conditions, const struct strlist *facts, bool *hold,
                            struct error *err)
{
    *hold = true;
    for (size_t i = 0; i < conditions->count; i++) {
        const struct node *name = conditions->keys[i];
        const char *value = facts_require(facts, name->text, err);
        if (!value)
            return node_fail(name, err, "%s", err->message);
        struct strlist patterns = { 0 };
        bool ok = node_read_strings(conditions, name->text, &patterns, err);
        bool matched = false;
        for (size_t j = 0; j < patterns.count; j++)
            matched = matched || fnmatch(patterns.items[j], value, 0) == 0;
        strlist_free(&patterns);
        if (!ok)
            return false;
        *hold = *hold && matched;
    }
    return true;
}

bool piece_applies(const struct node *map, const struct strlist *facts, bool *applies, struct error *err)
{
    const struct node *when = NULL;
    const struct node *unless = NULL;
    bool excepted = false;
    if (!node_read_nested(map, "when", NODE_MAP, &when, err) ||
        !node_read_nested(map, "unless", NODE_MAP, &unless, err) ||
        !conditions_hold(when, facts, applies, err) || !conditions_hold(unless, facts, &excepted, err))
        return false;
    *applies = *applies && !(unless->count && excepted);
    return true;
}

static bool add_text(const struct node *piece, const struct strlist *facts, bool as_words,
                     struct strlist *out, struct error *err)
{
    const char *missing = NULL;
    struct strlist filled = { 0 };
    struct buf text = { 0 };
    bool ok = as_words ? template_fill_words(piece->text, facts, &filled, &missing, err)
                       : template_fill(piece->text, facts, &text, &missing, err);
    if (!as_words)
        strlist_add_owned(&filled, buf_take(&text));
    if (!missing)
        strlist_extend(out, &filled);
    strlist_free(&filled);
    return ok || node_fail(piece, err, "%s", err->message);
}

static bool add_piece(const struct node *piece, const struct strlist *facts, bool as_words,
                      struct strlist *out, struct error *err)
{
    static const char *const keys[] = { "when", "unless", "then", NULL };
    static const char *const required[] = { "then", NULL };
    if (!piece || piece->kind == NODE_NULL)
        return true;
    if (piece->kind == NODE_SCALAR)
        return add_text(piece, facts, as_words, out, err);
    if (piece->kind == NODE_MAP) {
        bool applies = false;
        return node_check_keys(piece, keys, required, err) && piece_applies(piece, facts, &applies, err) &&
               (!applies || add_piece(node_get(piece, "then"), facts, as_words, out, err));
    }
    for (size_t i = 0; i < piece->count; i++)
        if (!add_piece(piece->items[i], facts, as_words, out, err))
            return false;
    return true;
}

bool pieces_words(const struct node *piece, const struct strlist *facts, struct strlist *out,
                  struct error *err)
{
    return add_piece(piece, facts, true, out, err);
}

bool pieces_texts(const struct node *piece, const struct strlist *facts, struct strlist *out,
                  struct error *err)
{
    return add_piece(piece, facts, false, out, err);
}

bool pieces_choose(const struct node *piece, const struct strlist *facts, char **out, struct error *err)
{
    struct strlist texts = { 0 };
    bool ok = pieces_texts(piece, facts, &texts, err);
    *out = ok && texts.count ? xstrdup(texts.items[texts.count - 1]) : NULL;
    strlist_free(&texts);
    return ok;
}
