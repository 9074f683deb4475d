#include "harness/plan/tipc/lines.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

void tipc_error(const struct tipc_config *config, const struct tipc_entry *entry, struct error *err,
                const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *message = xvformat(format, args);
    va_end(args);
    error_set(err, "%s:%zu: %s%s", config->file, entry ? entry->line : config->benchmark_line,
              entry && entry->forced ? "after --set, " : "", message);
    free(message);
}

static enum tipc_entry_kind kind_of(const char *text)
{
    if (text_starts_with(text, "=="))
        return TIPC_HEADER;
    if (text_starts_with(text, "##"))
        return TIPC_SPACER;
    return strchr(text, ':') ? TIPC_PAIR : TIPC_OTHER;
}

static void add_entry(struct tipc_config *config, size_t line, char *text)
{
    struct tipc_entry entry = { .kind = kind_of(text), .line = line };
    const char *key = entry.kind == TIPC_SPACER ? "null" : text;
    const char *value = "";
    if (entry.kind == TIPC_HEADER) {
        text += strspn(text, "=");
        key = text_trim(strsep(&text, "="));
    } else if (entry.kind == TIPC_PAIR) {
        key = text_trim(strsep(&text, ":"));
        value = text_trim(text);
    }
    entry.key = xstrdup(key);
    entry.value = xstrdup(value);
    entry.section = entry.kind == TIPC_HEADER ? entry.key
                    : config->count           ? config->entries[config->count - 1].section
                                              : "";
    if (entry.kind == TIPC_HEADER && !config->benchmark_line && text_equal(key, TIPC_BENCHMARK_SECTION))
        config->benchmark_line = line;
    *ARRAY_PUSH(config->entries, config->count) = entry;
}

static bool read_entries(struct tipc_config *config, const char *text, size_t length, struct error *err)
{
    const char *end = text + length;
    for (size_t line = 1; text < end; line++) {
        size_t size = strcspn(text, "\r\n");
        if (text + size < end && !text[size])
            return fail(err, "%s:%zu: expected text, found a NUL byte", config->file, line);
        char *copy = xstrndup(text, size);
        char *trimmed = text_trim(copy);
        bool comment = trimmed[0] == '#' && trimmed[1] != '#';
        if (*trimmed && !comment)
            add_entry(config, line, trimmed);
        free(copy);
        text += size;
        text += text < end ? 1 + text_starts_with(text, "\r\n") : 0;
    }
    return true;
}

/* A lost or extra line above `trainer` would hand every later value to the wrong option. */
static bool check_trainer_position(const struct tipc_config *config, struct error *err)
{
    if (text_equal(tipc_at(config, TIPC_TRAINER)->key, "trainer"))
        return true;
    const struct tipc_entry *trainer = tipc_find(config, NULL, "trainer");
    if (!trainer)
        return tipc_fail(config, tipc_at(config, TIPC_TRAINER), err,
                         "expected 'trainer:norm_train', found '%s'", tipc_at(config, TIPC_TRAINER)->key);
    size_t position = (size_t)(trainer - config->entries) + 1;
    return tipc_fail(config, trainer, err,
                     "expected %d lines above 'trainer', found %zu (blank lines and comments apart); they "
                     "count by position, so %s",
                     TIPC_TRAINER - 1, position - 1,
                     position < TIPC_TRAINER ? "write null:null for one that is missing"
                                             : "none may be added");
}

static bool check_positions(const struct tipc_config *config, struct error *err)
{
    if (!config->count)
        return fail(err, "%s:1: the config is empty; expected a header, ===train_params===", config->file);
    if (config->entries[0].kind != TIPC_HEADER)
        return tipc_fail(
            config, config->entries, err,
            "expected a header, ===train_params===, found '%.80s' (a YAML config's name must end "
            "in .yaml)",
            config->entries[0].key);
    for (size_t i = 1; i < config->count && i < TIPC_TRAIN; i++)
        if (config->entries[i].kind == TIPC_OTHER)
            return tipc_fail(config, &config->entries[i], err, "expected KEY:VALUE, found '%.200s'",
                             config->entries[i].key);
    if (config->count < TIPC_TRAIN)
        return tipc_fail(config, &config->entries[config->count - 1], err,
                         "the config ends here; expected %d lines of training settings and a %s section",
                         TIPC_TRAIN, TIPC_BENCHMARK_SECTION);
    if (!*tipc_value(tipc_at(config, TIPC_MODEL)))
        return tipc_fail(config, tipc_at(config, TIPC_MODEL), err, "expected model_name:NAME");
    return check_trainer_position(config, err);
}

static bool check_benchmark_section(const struct tipc_config *config, struct error *err)
{
    if (!config->benchmark_line)
        return tipc_fail(config, &config->entries[config->count - 1], err,
                         "the config ends without a ===%s=== section, so it describes no benchmark",
                         TIPC_BENCHMARK_SECTION);
    for (const struct tipc_entry *entry = config->entries; entry < config->entries + config->count; entry++) {
        if (!text_equal(entry->section, TIPC_BENCHMARK_SECTION))
            continue;
        if (entry->kind == TIPC_OTHER)
            return tipc_fail(config, entry, err, "expected KEY:VALUE, found '%.200s'", entry->key);
        if (entry->kind == TIPC_HEADER && entry->line != config->benchmark_line)
            return tipc_fail(config, entry, err, "a second %s section; the first is on line %zu",
                             TIPC_BENCHMARK_SECTION, config->benchmark_line);
    }
    return true;
}

bool tipc_config_parse(const char *file, const char *text, size_t length, struct tipc_config *config,
                       struct error *err)
{
    *config = (struct tipc_config){ .file = file };
    return read_entries(config, text, length, err) && check_positions(config, err) &&
           check_benchmark_section(config, err);
}

void tipc_config_free(struct tipc_config *config)
{
    for (size_t i = 0; i < config->count; i++) {
        free(config->entries[i].key);
        free(config->entries[i].value);
    }
    free(config->entries);
    *config = (struct tipc_config){ 0 };
}

const struct tipc_entry *tipc_at(const struct tipc_config *config, enum tipc_position position)
{
    return &config->entries[position - 1];
}

const struct tipc_entry *tipc_find(const struct tipc_config *config, const char *section, const char *key)
{
    for (const struct tipc_entry *entry = config->entries; entry < config->entries + config->count; entry++)
        if (entry->kind == TIPC_PAIR && text_equal(entry->key, key) &&
            text_equal(entry->section, section ? section : config->entries[0].key))
            return entry;
    return NULL;
}

static const struct tipc_entry *find_any(const struct tipc_config *config, const char *const *keys)
{
    const struct tipc_entry *entry = NULL;
    for (; !entry && *keys; keys++)
        entry = tipc_find(config, TIPC_BENCHMARK_SECTION, *keys);
    return entry;
}

const struct tipc_entry *tipc_find_length(const struct tipc_config *config)
{
    static const char *const keys[] = { "epoch",      "iters",  "total_iters", "max_steps", "iteration",
                                        "--max_iter", "epochs", "steps",       NULL };
    return find_any(config, keys);
}

const struct tipc_entry *tipc_find_profiler(const struct tipc_config *config)
{
    static const char *const keys[] = { "--profiler_options", "--profiler-options", NULL };
    return find_any(config, keys);
}

void tipc_add(struct tipc_config *config, size_t line, const char *key, const char *value)
{
    struct tipc_entry entry = { TIPC_PAIR, line, xstrdup(key), xstrdup(value), TIPC_BENCHMARK_SECTION };
    *ARRAY_PUSH(config->entries, config->count) = entry;
}

const char *tipc_value(const struct tipc_entry *entry)
{
    return !entry || text_equal(entry->value, "null") ? "" : entry->value;
}

bool tipc_has_key(const struct tipc_entry *entry)
{
    return entry->kind == TIPC_PAIR && *entry->key && !text_equal(entry->key, "null");
}
