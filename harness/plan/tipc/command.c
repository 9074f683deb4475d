/* Builds one command of a TIPC run. Each line of the config becomes a placeholder in capitals, such as {BS}
 * for the batch size's option, and the dialect's `command` says in which order they go. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/words.h"
#include "harness/plan/tipc/settings.h"

struct rendering {
    const struct tipc *tipc;
    enum job_kind kind;
    struct strlist facts;
    struct error *err;
};

static const struct tipc_entry *line_at(const struct rendering *r, enum tipc_position position)
{
    return tipc_at(&r->tipc->config, position);
}

static const char *fact(const struct rendering *r, const char *name)
{
    return strlist_lookup(&r->facts, name);
}

static bool apply_replacement(const struct rendering *r, const struct node *rule, char **text)
{
    static const char *const keys[] = { "from", "to", NULL };
    const char *from = "";
    char *to = NULL;
    if (!node_check_keys(rule, keys, keys, r->err) || !node_read_text(rule, "from", &from, r->err) ||
        !pieces_choose(node_get(rule, "to"), &r->facts, &to, r->err))
        return false;
    if (to && *from)
        replace_string(text, text_replace(*text, from, to));
    free(to);
    return true;
}

/* Splits a part of the entry's line into words, after the dialect's replacements. */
static bool split_text(const struct rendering *r, const struct tipc_entry *entry, const char *text,
                       struct strlist *words)
{
    const struct node *rules = NULL;
    bool ok =
        node_read_nested(dialect_holder(&r->tipc->dialect, "replace"), "replace", NODE_LIST, &rules, r->err);
    char *edited = xstrdup(text);
    for (size_t i = 0; ok && i < rules->count; i++)
        ok = apply_replacement(r, rules->items[i], &edited);
    ok = ok && (words_split(edited, words, r->err) ||
                tipc_fail(&r->tipc->config, entry, r->err, "%s", r->err->message));
    free(edited);
    return ok;
}

/* Sets the placeholder `piece` to the words, and frees them. */
static void set_words(struct rendering *r, const char *piece, struct strlist *words)
{
    char *quoted = words_join(words);
    strlist_assign(&r->facts, piece, quoted);
    free(quoted);
    strlist_free(words);
}

static bool set_text(struct rendering *r, const char *piece, const struct tipc_entry *entry, const char *text)
{
    struct strlist words = { 0 };
    bool ok = split_text(r, entry, text, &words);
    set_words(r, piece, &words);
    return ok;
}

/* Sets `piece` to the line's KEY=VALUE with this value, which stays one word even if it has spaces. */
static bool set_option(struct rendering *r, const char *piece, const struct tipc_entry *entry,
                       const char *value)
{
    struct strlist words = { 0 };
    bool ok = !entry || !tipc_has_key(entry) || !*value || split_text(r, entry, entry->key, &words);
    if (words.count)
        replace_string(&words.items[words.count - 1], xformat("%s=%s", words.items[words.count - 1], value));
    set_words(r, piece, &words);
    return ok;
}

/* The same for the line at a position. A value that --set gave that line wins over this one. */
static bool set_line(struct rendering *r, const char *piece, enum tipc_position position, const char *value)
{
    const struct tipc_entry *entry = line_at(r, position);
    return set_option(r, piece, entry, entry->forced ? tipc_value(entry) : value);
}

/* Sets `piece` to the line with its own value, which is split into words, since it may hold further options.
 */
static bool set_as_written(struct rendering *r, const char *piece, enum tipc_position position)
{
    const struct tipc_entry *entry = line_at(r, position);
    if (entry->forced || !tipc_has_key(entry) || !*tipc_value(entry))
        return set_line(r, piece, position, "");
    char *text = xformat("%s=%s", entry->key, entry->value);
    bool ok = set_text(r, piece, entry, text);
    free(text);
    return ok;
}

/* The option takes a device's name, or is a switch such as use_gpu. */
static bool set_device(struct rendering *r)
{
    const struct tipc_entry *entry = line_at(r, TIPC_DEVICE);
    const char *asked = r->tipc->planner->device;
    const char *value = fact(r, "device_option");
    bool on = false;
    bool is_switch = *value ? parse_bool(value, &on) : !strstr(entry->key, "device");
    bool as_asked = !asked || (*value && text_equal(device_type_of(value), asked));
    if (!as_asked && !is_switch)
        value = asked;
    else if (!as_asked && *value && !text_equal(asked, "auto"))
        value = text_equal(asked, "cpu") ? "False" : "True";
    return set_option(r, "DEV", entry, value);
}

static bool set_length(struct rendering *r)
{
    const struct tipc_entry *length = tipc_find_length(&r->tipc->config);
    const struct tipc_entry *option = line_at(r, TIPC_LENGTH);
    if (length && length->forced && !tipc_has_key(option))
        return tipc_fail(&r->tipc->config, option, r->err,
                         "--set %s has no effect: this line names no option for the length", length->key);
    char *chosen = NULL;
    bool ok = (length && length->forced) || tipc_choose(r->tipc, "length", &r->facts, &chosen, r->err);
    const char *value = chosen ? chosen : tipc_value(length);
    if (ok && !*value && tipc_has_key(option) && !option->forced)
        ok =
            tipc_fail(&r->tipc->config, length, r->err,
                      "expected a length in this section, such as epoch:1 or iters:100, for '%s' on line %zu",
                      option->key, option->line);
    ok = ok && set_line(r, "LEN", TIPC_LENGTH, value);
    free(chosen);
    return ok;
}

/* Makes the dialect's setting a placeholder of the same name. */
static bool set_chosen(struct rendering *r, const char *key, const char *otherwise)
{
    char *value = NULL;
    bool ok = tipc_choose(r->tipc, key, &r->facts, &value, r->err);
    strlist_assign(&r->facts, key, value ? value : otherwise);
    free(value);
    return ok;
}

static bool set_output(struct rendering *r)
{
    if (!dialect_get(&r->tipc->dialect, "output"))
        return set_as_written(r, "OUT", TIPC_OUTPUT);
    if (r->kind == JOB_PORTABLE)
        return set_line(r, "OUT", TIPC_OUTPUT, "output");
    char *folder = NULL;
    bool ok = tipc_choose(r->tipc, "output", &r->facts, &folder, r->err) &&
              set_line(r, "OUT", TIPC_OUTPUT, folder ? folder : "");
    free(folder);
    return ok;
}

static bool set_to_static(struct rendering *r)
{
    bool to_static = text_equal(fact(r, "to_static"), "true");
    char *section = NULL;
    bool ok = tipc_choose(r->tipc, "to_static_section", &r->facts, &section, r->err);
    const struct tipc_entry *entry =
        to_static ? tipc_find(&r->tipc->config, section, "to_static_train") : NULL;
    free(section);
    strlist_assign(&r->facts, "trainer", to_static ? "to_static_train" : "norm_train");
    return ok && set_text(r, "STATIC", entry, tipc_value(entry));
}

static bool set_profiler(struct rendering *r)
{
    const struct tipc_entry *entry = r->kind == JOB_PROFILING ? tipc_find_profiler(&r->tipc->config) : NULL;
    const char *value = tipc_value(entry);
    int length = (int)strlen(value);
    int quoted = length >= 2 && strchr("'\"", value[0]) && value[length - 1] == value[0];
    char *suffix = NULL;
    bool ok = tipc_choose(r->tipc, "profiler_suffix", &r->facts, &suffix, r->err);
    char *option = xformat("%.*s%s", length - 2 * quoted, value + quoted, suffix ? suffix : "");
    ok = ok && set_option(r, "PROF", entry, option);
    free(option);
    free(suffix);
    return ok;
}

static bool set_pieces(struct rendering *r)
{
    const struct tipc_entry *interpreter = line_at(r, TIPC_INTERPRETER);
    const struct tipc_entry *train = line_at(r, TIPC_TRAIN);
    return set_text(r, "INTERPRETER", interpreter, tipc_value(interpreter)) &&
           set_text(r, "TRAIN", train, train->value) && set_to_static(r) && set_device(r) &&
           set_chosen(r, "card_option", "") && set_chosen(r, "precision_as", fact(r, "precision")) &&
           set_line(r, "PREC", TIPC_PRECISION, fact(r, "precision_as")) && set_length(r) && set_output(r) &&
           set_line(r, "BS", TIPC_BATCH_SIZE, fact(r, "batch_size")) &&
           set_as_written(r, "PRE", TIPC_PRETRAINED) && set_line(r, "DATA", TIPC_DATA, fact(r, "dataset")) &&
           set_as_written(r, "SPARE", TIPC_SPARE) && set_profiler(r);
}

static bool add_variables(const struct rendering *r, struct job *job)
{
    const struct node *piece = dialect_get(&r->tipc->dialect, "variables");
    struct strlist pairs = { 0 };
    bool ok = pieces_texts(piece, &r->facts, &pairs, r->err);
    strlist_extend(&job->variables, &r->tipc->variables);
    for (size_t i = 0; ok && i < pairs.count; i++) {
        char *value = pairs.items[i];
        const char *name = strsep(&value, "=");
        if (value && is_variable_name(name))
            strlist_assign(&job->variables, name, value);
        else
            ok = node_fail(piece, r->err, "expected NAME=VALUE, found '%s'", name);
    }
    strlist_free(&pairs);
    return ok;
}

static bool remove_variables(const struct rendering *r, struct job *job)
{
    struct strlist names = { 0 };
    bool ok = pieces_texts(dialect_get(&r->tipc->dialect, "unset"), &r->facts, &names, r->err);
    for (size_t i = 0; i < names.count; i++)
        if (getenv(names.items[i]))
            strlist_add(&job->unset, names.items[i]);
    strlist_free(&names);
    return ok;
}

/* For a CPU run, applies the dialect's `on_cpu` options, since a trainer's fixed arguments may name a GPU. */
static bool keep_to_cpu(const struct rendering *r, struct job *job)
{
    struct strlist pairs = { 0 };
    struct overrides options = { 0 };
    bool ok = pieces_texts(dialect_get(&r->tipc->dialect, "on_cpu"), &r->facts, &pairs, r->err) &&
              overrides_read(&pairs, &options, r->err);
    for (size_t i = 0; ok && i < options.count; i++)
        override_apply(&options.items[i], job);
    overrides_free(&options);
    strlist_free(&pairs);
    return ok;
}

static bool assemble(const struct rendering *r, struct job *job)
{
    const struct dialect *dialect = &r->tipc->dialect;
    const struct tipc_entry *interpreter = line_at(r, TIPC_INTERPRETER);
    job_free(job);
    bool ok = interpreter->forced
                  ? words_split(fact(r, "INTERPRETER"), &job->argv, r->err)
                  : pieces_words(dialect_get(dialect, "interpreter"), &r->facts, &job->argv, r->err);
    if (ok && !job->argv.count)
        return tipc_fail(&r->tipc->config, interpreter, r->err, "expected the program to run after '%s:'",
                         interpreter->key);
    return ok &&
           (text_equal(fact(r, "single"), "true") ||
            pieces_words(dialect_get(dialect, "launcher"), &r->facts, &job->argv, r->err)) &&
           pieces_words(dialect_get(dialect, "command"), &r->facts, &job->argv, r->err) &&
           add_variables(r, job) && job_take_assignments(job, r->err) && remove_variables(r, job) &&
           (!text_equal(fact(r, "device"), "cpu") || keep_to_cpu(r, job));
}

/* For a --set key that the command does not have. "--threads" is added as it is, and "Arch.class_num" in the
 * dialect's way, such as after -o. A plain word is probably mistyped: nothing is added, and
 * planner_override_job then refuses it. */
static bool add_new_option(struct rendering *r, const struct override *override, struct strlist *words)
{
    if (override->key[0] == '-') {
        if (!words_split(override->key, words, r->err))
            return fail_within(r->err, "--set");
        char **last = &words->items[words->count - 1];
        replace_string(last, xformat("%s=%s", *last, override->value));
        return true;
    }
    if (!strchr(override->key, '.'))
        return true;
    char *option = xformat("%s=%s", override->key, override->value);
    strlist_assign(&r->facts, "option", option);
    free(option);
    return pieces_words(dialect_get(&r->tipc->dialect, "new_option"), &r->facts, words, r->err);
}

/* New options follow the trainer's fixed arguments, which may end in an open list such as "-o". */
static bool add_new_options(struct rendering *r, struct job *job)
{
    const struct overrides *overrides = &r->tipc->planner->overrides;
    struct strlist words = { 0 };
    bool ok = words_split(fact(r, "TRAIN"), &words, r->err);
    size_t fixed = words.count;
    for (size_t i = 0; ok && i < overrides->count; i++)
        if (!overrides->items[i].in_config && !override_apply(&overrides->items[i], job))
            ok = add_new_option(r, &overrides->items[i], &words);
    bool added = words.count > fixed;
    set_words(r, "TRAIN", &words);
    return ok && (!added || assemble(r, job));
}

static bool apply_overrides(struct rendering *r, struct job *job)
{
    struct strlist keys = { 0 };
    tipc_add_keys(r->tipc, &keys);
    bool ok = add_new_options(r, job) && planner_override_job(r->tipc->planner, job, &keys, r->err);
    strlist_free(&keys);
    return ok;
}

bool tipc_render_job(const struct tipc *tipc, const struct strlist *facts, enum job_kind kind,
                     struct job *job, struct error *err)
{
    struct rendering r = { .tipc = tipc, .kind = kind, .err = err };
    strlist_extend(&r.facts, facts);
    bool ok =
        set_pieces(&r) && assemble(&r, job) && (!tipc->planner->overrides.count || apply_overrides(&r, job));
    strlist_free(&r.facts);
    return ok;
}
