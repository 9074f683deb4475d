#include "parsers/format.h"

#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static const char *const meaning_names[] = {
    "signature", "launch",        "pause",        "training_bar", "traceback", "exception",
    "harmless",  "evaluated",     "sum",          "chain",        "doubtful",  "starting",
    "finished",  "good_gradient", "bad_gradient", "closing",      "aside",     NULL
};

static bool add_pattern(const struct node *node, bool compile, struct patterns *out, struct error *err)
{
    if (node->kind != NODE_SCALAR)
        return node_fail(node, err, "expected a pattern; put it in single quotes");
    struct pattern *pattern = ARRAY_PUSH(out->items, out->count);
    pattern->source = node->text;
    return !compile || pattern_compile(pattern, err) || node_fail(node, err, "%s", err->message);
}

static bool read_patterns(const struct node *map, const char *key, bool compile, struct patterns *out,
                          struct error *err)
{
    const struct node *node = node_get(map, key);
    if (node && node->kind != NODE_LIST)
        return add_pattern(node, compile, out, err);
    for (size_t i = 0; node && i < node->count; i++)
        if (!add_pattern(node->items[i], compile, out, err))
            return false;
    return true;
}

static bool read_meanings(const struct node *node, struct rule *rule, struct error *err)
{
    struct strlist words = { 0 };
    bool ok = node_read_strings(node, "means", &words, err);
    for (size_t i = 0; ok && i < words.count; i++) {
        int bit = text_index(words.items[i], meaning_names);
        if (bit < 0)
            ok = node_fail(node_get(node, "means"), err, "unknown meaning '%s'; %s", words.items[i],
                           text_hint(words.items[i], meaning_names).text);
        else
            rule->means |= 1U << bit;
    }
    strlist_free(&words);
    return ok;
}

static bool read_matching(const struct node *node, struct rule *rule, struct error *err)
{
    bool compile = !rule->format->shipped;
    if (!node_read_strings(node, "contains", &rule->contains, err) ||
        !node_read_text(node, "counts", &rule->counts, err) ||
        !read_patterns(node, "pattern", compile, &rule->patterns, err) ||
        !read_patterns(node, "fields", compile, &rule->fields, err) ||
        !read_patterns(node, "unless", compile, &rule->unless, err))
        return false;
    if (!rule->patterns.count && !rule->contains.count)
        return node_fail(node, err, "expected 'pattern' or 'contains'");
    for (size_t i = 0; i < rule->contains.count; i++) {
        const char *literal = rule->contains.items[i];
        if (strlen(literal) < NEEDLE_LEAST_LENGTH)
            return node_fail(node_get(node, "contains"), err, "'%s' is too short: expected %d bytes or more",
                             literal, NEEDLE_LEAST_LENGTH);
        if (!rule->patterns.count && strpbrk(literal, "0123456789"))
            return node_fail(node_get(node, "contains"), err, "'%s' has a digit, so it needs a 'pattern'",
                             literal);
    }
    return read_meanings(node, rule, err);
}

static bool rule_has_field(const struct rule *rule, enum field field)
{
    bool found = false;
    for (size_t i = 0; i < rule->patterns.count; i++)
        found |= pattern_has_field(&rule->patterns.items[i], field);
    for (size_t i = 0; i < rule->fields.count; i++)
        found |= pattern_has_field(&rule->fields.items[i], field);
    return found;
}

static bool read_unit(const struct node *node, struct rule *rule, struct error *err)
{
    const char *word = NULL;
    if (!node_read_text(node, "unit", &word, err))
        return false;
    if (word && !(rule->unit = unit_of_word(word, strlen(word))))
        return node_fail(node_get(node, "unit"), err, "unknown unit '%s'; %s", word,
                         text_hint(word, unit_names).text);
    if (rule->format->shipped)
        return true;
    bool counted = rule->kind.coverage == COVERS_COUNT;
    if (counted && (!word || rule->unit->is_time || rule_has_field(rule, FIELD_SPEED) ||
                    !rule_has_field(rule, rule->unit->work == WORK_EPOCHS ? FIELD_EPOCH : FIELD_STEP)))
        return node_fail(node, err,
                         "a counted line has no {speed}: expected {step} and a unit such as steps/s, or "
                         "{epoch} and epochs/s");
    if (!counted && !rule->speed_names.count && !rule_has_field(rule, FIELD_SPEED))
        return node_fail(
            node, err,
            "no pattern has {speed} or a group (?<speed>...), and there is no 'speed' with its name");
    return word || rule_has_field(rule, FIELD_UNIT) ||
           node_fail(node, err, "expected 'unit', or a group (?<unit>...)");
}

static bool read_step_rule(const struct node *node, struct rule *rule, struct error *err)
{
    static const char *const keys[] = { "contains",     "pattern",   "fields",     "unless",  "means",
                                        "field",        "unit",      "scope",      "reading", "bar",
                                        "sample_steps", "mean_from", "timed_from", "counts",  "per_epoch",
                                        "speed",        NULL };
    static const char *const required[] = { "pattern", NULL };
    rule->is_step = true;
    rule->kind.coverage = COVERS_WINDOW;
    rule->kind.sample_steps = 1;
    rule->kind.mean_from = -1;
    if (!node_check_keys(node, keys, node_get(node, "speed") ? NULL : required, err) ||
        !read_matching(node, rule, err) || !node_read_strings(node, "speed", &rule->speed_names, err))
        return false;
    rule->field = rule->speed_names.count ? rule->speed_names.items[0]
                  : rule->patterns.count  ? rule->patterns.items[0].source
                                          : "";
    return node_read_text(node, "field", &rule->field, err) &&
           node_read_choice(node, "scope", scope_names, &rule->kind.scope, err) &&
           node_read_choice(node, "reading", coverage_names, &rule->kind.coverage, err) &&
           read_unit(node, rule, err) &&
           node_read_long(node, "sample_steps", 1, INT_MAX, &rule->kind.sample_steps, err) &&
           node_read_long(node, "mean_from", 0, INT_MAX, &rule->kind.mean_from, err) &&
           node_read_long(node, "timed_from", 0, INT_MAX, &rule->timed_from, err) &&
           node_read_bool(node, "bar", &rule->kind.bar, err) &&
           node_read_bool(node, "per_epoch", &rule->kind.per_epoch, err);
}

static bool read_constants(const struct node *node, struct rule *rule, struct error *err)
{
    static const char *const facts[] = { "cards",       "global_batch", "device_type",
                                         "device_name", "warning",      NULL };
    rule->sets = node_get(node, "sets");
    if (rule->sets && !node_check_keys(rule->sets, facts, NULL, err))
        return false;
    for (size_t i = 0; rule->sets && i < rule->sets->count; i++)
        if (rule->sets->items[i]->kind != NODE_SCALAR)
            return node_fail(rule->sets->keys[i], err, "expected one value");
    return true;
}

static bool read_line_rule(const struct node *node, struct rule *rule, struct error *err)
{
    static const char *const keys[] = { "contains", "pattern", "fields",  "unless", "means",
                                        "sets",     "counts",  "failure", "weight", NULL };
    int cause = -1;
    rule->weight = USUAL_WEIGHT;
    if (!node_check_keys(node, keys, NULL, err) || !read_matching(node, rule, err) ||
        !read_constants(node, rule, err) ||
        !node_read_choice(node, "failure", cause_names + 1, &cause, err) ||
        !node_read_long(node, "weight", 1, 9, &rule->weight, err))
        return false;
    rule->failure = (enum cause)(cause + 1);
    return true;
}

static bool read_rules(struct format *format, const struct node *root, struct error *err)
{
    const struct node *steps = NULL;
    const struct node *lines = NULL;
    if (!node_read_nested(root, "steps", NODE_LIST, &steps, err) ||
        !node_read_nested(root, "lines", NODE_LIST, &lines, err))
        return false;
    if (!steps->count && !lines->count && !format->generality)
        return node_fail(root, err, "expected a list of rules under 'steps' or 'lines'");
    format->rules = xcalloc(steps->count + lines->count + 1, sizeof *format->rules);
    for (size_t i = 0; i < steps->count + lines->count; i++) {
        struct rule *rule = &format->rules[format->rule_count++];
        rule->format = format;
        if (i < steps->count ? !read_step_rule(steps->items[i], rule, err)
                             : !read_line_rule(lines->items[i - steps->count], rule, err))
            return false;
        format->means |= rule->means;
    }
    if (format->generality)
        format->rules[format->rule_count++] = (struct rule){ format, .is_row = true };
    for (size_t i = 0; i < steps->count; i++) {
        format->rules[i].kind.marks_evaluations = format->means & MEANS_EVALUATED;
        format->rules[i].kind.guessed = format->guess;
    }
    return true;
}

bool format_read(struct format *format, const char *name, struct yaml_tree *tree, bool shipped,
                 struct error *err)
{
    static const char *const keys[] = { "priority", "needs_signature", "guess",      "steps",
                                        "lines",    "samples",         "vocabulary", NULL };
    static const char *const generalities[] = { "nothing", "counts", "speeds", NULL };
    *format = (struct format){ .name = xstrdup(name), .tree = tree, .shipped = shipped };
    const struct node *root = yaml_tree_root(tree);
    return node_check_keys(root, keys, NULL, err) &&
           node_read_long(root, "priority", -100, 100, &format->priority, err) &&
           node_read_bool(root, "needs_signature", &format->needs_signature, err) &&
           node_read_bool(root, "guess", &format->guess, err) &&
           node_read_choice(root, "vocabulary", generalities, &format->generality, err) &&
           read_rules(format, root, err);
}

static void free_patterns(struct patterns *patterns)
{
    for (size_t i = 0; i < patterns->count; i++)
        pattern_free(&patterns->items[i]);
    free(patterns->items);
}

void format_free(struct format *format)
{
    for (size_t i = 0; i < format->rule_count; i++) {
        strlist_free(&format->rules[i].contains);
        strlist_free(&format->rules[i].speed_names);
        free_patterns(&format->rules[i].patterns);
        free_patterns(&format->rules[i].fields);
        free_patterns(&format->rules[i].unless);
    }
    free(format->rules);
    free(format->name);
    yaml_tree_free(format->tree);
}
