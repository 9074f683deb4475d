#include "harness/telemetry/framework.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"

enum { MAP_SIZE_LIMIT = 16 << 20, MOST_PROCESSES_TO_READ = 4 };

/* A Python package's folder, and the folder of metadata beside it that carries its version. */
static const struct {
    const char *name, *folder, *metadata;
} frameworks[] = {
    { "paddle", "-packages/paddle/", "paddlepaddle*-[0-9]*-info" },
    { "torch", "-packages/torch/", "torch-[0-9]*-info" },
    { "jax", "-packages/jaxlib/", "jaxlib-[0-9]*-info" },
    { "tensorflow", "-packages/tensorflow/", "tensorflow*-[0-9]*-info" },
    { "mxnet", "-packages/mxnet/", "mxnet*-[0-9]*-info" },
};

/* From NAME-VERSION.dist-info or NAME-VERSION-pyX.Y.egg-info. Of several matches the shortest name is the
 * framework itself, and the others are its add-ons. */
static char *installed_version(const char *packages, const char *metadata)
{
    struct strlist names = { 0 };
    struct error unreadable;
    folder_list(packages, &names, &unreadable);
    const char *best = NULL;
    for (size_t i = 0; i < names.count; i++)
        if (fnmatch(metadata, names.items[i], 0) == 0 &&
            (!best || strcspn(names.items[i], "-") < strcspn(best, "-")))
            best = names.items[i];

    char *version = NULL;
    if (best) {
        char *stem = xstrndup(best, (size_t)(strrchr(best, '.') ? strrchr(best, '.') - best : 0));
        const char *start = stem + strcspn(stem, "-");
        version = *start ? xstrndup(start + 1, strcspn(start + 1, "-")) : NULL;
        free(stem);
    }
    strlist_free(&names);
    return version;
}

static struct framework identify_in_map(const char *map)
{
    for (size_t i = 0; i < COUNT_OF(frameworks); i++) {
        const char *hit = strstr(map, frameworks[i].folder);
        if (!hit)
            continue;
        const char *line = hit;
        while (line > map && line[-1] != '\n')
            line--;
        const char *path = strchrnul(line, '/');
        char *packages = xstrndup(path, (size_t)(hit + strlen("-packages") - path));
        struct framework found = { frameworks[i].name, installed_version(packages, frameworks[i].metadata) };
        free(packages);
        return found;
    }
    return (struct framework){ 0 };
}

struct framework framework_identify(const struct pid_list *members)
{
    struct framework found = { 0 };
    for (size_t i = 0; !found.name && i < members->count && i < MOST_PROCESSES_TO_READ; i++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/maps", members->items[i]);
        struct buf map = { 0 };
        struct error gone;
        if (file_read(path, MAP_SIZE_LIMIT, &map, &gone))
            found = identify_in_map(buf_text(&map));
        buf_free(&map);
    }
    return found;
}
