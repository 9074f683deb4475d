#include "prepare/assemble.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "prepare/fetch.h"
#include "prepare/folders.h"

/* Fails with what the folder does hold, which is what the author of a manifest needs to know. */
static bool report_missing(const char *folder, const char *wanted, struct error *err)
{
    struct strlist names = { 0 };
    folder_list(folder, &names, err);
    char *listing = strlist_join(&names, ", ");
    error_set(err, "there is no %s in what was unpacked, which holds: %.300s", wanted, listing);
    free(listing);
    strlist_free(&names);
    return false;
}

/* A NULL inner path stands for its root. */
static bool move_between(const char *from_root, const char *from, const char *to_root, const char *to,
                         struct error *err)
{
    char *source = from ? path_join(from_root, from) : xstrdup(from_root);
    bool ok = !from || entry_exists(source) || report_missing(from_root, from, err);
    if (ok && from)
        replace_string(&source, folders_open_path(from_root, from, err));
    char *destination = to ? folders_open_path(to_root, to, err) : xstrdup(to_root);
    ok = ok && source && destination && folders_move(source, destination, err);
    free(source);
    free(destination);
    return ok;
}

/* The link is relative, so that the data set can be moved. It takes the place of a file of that name. */
static bool make_link(const char *folder, const char *name, const char *target, struct error *err)
{
    char *path = path_join(folder, target);
    bool ok = path_exists(path) || report_missing(folder, target, err);
    replace_string(&path, ok ? folders_open_path(folder, name, err) : NULL);
    if (!path)
        return false;

    struct buf relative = { 0 };
    for (const char *slash = strchr(name, '/'); slash && slash[1]; slash = strchr(slash + 1, '/'))
        buf_add_text(&relative, "../");
    buf_add_text(&relative, target);
    unlink(path);
    if (symlink(relative.data, path) != 0)
        ok = fail(err, "%s: cannot make the link: %s", path, strerror(errno));
    buf_free(&relative);
    free(path);
    return ok;
}

static bool arrange(const struct manifest *manifest, const char *folder, struct error *err)
{
    const struct node *renames = manifest->renames;
    const struct node *links = manifest->links;
    for (size_t i = 0; i < renames->count; i++)
        if (!move_between(folder, renames->keys[i]->text, folder, renames->items[i]->text, err))
            return node_fail(renames->keys[i], err, "%s", err->message);
    for (size_t i = 0; i < links->count; i++)
        if (!make_link(folder, links->keys[i]->text, links->items[i]->text, err))
            return node_fail(links->keys[i], err, "%s", err->message);
    const char *missing = first_missing_path(manifest, folder);
    return !missing || report_missing(folder, missing, err);
}

bool assemble_dataset(const struct manifest *manifest, const struct prepare_options *options,
                      const char *cache, const char *work, const char *folder, struct error *err)
{
    char *downloads = realpath(work, NULL);
    if (!downloads)
        return fail(err, "%s: %s", work, strerror(errno));
    char *unpacked = path_join(downloads, "unpacked");
    struct fetcher fetcher = { options, http_client_new(&options->http), cache, downloads, unpacked };

    bool ok = folders_remove(folder, err) && folder_make(folder, err);
    for (size_t i = 0; ok && i < manifest->file_count; i++) {
        const struct manifest_file *file = &manifest->files[i];
        ok = fetch_file(&fetcher, file, err) && move_between(unpacked, file->from, folder, file->to, err);
    }
    ok = ok && arrange(manifest, folder, err);

    /* Downloads stay for the next try, but what was unpacked from them only takes up room. */
    struct error ignored;
    folders_remove(unpacked, &ignored);
    if (!ok)
        folders_remove(folder, &ignored);
    http_client_free(fetcher.client);
    free(unpacked);
    free(downloads);
    return ok;
}

const char *first_missing_path(const struct manifest *manifest, const char *folder)
{
    const char *missing = NULL;
    for (size_t i = 0; !missing && i < manifest->expected.count; i++) {
        char *path = path_join(folder, manifest->expected.items[i]);
        missing = path_exists(path) ? NULL : manifest->expected.items[i];
        free(path);
    }
    return missing;
}
