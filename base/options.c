#include "base/options.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static bool same_name(const char *typed, const char *name)
{
    for (; *typed && *name; typed++, name++)
        if (*typed != *name && !(strchr("-_", *typed) && strchr("-_", *name)))
            return false;
    return *typed == *name;
}

static bool check_range(const struct option_row *row, const char *text, double value, struct error *err)
{
    bool low = value < row->min;
    if (!low && (row->max == 0 || value <= row->max))
        return true;
    double limit = low ? row->min : row->max;
    bool percent = row->type == OPTION_FRACTION;
    return fail(err, "--%s must be at %s %.10g%s, not %s", row->name, low ? "least" : "most",
                percent ? limit * 100 : limit, percent ? "%" : "", text);
}

static bool store_real(const struct option_row *row, const char *value, bool (*parse)(const char *, double *),
                       const char *expected, double *out, struct error *err)
{
    if (!parse(value, out))
        return fail(err, "--%s takes %s, not '%s'", row->name, expected, value);
    return check_range(row, value, *out, err);
}

bool option_store(const struct option_row *row, const char *value, void *settings, struct error *err)
{
    void *slot = (char *)settings + row->offset;
    switch (row->type) {
    case OPTION_FLAG:
        return parse_bool(value, slot) || fail(err, "--%s is true or false, not '%s'", row->name, value);
    case OPTION_SWITCH: {
        bool given;
        if (!parse_bool(value, &given))
            return fail(err, "--%s is true or false, not '%s'", row->name, value);
        *(enum switch_setting *)slot = given != text_starts_with(row->name, "no-") ? SWITCH_ON : SWITCH_OFF;
        return true;
    }
    case OPTION_TEXT:
    case OPTION_OUTPUT:
        *(const char **)slot = value;
        return true;
    case OPTION_LIST:
        strlist_add(slot, value);
        return true;
    case OPTION_LONG:
        if (!parse_long(value, slot))
            return fail(err, "--%s takes a whole number, not '%s'", row->name, value);
        return check_range(row, value, (double)*(long *)slot, err);
    case OPTION_DOUBLE:
        return store_real(row, value, parse_double, "a number", slot, err);
    case OPTION_SECONDS:
        return store_real(row, value, parse_seconds, "a duration such as 90, 90s, 5m or 2h", slot, err);
    case OPTION_FRACTION:
        return store_real(row, value, parse_fraction, "a share such as 1% or 0.01", slot, err);
    case OPTION_CHOICE:
        *(int *)slot = text_index(value, row->choices);
        return *(int *)slot >= 0 ||
               fail(err, "--%s cannot be '%s'; %s", row->name, value, text_hint(value, row->choices).text);
    }
    return fail(err, "--%s has no type", row->name);
}

static const struct option_row *find_row(const struct usage *usage, const char *name, size_t *group_offset,
                                         struct error *err)
{
    struct strlist known = { 0 };
    for (const struct option_group *group = usage->groups; group && group->rows; group++) {
        for (const struct option_row *row = group->rows; row->name; row++) {
            if (same_name(name, row->name)) {
                strlist_free(&known);
                *group_offset = group->offset;
                return row;
            }
            strlist_add(&known, row->name);
        }
    }
    strlist_add(&known, "help");
    const char *nearest = text_nearest(name, (const char *const *)known.items);
    if (nearest)
        error_set(err, "unknown option --%s; did you mean --%s?", name, nearest);
    else
        error_set(err, "unknown option --%s; --help lists the options", name);
    strlist_free(&known);
    return NULL;
}

/* An empty shell variable leaves `--name --json`, which must not name anything "--json". */
static bool is_value(const struct usage *usage, const char *word)
{
    size_t group_offset;
    struct error unknown;
    return !text_starts_with(word, "--") || (word[2] && !find_row(usage, word + 2, &group_offset, &unknown));
}

/* Reads the option at argv[*at] and moves *at past a separate value. */
static bool read_option(const struct usage *usage, int argc, char **argv, int *at, void *settings,
                        struct strlist *given, struct error *err)
{
    const char *word = argv[*at] + strspn(argv[*at], "-");
    const char *equals = strchrnul(word, '=');
    char *name = xstrndup(word, (size_t)(equals - word));
    size_t group_offset = 0;
    const struct option_row *row = find_row(usage, name, &group_offset, err);
    free(name);
    if (!row)
        return false;

    const char *value = "true";
    bool takes_value = row->type != OPTION_FLAG && row->type != OPTION_SWITCH;
    if (*equals)
        value = equals + 1;
    else if (takes_value && (*at + 1 == argc || !is_value(usage, argv[*at + 1])))
        return fail(err, "--%s needs a value", row->name);
    else if (takes_value)
        value = argv[++*at];
    strlist_printf(given, "%s=%s", row->name, value);
    return option_store(row, value, (char *)settings + group_offset, err);
}

bool options_parse(const struct usage *usage, int argc, char **argv, void *settings, struct arguments *args,
                   struct error *err)
{
    *args = (struct arguments){ 0 };
    for (int at = 1; at < argc; at++) {
        const char *word = argv[at];
        if (strcmp(word, "--") == 0) {
            while (++at < argc)
                strlist_add(&args->after_dashes, argv[at]);
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            args->help = true;
            break;
        } else if (word[0] != '-' || !word[1]) {
            strlist_add(&args->positional, word);
        } else if (!read_option(usage, argc, argv, &at, settings, &args->options, err)) {
            return false;
        }
    }
    return true;
}

void options_free(const struct usage *usage, void *settings, struct arguments *args)
{
    for (const struct option_group *group = usage->groups; group && group->rows; group++)
        for (const struct option_row *row = group->rows; row->name; row++)
            if (row->type == OPTION_LIST)
                strlist_free((void *)((char *)settings + group->offset + row->offset));
    strlist_free(&args->positional);
    strlist_free(&args->after_dashes);
    strlist_free(&args->options);
}

enum { HELP_COLUMN = 28, HELP_WIDTH = 100 };

static void print_wrapped(FILE *out, const char *text, int indent)
{
    for (int column = indent; *text; text += strspn(text, " ")) {
        if (*text == '\n') {
            column = fprintf(out, "\n%*s", indent, "") - 1;
            text++;
            continue;
        }
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > HELP_WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    fputc('\n', out);
}

static void print_row(FILE *out, const struct option_row *row)
{
    int column = fprintf(out, "  --%s", row->name);
    if (row->value_name)
        column += fprintf(out, " %s", row->value_name);
    for (size_t i = 0; !row->value_name && row->choices && row->choices[i]; i++)
        column += fprintf(out, "%c%s", i ? '|' : ' ', row->choices[i]);
    if (column > HELP_COLUMN - 2)
        column = fprintf(out, "\n") - 1;
    fprintf(out, "%*s", HELP_COLUMN - column, "");
    print_wrapped(out, row->help, HELP_COLUMN);
}

void options_print_block(FILE *out, const char *title, const char *lines)
{
    char *indented = text_replace(lines, "\n", "\n  ");
    fprintf(out, "%s:\n  %s\n", title, indented);
    free(indented);
}

void options_print_help(const struct usage *usage, FILE *out)
{
    options_print_block(out, "Usage", usage->synopsis);
    fputc('\n', out);
    print_wrapped(out, usage->description, 0);
    for (const struct option_group *group = usage->groups; group && group->rows; group++) {
        if (group->title)
            fprintf(out, "\n%s:\n", group->title);
        for (const struct option_row *row = group->rows; row->name; row++)
            print_row(out, row);
    }
    fputc('\n', out);
    options_print_block(out, "Example", usage->example);
}
