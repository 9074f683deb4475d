#include "trainer/graph/expand.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "trainer/graph/layer_kinds.h"

/* ENTRY_LIMIT also bounds the work that nested repeats of empty blocks can cause. */
enum { ENTRY_LIMIT = 10000, NESTING_LIMIT = 32 };
static const double element_limit = 0x1p31;
static const double parameter_limit = 0x1p40;

struct expansion {
    struct graph *graph;
    const struct node *blocks;
    struct strlist names; /* of every layer and block instance so far */
    struct error *err;
};

/* The block that a list of layers is in. */
struct scope {
    const char *prefix;           /* of its layers' names */
    const struct node *arguments; /* the entry that called the block around it, or NULL */
    const struct node *defaults;  /* that block's parameters */
    size_t depth;
};

/* Each expand_ function adds layers after the one at position *tip, and sets *tip to the last that it
 * added. */
static bool expand_list(struct expansion *state, const struct node *list, struct scope scope, size_t *tip);

static void add_keys(struct strlist *names, const struct node *map)
{
    for (size_t i = 0; map && i < map->count; i++)
        strlist_add(names, map->keys[i]->text);
}

static const struct layer_kind *find_kind(const char *name)
{
    for (const struct layer_kind *kind = layer_kinds; kind->name; kind++)
        if (strcmp(kind->name, name) == 0)
            return kind;
    return NULL;
}

static struct layer *add_layer(struct graph *graph, enum layer_type type, const char *name,
                               const size_t *inputs, size_t input_count)
{
    struct layer *layer = ARRAY_PUSH(graph->layers, graph->layer_count);
    layer->type = type;
    layer->name = xstrdup(name);
    for (size_t i = 0; i < input_count; i++)
        *ARRAY_PUSH(layer->inputs, layer->input_count) = inputs[i];
    if (input_count)
        layer->shape = graph_input_shape(graph, layer);
    return layer;
}

static bool check_size(const struct graph *graph, const struct node *spec, struct error *err)
{
    struct shape shape = graph->layers[graph->layer_count - 1].shape;
    if ((double)shape.height * (double)shape.width * (double)shape.channels >= element_limit)
        return node_fail(spec, err, "a sample of %zux%zux%zu is past the limit of %.0f values", shape.height,
                         shape.width, shape.channels, element_limit);
    return (double)graph->parameter_length < parameter_limit ||
           node_fail(spec, err, "the model is past the limit of %.0f parameters", parameter_limit);
}

/* Checks that an entry has only the `allowed` keys and those that every entry may have. Frees `allowed`. */
static bool check_entry_keys(const struct node *entry, struct strlist *allowed, const char *const *required,
                             struct error *err)
{
    strlist_split(allowed, "type,name,repeat", ',');
    bool ok = node_check_keys(entry, (const char *const *)allowed->items, required, err);
    strlist_free(allowed);
    return ok;
}

static bool expand_branches(struct expansion *state, const struct node *branches, struct scope scope,
                            size_t tip, size_t *ends)
{
    for (size_t i = 0; i < branches->count; i++) {
        ends[i] = tip;
        if (!expand_list(state, branches->items[i], scope, &ends[i]))
            return false;
    }
    return true;
}

static bool expand_layer(struct expansion *state, const struct layer_kind *kind, const struct node *entry,
                         const char *name, struct scope scope, size_t *tip)
{
    struct strlist allowed = { 0 };
    for (size_t i = 0; kind->keys[i]; i++)
        strlist_add(&allowed, kind->keys[i]);
    const struct node *branches = NULL;
    if (!check_entry_keys(entry, &allowed, kind->required, state->err) ||
        !node_read_nested(entry, "branches", NODE_LIST, &branches, state->err))
        return false;
    bool joins = kind->type == LAYER_ADD || kind->type == LAYER_CONCAT;
    if (joins && branches->count < 2)
        return node_fail(entry, state->err, "'%s' needs at least two branches", kind->name);

    size_t *ends = xcalloc(branches->count + 1, sizeof *ends);
    ends[0] = *tip;
    bool ok = expand_branches(state, branches, scope, *tip, ends);
    if (ok) {
        struct layer *layer = add_layer(state->graph, kind->type, name, ends, joins ? branches->count : 1);
        *tip = state->graph->layer_count - 1;
        ok = (!kind->configure || kind->configure(state->graph, layer, entry, state->err)) &&
             check_size(state->graph, entry, state->err);
        if (!ok)
            error_set(state->err, "%s (in layer %s)", state->err->message, name);
    }
    free(ends);
    return ok;
}

static bool expand_block(struct expansion *state, const struct node *block, const struct node *entry,
                         const char *name, struct scope outer, size_t *tip)
{
    const struct node *parameters = node_get(block, "parameters");
    struct strlist allowed = { 0 };
    add_keys(&allowed, parameters);
    if (!check_entry_keys(entry, &allowed, NULL, state->err))
        return false;
    for (size_t i = 0; parameters && i < parameters->count; i++)
        if (parameters->items[i]->kind == NODE_NULL && !node_get(entry, parameters->keys[i]->text))
            return node_fail(entry, state->err, "this block needs '%s'", parameters->keys[i]->text);

    char *prefix = xformat("%s.", name);
    struct scope inner = { prefix, entry, parameters, outer.depth };
    bool ok = expand_list(state, node_get(block, "layers"), inner, tip);
    free(prefix);
    return ok;
}

static bool refuse_type(const struct expansion *state, const struct node *entry, const char *type)
{
    struct strlist known = { 0 };
    for (const struct layer_kind *kind = layer_kinds; kind->name; kind++)
        strlist_add(&known, kind->name);
    add_keys(&known, state->blocks);
    node_error(entry, state->err, "'%s' is neither a layer type nor a block; %s", type,
               text_hint(type, (const char *const *)known.items).text);
    strlist_free(&known);
    return false;
}

/* A name that is not yet taken: PREFIX + base, else that with _2, _3 and so on. The expansion owns the
 * result. */
static const char *claim_name(struct expansion *state, const char *prefix, const char *base)
{
    char *name = xformat("%s%s", prefix, base);
    size_t length = strlen(name);
    size_t number = 2;
    for (size_t i = 0; i < state->names.count; i++) {
        const char *other = state->names.items[i];
        long used = 0;
        if (text_starts_with(other, name) && other[length] == '_' && parse_long(other + length + 1, &used) &&
            (size_t)used == number)
            number++;
    }
    while (strlist_contains(&state->names, name))
        replace_string(&name, xformat("%s%s_%zu", prefix, base, number++));
    strlist_add_owned(&state->names, name);
    return name;
}

/* Names go into the log, where a comma, colon or line break would be read as its structure. */
static bool is_plain_name(const char *name)
{
    for (const char *c = name; *c; c++)
        if ((unsigned char)*c <= ' ' || *c == ',' || *c == ':')
            return false;
    return *name;
}

static bool expand_entry(struct expansion *state, const struct node *entry, struct scope scope, size_t *tip)
{
    const char *type = NULL;
    long repeat = 1;
    if (!node_read_text(entry, "type", &type, state->err) ||
        !node_read_long(entry, "repeat", 1, ENTRY_LIMIT, &repeat, state->err))
        return false;
    if (!type)
        return node_fail(entry, state->err, "a layer needs a 'type'");
    const char *base = type;
    if (!node_read_text(entry, "name", &base, state->err))
        return false;
    if (!is_plain_name(base))
        return node_fail(entry, state->err, "a name must not be empty or hold a space, comma or colon");

    const struct layer_kind *kind = find_kind(type);
    const struct node *block = node_get(state->blocks, type);
    if (!kind && !block)
        return refuse_type(state, entry, type);
    for (long i = 0; i < repeat; i++) {
        if (state->names.count >= ENTRY_LIMIT)
            return node_fail(entry, state->err, "the model is past the limit of %d layers and blocks",
                             ENTRY_LIMIT);
        const char *name = claim_name(state, scope.prefix, base);
        if (!(kind ? expand_layer(state, kind, entry, name, scope, tip)
                   : expand_block(state, block, entry, name, scope, tip)))
            return false;
    }
    return true;
}

/* Replaces a value of the form $NAME by that parameter of the block around it. */
static bool substitute(const struct node **value, struct scope scope, struct error *err)
{
    if ((*value)->kind != NODE_SCALAR || (*value)->text[0] != '$')
        return true;
    const char *name = (*value)->text + 1;
    struct strlist known = { 0 };
    add_keys(&known, scope.defaults);
    bool ok = strlist_contains(&known, name);
    if (ok)
        *value = node_get(node_get(scope.arguments, name) ? scope.arguments : scope.defaults, name);
    else if (known.count)
        node_error(*value, err, "the block has no parameter '%s'; %s", name,
                   text_hint(name, (const char *const *)known.items).text);
    else
        node_error(*value, err, "'$%s' is outside any block that has parameters", name);
    strlist_free(&known);
    return ok;
}

static bool expand_item(struct expansion *state, const struct node *item, struct scope scope, size_t *tip)
{
    if (item->kind != NODE_MAP)
        return node_fail(item, state->err, "expected a layer, such as {type: relu}");
    struct node entry = *item;
    entry.items = xcalloc(item->count + 1, sizeof(const struct node *));
    bool ok = true;
    for (size_t i = 0; ok && i < item->count; i++) {
        entry.items[i] = item->items[i];
        ok = substitute(&entry.items[i], scope, state->err);
    }
    ok = ok && expand_entry(state, &entry, scope, tip);
    free(entry.items);
    return ok;
}

static bool expand_list(struct expansion *state, const struct node *list, struct scope scope, size_t *tip)
{
    if (list->kind != NODE_LIST)
        return node_fail(list, state->err, "expected a list of layers");
    if (++scope.depth > NESTING_LIMIT)
        return node_fail(list, state->err, "layers nest more than %d deep; does a block use itself?",
                         NESTING_LIMIT);
    for (size_t i = 0; i < list->count; i++)
        if (!expand_item(state, list->items[i], scope, tip))
            return false;
    return true;
}

static bool check_blocks(const struct node *blocks, struct error *err)
{
    static const char *const keys[] = { "parameters", "layers", NULL };
    for (size_t i = 0; i < blocks->count; i++) {
        const struct node *parameters = NULL;
        if (find_kind(blocks->keys[i]->text))
            return node_fail(blocks->keys[i], err, "'%s' is a layer type, so it cannot name a block",
                             blocks->keys[i]->text);
        if (!node_check_keys(blocks->items[i], keys, keys + 1, err) ||
            !node_read_nested(blocks->items[i], "parameters", NODE_MAP, &parameters, err))
            return false;
    }
    return true;
}

bool expand_layers(struct graph *graph, struct shape input, const struct node *list,
                   const struct node *blocks, struct error *err)
{
    struct expansion state = { graph, blocks, { 0 }, err };
    strlist_split(&state.names, "input,loss", ',');
    add_layer(graph, LAYER_INPUT, "input", NULL, 0)->shape = input;
    size_t tip = 0;
    bool ok = check_blocks(blocks, err) && check_size(graph, list, err) &&
              expand_list(&state, list, (struct scope){ .prefix = "" }, &tip);
    strlist_free(&state.names);
    if (!ok)
        return false;

    struct shape scores = graph->layers[tip].shape;
    if (scores.height != 1 || scores.width != 1)
        return node_fail(list, err,
                         "the last layer must give a score for each class, not %zux%zux%zu; "
                         "end with linear or global_avg_pool",
                         scores.height, scores.width, scores.channels);
    if (!graph->parameter_length)
        return node_fail(list, err, "no layer has parameters to train");
    add_layer(graph, LAYER_LOSS, "loss", &tip, 1)->shape = (struct shape){ 1, 1, 1 };
    return true;
}
