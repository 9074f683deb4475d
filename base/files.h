/* Paths, whole-file reads, and writes that survive a crash. Functions that return char * allocate. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

enum { CONFIG_SIZE_LIMIT = 4 << 20 };

/* An absolute name stands for itself. */
char *path_join(const char *folder, const char *name);
char *path_folder(const char *path);
const char *path_name(const char *path);

/* Anchored at the working directory; the path need not exist. */
char *path_absolute(const char *path);
bool path_exists(const char *path);
bool path_is_folder(const char *path);

/* $variable/benchmark_train, else $HOME/fallback/benchmark_train, as the XDG specification has it; else NULL.
 */
char *path_user_folder(const char *variable, const char *fallback);

/* The absolute path of `name` in $TMPDIR, or else in /tmp. */
char *path_temporary(const char *name);

/* The folder that holds the running program, or NULL. */
char *path_program_folder(void);

/* The executable `name` in the first of the colon-separated folders that has it, or NULL. NULL folders are
 * those that execvp uses when there is no PATH. */
char *path_find_program(const char *name, const char *folders);

/* Creates the folder and its parents. */
bool folder_make(const char *path, struct error *err);

/* The names in a folder, sorted, without "." and "..". */
bool folder_list(const char *path, struct strlist *names, struct error *err);

/* Appends the file's bytes; refuses a file of more than `limit` bytes. */
bool file_read(const char *path, size_t limit, struct buf *out, struct error *err);

/* Reads a config into an empty buffer, within CONFIG_SIZE_LIMIT, and applies its byte-order mark. */
bool file_read_config(const char *path, struct buf *out, struct error *err);

/* The rest of the first line of a file that starts with label, without padding or quotes; else NULL. */
char *file_labelled_text(const char *path, const char *label, const char *padding);

/* Writes every byte, or returns false with errno set. */
bool write_all(int fd, const void *bytes, size_t length);

/* Readers see the old content or the new, never a part; so does the disk after a crash.
 * A path that names a device or pipe, such as /dev/stdout, is written in place. */
bool file_write_atomic(const char *path, const void *bytes, size_t length, struct error *err);

/* Appends under a lock. A write that fails part way is undone. */
bool file_append(const char *path, const void *bytes, size_t length, struct error *err);

/* Locks path exclusively, creating it, until the returned descriptor is closed or the process dies.
 * Returns -1 on failure; without `wait`, errno is EWOULDBLOCK if another holds the lock. */
int file_lock(const char *path, bool wait, struct error *err);

/* Waits for the lock, saying on standard error that it waits for `holder`, until interrupt_signal() is set.
 */
int file_lock_announced(const char *path, const char *holder, struct error *err);
