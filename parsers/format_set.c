/* Loads the formats that a reader chooses from, and indexes their rules. */
#include <string.h>

#include "base/catalog.h"
#include "base/files.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "parsers/format.h"
#include "parsers/format_set.h"
#include "parsers/rows/vocabulary.h"

const struct option_row format_option_rows[] = {
    { "format", OPTION_TEXT, offsetof(struct format_options, format), "NAME|FILE",
      "the log's format, instead of recognising it" },
    { "pattern", OPTION_TEXT, offsetof(struct format_options, pattern), "REGEX",
      "a step line, with named groups: speed, and any of unit, loss, step, epoch" },
    { "pattern-unit", OPTION_TEXT, offsetof(struct format_options, pattern_unit), "UNIT",
      "the unit of that speed, such as ms/step (default: samples/s)" },
    { 0 },
};

/* The last time of day in a prefix is the trainer's own; one before it was added by Docker or a CI. */
static const char stamp_source[] = "^.*(?:(?<![\\d:+-])|(?<=-\\d\\d-))(?<!(?i)eta: |eta |elapsed: "
                                   ")(?<stamp>\\d\\d:\\d\\d:\\d\\d(?:[.,]\\d++)?+)(?!:\\d)";

/* torchrun, MXNet, pdsh and Docker Compose; Open MPI's --tag-output; srun --label. */
static const char rank_source[] = "(?i:rank|default)[ :=_]*{rank}|(?i:node|worker|gpu)[-_\\[ ]?{rank}"
                                  "|\\[\\d+,{rank}\\]<std|^ *\\[?{rank}[:\\]] ";

static bool add_format(struct format_set *set, const char *name, struct yaml_tree *tree, bool shipped,
                       struct error *err)
{
    if (!tree)
        return false;
    struct format *format = xmalloc(sizeof *format);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
    *ARRAY_PUSH(set->formats, set->format_count) = format;
    return format_read(format, name, tree, shipped, err);
}

static bool add_from_catalog(struct format_set *set, const char *kind, const char *name, struct error *err)
{
    struct yaml_tree *tree = catalog_load(kind, name, err);
    char *stem = xstrdup(path_name(name));
    if (text_ends_with(stem, ".yaml") || text_ends_with(stem, ".yml"))
        *strrchr(stem, '.') = '\0';
    const char *file = tree ? yaml_tree_root(tree)->file : "";
    bool ok = add_format(set, stem, tree, embedded_find(file) && !path_exists(file), err);
    free(stem);
    return ok;
}

static bool add_catalog(struct format_set *set, struct error *err)
{
    struct strlist names = { 0 };
    catalog_names("formats", &names);
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++)
        ok = add_from_catalog(set, "formats", names.items[i], err);
    strlist_free(&names);
    return ok;
}

/* Checked here, so that the messages speak of the flags and not of a file. */
static bool check_pattern(const char *source, const char *unit, struct error *err)
{
    struct pattern pattern = { .source = source };
    bool ok = pattern_compile(&pattern, err) || fail_within(err, "--pattern");
    if (ok && !pattern_has_field(&pattern, FIELD_SPEED))
        ok = fail(err, "--pattern has no group named speed; for example: 'rate=(?<speed>[0-9.]+)'");
    pattern_free(&pattern);
    if (ok && unit && !unit_of_word(unit, strlen(unit)))
        return fail(err, "--pattern-unit: unknown unit '%s'; %s", unit, text_hint(unit, unit_names).text);
    return ok;
}

static bool add_pattern(struct format_set *set, const char *source, const char *unit, struct error *err)
{
    if (!check_pattern(source, unit, err))
        return false;
    struct buf text = { 0 };
    buf_add_text(&text, "steps: [{pattern: ");
    json_write_string(&text, source);
    if (unit || !strstr(source, "<unit>")) {
        buf_add_text(&text, ", unit: ");
        json_write_string(&text, unit ? unit : "samples/s");
    }
    buf_add_text(&text, "}]");
    bool ok =
        add_format(set, "pattern", yaml_tree_parse("--pattern", text.data, text.length, err), false, err);
    buf_free(&text);
    return ok;
}

static int by_precedence(const void *left, const void *right)
{
    const struct format *a = *(struct format *const *)left;
    const struct format *b = *(struct format *const *)right;
    if (a->guess != b->guess)
        return a->guess - b->guess;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    return a->shipped != b->shipped ? a->shipped - b->shipped : strcmp(a->name, b->name);
}

static void index_rules(struct format_set *set)
{
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
    qsort(set->formats + 1, set->format_count - 1, sizeof *set->formats, by_precedence);
    for (size_t i = 0; i < set->format_count; i++) {
        struct format *format = set->formats[i];
        format->index = i;
        for (size_t k = 0; k < format->rule_count; k++) {
            format->rules[k].index = set->rule_count;
            /* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
            *ARRAY_PUSH(set->rules, set->rule_count) = &format->rules[k];
        }
    }
    set->always = xcalloc(rule_words(set), sizeof *set->always);
    for (size_t i = 0; i < set->rule_count; i++) {
        const struct strlist *literals = &set->rules[i]->contains;
        for (size_t k = 0; k < literals->count; k++)
            needles_add(&set->needles, literals->items[k], i);
        if (set->rules[i]->is_row) {
            set->row_rule = set->row_rule ? set->row_rule : set->rules[i];
            continue;
        }
        set->always[i / 64] |= (uint64_t)!literals->count << i % 64;
        set->any_always |= !literals->count;
    }
    set->size_names = size_names_of(set->vocabulary);
    for (size_t i = 0; set->row_rule && i < set->size_names.literals.count; i++)
        needles_add(&set->needles, set->size_names.literals.items[i], set->row_rule->index);
}

static bool add_chosen(struct format_set *set, const struct format_options *options, struct error *err)
{
    if (options->format && options->pattern)
        return fail(err, "give --format or --pattern, not both");
    if (options->pattern_unit && !options->pattern)
        return fail(err, "--pattern-unit needs --pattern");
    if (options->pattern)
        return add_pattern(set, options->pattern, options->pattern_unit, err);
    return options->format ? add_from_catalog(set, "formats", options->format, err) : add_catalog(set, err);
}

struct format_set *format_set_load(const struct format_options *options, struct error *err)
{
    const struct format_options none = { 0 };
    options = options ? options : &none;
    struct format_set *set = xcalloc(1, sizeof *set);
    set->forced = options->format || options->pattern;
    set->stamp.source = stamp_source;
    set->rank.source = rank_source;
    if (!(set->vocabulary = vocabulary_load(err)) || !add_from_catalog(set, "common", "every-log", err) ||
        !add_chosen(set, options, err)) {
        format_set_free(set);
        return NULL;
    }
    index_rules(set);
    return set;
}

void format_set_free(struct format_set *formats)
{
    if (!formats)
        return;
    for (size_t i = 0; i < formats->format_count; i++) {
        format_free(formats->formats[i]);
        free(formats->formats[i]);
    }
    free(formats->formats);
    free(formats->rules);
    free(formats->always);
    vocabulary_free(formats->vocabulary);
    size_names_free(&formats->size_names);
    needles_free(&formats->needles);
    pattern_free(&formats->stamp);
    pattern_free(&formats->rank);
    free(formats);
}

const struct vocabulary *format_set_vocabulary(const struct format_set *formats)
{
    return formats->vocabulary;
}
