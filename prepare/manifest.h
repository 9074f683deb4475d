/* A data set's manifest, read and checked (docs/data.md). */
#pragma once

#include "base/sha256.h"
#include "base/yaml_tree.h"

enum unpacking { UNPACK_ARCHIVE, UNPACK_DECOMPRESS, UNPACK_COPY };

/* Optional texts are NULL when absent, and belong to the manifest's tree. */
struct manifest_file {
    struct strlist sources; /* absolute paths and http(s) addresses, in the order to try them */
    char *source_name;      /* the file name of the first source */
    char *name;             /* what a file that is not an archive is called in the data set */
    enum unpacking unpacking;
    const char *sha256;
    const char *unpacked_sha256;
    long unpacked_size; /* the most that it may unpack to; 0 if not stated */
    const char *from;   /* the folder of the archive whose content is wanted */
    const char *to;     /* the folder of the data set that receives it */
};

struct manifest {
    struct yaml_tree *tree;
    char *name;
    const char *description;
    const char *note;
    const char *folder; /* its place in a checkout */
    struct manifest_file *files;
    size_t file_count;
    const struct node *renames; /* maps of paths within the data set */
    const struct node *links;
    struct strlist expected;
    struct sha256_hex identity; /* of everything that decides what the data set holds */
};

/* Call manifest_free whatever the result. */
bool manifest_load(const char *name, struct manifest *manifest, struct error *err);
void manifest_free(struct manifest *manifest);

/* A path as it is, and an address without its secrets. The caller frees it. */
char *source_for_display(const char *source);
