/* Typed access to a YAML tree, with messages that name the file, the line and the key. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/yaml_tree.h"

void node_error(const struct node *node, struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *message = xvformat(format, args);
    va_end(args);
    error_set(err, "%s:%zu: %s", node->file, node->line, message);
    free(message);
}

const struct node *node_get(const struct node *map, const char *key)
{
    for (size_t i = 0; map && map->kind == NODE_MAP && i < map->count; i++)
        if (strcmp(map->keys[i]->text, key) == 0)
            return map->items[i]->kind == NODE_NULL ? NULL : map->items[i];
    return NULL;
}

bool node_check_keys(const struct node *node, const char *const *allowed, const char *const *required,
                     struct error *err)
{
    if (node->kind != NODE_MAP)
        return node_fail(node, err, "expected 'key: value' pairs, such as '%s: ...'", allowed[0]);
    for (size_t i = 0; i < node->count; i++) {
        const char *key = node->keys[i]->text;
        if (text_index(key, allowed) < 0)
            return node_fail(node->keys[i], err, "unknown key '%s'; %s", key, text_hint(key, allowed).text);
    }
    for (; required && *required; required++)
        if (!node_get(node, *required))
            return node_fail(node, err, "the key '%s' is missing", *required);
    return true;
}

static bool wrong_form(const struct node *value, const char *key, const char *expected, struct error *err)
{
    if (value->kind == NODE_SCALAR)
        return node_fail(value, err, "'%s' must be %s, not '%s'", key, expected, value->text);
    const char *found = value->kind == NODE_LIST ? "a list" : value->kind == NODE_MAP ? "a map" : "empty";
    return node_fail(value, err, "'%s' must be %s, not %s", key, expected, found);
}

bool node_read_text(const struct node *map, const char *key, const char **out, struct error *err)
{
    const struct node *value = node_get(map, key);
    if (value && value->kind != NODE_SCALAR)
        return wrong_form(value, key, "text", err);
    if (value)
        *out = value->text;
    return true;
}

bool node_read_long(const struct node *map, const char *key, long min, long max, long *out, struct error *err)
{
    const struct node *value = node_get(map, key);
    long number;
    if (!value)
        return true;
    if (!value->text || !parse_long(value->text, &number))
        return wrong_form(value, key, "a whole number", err);
    if (number < min || number > max)
        return node_fail(value, err, "'%s' must be at %s %ld, not %ld", key, number < min ? "least" : "most",
                         number < min ? min : max, number);
    *out = number;
    return true;
}

static bool read_real(const struct node *map, const char *key, bool (*parse)(const char *, double *),
                      const char *expected, double *out, struct error *err)
{
    const struct node *value = node_get(map, key);
    return !value || (value->text && parse(value->text, out)) || wrong_form(value, key, expected, err);
}

bool node_read_double(const struct node *map, const char *key, double *out, struct error *err)
{
    return read_real(map, key, parse_double, "a number", out, err);
}

bool node_read_seconds(const struct node *map, const char *key, double *out, struct error *err)
{
    return read_real(map, key, parse_seconds, "a duration such as 90, 90s, 5m or 2h", out, err);
}

bool node_read_bool(const struct node *map, const char *key, bool *out, struct error *err)
{
    const struct node *value = node_get(map, key);
    return !value || (value->text && parse_bool(value->text, out)) ||
           wrong_form(value, key, "true or false", err);
}

bool node_read_choice(const struct node *map, const char *key, const char *const *choices, int *out,
                      struct error *err)
{
    const char *word = NULL;
    if (!node_read_text(map, key, &word, err))
        return false;
    if (!word)
        return true;
    int index = text_index(word, choices);
    if (index < 0)
        return node_fail(node_get(map, key), err, "'%s' cannot be '%s'; %s", key, word,
                         text_hint(word, choices).text);
    *out = index;
    return true;
}

bool node_read_strings(const struct node *map, const char *key, struct strlist *out, struct error *err)
{
    const struct node *value = node_get(map, key);
    if (!value)
        return true;
    bool list = value->kind == NODE_LIST;
    for (size_t i = 0; i < (list ? value->count : 1); i++) {
        const struct node *item = list ? value->items[i] : value;
        if (item->kind != NODE_SCALAR)
            return wrong_form(item, key, "a value or a list of values", err);
        strlist_add(out, item->text);
    }
    return true;
}

bool node_read_nested(const struct node *map, const char *key, enum node_kind kind, const struct node **out,
                      struct error *err)
{
    static const struct node empty_list = { .kind = NODE_LIST, .file = "" };
    static const struct node empty_map = { .kind = NODE_MAP, .file = "" };
    const struct node *value = node_get(map, key);
    *out = kind == NODE_LIST ? &empty_list : &empty_map;
    if (value && value->kind != kind)
        return wrong_form(value, key, kind == NODE_LIST ? "a list" : "'key: value' pairs", err);
    if (value)
        *out = value;
    return true;
}
