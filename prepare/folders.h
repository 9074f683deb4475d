/* Rearranging unpacked files. An archive may hold links, so nothing here ever follows one. */
#pragma once

#include "base/error.h"

/* Relative, not empty, and with no "." or ".." part. */
bool path_is_plain(const char *path);

/* Whether there is anything of that name, a dangling link included. */
bool entry_exists(const char *path);

/* NULL if path is no link. The caller frees it. */
char *link_target(const char *path);

/* Makes the folders above ROOT/inner and returns that path, which the caller frees; NULL if one of them is a
 * link or a file. */
char *folders_open_path(const char *root, const char *inner, struct error *err);

/* Moves an entry. A folder is merged into one that is there; anything else in the way is an error. */
bool folders_move(const char *from, const char *to, struct error *err);

/* Removes an entry and all below it, if it exists. */
bool folders_remove(const char *path, struct error *err);
