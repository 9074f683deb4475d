#include "harness/worktree/own_code.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/ab/trial.h"
#include "harness/telemetry/machine.h"
#include "harness/worktree/file_watch.h"

/* Each further start tries the next folder up as the root of a Python package. */
enum { MOST_STARTS = 4 };

/* By its second step a job has loaded its code. */
enum { STEPS_TO_WATCH = 2 };
static const double collecting_seconds = 0.02;

struct opened_files {
    struct file_watch users, own; /* in the user's checkout, and in the worktree */
};

static bool matches(const char *pattern, const char *path)
{
    return fnmatch(pattern, path, FNM_EXTMATCH) == 0;
}

static bool exists_in(const char *top, const char *within, int mode)
{
    char *path = path_join(top, within);
    bool found = access(path, mode) == 0;
    free(path);
    return found;
}

static bool watch_one_start(const struct old_checkout *old, const struct contender contenders[SIDES],
                            const struct ab_options *options, struct opened_files *files, struct error *err)
{
    struct ab_outcome outcome = { .failed_side = SIDES };
    struct trial trial = trial_new(contenders, options, AB_ROUNDS, 0, &outcome);
    struct side_run run;
    file_watch_start(&files->users, old->repository.top, &old->shared);
    file_watch_start(&files->own, old->worktree.top, &old->shared);
    bool ok = side_run_start(&run, &trial, SIDE_A, err);
    for (int steps = 0; ok && steps < STEPS_TO_WATCH && !run.job.stop_reason;) {
        steps += side_run_await_step(&run, watched_job_seconds(&run.job) + collecting_seconds);
        file_watch_collect(&files->users);
        file_watch_collect(&files->own);
    }
    if (ok) {
        ok = side_run_finish(&run, err);
        run_result_free(&run.result);
    }
    trial_finish(&trial);
    ab_outcome_free(&outcome);
    return ok;
}

/* A file of the user's checkout that holds the new code: a changed one, or a program or library built there.
 */
static const char *new_code_among(const struct old_checkout *old, const struct strlist *opened)
{
    for (size_t i = 0; i < opened->count; i++) {
        const char *file = opened->items[i];
        bool is_binary = matches("*.so?(.*)", file) ||
                         (!strchr(path_name(file), '.') && exists_in(old->repository.top, file, X_OK));
        if (strlist_contains(&old->changed, file) ||
            (is_binary && !repository_tracks(&old->repository, file)))
            return file;
    }
    return NULL;
}

/* The folder above a module's outermost package, in the worktree. `levels_up` goes further, for a package
 * without an __init__.py. */
static char *import_root(const struct old_checkout *old, const char *module, int levels_up)
{
    char *path = path_join(old->repository.top, module), *folder = path_folder(path);
    size_t top = strlen(old->repository.top);
    while (strlen(folder) > top && (exists_in(folder, "__init__.py", F_OK) || levels_up-- > 0))
        replace_string(&folder, path_folder(folder));
    char *root = xformat("%s%s", old->worktree.top, folder + top);
    free(folder);
    free(path);
    return root;
}

/* An editable install leads Python to the user's checkout, and PYTHONPATH comes before it. Returns whether
 * any module came from there. */
static bool import_from_worktree(const struct old_checkout *old, const struct strlist *opened, int levels_up,
                                 struct job *job)
{
    const char *given = job_variable("PYTHONPATH", &job->variables, &job->unset);
    struct strlist roots = { 0 };
    for (size_t i = 0; i < opened->count; i++) {
        char *root = matches("*.py", opened->items[i]) ? import_root(old, opened->items[i], levels_up) : NULL;
        if (root && !strlist_contains(&roots, root))
            strlist_add(&roots, root);
        free(root);
    }
    bool any = roots.count > 0;
    if (given && *given)
        strlist_add(&roots, given);
    char *joined = strlist_join(&roots, ":");
    if (any)
        strlist_assign(&job->variables, "PYTHONPATH", joined);
    free(joined);
    strlist_free(&roots);
    return any;
}

static bool opened_under(const struct strlist *opened, const char *folder)
{
    for (size_t i = 0; i < opened->count; i++)
        if (text_starts_with(opened->items[i], folder))
            return true;
    return false;
}

/* Whether the job opened nothing of the Python package that holds this file, although pip could have
 * installed it. */
static bool is_of_unread_package(const struct old_checkout *old, const char *file,
                                 const struct strlist *opened)
{
    char *root = import_root(old, file, 0);
    const char *from_top = root + strlen(old->worktree.top);
    const char *slash = strchr(file + strlen(from_top), '/');
    char *package = slash ? xstrndup(file, (size_t)(slash + 1 - file)) : NULL;
    bool installable = exists_in(old->repository.top, "pyproject.toml", F_OK) ||
                       exists_in(old->repository.top, "setup.py", F_OK);
    bool unread = package && installable && !opened_under(opened, package);
    free(package);
    free(root);
    return unread;
}

static bool opened_a_built_file(const struct old_checkout *old, const struct strlist *opened)
{
    struct repository worktree = { .top = old->worktree.top };
    for (size_t i = 0; i < opened->count; i++) {
        const char *file = opened->items[i];
        if ((matches("*.so?(.*)", file) || exists_in(worktree.top, file, X_OK)) &&
            !repository_tracks(&worktree, file))
            return true;
    }
    return false;
}

static char *find_doubt(const struct old_checkout *old, const struct opened_files *files)
{
    const struct strlist *opened = &files->own.opened;
    if (files->users.incomplete || files->own.incomplete)
        return xstrdup(
            "the checkout has too many folders or files to see whose code A ran; name its data with --share");
    bool ran_a_build = opened_a_built_file(old, opened);
    for (size_t i = 0; i < old->changed.count; i++) {
        const char *file = old->changed.items[i];
        if (matches("?(*/)@(test|tests|doc|docs|examples)/*", file) || strlist_contains(opened, file))
            continue;
        if (matches("*.@(c|cc|cpp|cxx|h|hpp|cu|cuh|hip|pyx|rs|go|f90)", file) && !ran_a_build)
            return xformat("%s changed, and A ran nothing that was built in its worktree; give --build, and "
                           "run what it makes by a relative path",
                           file);
        if (matches("*.py", file) && is_of_unread_package(old, file, opened))
            return xformat("%s changed, and A read nothing of that package in its worktree; if both sides "
                           "import an installed copy, install it with pip install -e",
                           file);
    }
    return opened->count || !old->changed.count
               ? NULL
               : xstrdup("A read no file of its worktree, so both sides may have run the same code");
}

static bool check_leaks(const struct old_checkout *old, const struct file_watch *users, struct error *err)
{
    const char *new_code = new_code_among(old, &users->opened);
    if (new_code)
        return fail(err, "A reads %s/%s, which is B's; have the job find its code by a relative path",
                    old->repository.top, new_code);
    return !users->written.count || fail(err,
                                         "A writes %s/%s, in your checkout; have the job write by a relative "
                                         "path, or --share that folder",
                                         old->repository.top, users->written.items[0]);
}

bool own_code_ensure(const struct old_checkout *old, struct contender contenders[SIDES],
                     const struct ab_options *options, char **doubt, struct error *err)
{
    struct planned_run *run = contenders[SIDE_A].run;
    for (size_t i = 0; i < run->setup_count; i++)
        old_checkout_redirect(old, &run->setup[i]);
    old_checkout_redirect(old, &run->timed);
    old_checkout_redirect(old, &run->profiling);
    /* Until the imports are known to be its own, Python must leave no cache in the user's checkout. */
    strlist_assign(&run->timed.variables, "PYTHONDONTWRITEBYTECODE", "1");

    *doubt = NULL;
    bool ok = true;
    for (int starts = 1, again = true; again; starts++) {
        struct opened_files files;
        ok = watch_one_start(old, contenders, options, &files, err);
        again = starts < MOST_STARTS && !interrupt_signal() &&
                import_from_worktree(old, &files.users.opened, starts - 1, &run->timed);
        if (!again && !ok)
            error_set(err, "%s\n%s", err->message, worktree_advice);
        else if (!again && (ok = check_leaks(old, &files.users, err)))
            *doubt = run->timed.remote
                         ? xstrdup("the job runs on other machines, where nobody saw whose code A ran")
                         : find_doubt(old, &files);
        file_watch_free(&files.users);
        file_watch_free(&files.own);
    }
    const char *users_own = job_variable("PYTHONDONTWRITEBYTECODE", &contenders[SIDE_B].run->timed.variables,
                                         &contenders[SIDE_B].run->timed.unset);
    strlist_assign(&run->timed.variables, "PYTHONDONTWRITEBYTECODE", users_own ? users_own : "");
    return ok;
}
