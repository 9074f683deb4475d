/* A file that a job writes while it is read. The job may append to it or write it anew, and it may hold what
 * an earlier run left. */
#pragma once

#include <sys/stat.h>

#include "parsers/files/account.h"

/* Zero-initialise it for a file that the job made. */
struct followed_file {
    struct timespec modified;
    off_t size;            /* so much is read, or was there before the job */
    off_t earlier_size;    /* what was there before the job; 0 once the job has started the file afresh */
    struct buf start, end; /* a little of each, which shows whether the file is still the one that was read */
    bool is_rewritten;     /* and waits for the next look, by which its writer should be done */
    bool has_changed;      /* since the job started */
    double looked_at;
    char *refusal; /* why no source reads it, or NULL */
};

/* Which file of which account it is, and the settings for that account's source. */
struct following {
    struct followed_file *file;
    struct account *account;
    size_t index;
    const struct source_settings *settings;
};

/* Before the job starts: notes what the file holds, none of which will count. */
void followed_file_note_earlier(const struct following *it);

/* Gives the account's source what is new, opening it where needed. `now` is by the job's clock; NaN says that
 * the harness was away. Returns whether the file has changed. */
bool followed_file_look(const struct following *it, double now);
void followed_file_free(struct followed_file *file);
