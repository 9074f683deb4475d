#include "harness/worktree/checkout_use.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"

bool is_shared_library(const char *path)
{
    return fnmatch("*.so?(.*)", path, FNM_EXTMATCH) == 0;
}

static bool is_new_code(const struct old_checkout *old, const char *file)
{
    char *path = path_join(old->repository.top, file);
    bool is_binary = is_shared_library(file) || (!strchr(path_name(file), '.') && access(path, X_OK) == 0);
    free(path);
    return strlist_contains(&old->changed, file) || (is_binary && !repository_tracks(&old->repository, file));
}

static bool repeats_the_one_before(const struct strlist *sorted, size_t i)
{
    return i > 0 && text_equal(sorted->items[i], sorted->items[i - 1]);
}

struct checkout_use checkout_use_of(const struct old_checkout *old, struct file_watch *watch)
{
    struct checkout_use use = { 0 };
    strlist_sort(&watch->opened);
    strlist_sort(&watch->written);
    for (size_t i = 0; i < watch->opened.count; i++) {
        const char *file = watch->opened.items[i];
        if (repeats_the_one_before(&watch->opened, i))
            continue;
        if (text_ends_with(file, ".py"))
            strlist_add(&use.modules, file);
        if (is_new_code(old, file))
            strlist_add(&use.new_code, file);
    }
    for (size_t i = 0; i < watch->written.count; i++)
        if (!repeats_the_one_before(&watch->written, i))
            strlist_add(&use.written, watch->written.items[i]);
    return use;
}

bool checkout_use_is_empty(const struct checkout_use *use)
{
    return !use->modules.count && !use->new_code.count && !use->written.count;
}

void checkout_use_free(struct checkout_use *use)
{
    strlist_free(&use->modules);
    strlist_free(&use->new_code);
    strlist_free(&use->written);
}

/* The first path that is in `also`, unless that is NULL, and not in `excused`. NULL if there is none. */
static const char *first_unexcused(const struct strlist *paths, const struct strlist *also,
                                   const struct strlist *excused)
{
    for (size_t i = 0; i < paths->count; i++)
        if ((!also || strlist_contains(also, paths->items[i])) && !strlist_contains(excused, paths->items[i]))
            return paths->items[i];
    return NULL;
}

static const char *written_by_job(const struct strlist *first, const struct strlist *second,
                                  const struct strlist *by_others)
{
    const char *in_both = first_unexcused(second, first, by_others);
    if (in_both)
        return in_both;
    /* A job may give its output a new name at each start. That counts unless another process does so too. */
    for (size_t i = 0; i < by_others->count; i++)
        if (!strlist_contains(first, by_others->items[i]) && !strlist_contains(second, by_others->items[i]))
            return NULL;
    return first_unexcused(first, NULL, by_others) ? first_unexcused(second, NULL, by_others) : NULL;
}

static bool is_innocent(const char *top, const struct checkout_use *first, const struct checkout_use *second,
                        const struct file_watch *others, struct error *err)
{
    const char *read = first_unexcused(&second->new_code, &first->new_code, &others->opened);
    if (read)
        return fail(err, "A reads %s/%s, which is B's; have the job find its code by a relative path", top,
                    read);
    const char *written = written_by_job(&first->written, &second->written, &others->written);
    return !written ||
           fail(err,
                "A writes %s/%s, in your checkout; have the job write by a relative path, or --share that "
                "folder",
                top, written);
}

bool checkout_use_check(const struct old_checkout *old, const struct checkout_use *first,
                        const struct checkout_use *second, double seconds, struct error *err)
{
    const char *top = old->repository.top;
    struct file_watch others = { .events = -1 };
    struct error accusation;
    bool innocent = is_innocent(top, first, second, &others, &accusation);
    if (!innocent)
        file_watch_start(&others, top, &old->shared);
    for (double end = clock_monotonic() + seconds;
         !innocent && clock_monotonic() < end && !interrupt_signal();) {
        size_t seen = others.opened.count + others.written.count;
        clock_sleep(FILE_WATCH_SECONDS);
        file_watch_collect(&others);
        if (others.opened.count + others.written.count > seen)
            innocent = is_innocent(top, first, second, &others, &accusation);
    }
    file_watch_free(&others);
    return innocent || fail(err, "%s", interrupt_signal() ? "interrupted" : accusation.message);
}
