/* Which files under a folder are opened or written for a while, by whatever process. */
#pragma once

#include "base/strlist.h"

/* Paths are relative to the folder. A cached __pycache__/m.*.pyc counts as the m.py that it stands for. */
struct file_watch {
    struct strlist opened;
    struct strlist written; /* also what was moved there, and new folders, whose inside is not watched */
    bool incomplete;        /* some folder could not be watched, or events were lost */

    int events;
    struct strlist folders; /* by the number of their watch, from 1 */
};

/* Leaves out .git, Python environments, symbolic links and the folders in `skipped`. */
void file_watch_start(struct file_watch *watch, const char *top, const struct strlist *skipped);

#define FILE_WATCH_SECONDS 0.02

/* Takes in what has happened. Call it every FILE_WATCH_SECONDS, since the kernel keeps only so many events.
 */
void file_watch_collect(struct file_watch *watch);
void file_watch_free(struct file_watch *watch);

/* A virtual environment or one of conda's. It holds other people's code, which both commits share. */
bool is_python_environment(const char *folder);
