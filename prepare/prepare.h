/* Getting a data set ready (docs/data.md). `name` is a shipped or user's data set, or a manifest's path.
 * The data lives in the cache. With `into`, such as the root of a checkout, it is also linked into the
 * manifest's folder below that; NULL leaves it at the cache. */
#pragma once

#include "net/http.h"

/* All zeros are the defaults. */
struct prepare_options {
    const char *cache_dir;
    struct strlist mirrors;
    bool offline;
    struct http_options http; /* has rows of its own */
};

/* --cache-dir, --mirror and --offline, for a struct prepare_options. */
extern const struct option_row prepare_option_rows[];

/* The absolute folder where the data set is or will be. It checks the manifest and writes nothing.
 * Returns NULL on failure; the caller frees the result. */
char *prepare_locate(const char *name, const char *into, const struct prepare_options *options,
                     struct error *err);

/* Says nothing when the data set is ready. Otherwise it reports progress on standard
 * error, and fails early if interrupt_signal() is set; the next call goes on from there. */
bool prepare_dataset(const char *name, const char *into, const struct prepare_options *options,
                     struct error *err);
