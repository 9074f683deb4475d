/* Command-line options, described once as tables that drive both parsing and --help. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "base/strlist.h"

/* Each names the C type that the row's offset points at. */
enum option_type {
    OPTION_FLAG,     /* bool */
    OPTION_SWITCH,   /* enum switch_setting: a flag of which NAME and no-NAME share one slot */
    OPTION_TEXT,     /* const char *, borrowed from argv */
    OPTION_OUTPUT,   /* the same, for a file to write; see base/output.h */
    OPTION_LIST,     /* struct strlist; may be repeated; options_free releases it */
    OPTION_LONG,     /* long */
    OPTION_DOUBLE,   /* double */
    OPTION_SECONDS,  /* double, see parse_seconds */
    OPTION_FRACTION, /* double, see parse_fraction */
    OPTION_CHOICE,   /* int: a position in choices */
};

enum switch_setting { SWITCH_UNSET, SWITCH_ON, SWITCH_OFF };

struct option_row {
    const char *name; /* without the dashes; users may write '-' and '_' for one another */
    enum option_type type;
    size_t offset;
    const char *value_name; /* such as "FILE"; NULL for a flag or a choice */
    const char *help;
    double min, max;            /* numbers: max 0 means no upper limit */
    const char *const *choices; /* NULL-terminated */
};

/* A table that several commands may share; it fills the struct at `offset` in each command's own. */
struct option_group {
    const char *title;             /* NULL continues the group before */
    const struct option_row *rows; /* ends with a NULL name */
    size_t offset;
};

struct usage {
    const char *synopsis; /* one form a line */
    const char *description;
    const char *example;               /* one command a line */
    const struct option_group *groups; /* ends with NULL rows; may be NULL */
};

struct arguments {
    struct strlist positional;
    struct strlist after_dashes; /* everything after "--" */
    struct strlist options;      /* NAME=VALUE in the order given, each NAME as its row spells it */
    bool help;
};

/* Reads argv[1..] into *settings, which holds the defaults. Takes "--name value" and "--name=value",
 * before or after positional arguments. Call options_free whatever the result. */
bool options_parse(const struct usage *usage, int argc, char **argv, void *settings, struct arguments *args,
                   struct error *err);
void options_free(const struct usage *usage, void *settings, struct arguments *args);

/* Stores one value as the command line would, for settings that also come from a file. */
bool option_store(const struct option_row *row, const char *value, void *settings, struct error *err);

void options_print_help(const struct usage *usage, FILE *out);

/* "TITLE:" and the lines, indented, as --help has them. */
void options_print_block(FILE *out, const char *title, const char *lines);
