#include "parsers/pattern.h"

#include <ctype.h>
#include <pthread.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"

/* In the order of enum field, without FIELD_METRIC. */
/* clang-format off */
static const char *const field_names[] = {
    "speed", "loss", "step", "total_steps", "epoch", "total_epochs", "work", "step_time", "data_time", "mean",
    "elapsed", "elapsed_ms", "remaining", "stamp", "rank",
    "cards", "card_batch", "global_batch", "samples_done", "step_tokens", "epoch_samples", "summed_steps",
    "device_type", "device_name", "frame_version", "frame_commit",
    "unit", "layer", "key", "value", "setting", "warning", "card_factor", NULL,
};
/* clang-format on */

/* Atomic, so that no part of an address such as 127.0.0.1, or of 12,5, passes for a number. */
static const char any_number[] =
    "(?>[-+]?(?:(?:(?:\\d{1,3}(?:,\\d{3})++(?!\\d)|\\d++)(?:\\.\\d*+|(?!,\\d))|\\.\\d++)"
    "(?:[eE][-+]?\\d++)?+(?!\\.\\d)|(?i:nan|inf(?:inity)?+(?![a-z]))))";
static const char whole_number[] = "\\d++";
static const char duration[] = "\\d++(?::\\d\\d)*+(?:\\.\\d++)?+";

enum field field_of_name(const char *name)
{
    int index = text_index(name, field_names);
    return index < 0 ? FIELD_METRIC : (enum field)index;
}

static const char *number_for(enum field field)
{
    if (field == FIELD_STEP || field == FIELD_EPOCH || field == FIELD_TOTAL_EPOCHS || field == FIELD_RANK ||
        field == FIELD_CARD_FACTOR)
        return whole_number;
    return field == FIELD_ELAPSED || field == FIELD_REMAINING || field == FIELD_STAMP ? duration : any_number;
}

static size_t name_length(const char *text)
{
    size_t length = 0;
    while (text[length] == '_' || isalpha((unsigned char)text[length]) ||
           (length && isdigit((unsigned char)text[length])))
        length++;
    return length;
}

/* The length of the escape at `text`, with the braces of one such as \p{L}. */
static size_t escape_length(const char *text)
{
    if (!text[1])
        return 1;
    return strchr("pPxgkNo", text[1]) && text[2] == '{' ? strcspn(text, "}") : 2;
}

/* Replaces each {NAME} with a group that matches a number. The caller frees the result. */
static char *expand(const char *source)
{
    struct buf out = { 0 };
    for (size_t length; *source; source += length) {
        length = *source == '{' ? name_length(source + 1) : 0;
        if (length && source[1 + length] == '}') {
            char *name = xstrndup(source + 1, length);
            buf_printf(&out, "(?<%s>%s)", name, number_for(field_of_name(name)));
            free(name);
            length += 2;
        } else {
            length = *source == '\\' ? escape_length(source) : 1;
            buf_add(&out, source, length);
        }
    }
    return buf_take(&out);
}

/* The length of the name or count in the braces at `text`; 0 if they hold something else. */
static size_t braced_length(const char *text)
{
    size_t length = isdigit((unsigned char)text[1]) ? strspn(text + 1, "0123456789,") : name_length(text + 1);
    return text[1 + length] == '}' ? length : 0;
}

/* Whether the pattern could match one of two lines that differ only in their digits, and not the other. In
 * doubt it says yes: for any back reference, and any digit outside a count, a name or the range 0-9. */
static bool tells_digits_apart(const char *source, const pcre2_code *code)
{
    uint32_t references = 0;
    pcre2_pattern_info(code, PCRE2_INFO_BACKREFMAX, &references);
    if (references || strstr(source, "\\Q") || strstr(source, "\\c"))
        return true;
    bool in_class = false;
    for (const char *at = source; *at; at++) {
        if (*at == '\\' && at[1] && !isdigit((unsigned char)at[1]))
            at += at[2] == '{' && strchr("xo", at[1]) ? 2 : 1;
        else if (*at == '[' || *at == ']')
            in_class = *at == '[' || at[-(at > source)] == '[' || at[-(at > source)] == '^';
        else if (in_class && text_starts_with(at, "0-9"))
            at += 2;
        else if (!in_class && *at == '{')
            at += braced_length(at);
        else if (!in_class && (text_starts_with(at, "(?<") || text_starts_with(at, "(?P<")))
            at = strchr(at, '<') + name_length(strchr(at, '<') + 1);
        else if (isdigit((unsigned char)*at))
            return true;
    }
    return false;
}

static int by_number(const void *left, const void *right)
{
    return (int)((const struct group *)left)->number - (int)((const struct group *)right)->number;
}

static void list_groups(struct pattern *pattern)
{
    uint32_t count = 0;
    uint32_t entry_size = 0;
    const unsigned char *entry = NULL;
    pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
    pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMETABLE, &entry);
    for (uint32_t i = 0; i < count; i++, entry += entry_size) {
        const char *name = (const char *)entry + 2;
        *ARRAY_PUSH(pattern->groups, pattern->group_count) =
            (struct group){ (uint32_t)entry[0] << 8 | entry[1], field_of_name(name), name };
    }
    if (count)
        qsort(pattern->groups, count, sizeof *pattern->groups, by_number);
}

static bool compile(struct pattern *pattern, struct error *err)
{
    char *expanded = expand(pattern->source);
    int problem = 0;
    size_t offset = 0;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)expanded, PCRE2_ZERO_TERMINATED,
                                     PCRE2_DUPNAMES | PCRE2_NEVER_UTF, &problem, &offset, NULL);
    if (!code) {
        unsigned char reason[160];
        pcre2_get_error_message(problem, reason, sizeof reason);
        size_t shown = offset < 30 ? offset : 30;
        error_set(err, "bad pattern: %s, after '%.*s'", (char *)reason, (int)shown,
                  expanded + offset - shown);
    }
    free(expanded);
    if (!code)
        return false;

    uint32_t groups = 0;
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &groups);
    if (groups > PATTERN_GROUP_LIMIT) {
        pcre2_code_free(code);
        return fail(err, "bad pattern: more than %d groups", PATTERN_GROUP_LIMIT);
    }
    /* Where the system forbids it, pcre2_match interprets the pattern. */
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    pattern->code = code;
    pattern->tells_digits_apart = tells_digits_apart(pattern->source, code);
    list_groups(pattern);
    return true;
}

bool pattern_compile(struct pattern *pattern, struct error *err)
{
    static pthread_mutex_t compiling = PTHREAD_MUTEX_INITIALIZER;
    if (!atomic_load(&pattern->ready)) {
        struct error unwanted;
        pthread_mutex_lock(&compiling);
        if (!atomic_load(&pattern->ready))
            compile(pattern, err ? err : &unwanted);
        atomic_store(&pattern->ready, true);
        pthread_mutex_unlock(&compiling);
    }
    return pattern->code != NULL;
}

bool pattern_has_field(const struct pattern *pattern, enum field field)
{
    for (size_t i = 0; i < pattern->group_count; i++)
        if (pattern->groups[i].field == field)
            return true;
    return false;
}

void pattern_free(struct pattern *pattern)
{
    pcre2_code_free(pattern->code);
    free(pattern->groups);
}
