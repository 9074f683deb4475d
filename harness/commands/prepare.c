/* benchmark_train prepare: gets the data of a config, or one data set, ready. */
#include <string.h>

#include "base/catalog.h"
#include "base/command.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/plan/plan.h"
#include "prepare/manifest.h"
#include "publish/table.h"

struct settings {
    struct plan_options plan;
    bool list;
    bool dry_run;
    bool json;
};

static const struct option_row rows[] = {
    { "checkout", OPTION_TEXT, offsetof(struct settings, plan.checkout), "FOLDER",
      "the checkout to link the data into (default: the working directory for a config, else none)" },
    { "dialect", OPTION_TEXT, offsetof(struct settings, plan.dialect), "NAME",
      "the config's TIPC dialect (default: recognised from the checkout)" },
    { "list", OPTION_FLAG, offsetof(struct settings, list), NULL, "list the known data sets" },
    { "dry-run", OPTION_FLAG, offsetof(struct settings, dry_run), NULL,
      "list where each file would come from, and get nothing" },
    { "json", OPTION_FLAG, offsetof(struct settings, json), NULL, "print JSON Lines" },
    { 0 },
};

/* Prints a JSON line at once, or adds a row to the table. */
static void show(const struct settings *settings, struct table *table, const char *name, const char *key,
                 const char *value)
{
    if (settings->json) {
        cJSON *line = cJSON_CreateObject();
        json_set_text(line, "name", name);
        json_set_text(line, key, value);
        json_print_line(line);
        cJSON_Delete(line);
        return;
    }
    if (!table->column_count) {
        table_column(table, "data set", ALIGN_LEFT);
        table_column(table, key, ALIGN_LEFT);
    }
    table_text(table, name);
    table_text(table, value);
}

static int list_datasets(const struct settings *settings, struct table *table, struct error *err)
{
    struct strlist names = { 0 };
    catalog_names("datasets", &names);
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++) {
        struct manifest manifest;
        ok = manifest_load(names.items[i], &manifest, err);
        if (ok)
            show(settings, table, names.items[i], "description", manifest.description);
        manifest_free(&manifest);
    }
    strlist_free(&names);
    return ok ? EXIT_OK : EXIT_BAD_INPUT;
}

static int list_sources(const struct settings *settings, const char *name, struct table *table,
                        struct error *err)
{
    struct manifest manifest;
    bool ok = manifest_load(name, &manifest, err);
    for (size_t i = 0; ok && i < manifest.file_count; i++) {
        const struct strlist *sources = &manifest.files[i].sources;
        for (size_t j = 0; j < sources->count; j++) {
            char *shown = source_for_display(sources->items[j]);
            show(settings, table, name, "source", shown);
            free(shown);
        }
    }
    manifest_free(&manifest);
    return ok ? EXIT_OK : EXIT_BAD_INPUT;
}

static int prepare_one(const struct settings *settings, const char *name, const char *into,
                       struct table *table, struct error *err)
{
    if (settings->dry_run)
        return list_sources(settings, name, table, err);
    char *folder = prepare_locate(name, into, &settings->plan.data, err);
    if (!folder)
        return EXIT_BAD_INPUT;
    bool ok = prepare_dataset(name, into, &settings->plan.data, err);
    if (ok)
        show(settings, table, name, "folder", folder);
    free(folder);
    if (interrupt_signal())
        return EXIT_SIGNAL_BASE + interrupt_signal();
    return ok ? EXIT_OK : EXIT_RUN_FAILED;
}

static int prepare_config(const struct settings *settings, const char *config, struct table *table,
                          struct error *err)
{
    struct planned_dataset *datasets = NULL;
    size_t count = 0;
    int code = plan_datasets(config, &settings->plan, &datasets, &count, err) ? EXIT_OK : EXIT_BAD_INPUT;
    if (code == EXIT_OK && !count)
        print_warning("no data set is known for %s: if it needs one, put that in place yourself", config);
    for (size_t i = 0; code == EXIT_OK && i < count; i++)
        code = prepare_one(settings, datasets[i].name, datasets[i].folder, table, err);
    planned_datasets_free(datasets, count);
    return code;
}

/* A manifest and a YAML config are told apart by their keys. */
static bool is_manifest_file(const char *path)
{
    static const char *const own_keys[] = { "files", "expect", "links", "rename" };
    struct error not_yaml;
    bool found = false;
    struct yaml_tree *tree = yaml_tree_load(path, &not_yaml);
    for (size_t i = 0; tree && i < COUNT_OF(own_keys); i++)
        found = found || node_get(yaml_tree_root(tree), own_keys[i]);
    yaml_tree_free(tree);
    return found;
}

/* A mistyped name counts too, so that the error can suggest the right one. */
static bool names_dataset(const char *word)
{
    struct strlist names = { 0 };
    catalog_names("datasets", &names);
    bool named = strlist_contains(&names, word) ||
                 (!path_exists(word) && text_nearest(word, (const char *const *)names.items));
    strlist_free(&names);
    return named || is_manifest_file(word);
}

static bool check_arguments(const struct settings *settings, const struct arguments *args, struct error *err)
{
    const struct strlist *words = &args->positional;
    if (settings->list)
        return !words->count || fail(err, "--list takes no arguments");
    if (words->count < 1 || words->count > 2 || args->after_dashes.count)
        return fail(err, "expected CONFIG benchmark_train, or a data set's name or manifest; see --help");
    if (settings->plan.checkout && !path_is_folder(settings->plan.checkout))
        return fail(err, "--checkout: %s is not a folder", settings->plan.checkout);
    return words->count == 1 || plan_check_mode(words->items[1], err);
}

static int run(void *given, const struct arguments *args, struct error *err)
{
    const struct settings *settings = given;
    if (!check_arguments(settings, args, err))
        return EXIT_BAD_INPUT;

    interrupt_catch();
    struct table table = { 0 };
    int code;
    if (settings->list)
        code = list_datasets(settings, &table, err);
    else if (names_dataset(args->positional.items[0]))
        code = prepare_one(settings, args->positional.items[0], settings->plan.checkout, &table, err);
    else
        code = prepare_config(settings, args->positional.items[0], &table, err);
    if (table.cell_count)
        table_print(&table, stdout);
    table_free(&table);
    return code;
}

const struct command prepare_command = {
    .name = "prepare",
    .summary = "get a config's data ready",
    .usage = {
        .synopsis = "benchmark_train prepare CONFIG benchmark_train [OPTIONS]\n"
                    "benchmark_train prepare DATA_SET|MANIFEST.yaml [OPTIONS]\n"
                    "benchmark_train prepare --list",
        .description = "Downloads, verifies and unpacks data sets into the cache, and links them into the "
                       "checkout that needs them. What is ready already is left as it is.",
        .example = "benchmark_train prepare configs/MobileNetV2.txt benchmark_train\n"
                   "benchmark_train prepare clas-imagenet --checkout ~/PaddleClas",
        .groups = (const struct option_group[]){
            { "Options", rows, 0 },
            { "Data", prepare_option_rows, offsetof(struct settings, plan.data) },
            { "Network", http_option_rows, offsetof(struct settings, plan.data.http) },
            { 0 },
        },
    },
    .settings_size = sizeof(struct settings),
    .run = run,
};
