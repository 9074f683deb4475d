#include "harness/plan/common/overrides.h"

#include <string.h>

#include "base/memory.h"
#include "base/regex.h"
#include "base/text.h"

bool overrides_read(const struct strlist *pairs, struct overrides *overrides, struct error *err)
{
    *overrides = (struct overrides){ 0 };
    for (size_t i = 0; i < pairs->count; i++) {
        const char *pair = pairs->items[i];
        const char *equals = strchr(pair, '=');
        if (!equals || equals == pair)
            return fail(err, "--set takes KEY=VALUE, not '%s'", pair);
        *ARRAY_PUSH(overrides->items, overrides->count) =
            (struct override){ xstrndup(pair, (size_t)(equals - pair)), equals + 1 };
    }
    return true;
}

void overrides_free(struct overrides *overrides)
{
    for (size_t i = 0; i < overrides->count; i++)
        free(overrides->items[i].key);
    free(overrides->items);
    *overrides = (struct overrides){ 0 };
}

static const char *bare_name(const char *option)
{
    const char *space = strrchr(option, ' ');
    option = space ? space + 1 : option;
    return option + strspn(option, "-");
}

bool option_is_named(const char *option, const char *key)
{
    return *bare_name(key) && strcmp(bare_name(option), bare_name(key)) == 0;
}

static bool is_value(const char *word)
{
    double number = 0;
    return word && (word[0] != '-' || parse_double(word, &number));
}

/* The option that argv[at] gives a value to, or NULL. The caller frees it. */
static char *option_at(const struct strlist *argv, size_t at)
{
    const char *word = argv->items[at];
    size_t length = strcspn(word, "=");
    bool has_value = word[length] || (word[0] == '-' && is_value(argv->items[at + 1]));
    return has_value && strcspn(word, " \n") >= length ? xstrndup(word, length) : NULL;
}

static bool argv_replace_option(struct strlist *argv, const char *key, const char *value)
{
    bool found = false;
    for (size_t i = 1; i < argv->count; i++) {
        char *option = option_at(argv, i);
        if (option && option_is_named(option, key)) {
            if (strchr(argv->items[i], '='))
                replace_string(&argv->items[i], xformat("%s=%s", option, value));
            else
                replace_string(&argv->items[++i], xstrdup(value));
            found = true;
        }
        free(option);
    }
    return found;
}

/* OMP_NUM_THREADS and FLAGS_use_mkldnn, but not epochs. */
static bool looks_like_variable(const char *name)
{
    return regex_find("\\A[A-Z][A-Z0-9]*(_\\w*)?\\z", name, NULL);
}

bool override_apply(const struct override *override, struct job *job)
{
    if (argv_replace_option(&job->argv, override->key, override->value))
        return true;
    if (!strlist_lookup(&job->variables, override->key) && !looks_like_variable(override->key))
        return false;
    strlist_assign(&job->variables, override->key, override->value);
    return true;
}

void job_add_keys(const struct job *job, struct strlist *keys)
{
    for (size_t i = 1; i < job->argv.count; i++) {
        char *option = option_at(&job->argv, i);
        if (option && strlen(bare_name(option)) > 1 && !strlist_contains(keys, bare_name(option)))
            strlist_add(keys, bare_name(option));
        free(option);
    }
}
