#include "harness/plan/tipc/dialect.h"

#include <fnmatch.h>
#include <string.h>

#include "base/catalog.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/plan/common/planner.h"
#include "harness/plan/common/template.h"

static const char *const dialect_keys[] = { "extends",         "recognise",       "folder",
                                            "section",         "sweep_devices",   "precisions",
                                            "interpreter",     "card_option",     "launcher",
                                            "command",         "replace",         "length",
                                            "precision_as",    "output",          "to_static_section",
                                            "new_option",      "on_cpu",          "variables",
                                            "unset",           "probe",           "profiling",
                                            "profiler_suffix", "profiling_limit", "time_limit",
                                            "edits",           "setup",           "warnings",
                                            "process_type",    "analyser",        "keyword",
                                            "convergence_key", "skip_steps",      "speed_unit",
                                            "equals_as_colon", "skip_per_epoch",  "revision_from",
                                            "frame_probe",     "checkout_data",   NULL };

/* What each kind of evidence is worth. Each outweighs all those below it together. */
enum { FITS_CONFIG = 1, FITS_NAME = 2, FITS_LAYOUT = 4, FITS_INTERPRETER = 8 };

/* Adds the file of that name, and then those that it extends. */
static bool add_files(const char *name, struct dialect *dialect, struct error *err)
{
    if (dialect->file_count == DIALECT_DEPTH_LIMIT)
        return fail(err, "the dialect %s extends more than %d others, or itself", dialect->name,
                    DIALECT_DEPTH_LIMIT - 1);
    struct yaml_tree *file = catalog_load("dialects", name, err);
    if (!file)
        return false;
    dialect->files[dialect->file_count++] = file;
    const struct node *root = yaml_tree_root(file);
    const char *subfolder = NULL;
    const char *extended = NULL;
    if (!node_check_keys(root, dialect_keys, NULL, err) || !node_read_text(root, "folder", &subfolder, err) ||
        !node_read_text(root, "extends", &extended, err))
        return false;
    char *next = extended ? config_resolve_name(root->file, extended) : NULL;
    bool ok = !next || add_files(next, dialect, err);
    free(next);
    return ok;
}

static bool load_files(const char *name, struct dialect *dialect, struct error *err)
{
    *dialect = (struct dialect){ .name = xstrdup(name) };
    return add_files(name, dialect, err);
}

bool dialect_load(const char *name, struct dialect *dialect, struct error *err)
{
    return load_files(name, dialect, err) &&
           (dialect_get(dialect, "command") ||
            fail(err, "the dialect %s has no 'command', so it serves only for others to extend", name));
}

void dialect_free(struct dialect *dialect)
{
    for (size_t i = 0; i < dialect->file_count; i++)
        yaml_tree_free(dialect->files[i]);
    free(dialect->name);
    *dialect = (struct dialect){ 0 };
}

const struct node *dialect_holder(const struct dialect *dialect, const char *key)
{
    for (size_t i = 0; i < dialect->file_count; i++) {
        const struct node *root = yaml_tree_root(dialect->files[i]);
        for (size_t j = 0; j < root->count; j++)
            if (text_equal(root->keys[j]->text, key))
                return root;
    }
    return yaml_tree_root(dialect->files[0]);
}

const struct node *dialect_get(const struct dialect *dialect, const char *key)
{
    return node_get(dialect_holder(dialect, key), key);
}

void dialect_locate(const struct dialect *dialect, const char *folder, char **root, char **working_folder)
{
    const struct node *subfolder = dialect_get(dialect, "folder");
    bool inside = subfolder && text_equal(path_name(folder), subfolder->text);
    *root = inside ? path_folder(folder) : xstrdup(folder);
    *working_folder = subfolder ? path_join(*root, subfolder->text) : NULL;
    if (!*working_folder || !path_is_folder(*working_folder))
        replace_string(working_folder, xstrdup(folder));
}

struct dialect_clues {
    const struct tipc_config *config;
    const char *root;
};

static bool is_folder_name(const char *pattern, const struct dialect_clues *evidence)
{
    return fnmatch(pattern, path_name(evidence->root), FNM_CASEFOLD) == 0;
}

static bool is_interpreter(const char *pattern, const struct dialect_clues *evidence)
{
    return fnmatch(pattern, tipc_at(evidence->config, TIPC_INTERPRETER)->value, 0) == 0;
}

static bool is_in_checkout(const char *path, const struct dialect_clues *evidence)
{
    char *whole = path_join(evidence->root, path);
    bool exists = path_exists(whole);
    free(whole);
    return exists;
}

static bool is_in_config(const char *key, const struct dialect_clues *evidence)
{
    return tipc_find(evidence->config, TIPC_BENCHMARK_SECTION, key) != NULL;
}

static const struct {
    const char *key;
    bool (*matches)(const char *, const struct dialect_clues *);
    int worth; /* 0: a match rules the dialect out */
} signs[] = {
    { "names", is_folder_name, FITS_NAME },
    { "paths", is_in_checkout, FITS_LAYOUT },
    { "interpreters", is_interpreter, FITS_INTERPRETER },
    { "without_paths", is_in_checkout, 0 },
    { "without_lines", is_in_config, 0 },
};

/* Scores a dialect's `recognise` rules; 0 means that it does not fit. Of two that fit alike, the one that
 * could have been ruled out and was not is the more specific, and gets a point more. */
static bool weigh(const struct node *rules, const struct dialect_clues *evidence, int *score,
                  struct error *err)
{
    const char *keys[COUNT_OF(signs) + 1] = { 0 };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        keys[i] = signs[i].key;
    bool ok = node_check_keys(rules, keys, NULL, err);
    bool ruled_out = false;
    bool narrower = false;
    for (size_t i = 0; ok && i < COUNT_OF(signs); i++) {
        struct strlist items = { 0 };
        ok = node_read_strings(rules, signs[i].key, &items, err);
        bool matched = false;
        for (size_t j = 0; j < items.count; j++)
            matched = matched || signs[i].matches(items.items[j], evidence);
        *score += matched ? signs[i].worth : 0;
        ruled_out = ruled_out || (matched && !signs[i].worth);
        narrower = narrower || (items.count && !signs[i].worth);
        strlist_free(&items);
    }
    *score = ruled_out || !*score ? 0 : *score + (narrower ? FITS_CONFIG : 0);
    return ok;
}

static bool score_dialect(const char *name, const struct tipc_config *config, const char *folder, int *score,
                          struct error *err)
{
    struct dialect dialect;
    bool ok = load_files(name, &dialect, err);
    /* `recognise` is not inherited, or every dialect would tie with the one that it extends. */
    const struct node *rules = ok ? node_get(yaml_tree_root(dialect.files[0]), "recognise") : NULL;
    if (rules) {
        char *root = NULL;
        char *working_folder = NULL;
        dialect_locate(&dialect, folder, &root, &working_folder);
        ok = weigh(rules, &(struct dialect_clues){ config, root }, score, err);
        free(root);
        free(working_folder);
    }
    dialect_free(&dialect);
    return ok;
}

static bool holds_tipc(const char *folder)
{
    char *scripts = path_join(folder, "test_tipc");
    bool holds = path_is_folder(scripts);
    free(scripts);
    return holds;
}

/* The folder whose test_tipc/ the config lies in or beside, or NULL. The caller frees it. */
static char *find_checkout_of(const char *config)
{
    char *folder = realpath(config, NULL);
    if (!folder)
        return NULL;
    char *inside = strstr(folder, "/test_tipc/");
    *(inside ? inside : strrchr(folder, '/')) = '\0';
    if (!holds_tipc(folder))
        replace_string(&folder, NULL);
    return folder;
}

/* Refuses a repository that has TIPC's scripts but no dialect. The native rules would give it another
 * command, name and ips than its own script does. */
static bool check_native_fits(const char *config, const char *folder, struct error *err)
{
    static const char otherwise[] = "--dialect native takes the config's lines as they are written";
    if (holds_tipc(folder))
        return fail(err,
                    "%s has TIPC's scripts, but no dialect is known for it: give --dialect with the nearest "
                    "repository's, "
                    "or with a file of your own (docs/tipc.md); %s",
                    folder, otherwise);
    char *checkout = find_checkout_of(config);
    bool ok = !checkout || fail(err, "%s belongs to %s: start there, or give it as --checkout; %s", config,
                                checkout, otherwise);
    free(checkout);
    return ok;
}

bool dialect_recognise(const struct tipc_config *config, const char *folder, struct dialect *dialect,
                       struct error *err)
{
    *dialect = (struct dialect){ 0 };
    struct strlist names = { 0 };
    catalog_names("dialects", &names);
    const char *best = "native";
    const char *tied = NULL;
    int best_score = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++) {
        int score = 0;
        ok = score_dialect(names.items[i], config, folder, &score, err);
        if (score > best_score) {
            best = names.items[i];
            best_score = score;
            tied = NULL;
        } else if (score && score == best_score) {
            tied = names.items[i];
        }
    }
    if (ok && tied)
        ok = fail(err, "%s looks like both %s and %s; choose with --dialect", folder, best, tied);
    ok = ok && (best_score || check_native_fits(config->file, folder, err)) &&
         dialect_load(best, dialect, err);
    strlist_free(&names);
    return ok;
}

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
