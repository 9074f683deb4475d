/* A program and its verbs: what its main function, its man page and its completion are all made from. */
#pragma once

#include "base/options.h"

struct command {
    const char *name;
    const char *summary; /* one line for the list of commands */
    struct usage usage;
    size_t settings_size;
    const void *defaults; /* copied into the settings before parsing; NULL for all zeros */

    /* Returns the exit code. A message left in err is printed for it. */
    int (*run)(void *settings, const struct arguments *args, struct error *err);
};

struct program {
    const char *name;
    const char *synopsis; /* one form a line */
    const char *summary;
    const struct command *const *commands; /* NULL-terminated; the first gives the example */

    /* A form with no verb, and whether a command line that starts with no known verb is that form rather than
     * a typing error. Both may be NULL. */
    const struct command *verbless;
    bool (*is_verbless)(int argc, char **argv);
};

/* Each program defines it. */
extern const struct program this_program;

/* Picks the verb and runs it. Returns the exit code. */
int program_main(const struct program *program, int argc, char **argv);
