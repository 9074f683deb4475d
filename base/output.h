/* The files that a user asks for by name. None may replace a history or an input, under any of its names. */
#pragma once

#include "base/buffer.h"
#include "base/options.h"

/* What must survive. Zero-initialise it; its owner frees both lists. */
struct inputs {
    struct strlist files;   /* words that name no file do no harm; "-" is standard input */
    struct strlist folders; /* every file that is in one, at any depth */
};

/* Adds the value of each OPTION_TEXT, since any of them may name a file to read. */
void inputs_add_options(struct inputs *inputs, const struct option_group *groups, const void *settings);
void inputs_free(struct inputs *inputs);

/* Refuses each OPTION_OUTPUT that names one of the inputs, an SQLite database, or the journal of either.
 * Every verb has this done for what is on its command line. */
bool outputs_check(const struct option_group *groups, const void *settings, const struct inputs *inputs,
                   struct error *err);

/* file_write_atomic, which also makes the folder and spares a database: a default path may be a link to one.
 * GitHub's step summary is appended to.
 */
bool output_write(const char *path, const struct buf *bytes, struct error *err);

/* Not while this process has a transaction on that file: closing any descriptor of it drops SQLite's locks.
 */
bool file_is_database(const char *path);
