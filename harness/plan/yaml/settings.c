#include "harness/plan/yaml/settings.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/plan/yaml/layout.h"

enum { PARAMETER_LIMIT = 256 };

static const char *const config_keys[] = { "name",          "command",    "matrix",  "env",
                                           "dataset",       "format",     "pattern", "pattern_unit",
                                           "timeout",       "device",     "folder",  "profile",
                                           "setup",         "skip_steps", "version", "launcher",
                                           "launcher_args", "probe",      NULL };
static const char *const required_keys[] = { "command", NULL };

/* In the order of enum sweep_axis. */
static const char *const axis_names[] = { "batch_size", "precision", "mode", "device_num", "type", NULL };

static const char *const built_in_names[] = { "to_static", "single",  "gpus",   "hosts", "config_folder",
                                              "folder",    "dataset", "device", NULL };

/* NULL if the matrix has no such key. */
static struct strlist *matrix_values(struct yaml_config *config, const char *key)
{
    int axis = text_index(key, axis_names);
    if (axis >= 0)
        return &config->sweep.values[axis];
    for (size_t i = 0; i < config->parameter_count; i++)
        if (text_equal(config->parameters[i].name, key))
            return &config->parameters[i].values;
    return NULL;
}

static bool add_parameter(struct yaml_config *config, const struct node *key, struct error *err)
{
    if (text_index(key->text, built_in_names) >= 0)
        return node_fail(key, err, "{%s} is built in, so it cannot be a key of the matrix", key->text);
    if (!is_variable_name(key->text) || !islower((unsigned char)key->text[0]))
        return node_fail(key, err, "expected a name such as steps or model_size, found '%s'", key->text);
    if (config->parameter_count == PARAMETER_LIMIT)
        return node_fail(key, err, "the matrix is past the limit of %d keys", PARAMETER_LIMIT);
    ARRAY_PUSH(config->parameters, config->parameter_count)->name = key->text;
    return true;
}

static bool read_matrix(struct yaml_config *config, struct error *err)
{
    const struct node *matrix = NULL;
    if (!node_read_nested(config->root, "matrix", NODE_MAP, &matrix, err))
        return false;
    for (size_t i = 0; i < matrix->count; i++) {
        const struct node *key = matrix->keys[i];
        if (is_layout_key(key->text))
            continue;
        int axis = text_index(key->text, axis_names);
        if (axis >= 0)
            config->sweep.lines[axis] = key->line;
        else if (!add_parameter(config, key, err))
            return false;
        struct strlist *values = matrix_values(config, key->text);
        if (!node_read_strings(matrix, key->text, values, err))
            return false;
        if (!values->count)
            return node_fail(key, err, "expected a value or a list of values for '%s'", key->text);
        if (axis < 0)
            config->parameters[config->parameter_count - 1].swept = values->count > 1;
    }
    return true;
}

static bool override_matrix(struct yaml_config *config, struct overrides *overrides, const char *spec,
                            struct error *err)
{
    for (size_t i = 0; i < overrides->count; i++) {
        struct override *override = &overrides->items[i];
        struct strlist *values = matrix_values(config, override->key);
        if (text_equal(override->key, "device"))
            return fail(err, "--set device would leave the record's device behind; use --device");
        if (!values)
            continue;
        if (!*override->value)
            return fail(err, "--set %s needs a value", override->key);
        override->in_config = true;
        int axis = text_index(override->key, axis_names);
        if (axis < 0) {
            overrides->alters = overrides->alters || !strlist_contains(values, override->value);
            strlist_free(values);
            strlist_add(values, override->value);
        } else if (!sweep_choose(&config->sweep, axis, override->key, override->value, spec, err)) {
            return false;
        }
    }
    return true;
}

static bool read_folder(struct planner *planner, const struct yaml_config *config, struct error *err)
{
    const char *folder = NULL;
    if (!node_read_text(config->root, "folder", &folder, err))
        return false;
    if (folder)
        replace_string(&planner->plan->folder, path_join(planner->root, folder));
    return path_is_folder(planner->plan->folder) ||
           node_fail(node_get(config->root, "folder"), err, "%s is not a folder", planner->plan->folder);
}

static bool read_launcher(struct planner *planner, const struct node *root, struct error *err)
{
    const char *name = NULL;
    const char *arguments = NULL;
    return node_read_text(root, "launcher", &name, err) &&
           node_read_text(root, "launcher_args", &arguments, err) &&
           (launching_read(&planner->launching, planner->options, name, arguments, &planner->supply, err) ||
            node_fail(name ? node_get(root, "launcher") : root, err, "%s", err->message));
}

static bool read_files(const struct planner *planner, struct yaml_config *config, struct error *err)
{
    const char *format = NULL;
    const char *dataset = NULL;
    if (!node_read_text(config->root, "format", &format, err) ||
        !node_read_text(config->root, "dataset", &dataset, err))
        return false;
    config->format = format ? config_resolve_name(config->file, format) : NULL;
    const char *blamed = format ? "format" : config->pattern ? "pattern" : "pattern_unit";
    if (!log_options_check(&(struct format_options){ config->format, config->pattern, config->pattern_unit },
                           err))
        return node_fail(node_get(config->root, blamed), err, "%s", err->message);
    if (!dataset)
        return true;
    config->dataset = config_resolve_name(config->file, dataset);
    config->dataset_folder = prepare_locate(config->dataset, NULL, &planner->options->data, err);
    return config->dataset_folder || node_fail(node_get(config->root, "dataset"), err, "%s", err->message);
}

static bool read_settings(struct yaml_config *config, struct error *err)
{
    const struct node *root = config->root;
    const char *name = NULL;
    int device = -1;
    if (!node_read_text(root, "name", &name, err) ||
        !node_read_choice(root, "device", device_names, &device, err) ||
        !node_read_text(root, "pattern", &config->pattern, err) ||
        !node_read_text(root, "pattern_unit", &config->pattern_unit, err) ||
        !node_read_bool(root, "probe", &config->probe, err) ||
        !node_read_seconds(root, "timeout", &config->timeout, err) ||
        !node_read_long(root, "skip_steps", 0, LONG_MAX, &config->skip_steps, err))
        return false;
    config->device = device >= 0 ? device_names[device] : NULL;
    const char *file_name = path_name(config->file);
    config->name = name ? xstrdup(name) : xstrndup(file_name, (size_t)(strrchr(file_name, '.') - file_name));
    return true;
}

bool yaml_config_read(struct planner *planner, const char *spec, struct yaml_config *config,
                      struct error *err)
{
    const char *file = planner->file;
    *config = (struct yaml_config){ .file = file, .skip_steps = -1, .probe = true, .sweep.file = file };
    if (planner->options->dialect)
        return fail(err, "--dialect is for TIPC's .txt configs, and %s is a YAML config", file);
    config->tree = yaml_tree_parse(file, buf_text(&planner->text), planner->text.length, err);
    if (!config->tree)
        return false;
    config->root = yaml_tree_root(config->tree);
    return node_check_keys(config->root, config_keys, required_keys, err) && read_settings(config, err) &&
           read_matrix(config, err) && override_matrix(config, &planner->overrides, spec, err) &&
           layout_read(planner, node_get(config->root, "matrix"), spec, &config->sweep, err) &&
           read_folder(planner, config, err) && read_launcher(planner, config->root, err) &&
           read_files(planner, config, err);
}

void yaml_config_free(struct yaml_config *config)
{
    for (size_t i = 0; i < config->parameter_count; i++)
        strlist_free(&config->parameters[i].values);
    free(config->parameters);
    sweep_free(&config->sweep);
    free(config->name);
    free(config->format);
    free(config->dataset);
    free(config->dataset_folder);
    yaml_tree_free(config->tree);
}
