/* The stamp in a finished data set: it marks the folder as ours, and lists everything in it, so that a later
 * prepare can see whether it is intact without reading the data. */
#pragma once

#include "base/error.h"

#define STAMP_NAME ".prepared.json"

/* Makes the folder's files read-only and flushes them to the disk first, so that a crash cannot leave a stamp
 * without its data. */
bool stamp_write(const char *folder, struct error *err);
bool stamp_exists(const char *folder);

enum stamp_state {
    STAMP_BROKEN,   /* err names the first entry that is gone or changed */
    STAMP_OUTDATED, /* intact, but worth writing again: the files' times differ, or it lists only the top */
    STAMP_CURRENT,
};

enum stamp_state stamp_check(const char *folder, struct error *err);

struct stamp_entry {
    const char *path; /* within the data set */
    bool is_folder;
    const char *link;   /* a link's target; else NULL */
    const char *sha256; /* a file's; else NULL */
    double size, modified;
};

/* Visits each entry, a folder before its content, until one visit fails. */
bool stamp_each(const char *folder, bool (*visit)(const struct stamp_entry *, void *context, struct error *),
                void *context, struct error *err);
