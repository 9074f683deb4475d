#include "harness/plan/common/template.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/words.h"

const char *facts_require(const struct strlist *facts, const char *name, struct error *err)
{
    const char *value = strlist_lookup(facts, name);
    if (value)
        return value;
    struct strlist names = { 0 };
    for (size_t i = 0; i < facts->count; i++)
        strlist_add_owned(&names, xstrndup(facts->items[i], strcspn(facts->items[i], "=")));
    error_set(err, "there is no placeholder '%s'; %s", name,
              text_hint(name, (const char *const *)names.items).text);
    strlist_free(&names);
    return NULL;
}

/* A count of 0 is unknown, and gives the fact no value. */
static void set_count(struct strlist *facts, const char *name, long count)
{
    char text[32] = "";
    if (count)
        snprintf(text, sizeof text, "%ld", count);
    strlist_assign(facts, name, text);
}

static void set_bool(struct strlist *facts, const char *name, bool value)
{
    strlist_assign(facts, name, value ? "true" : "false");
}

void facts_set_spec(struct strlist *facts, const struct spec *spec)
{
    strlist_assign(facts, "type", spec_type(spec));
    set_bool(facts, "to_static", spec->to_static);
    set_count(facts, "batch_size", spec->batch_size);
    strlist_assign(facts, "precision", spec->precision);
    strlist_assign(facts, "mode", spec->mode);
    set_count(facts, "machines", spec->machines);
    set_count(facts, "cards", spec->cards);
    set_count(facts, "cards_per_machine", spec_cards_per_machine(spec));
    set_bool(facts, "single", spec->cards == 1);
}

void facts_set_place(struct strlist *facts, const struct plan *plan, const struct planned_run *run,
                     const char *config, const char *dataset)
{
    /* A run with no GPUs of its own still gets 0,1,... for {gpus}, one for each card. */
    struct buf ids = { 0 };
    for (long i = 0; i < spec_cards_per_machine(&run->spec); i++)
        if (run->gpus.count)
            buf_printf(&ids, "%s%s", i ? "," : "", run->gpus.items[i]);
        else
            buf_printf(&ids, "%s%ld", i ? "," : "", i);
    strlist_assign(facts, "gpus", buf_text(&ids));

    buf_truncate(&ids, 0);
    const struct strlist *hosts = &plan->hosts;
    for (size_t i = 0; i < hosts->count && i < (size_t)run->spec.machines; i++)
        buf_printf(&ids, "%s%s", i ? "," : "", hosts->items[i]);
    strlist_assign(facts, "hosts", buf_text(&ids));
    buf_free(&ids);

    char *config_folder = path_folder(config);
    replace_string(&config_folder, path_absolute(config_folder));
    strlist_assign(facts, "config_folder", config_folder);
    free(config_folder);
    strlist_assign(facts, "folder", plan->folder);
    strlist_assign(facts, "dataset", dataset ? dataset : "");
    strlist_assign(facts, "device", run->device_type ? run->device_type : "auto");
}

void facts_forget_place(struct strlist *facts)
{
    static const char *const names[] = { "gpus", "hosts", "config_folder", "folder", "dataset" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (*strlist_lookup(facts, names[i]))
            strlist_assign(facts, names[i], names[i]);
}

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
