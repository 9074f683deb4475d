#include "harness/suite/suite.h"

#include <fnmatch.h>
#include <search.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/words.h"

static const struct option_row night_rows[] = {
    { "no-confirm", OPTION_FLAG, offsetof(struct night_options, no_confirm), NULL,
      "neither pair nor rerun a suspected regression before it fails the night" },
    { "pair-budget", OPTION_SECONDS, offsetof(struct night_options, pair_budget), "TIME",
      "the night's time for pairs with the last good commit; 0 makes none (default: 30m)" },
    { "pair-time", OPTION_SECONDS, offsetof(struct night_options, pair_time), "TIME",
      "measure a pair for this long, or longer if it is too noisy (default: as ab's --time)", .min = 0.1 },
    { "report", OPTION_OUTPUT, offsetof(struct night_options, report), "FILE",
      "the dashboard (default: report.html in the tree)" },
    { "upload", OPTION_LIST, offsetof(struct night_options, upload), "URL",
      "send the results there; may be repeated" },
    { NULL },
};

/* clang-format off */
#define NIGHT_GROUPS(offset) \
    { "The night", night_rows, (offset) }, \
    SESSION_OPTION_GROUPS((offset) + offsetof(struct night_options, session)), \
    { "The gate", gate_threshold_rows, (offset) + offsetof(struct night_options, gate) }, \
    { "Verdicts (by default also in the tree, as summary.md and junit.xml)", verdict_output_rows, \
      (offset) + offsetof(struct night_options, verdicts) }, \
    { "The dashboard", dashboard_option_rows, (offset) + offsetof(struct night_options, dashboard) }, \
    { "Uploads", upload_option_rows, (offset) + offsetof(struct night_options, uploading) }, \
    { "The network", http_option_rows, (offset) + offsetof(struct night_options, uploading.http) }
/* clang-format on */

static const struct option_group night_groups[] = { NIGHT_GROUPS(0), { NULL } };
static const struct option_group benchmark_groups[] = {
    BENCHMARK_OPTION_GROUPS(offsetof(struct suite_entry, options)),
    { "Pairs", old_checkout_option_rows, offsetof(struct suite_entry, old) },
    { NULL }
};

const struct option_group suite_option_groups[] = {
    NIGHT_GROUPS(offsetof(struct suite_options, night)),
    BENCHMARK_OPTION_GROUPS(offsetof(struct suite_options, benchmark)),
    { "Pairs", old_checkout_option_rows, offsetof(struct suite_options, old) },
    { NULL },
};
const struct suite_options suite_defaults = { .night = { .pair_budget = 1800, .pair_time = -1 },
                                              .benchmark.run = RUN_DEFAULTS };

enum { SPELLINGS = 2 };

static char *spelling(const struct option_row *row, int which)
{
    return which ? text_replace(row->name, "-", "_") : text_replace(row->name, "_", "-");
}

/* Adds every option's name, spelt with '-' and with '_': a key is a flag without its dashes. */
static void settings_add_keys(const struct option_group *groups, struct strlist *keys)
{
    for (; groups->rows; groups++) {
        for (const struct option_row *row = groups->rows; row->name; row++) {
            strlist_add_owned(keys, spelling(row, 1));
            if (strpbrk(row->name, "-_"))
                strlist_add_owned(keys, spelling(row, 0));
        }
    }
}

static bool store_scalar(const struct option_row *row, const struct node *value, void *settings,
                         struct error *err)
{
    if (value->kind != NODE_SCALAR)
        return node_fail(value, err, "'%s' takes %s", row->name,
                         row->type == OPTION_LIST ? "a value or a list of values" : "one value");
    if (fnmatch("@(~/|$[A-Z_{])*", value->text, FNM_EXTMATCH) == 0)
        return node_fail(
            value, err, "no shell expands the %c of '%s'; write it in full, or give --%s on the command line",
            value->text[0], value->text, row->name);
    return option_store(row, value->text, settings, err) || node_fail(value, err, "%s", err->message);
}

static bool store_value(const struct option_row *row, const struct node *value, void *settings,
                        struct error *err)
{
    if (row->type != OPTION_LIST || value->kind != NODE_LIST)
        return store_scalar(row, value, settings, err);
    for (size_t i = 0; i < value->count; i++)
        if (!store_scalar(row, value->items[i], settings, err))
            return false;
    return true;
}

/* Stores each option that the map gives. Text is borrowed from the map's tree, and lists grow. */
static bool settings_read(const struct option_group *groups, const struct node *map, void *settings,
                          struct error *err)
{
    for (; groups->rows; groups++) {
        for (const struct option_row *row = groups->rows; row->name; row++) {
            const struct node *found[SPELLINGS];
            for (int i = 0; i < SPELLINGS; i++) {
                char *key = spelling(row, i);
                found[i] = node_get(map, key);
                free(key);
            }
            if (found[0] && found[1] && found[0] != found[1])
                return node_fail(found[1], err, "'%s' is also given on line %zu", row->name, found[0]->line);
            const struct node *value = found[0] ? found[0] : found[1];
            if (value && !store_value(row, value, (char *)settings + groups->offset, err))
                return false;
        }
    }
    return true;
}

/* Likewise for each NAME=VALUE of `given` that the groups have. */
static bool settings_override(const struct option_group *groups, const struct strlist *given, void *settings,
                              struct error *err)
{
    for (; groups->rows; groups++) {
        for (const struct option_row *row = groups->rows; row->name; row++) {
            for (size_t i = 0; i < given->count; i++) {
                const char *value = strlist_lookup(&(struct strlist){ given->items + i, 1 }, row->name);
                if (value && !option_store(row, value, (char *)settings + groups->offset, err))
                    return false;
            }
        }
    }
    return true;
}

static void settings_free(const struct option_group *groups, void *settings)
{
    struct arguments none = { 0 };
    options_free(&(struct usage){ .groups = groups }, settings, &none);
}

struct loader {
    struct suite *suite;
    const char *folder; /* of the suite file */
    const struct node *root;
    const struct strlist *given;
    void *names; /* a tsearch tree of the runs' names, borrowed */
    double runs;
    struct inputs inputs; /* all that the night may read */
};

static bool check_keys(const struct node *map, const char *own, const struct option_group *more,
                       const char *const *required, struct error *err)
{
    struct strlist keys = { 0 };
    strlist_split(&keys, own, ' ');
    settings_add_keys(benchmark_groups, &keys);
    if (more)
        settings_add_keys(more, &keys);
    bool ok = node_check_keys(map, (const char *const *)keys.items, required, err);
    strlist_free(&keys);
    return ok;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

static void keep_name(void *borrowed)
{
    (void)borrowed;
}

static bool admit_runs(struct loader *loader, const struct benchmark *benchmark, struct error *err)
{
    loader->runs += (double)benchmark->plan.count * (double)benchmark->options->run.repeat;
    if (loader->runs > PLAN_RUN_LIMIT)
        return fail(err, "the suite has more than the limit of 100,000 runs");
    for (size_t i = 0; i < benchmark->plan.count; i++) {
        const char *name = benchmark->plan.runs[i].labels.name;
        if (tfind(name, &loader->names, compare_names))
            return fail(err, "%s is in the suite twice; two benchmarks cannot share a name", name);
        tsearch(name, &loader->names, compare_names);
    }
    return true;
}

/* A command is a line to split as a shell would, or a list of words. */
static bool read_command(const struct node *item, struct strlist *argv, struct error *err)
{
    const struct node *command = node_get(item, "command");
    if (command && command->kind == NODE_SCALAR)
        return (words_split(command->text, argv, err) && words_check_no_operator(command->text, err)) ||
               node_fail(command, err, "%s", err->message);
    return node_read_strings(item, "command", argv, err);
}

struct entry_text {
    const char *name;
    struct strlist argv, specs;
};

/* A `set` in the file applies every night, so its runs count towards the norm. Only --set on the command line
 * marks a run as altered. */
static void count_towards_norm(const struct loader *loader, struct plan *plan)
{
    for (size_t i = 0; !strlist_lookup(loader->given, "set") && i < plan->count; i++)
        plan->runs[i].altered = false;
}

static bool plan_entry(struct loader *loader, const struct entry_text *text, struct suite_entry *entry,
                       struct error *err)
{
    size_t sources = text->argv.count ? 1 : entry->configs.count;
    size_t specs = text->specs.count ? text->specs.count : 1;
    for (size_t i = 0; i < sources * specs; i++) {
        const char *spec = text->specs.count ? text->specs.items[i % specs] : NULL;
        struct suite_benchmark *added = ARRAY_PUSH(loader->suite->benchmarks, loader->suite->benchmark_count);
        added->config = text->argv.count ? NULL : entry->configs.items[i / specs];
        added->entry = entry;
        added->spec = copy_optional(spec);
        strlist_extend(&added->command, &text->argv);
        struct benchmark *benchmark = &added->benchmark;
        benchmark->options = &entry->options;
        bool planned = text->argv.count ? plan_from_command(&text->argv, text->name, spec,
                                                            &entry->options.plan, &benchmark->plan, err)
                                        : plan_from_config(added->config, spec, &entry->options.plan,
                                                           &benchmark->plan, err);
        if (!planned || !benchmark_check(benchmark, err) || !admit_runs(loader, benchmark, err))
            return false;
        count_towards_norm(loader, &benchmark->plan);
    }
    return true;
}

/* A config is looked for beside the suite file, then in the entry's checkout; else it is left as it is
 * written. */
static void locate_configs(const struct loader *loader, struct suite_entry *entry)
{
    for (size_t i = 0; i < entry->configs.count; i++) {
        char *path = path_join(loader->folder, entry->configs.items[i]);
        if (!path_exists(path) && entry->checkout)
            replace_string(&path, path_join(entry->checkout, entry->configs.items[i]));
        if (path_exists(path) && !path_is_folder(path))
            replace_string(&entry->configs.items[i], path);
        else
            free(path);
    }
}

static bool read_entry(const struct loader *loader, const struct node *item, struct entry_text *text,
                       struct suite_entry *entry, struct error *err)
{
    entry->options = suite_defaults.benchmark;
    if (item->kind == NODE_SCALAR)
        strlist_add(&entry->configs, item->text);
    else if (!check_keys(item, "config command name spec", NULL, NULL, err))
        return false;

    const struct node *spec_source = node_get(item, "spec") ? item : loader->root;
    if (!node_read_strings(item, "config", &entry->configs, err) || !read_command(item, &text->argv, err) ||
        !node_read_text(item, "name", &text->name, err) ||
        !node_read_strings(spec_source, "spec", &text->specs, err) ||
        !settings_read(benchmark_groups, loader->root, entry, err) ||
        !settings_read(benchmark_groups, item, entry, err) ||
        !settings_override(benchmark_groups, loader->given, entry, err))
        return false;
    if (!entry->configs.count == !text->argv.count)
        return node_fail(item, err, "a benchmark has either a 'config' or a 'command'");
    if (text->name && entry->configs.count)
        return node_fail(node_get(item, "name"), err,
                         "'name' goes with 'command'; a config names its own model");

    const char *checkout = entry->options.plan.checkout;
    if (checkout)
        entry->options.plan.checkout = entry->checkout =
            path_join(strlist_lookup(loader->given, "checkout") ? "" : loader->folder, checkout);
    locate_configs(loader, entry);
    return true;
}

static bool load_entry(struct loader *loader, const struct node *item, struct suite_entry *entry,
                       struct error *err)
{
    struct entry_text text = { 0 };
    bool ok = read_entry(loader, item, &text, entry, err) &&
              (plan_entry(loader, &text, entry, err) || node_fail(item, err, "%s", err->message));
    strlist_extend(&loader->inputs.files, &entry->configs);
    strlist_extend(&loader->inputs.files, &text.argv);
    inputs_add_options(&loader->inputs, benchmark_groups, entry);
    strlist_free(&text.argv);
    strlist_free(&text.specs);
    return ok;
}

static bool load_entries(struct loader *loader, struct suite *suite, struct error *err)
{
    const struct node *list;
    if (!node_read_nested(loader->root, "benchmarks", NODE_LIST, &list, err))
        return false;
    if (!list->count)
        return node_fail(list, err, "'benchmarks' is empty");
    suite->entries = xcalloc(list->count, sizeof *suite->entries);
    while (suite->entry_count < list->count) {
        size_t i = suite->entry_count++;
        if (!load_entry(loader, list->items[i], &suite->entries[i], err))
            return false;
    }
    return true;
}

bool suite_load(const char *path, const struct strlist *given, struct suite *suite, struct error *err)
{
    static const char *const required[] = { "benchmarks", NULL };
    *suite = (struct suite){ .file = yaml_tree_load(path, err), .night = suite_defaults.night };
    if (!suite->file)
        return false;
    const struct node *root = yaml_tree_root(suite->file);
    const char *name = path_name(path);
    if (!check_keys(root, "benchmarks name spec", night_groups, required, err) ||
        !node_read_text(root, "name", &name, err) || !settings_read(night_groups, root, &suite->night, err) ||
        !settings_override(night_groups, given, &suite->night, err))
        return false;
    suite->name = xstrdup(name);

    char *folder = path_folder(path);
    struct loader loader = { .suite = suite, .folder = folder, .root = root, .given = given };
    strlist_add(&loader.inputs.files, path);
    inputs_add_options(&loader.inputs, night_groups, &suite->night);
    char *tree = tree_root(&suite->night.session.tree);
    bool ok = load_entries(&loader, suite, err) &&
              tree_check_outputs(tree, night_groups, &suite->night, &loader.inputs.files, err);
    inputs_free(&loader.inputs);
    free(tree);
    tdestroy(loader.names, keep_name);
    free(folder);
    return ok;
}

struct suite_benchmark *suite_find_run(const struct suite *suite, const char *name,
                                       const struct planned_run **run)
{
    for (struct suite_benchmark *item = suite->benchmarks; item < suite->benchmarks + suite->benchmark_count;
         item++)
        for (*run = item->benchmark.plan.runs; *run < item->benchmark.plan.runs + item->benchmark.plan.count;
             ++*run)
            if (text_equal((*run)->labels.name, name))
                return item;
    return NULL;
}

void suite_free(struct suite *suite)
{
    for (size_t i = 0; i < suite->benchmark_count; i++) {
        benchmark_free(&suite->benchmarks[i].benchmark);
        strlist_free(&suite->benchmarks[i].command);
        free(suite->benchmarks[i].spec);
    }
    free(suite->benchmarks);
    for (size_t i = 0; i < suite->entry_count; i++) {
        struct suite_entry *entry = &suite->entries[i];
        settings_free(benchmark_groups, entry);
        strlist_free(&entry->configs);
        free(entry->checkout);
    }
    free(suite->entries);
    settings_free(night_groups, &suite->night);
    free(suite->name);
    yaml_tree_free(suite->file);
}
