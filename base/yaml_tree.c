/* Builds the tree from libyaml's events, so that the limits apply before memory is spent. */
#include "base/yaml_tree.h"

#include <search.h>
#include <string.h>
#include <yaml.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

struct owned_node {
    struct node node;
    struct owned_node *older;
    size_t expanded_size; /* nodes below and including this one, with aliases expanded */
    size_t height;
    bool merges; /* the key `<<` */
};

struct yaml_tree {
    char *name;
    struct owned_node *newest;
    const struct node *root;
};

struct named {
    char *name;
    struct owned_node *node;
};

struct builder {
    yaml_parser_t parser;
    const char *text;
    size_t length;
    struct yaml_tree *tree;
    void *anchors; /* a tsearch tree of struct named */
    size_t expanded_size;
    struct error *err;
};

static int compare_named(const void *left, const void *right)
{
    return strcmp(((const struct named *)left)->name, ((const struct named *)right)->name);
}

static void free_named(void *entry)
{
    free(((struct named *)entry)->name);
    free(entry);
}

static struct owned_node *find_named(void *const *index, const char *name)
{
    struct named **found = tfind(&(struct named){ .name = (char *)name }, index, compare_named);
    return found ? (*found)->node : NULL;
}

static void set_named(void **index, const char *name, struct owned_node *node)
{
    struct named *entry = xmalloc(sizeof *entry);
    *entry = (struct named){ xstrdup(name), node };
    struct named **stored = tsearch(entry, index, compare_named);
    if (stored && *stored == entry)
        return;
    if (stored)
        (*stored)->node = node;
    free_named(entry);
}

/* Two characters that look like a space break YAML, and libyaml's messages name neither. */
static const char *unseen_cause(const struct builder *builder, size_t line)
{
    const char *start = builder->text;
    const char *end = start + builder->length;
    for (const char *line_end; line > 1 && (line_end = memchr(start, '\n', (size_t)(end - start))); line--)
        start = line_end + 1;
    for (bool indenting = true; start < end && *start != '\n'; indenting &= *start++ == ' ') {
        if (indenting && *start == '\t')
            return "; indent with spaces, not tabs";
        if (end - start >= 2 && memcmp(start, "\xC2\xA0", 2) == 0)
            return "; there is a no-break space, which YAML does not take for a space";
    }
    return "";
}

static bool next_event(struct builder *builder, yaml_event_t *event)
{
    const yaml_parser_t *parser = &builder->parser;
    if (yaml_parser_parse(&builder->parser, event))
        return true;

    size_t line = parser->problem_mark.line + 1;
    if (parser->error == YAML_READER_ERROR) { /* these carry an offset only */
        for (size_t i = 0; i < parser->problem_offset; i++)
            line += builder->text[i] == '\n';
        return fail(builder->err, "%s:%zu: not valid YAML: %s; it must be text in UTF-8", builder->tree->name,
                    line, parser->problem);
    }
    error_set(builder->err, "%s:%zu: not valid YAML: %s", builder->tree->name, line,
              parser->problem ? parser->problem : "out of memory");
    if (parser->context)
        error_set(builder->err, "%s %s from line %zu", builder->err->message, parser->context,
                  parser->context_mark.line + 1);
    const char *cause = unseen_cause(builder, line);
    if (!*cause) /* a key that lacks its colon and space is noticed only on a later line */
        cause = unseen_cause(builder, parser->context ? parser->context_mark.line + 1 : line - 1);
    return fail(builder->err, "%s%s", builder->err->message, cause);
}

static struct owned_node *new_node(struct yaml_tree *tree, enum node_kind kind, size_t line)
{
    struct owned_node *owned = xcalloc(1, sizeof *owned);
    owned->node = (struct node){ .kind = kind, .file = tree->name, .line = line };
    owned->older = tree->newest;
    tree->newest = owned;
    return owned;
}

static void add_child(struct node *parent, const struct node *key, const struct node *value)
{
    if (key) {
        parent->keys = array_grow(parent->keys, parent->count, sizeof(const struct node *));
        parent->keys[parent->count] = key;
    }
    parent->items = array_grow(parent->items, parent->count, sizeof(const struct node *));
    parent->items[parent->count++] = value;
}

static bool merge_into(struct node *map, void **seen, const struct node *source, struct error *err)
{
    if (source->kind != NODE_LIST && source->kind != NODE_MAP)
        return node_fail(source, err, "'<<' takes a map or a list of maps");
    for (size_t i = 0; i < source->count; i++) {
        if (source->kind == NODE_LIST) {
            if (!merge_into(map, seen, source->items[i], err))
                return false;
        } else if (!find_named(seen, source->keys[i]->text)) {
            set_named(seen, source->keys[i]->text, (struct owned_node *)source->keys[i]);
            add_child(map, source->keys[i], source->items[i]);
        }
    }
    return true;
}

static bool read_node(struct builder *builder, size_t depth, struct owned_node **out);

static bool read_child(struct builder *builder, struct owned_node *parent, size_t depth,
                       struct owned_node **out)
{
    if (!read_node(builder, depth + 1, out))
        return false;
    if (*out && (*out)->height >= parent->height)
        parent->height = (*out)->height + 1;
    return true;
}

static bool read_list(struct builder *builder, struct owned_node *list, size_t depth)
{
    for (struct owned_node *item; read_child(builder, list, depth, &item);) {
        if (!item)
            return true;
        add_child(&list->node, NULL, &item->node);
    }
    return false;
}

static bool read_pairs(struct builder *builder, struct owned_node *map, size_t depth, void **seen)
{
    const struct node *merged = NULL;
    for (struct owned_node *key, *value; read_child(builder, map, depth, &key);) {
        if (!key)
            return !merged || merge_into(&map->node, seen, merged, builder->err);
        if (!key->node.text)
            return node_fail(&key->node, builder->err,
                             "a key must be plain text (put quotes around a value that starts with '{')");
        const struct owned_node *earlier = find_named(seen, key->node.text);
        if (earlier)
            return node_fail(&key->node, builder->err, "the key '%s' is already on line %zu", key->node.text,
                             earlier->node.line);
        set_named(seen, key->node.text, key);
        if (!read_child(builder, map, depth, &value) || !value)
            return false;
        if (key->merges)
            merged = &value->node;
        else
            add_child(&map->node, &key->node, &value->node);
    }
    return false;
}

static bool read_map(struct builder *builder, struct owned_node *map, size_t depth)
{
    void *seen = NULL;
    bool ok = read_pairs(builder, map, depth, &seen);
    tdestroy(seen, free_named);
    return ok;
}

static bool read_scalar(const yaml_event_t *event, struct owned_node *scalar, struct error *err)
{
    static const char *const nulls[] = { "", "~", "null", "Null", "NULL", NULL };
    const char *text = (const char *)event->data.scalar.value;
    bool plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (strlen(text) != event->data.scalar.length)
        return node_fail(&scalar->node, err, "a value holds a NUL character");
    scalar->node.text = xstrdup(text);
    scalar->merges = plain && strcmp(text, "<<") == 0;
    if (plain && text_index(text, nulls) >= 0)
        scalar->node.kind = NODE_NULL;
    return true;
}

static bool within_limits(const struct builder *builder, size_t line, size_t levels)
{
    const char *name = builder->tree->name;
    if (levels > YAML_DEPTH_LIMIT)
        return fail(builder->err, "%s:%zu: deeper than the limit of %d levels", name, line, YAML_DEPTH_LIMIT);
    if (builder->expanded_size > YAML_NODE_LIMIT)
        return fail(builder->err, "%s:%zu: more than the limit of 1,000,000 nodes after aliases", name, line);
    return true;
}

static bool read_alias(struct builder *builder, const yaml_event_t *event, size_t depth,
                       struct owned_node **out)
{
    const char *name = (const char *)event->data.alias.anchor;
    size_t line = event->start_mark.line + 1;
    *out = find_named(&builder->anchors, name);
    if (!*out)
        return fail(builder->err, "%s:%zu: the alias *%s has no anchor before it", builder->tree->name, line,
                    name);
    builder->expanded_size += (*out)->expanded_size;
    return within_limits(builder, line, depth + (*out)->height);
}

static bool read_value(struct builder *builder, const yaml_event_t *event, size_t depth,
                       struct owned_node **out)
{
    bool scalar = event->type == YAML_SCALAR_EVENT;
    bool list = event->type == YAML_SEQUENCE_START_EVENT;
    size_t line = event->start_mark.line + 1;
    struct owned_node *node = new_node(builder->tree,
                                       scalar ? NODE_SCALAR
                                       : list ? NODE_LIST
                                              : NODE_MAP,
                                       line);
    node->height = !scalar;
    size_t size_before = builder->expanded_size++;
    if (!within_limits(builder, line, depth + node->height))
        return false;
    if (!(scalar ? read_scalar(event, node, builder->err)
          : list ? read_list(builder, node, depth)
                 : read_map(builder, node, depth)))
        return false;

    node->expanded_size = builder->expanded_size - size_before;
    const yaml_char_t *anchor = scalar ? event->data.scalar.anchor
                                : list ? event->data.sequence_start.anchor
                                       : event->data.mapping_start.anchor;
    if (anchor)
        set_named(&builder->anchors, (const char *)anchor, node);
    *out = node;
    return true;
}

/* Sets *out to NULL at the end of the enclosing list, map or stream. */
static bool read_node(struct builder *builder, size_t depth, struct owned_node **out)
{
    *out = NULL;
    yaml_event_t event;
    while (next_event(builder, &event)) {
        yaml_event_type_t type = event.type;
        bool ok = true;
        if (type == YAML_ALIAS_EVENT)
            ok = read_alias(builder, &event, depth, out);
        else if (type == YAML_SCALAR_EVENT || type == YAML_SEQUENCE_START_EVENT ||
                 type == YAML_MAPPING_START_EVENT)
            ok = read_value(builder, &event, depth, out);
        yaml_event_delete(&event);
        if (type != YAML_STREAM_START_EVENT && type != YAML_DOCUMENT_START_EVENT &&
            type != YAML_DOCUMENT_END_EVENT)
            return ok;
    }
    return false;
}

static bool read_document(struct builder *builder)
{
    struct yaml_tree *tree = builder->tree;
    tree->root = &new_node(tree, NODE_NULL, 1)->node;
    for (struct owned_node *document; read_node(builder, 0, &document);) {
        if (!document)
            return true;
        if (document->node.kind == NODE_NULL)
            continue;
        if (tree->root->kind != NODE_NULL)
            return node_fail(&document->node, builder->err, "a second document starts here; one is expected");
        tree->root = &document->node;
    }
    return false;
}

struct yaml_tree *yaml_tree_parse(const char *name, const char *text, size_t length, struct error *err)
{
    struct builder builder = {
        .text = text, .length = length, .tree = xcalloc(1, sizeof *builder.tree), .err = err
    };
    builder.tree->name = xstrdup(name);
    bool ok = yaml_parser_initialize(&builder.parser) || fail(err, "%s: out of memory", name);
    if (ok) {
        yaml_parser_set_input_string(&builder.parser, (const unsigned char *)text, length);
        ok = read_document(&builder);
        yaml_parser_delete(&builder.parser);
    }
    tdestroy(builder.anchors, free_named);
    if (ok)
        return builder.tree;
    yaml_tree_free(builder.tree);
    return NULL;
}

struct yaml_tree *yaml_tree_load(const char *path, struct error *err)
{
    struct buf text = { 0 };
    struct yaml_tree *tree = NULL;
    if (file_read_config(path, &text, err))
        tree = yaml_tree_parse(path, buf_text(&text), text.length, err);
    buf_free(&text);
    return tree;
}

const struct node *yaml_tree_root(const struct yaml_tree *tree)
{
    return tree->root;
}

void yaml_tree_free(struct yaml_tree *tree)
{
    if (!tree)
        return;
    for (struct owned_node *owned = tree->newest, *older; owned; owned = older) {
        older = owned->older;
        free(owned->node.text);
        free(owned->node.items);
        free(owned->node.keys);
        free(owned);
    }
    free(tree->name);
    free(tree);
}
