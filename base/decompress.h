/* The compressed forms that logs and data sets may come in. */
#pragma once

#include <archive.h>

#include "base/memory.h"

/* Lets the reader undo gzip, xz, zstd and bzip2. libarchive would start an external program for a form that
 * it was built without, and says so only once the form is enabled, so each is tried on a spare reader first.
 */
static inline void enable_decompression(struct archive *reader)
{
    int (*const forms[])(
        struct archive *) = { archive_read_support_filter_gzip, archive_read_support_filter_xz,
                              archive_read_support_filter_zstd, archive_read_support_filter_bzip2 };
    struct archive *spare = archive_read_new();
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (forms[i](spare) == ARCHIVE_OK)
            forms[i](reader);
    archive_read_free(spare);
}
