/* The cache. A data set is CACHE/datasets/NAME-HASH, where HASH stands for what its manifest makes, so a
 * changed manifest gets a new folder. The folder appears whole, by one rename, or not at all. */
#pragma once

#include "prepare/manifest.h"
#include "prepare/prepare.h"

/* --cache-dir, else $BENCHMARK_TRAIN_CACHE, else the XDG cache; NULL if there is no home. The caller frees
 * it. */
char *cache_root(const struct prepare_options *options);

/* The data set's absolute folder, which the caller frees. Returns NULL if there is no place for a cache. */
char *cache_folder(const struct manifest *manifest, const struct prepare_options *options, struct error *err);

/* Whether path has the form of a data set's folder or a view of one, in this cache or any other, present or
 * not. */
bool cache_could_hold(const char *path);

/* Whether this user can put something beside the data set's folder. */
bool cache_is_writable(const char *folder);

/* A hidden name beside the folder, which the caller frees. */
char *cache_scratch_path(const char *folder, const char *ending);

/* Waits for the right to change the folder. Returns a descriptor to close, or -1. */
int cache_lock(const char *folder, struct error *err);

/* Puts `staged` in the folder's place. Somebody may have put work of their own into the old one, so it is
 * kept under another name. */
bool cache_replace(const char *folder, const char *staged, struct error *err);

/* Builds the data set in its folder unless it is there and intact. Safe to call from several processes. */
bool cache_fill(const struct manifest *manifest, const struct prepare_options *options, const char *folder,
                struct error *err);
