/* Data files by kind, such as "formats", "datasets" or "models": the ones compiled into the program, and the
 * user's, which add to them or override them by name. The user's are FOLDER/KIND/NAME.yaml for each FOLDER of
 * $BENCHMARK_TRAIN_PATH (joined by colons), then of $XDG_CONFIG_HOME/benchmark_train. */
#pragma once

#include "base/yaml_tree.h"

struct embedded_file {
    const char *name; /* "KIND/FILE": the last folder and the name of its source */
    const char *bytes;
    const char *end; /* points at a NUL */
};

/* Generated for each program by scripts/embed.sh; ends with a NULL name. */
extern const struct embedded_file embedded_files[];

const struct embedded_file *embedded_find(const char *name);

/* Every name of this kind, sorted, without ".yaml". */
void catalog_names(const char *kind, struct strlist *names);

/* A name with a slash, or that ends in .yaml or .yml, is a path. An unknown name gets the nearest match.
 * Returns NULL on failure. */
struct yaml_tree *catalog_load(const char *kind, const char *name, struct error *err);
