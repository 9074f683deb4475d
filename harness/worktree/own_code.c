#include "harness/worktree/own_code.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/ab/contest.h"
#include "harness/telemetry/machine.h"
#include "harness/worktree/checkout_use.h"

/* A Python package without an __init__.py does not show where it begins. So up to this many folders are
 * tried as its root, each above the one before. */
enum { MOST_ROOTS = 3 };

/* By its second step a job has loaded its code. */
enum { STEPS_TO_WATCH = 2 };

/* What happened during one start of the old side. */
struct watched_start {
    struct checkout_use checkout;
    struct file_watch worktree;
    bool incomplete; /* some of it was missed */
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

/* Call watched_start_free whatever the result. */
static bool watch_one_start(const struct old_checkout *old, const struct contender contenders[SIDES],
                            const struct ab_options *options, struct watched_start *start, struct error *err)
{
    struct ab_outcome outcome = { .failed_side = SIDES };
    struct contest contest = contest_new(contenders, options, AB_ROUNDS, 0, &outcome);
    struct side_run run = { 0 };
    struct file_watch checkout;
    file_watch_start(&checkout, old->repository.top, &old->shared);
    file_watch_start(&start->worktree, old->worktree.top, &old->shared);
    bool ok = side_run_start(&run, &contest, SIDE_A, err);
    for (int steps = 0; ok && steps < STEPS_TO_WATCH && !run.job.stop_reason;) {
        steps += side_run_await_step(&run, watched_job_seconds(&run.job) + FILE_WATCH_SECONDS);
        file_watch_collect(&checkout);
        file_watch_collect(&start->worktree);
    }
    if (ok) {
        ok = side_run_finish(&run, err);
        run_result_free(&run.result);
    }
    file_watch_collect(&checkout); /* a file that the job kept open, such as its log, is closed only now */
    start->checkout = checkout_use_of(old, &checkout);
    start->incomplete = checkout.incomplete || start->worktree.incomplete;
    file_watch_free(&checkout);
    contest_finish(&contest);
    ab_outcome_free(&outcome);
    return ok;
}

static void watched_start_free(struct watched_start *start)
{
    checkout_use_free(&start->checkout);
    file_watch_free(&start->worktree);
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

/* An editable install leads Python to the user's checkout, but PYTHONPATH comes before it. This puts the
 * worktree's copy there, for each module that was opened in the checkout during both starts. Returns whether
 * it added a folder. */
static bool import_from_worktree(const struct old_checkout *old, const struct strlist *first,
                                 const struct strlist *second, int levels_up, struct job *job)
{
    const char *given = job_variable("PYTHONPATH", &job->variables, &job->unset);
    struct strlist roots = { 0 };
    for (size_t i = 0; i < second->count; i++) {
        if (!strlist_contains(first, second->items[i]))
            continue;
        char *root = import_root(old, second->items[i], levels_up);
        if (path_exists(root) && !strlist_contains(&roots, root))
            strlist_add(&roots, root);
        free(root);
    }
    char *joined = strlist_join(&roots, ":");
    size_t length = strlen(joined);
    bool leads_already = given && text_starts_with(given, joined) && strchr(":", given[length]);
    bool adds = roots.count > 0 && !leads_already;
    if (adds && given && *given)
        replace_string(&joined, xformat("%s:%s", joined, given));
    if (adds)
        strlist_assign(&job->variables, "PYTHONPATH", joined);
    free(joined);
    strlist_free(&roots);
    return adds;
}

static bool opened_under(const struct strlist *opened, const char *folder)
{
    for (size_t i = 0; i < opened->count; i++)
        if (text_starts_with(opened->items[i], folder))
            return true;
    return false;
}

/* Whether the job opened no file of the Python package that holds this one. In a project that pip can
 * install, that suggests that the job imports an installed copy. */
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
        if ((is_shared_library(file) || exists_in(worktree.top, file, X_OK)) &&
            !repository_tracks(&worktree, file))
            return true;
    }
    return false;
}

/* Why A may not have run the old code, although it took none from the checkout; NULL if nothing suggests it.
 */
static char *find_doubt(const struct old_checkout *old, const struct job *job,
                        const struct watched_start *start)
{
    const struct strlist *opened = &start->worktree.opened;
    if (job->remote)
        return xstrdup("the job runs on other machines, where nobody saw whose code A ran");
    if (start->incomplete)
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

enum inspection {
    INSPECTION_PASSED,
    INSPECTION_FAILED,
    INSPECTION_JOB_FAILED,
    INSPECTION_CHANGED_PYTHONPATH
};

/* Starts A once, and a second time if anything happened in the user's checkout meanwhile. */
static enum inspection inspect(const struct old_checkout *old, struct contender contenders[SIDES],
                               const struct ab_options *options, int levels_up, char **doubt,
                               struct error *err)
{
    struct job *job = &contenders[SIDE_A].run->timed;
    struct watched_start first, second = { .worktree.events = -1 };
    double began = clock_monotonic();
    bool ran = watch_one_start(old, contenders, options, &first, err);
    if (!checkout_use_is_empty(&first.checkout) && !interrupt_signal())
        ran = watch_one_start(old, contenders, options, &second, err);

    enum inspection inspection = INSPECTION_FAILED;
    if (levels_up < MOST_ROOTS && !interrupt_signal() &&
        import_from_worktree(old, &first.checkout.modules, &second.checkout.modules, levels_up, job)) {
        inspection = INSPECTION_CHANGED_PYTHONPATH;
    } else if (!ran) {
        error_set(err, "%s\n%s", err->message, worktree_advice);
        inspection = INSPECTION_JOB_FAILED;
    } else if (checkout_use_check(old, &first.checkout, &second.checkout, clock_monotonic() - began, err)) {
        inspection = INSPECTION_PASSED;
        *doubt = find_doubt(old, job, &first);
    }
    watched_start_free(&first);
    watched_start_free(&second);
    return inspection;
}

enum own_code own_code_ensure(const struct old_checkout *old, struct contender contenders[SIDES],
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
    enum inspection inspection = INSPECTION_CHANGED_PYTHONPATH;
    for (int levels_up = 0; inspection == INSPECTION_CHANGED_PYTHONPATH; levels_up++)
        inspection = inspect(old, contenders, options, levels_up, doubt, err);
    const char *users_own = job_variable("PYTHONDONTWRITEBYTECODE", &contenders[SIDE_B].run->timed.variables,
                                         &contenders[SIDE_B].run->timed.unset);
    strlist_assign(&run->timed.variables, "PYTHONDONTWRITEBYTECODE", users_own ? users_own : "");
    return inspection == INSPECTION_PASSED       ? OWN_CODE_ENSURED
           : inspection == INSPECTION_JOB_FAILED ? OWN_CODE_JOB_FAILED
                                                 : OWN_CODE_REFUTED;
}
