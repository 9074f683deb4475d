#include "prepare/checkout_links.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/terminal.h"
#include "base/text.h"
#include "prepare/cache.h"
#include "prepare/checkout_view.h"
#include "prepare/folders.h"
#include "prepare/stamp.h"

static bool is_users_own(const char *path)
{
    if (!entry_exists(path))
        return false;
    char *target = link_target(path);
    char *folder = target ? path_folder(target) : NULL;
    bool ours = folder && cache_could_hold(folder) && strcmp(path_name(target), path_name(path)) == 0;
    free(folder);
    free(target);
    return !ours;
}

enum own_data checkout_find_own_data(const struct manifest *manifest, const char *place, struct error *err)
{
    char *own = NULL;
    const char *lacking = NULL;
    for (size_t i = 0; i < manifest->expected.count; i++) {
        const char *expected = manifest->expected.items[i];
        char *top = xformat("%s/%.*s", place, (int)strcspn(expected, "/"), expected);
        char *path = path_join(place, expected);
        bool users = is_users_own(top);
        if (users && !own)
            own = xstrdup(top);
        if (!lacking && !(users && path_exists(path)))
            lacking = expected;
        free(path);
        free(top);
    }
    enum own_data found = !own ? OWN_DATA_ABSENT : lacking ? OWN_DATA_IN_THE_WAY : OWN_DATA_USABLE;
    if (found == OWN_DATA_IN_THE_WAY)
        error_set(err,
                  "%s was not made by prepare, so it is left alone, but it cannot be used without %s/%s: "
                  "complete it or move it away",
                  own, place, lacking);
    free(own);
    return found;
}

/* By a rename, so that a job that is reading the data never finds the name missing. */
static bool point_link(const char *place, const char *path, const char *target, struct error *err)
{
    char *current = link_target(path);
    bool ok = text_equal(current, target);
    free(current);
    if (ok)
        return true;
    char *scratch = xformat("%s/.linking-%016llx", place, (unsigned long long)random_entropy());
    ok = symlink(target, scratch) == 0 && rename(scratch, path) == 0;
    if (!ok) {
        error_set(err, "%s: cannot make the link: %s", path, strerror(errno));
        unlink(scratch);
    }
    free(scratch);
    return ok;
}

/* With `expect`, the manifest has said which entries matter, and the others may be the checkout's own. */
static bool check_nothing_in_the_way(const struct manifest *manifest, const struct strlist *names,
                                     const char *place, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && !manifest->expected.count && i < names->count; i++) {
        char *path = path_join(place, names->items[i]);
        if (is_users_own(path))
            ok = fail(err, "%s was not made by prepare, so it is left alone: move it away", path);
        free(path);
    }
    return ok;
}

bool checkout_link(const struct manifest *manifest, const char *cached, const char *place, struct error *err)
{
    struct strlist names = { 0 };
    bool ok = folder_list(cached, &names, err) && check_nothing_in_the_way(manifest, &names, place, err) &&
              folder_make(place, err);
    char *view = ok ? checkout_view_make(cached, place, err) : NULL;
    ok = view != NULL;
    for (size_t i = 0; ok && i < names.count; i++) {
        char *path = path_join(place, names.items[i]);
        char *target = path_join(view, names.items[i]);
        if (is_users_own(path))
            print_warning("keeping %s, which is not the copy in %s", path, manifest->name);
        else if (strcmp(names.items[i], STAMP_NAME) != 0 && entry_exists(target))
            ok = point_link(place, path, target, err);
        free(target);
        free(path);
    }
    free(view);
    strlist_free(&names);
    return ok;
}
