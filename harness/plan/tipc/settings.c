#include "harness/plan/tipc/settings.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/words.h"

enum { FLAG_LIMIT = 1000, UNUSED_LINE_LIMIT = 100 };

enum line_form { FORM_TEXT, FORM_NUMBER, FORM_REQUIRED_NUMBER };
static const char *const line_forms[] = { "text", "number", "required number", NULL };

static const char *const common_keys[] = { "batch_size", "fp_items", "flags", NULL };
static const char *const sweep_keys[AXIS_COUNT] = {
    [AXIS_BATCH_SIZE] = "batch_size",
    [AXIS_PRECISION] = "fp_items",
    [AXIS_DEVICES] = "device_num",
    [AXIS_TYPE] = "model_type",
};

const struct tipc_entry *tipc_setting(const struct tipc *tipc, const char *key)
{
    return tipc_find(&tipc->config, TIPC_BENCHMARK_SECTION, key);
}

bool tipc_choose(const struct tipc *tipc, const char *key, const struct strlist *facts, char **out,
                 struct error *err)
{
    return pieces_choose(dialect_get(&tipc->dialect, key), facts, out, err);
}

static bool is_setting(const struct tipc_entry *entry)
{
    return tipc_has_key(entry) && text_equal(entry->section, TIPC_BENCHMARK_SECTION);
}

static bool is_dialect_key(const struct tipc *tipc, const char *key)
{
    return node_get(dialect_get(&tipc->dialect, "section"), key) != NULL;
}

static bool add_joined_pair(struct tipc *tipc, size_t line, char *pair, struct error *err)
{
    const char *key = text_trim(strsep(&pair, ":"));
    if (!pair)
        return fail(err, "%s:%zu: expected KEY:VALUE pairs joined by ';', found '%s'", tipc->config.file,
                    line, key);
    tipc_add(&tipc->config, line, key, text_trim(pair));
    return true;
}

/* A dialect's own settings may share the file's last line, whatever section that is in: "a:1;b:2". */
static bool split_joined_settings(struct tipc *tipc, struct error *err)
{
    bool ok = true;
    for (size_t i = TIPC_TRAIN, count = tipc->config.count; ok && i < count; i++) {
        struct tipc_entry *entry = &tipc->config.entries[i];
        if (!is_dialect_key(tipc, entry->key) || (!is_setting(entry) && i + 1 < count))
            continue;
        entry->section = TIPC_BENCHMARK_SECTION;
        size_t line = entry->line;
        char *rest = strchrnul(entry->value, ';');
        struct strlist pairs = { 0 };
        strlist_split(&pairs, rest, ';');
        *rest = '\0';
        text_trim(entry->value);
        for (size_t j = 0; ok && j < pairs.count; j++)
            ok = add_joined_pair(tipc, line, pairs.items[j], err);
        strlist_free(&pairs);
    }
    return ok;
}

static void add_section_keys(const struct tipc *tipc, struct strlist *keys)
{
    for (const char *const *key = common_keys; *key; key++)
        strlist_add(keys, *key);
    const struct tipc_entry *length = tipc_find_length(&tipc->config);
    const struct tipc_entry *profiler = tipc_find_profiler(&tipc->config);
    strlist_add(keys, length ? length->key : "epoch");
    strlist_add(keys, profiler ? profiler->key : "--profiler_options");
    const struct node *own = dialect_get(&tipc->dialect, "section");
    for (size_t i = 0; own && i < own->count; i++)
        strlist_add(keys, own->keys[i]->text);
}

void tipc_add_keys(const struct tipc *tipc, struct strlist *keys)
{
    add_section_keys(tipc, keys);
    for (int position = TIPC_MODEL; position <= TIPC_TRAIN; position++)
        if (tipc_has_key(tipc_at(&tipc->config, position)))
            strlist_add(keys, tipc_at(&tipc->config, position)->key);
}

/* An unknown key may belong to another dialect, so it only warns. One that looks like a mistyped key of ours
 * is refused, since its setting would be lost. */
static bool check_section_keys(struct tipc *tipc, struct error *err)
{
    const struct tipc_config *config = &tipc->config;
    struct strlist keys = { 0 };
    add_section_keys(tipc, &keys);
    bool ok = true;
    for (const struct tipc_entry *entry = config->entries; ok && entry < config->entries + config->count;
         entry++) {
        if (!is_setting(entry))
            continue;
        const struct tipc_entry *first = tipc_setting(tipc, entry->key);
        bool known = strlist_contains(&keys, entry->key);
        const char *nearest = known ? NULL : text_nearest(entry->key, (const char *const *)keys.items);
        if (first != entry)
            ok = tipc_fail(config, entry, err, "'%s' is on line %zu already", entry->key, first->line);
        else if (nearest)
            ok = tipc_fail(config, entry, err, "unknown key '%s'; did you mean '%s'?", entry->key, nearest);
        else if (!known && tipc->warnings.count == UNUSED_LINE_LIMIT)
            ok = tipc_fail(config, entry, err, "more than %d lines of this section are unknown",
                           UNUSED_LINE_LIMIT);
        else if (!known)
            strlist_printf(&tipc->warnings,
                           "the %s dialect does not use '%s' on line %zu of the config; remove the line, or "
                           "name another --dialect",
                           tipc->dialect.name, entry->key, entry->line);
    }
    strlist_free(&keys);
    return ok;
}

static void force_entry(struct tipc_entry *entry, struct override *override)
{
    replace_string(&entry->value, xstrdup(override->value));
    entry->forced = true;
    override->in_config = true;
}

static void override_section(struct tipc *tipc, struct override *override)
{
    struct strlist keys = { 0 };
    add_section_keys(tipc, &keys);
    for (size_t i = 0; i < keys.count; i++) {
        if (!option_is_named(keys.items[i], override->key))
            continue;
        if (!tipc_setting(tipc, keys.items[i]))
            tipc_add(&tipc->config, tipc->config.benchmark_line, keys.items[i], "");
        force_entry(&tipc->config.entries[tipc_setting(tipc, keys.items[i]) - tipc->config.entries],
                    override);
    }
    strlist_free(&keys);
}

/* Translates the words of a model_type line into those of a spec. The caller frees the result. */
static char *as_spec_fields(const char *list)
{
    char *fields = text_replace(list, "norm_train", "dynamic");
    replace_string(&fields, text_replace(fields, "to_static_train", "dynamicTostatic"));
    return fields;
}

static bool override_config(struct tipc *tipc, struct override *override, const char *spec, struct error *err)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        if (!text_equal(sweep_keys[axis], override->key))
            continue;
        override->in_config = true;
        char *list = as_spec_fields(override->value);
        bool ok = sweep_choose(&tipc->sweep, axis, override->key, list, spec, err);
        free(list);
        return ok;
    }

    override_section(tipc, override);
    bool in_section = override->in_config;
    for (int position = TIPC_MODEL; !in_section && position <= TIPC_TRAIN; position++) {
        struct tipc_entry *entry = &tipc->config.entries[position - 1];
        if (!tipc_has_key(entry) || !option_is_named(entry->key, override->key))
            continue;
        if (position == TIPC_BATCH_SIZE || position == TIPC_PRECISION)
            return fail(err, "--set %s would run one thing under another's name; the spec gives that value",
                        override->key);
        if (position == TIPC_CARD_LIST)
            return fail(err, "--set %s has no effect: cards come from the spec and --gpus", override->key);
        force_entry(entry, override);
    }
    tipc->planner->overrides.alters = tipc->planner->overrides.alters || override->in_config;
    return true;
}

static bool check_number(const struct tipc *tipc, const struct tipc_entry *entry, long least,
                         struct error *err)
{
    long number = 0;
    return !*tipc_value(entry) || (parse_long(entry->value, &number) && number >= least) ||
           tipc_fail(&tipc->config, entry, err,
                     "expected a whole number, %ld or more, after '%s:', found '%s'", least, entry->key,
                     entry->value);
}

static bool read_dialect_lines(struct tipc *tipc, struct error *err)
{
    const struct node *own = dialect_get(&tipc->dialect, "section");
    for (size_t i = 0; own && i < own->count; i++) {
        const char *key = own->keys[i]->text;
        const struct tipc_entry *entry = tipc_setting(tipc, key);
        int form = FORM_TEXT;
        if (!node_read_choice(own, key, line_forms, &form, err) ||
            (form != FORM_TEXT && !check_number(tipc, entry, 0, err)))
            return false;
        if (form == FORM_REQUIRED_NUMBER && !*tipc_value(entry))
            return tipc_fail(&tipc->config, entry, err,
                             "the %s dialect expects a line '%s:NUMBER' in this section", tipc->dialect.name,
                             key);
        strlist_assign(&tipc->facts, key, tipc_value(entry));
    }
    return true;
}

/* TIPC's script passes each pair to the shell's `export`, so quotes are removed here too. Nothing is
 * expanded. */
static bool add_flag(struct tipc *tipc, char *pair, struct error *err)
{
    const char *name = text_trim(strsep(&pair, "="));
    if (!pair || !is_variable_name(name))
        return fail(err, "expected NAME=VALUE pairs joined by ';', found '%s'", name);
    struct strlist words = { 0 };
    bool ok = words_split(pair, &words, err);
    strlist_assign(&tipc->variables, name, words.count == 1 ? words.items[0] : text_trim(pair));
    strlist_free(&words);
    return ok;
}

static bool read_flags(struct tipc *tipc, struct error *err)
{
    const struct tipc_entry *entry = tipc_setting(tipc, "flags");
    struct strlist pairs = { 0 };
    strlist_split(&pairs, tipc_value(entry), ';');
    bool ok =
        pairs.count <= FLAG_LIMIT || fail(err, "the line is past the limit of %d variables", FLAG_LIMIT);
    for (size_t i = 0; ok && i < pairs.count; i++)
        ok = add_flag(tipc, pairs.items[i], err);
    strlist_free(&pairs);
    return ok || tipc_fail(&tipc->config, entry, err, "%s", err->message);
}

static void warn_of_shell_text(struct tipc *tipc, const struct tipc_entry *entry)
{
    if (strpbrk(tipc_value(entry), "$`"))
        strlist_printf(
            &tipc->warnings,
            "line %zu of the config is passed on as text, since no shell expands it; write its values out",
            entry->line);
}

static bool check_trainer(const struct tipc *tipc, struct error *err)
{
    const struct tipc_entry *choice = tipc_at(&tipc->config, TIPC_TRAINER);
    const struct tipc_entry *train = tipc_at(&tipc->config, TIPC_TRAIN);
    struct strlist trainers = { 0 };
    strlist_split(&trainers, choice->value, '|');
    bool chosen = strlist_contains(&trainers, train->key) ||
                  (strlist_contains(&trainers, "to_static_train") && text_equal(train->key, "norm_train"));
    strlist_free(&trainers);
    if (!chosen)
        return tipc_fail(&tipc->config, choice, err,
                         "a benchmark runs the trainer on the next line, '%s', but this line chooses '%s'",
                         train->key, choice->value);
    return *tipc_value(train) ||
           tipc_fail(&tipc->config, train, err, "expected the trainer's arguments after '%s:'", train->key);
}

static bool read_dataset(struct tipc *tipc, struct error *err)
{
    const struct tipc_entry *entry = is_dialect_key(tipc, "dataset") ? tipc_setting(tipc, "dataset") : NULL;
    if (!entry || !*tipc_value(entry))
        return true;
    tipc->dataset = config_resolve_name(entry->forced ? "." : tipc->config.file, entry->value);
    tipc->dataset_folder = prepare_locate(tipc->dataset, NULL, &tipc->planner->options->data, err);
    return tipc->dataset_folder || tipc_fail(&tipc->config, entry, err, "%s", err->message);
}

/* NULL unless the dialect has such a line and the config fills it. */
static const char *optional_fact(const struct tipc *tipc, const char *key)
{
    const char *value = strlist_lookup(&tipc->facts, key);
    return value && *value ? value : NULL;
}

static bool read_launcher(struct tipc *tipc, struct error *err)
{
    struct planner *planner = tipc->planner;
    return launching_read(&planner->launching, planner->options, optional_fact(tipc, "launcher"),
                          optional_fact(tipc, "launcher_args"), &planner->supply, err) ||
           tipc_fail(&tipc->config, tipc_setting(tipc, "launcher"), err, "%s", err->message);
}

static bool read_sweep(struct tipc *tipc, struct error *err)
{
    struct sweep *sweep = &tipc->sweep;
    sweep->file = tipc->config.file;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const char *key = sweep_keys[axis];
        bool used = key && (text_index(key, common_keys) >= 0 || is_dialect_key(tipc, key));
        const struct tipc_entry *entry = used ? tipc_setting(tipc, key) : NULL;
        char *list = as_spec_fields(tipc_value(entry));
        strlist_split(&sweep->values[axis], list, '|');
        sweep->lines[axis] = entry ? entry->line : 0;
        free(list);
    }
    if (!sweep->values[AXIS_PRECISION].count)
        strlist_add(&sweep->values[AXIS_PRECISION], "fp32");
    return sweep->values[AXIS_DEVICES].count || pieces_texts(dialect_get(&tipc->dialect, "sweep_devices"),
                                                             &tipc->facts, &sweep->values[AXIS_DEVICES], err);
}

static bool read_settings(struct tipc *tipc, struct error *err)
{
    const struct tipc_entry *length = tipc_find_length(&tipc->config);
    const char *timer_only = getenv("PROFILING_TIMER_ONLY");
    strlist_assign(&tipc->facts, "model", tipc_at(&tipc->config, TIPC_MODEL)->value);
    strlist_assign(&tipc->facts, "length", tipc_value(length));
    strlist_assign(&tipc->facts, "timer_only", timer_only ? timer_only : "");
    warn_of_shell_text(tipc, tipc_at(&tipc->config, TIPC_TRAIN));
    warn_of_shell_text(tipc, tipc_setting(tipc, "flags"));
    return check_number(tipc, length, 1, err) && read_dialect_lines(tipc, err) && read_flags(tipc, err) &&
           check_trainer(tipc, err) && read_dataset(tipc, err) && read_launcher(tipc, err) &&
           read_sweep(tipc, err);
}

static bool choose_dialect(struct tipc *tipc, struct error *err)
{
    struct planner *planner = tipc->planner;
    const char *name = planner->options->dialect;
    const struct node *own_lines = NULL;
    if (!(name ? dialect_load(name, &tipc->dialect, err)
               : dialect_recognise(&tipc->config, planner->root, &tipc->dialect, err)) ||
        !node_read_nested(dialect_holder(&tipc->dialect, "section"), "section", NODE_MAP, &own_lines, err))
        return false;
    char *root = NULL;
    char *working_folder = NULL;
    dialect_locate(&tipc->dialect, planner->root, &root, &working_folder);
    replace_string(&planner->root, root);
    replace_string(&planner->plan->folder, working_folder);
    return true;
}

bool tipc_open(struct tipc *tipc, struct planner *planner, const char *spec, struct error *err)
{
    *tipc = (struct tipc){ .planner = planner };
    bool ok = tipc_config_parse(planner->file, buf_text(&planner->text), planner->text.length, &tipc->config,
                                err) &&
              choose_dialect(tipc, err) && split_joined_settings(tipc, err) && check_section_keys(tipc, err);
    for (size_t i = 0; ok && i < planner->overrides.count; i++)
        ok = override_config(tipc, &planner->overrides.items[i], spec, err);
    return ok && read_settings(tipc, err);
}

void tipc_close(struct tipc *tipc)
{
    tipc_config_free(&tipc->config);
    dialect_free(&tipc->dialect);
    strlist_free(&tipc->facts);
    strlist_free(&tipc->variables);
    strlist_free(&tipc->warnings);
    sweep_free(&tipc->sweep);
    free(tipc->dataset);
    free(tipc->dataset_folder);
}
