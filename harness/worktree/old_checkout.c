#include "harness/worktree/old_checkout.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/ab/contender.h"
#include "harness/run/capture.h"
#include "harness/telemetry/machine.h"
#include "harness/worktree/file_watch.h"

const struct option_row old_checkout_option_rows[] = {
    { "build", OPTION_LIST, offsetof(struct old_checkout_options, builds), "COMMAND",
      "prepares the old commit, and the working tree too; may be repeated" },
    { "share", OPTION_LIST, offsetof(struct old_checkout_options, shares), "PATH",
      "an untracked file or folder that the old commit may use too, such as the data; may be repeated" },
    { NULL },
};

const char worktree_advice[] = "The old commit's worktree holds only what is committed; --share links data "
                               "into it, and --build prepares it.";

/* The part of a path below the top of the user's checkout, or NULL if it lies elsewhere. The last name is not
 * resolved, since a data folder is often a link. */
static char *path_from_top(const struct old_checkout *old, const char *path)
{
    char *whole = path_absolute(path);
    while (strlen(whole) > 1 && text_ends_with(whole, "/"))
        whole[strlen(whole) - 1] = '\0';
    char *given = path_folder(whole), *folder = realpath(given, NULL);
    const char *name = path_name(whole);
    char *real = folder && !text_equal(name, "..") && !text_equal(name, ".") ? path_join(folder, name) : NULL;
    size_t length = strlen(old->repository.top);
    char *within = real && text_starts_with(real, old->repository.top) && real[length] == '/'
                       ? xstrdup(real + length + 1)
                       : NULL;
    free(real);
    free(folder);
    free(given);
    free(whole);
    return within;
}

char *old_checkout_counterpart(const struct old_checkout *old, const char *path)
{
    char *within = path_from_top(old, path);
    char *counterpart = within ? path_join(old->worktree.top, within) : NULL;
    if (counterpart && !path_exists(counterpart))
        replace_string(&counterpart, NULL);
    free(within);
    return counterpart;
}

static bool link_into_worktree(struct old_checkout *old, const char *within, struct error *err)
{
    char *from = path_join(old->repository.top, within), *link = path_join(old->worktree.top, within);
    char *folder = path_folder(link);
    bool ok =
        path_exists(link) || repository_tracks(&old->repository, within)
            ? fail(err, "git tracks files there, and each side must keep its own; name an untracked path")
            : folder_make(folder, err) &&
                  (symlink(from, link) == 0 || fail(err, "cannot link it: %s", strerror(errno)));
    strlist_add(&old->shared, within);
    free(folder);
    free(link);
    free(from);
    return ok;
}

static bool share(struct old_checkout *old, const char *given, struct error *err)
{
    char *folder = path_join(old->repository.top, old->repository.prefix), *path = path_join(folder, given);
    char *within = path_from_top(old, path);
    bool ok = !path_exists(path) ? fail(err, "there is no such file or folder")
              : !within ? fail(err, "it is not inside %s, so both sides reach it by its absolute path",
                               old->repository.top)
                        : link_into_worktree(old, within, err);
    free(within);
    free(path);
    free(folder);
    return ok || fail_within(err, "--share %s", given);
}

static bool check_out(struct old_checkout *old, const struct old_checkout_options *options, struct error *err)
{
    bool ok = repository_changed_files(&old->repository, old->commit, &old->changed, err) &&
              worktree_add(&old->repository, old->commit, &old->worktree, err);
    for (size_t i = 0; ok && i < options->shares.count; i++)
        ok = share(old, options->shares.items[i], err);
    return ok;
}

bool old_checkout_open(struct old_checkout *old, const char *revision,
                       const struct old_checkout_options *options, const char *folder, struct error *err)
{
    *old = (struct old_checkout){ .commit = NULL };
    return repository_open(&old->repository, folder, err) &&
           (old->commit = repository_merge_base(&old->repository, revision, err)) &&
           check_out(old, options, err);
}

bool old_checkout_open_at(struct old_checkout *old, const char *commit,
                          const struct old_checkout_options *options, const char *folder, struct error *err)
{
    *old = (struct old_checkout){ .commit = xstrdup(commit) };
    return repository_open(&old->repository, folder, err) && check_out(old, options, err);
}

/* In the worktree, or with a NULL `old` in `folder`. */
static bool build(const struct old_checkout *old, const struct old_checkout_options *options,
                  const char *folder, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < options->builds.count; i++) {
        struct job job = { 0 };
        struct buf output = { 0 };
        ok = command_words(options->builds.items[i], &job.argv, err) && job_take_assignments(&job, err);
        if (old)
            old_checkout_redirect(old, &job);
        ok = ok && process_capture(&(struct process_request){ &job.argv, &job.variables, NULL,
                                                              old ? old->worktree.folder : folder },
                                   options->build_timeout, &output, err);
        buf_free(&output);
        job_free(&job);
    }
    return ok || fail_within(err, "%s does not build", old ? "the old commit" : "the working tree");
}

bool old_commit_build(const struct old_checkout *old, const struct old_checkout_options *options,
                      struct error *err)
{
    return build(old, options, NULL, err);
}

bool working_tree_build(const struct old_checkout_options *options, const char *folder, struct error *err)
{
    return build(NULL, options, folder, err);
}

bool old_checkout_build(const struct old_checkout *old, const struct old_checkout_options *options,
                        const char *folder, struct error *err)
{
    struct error later;
    bool ok = old_commit_build(old, options, err);
    return build(NULL, options, folder, ok ? err : &later) && ok;
}

void old_checkout_close(struct old_checkout *old)
{
    worktree_remove(&old->repository, &old->worktree);
    repository_close(&old->repository);
    free(old->commit);
    strlist_free(&old->changed);
    strlist_free(&old->shared);
}

static bool is_part_of_name(char byte)
{
    return isalnum((unsigned char)byte) || byte & 0x80 || (byte && strchr("._-+~@", byte));
}

/* Whether the path that starts with the checkout's top, of `length` bytes, leads into a Python environment.
 */
static bool enters_python_environment(const char *path, size_t length)
{
    bool found = false;
    while (!found && path[length] == '/') {
        length += 1 + strcspn(path + length + 1, "/: '\"");
        char *folder = xstrndup(path, length);
        found = is_python_environment(folder);
        free(folder);
    }
    return found;
}

/* The text may hold several paths, as PATH and the script of `sh -c` do. */
static char *redirect_text(const struct old_checkout *old, const char *text)
{
    const char *top = old->repository.top;
    size_t length = strlen(top);
    struct buf out = { 0 };
    for (const char *at = text; *at;) {
        bool starts = at == text || !(is_part_of_name(at[-1]) || at[-1] == '/');
        if (starts && text_starts_with(at, top) && !is_part_of_name(at[length]) &&
            !text_starts_with(at, old->worktree.top) && !enters_python_environment(at, length)) {
            buf_add_text(&out, old->worktree.top);
            at += length;
        } else {
            buf_add_char(&out, *at++);
        }
    }
    return buf_take(&out);
}

void old_checkout_redirect(const struct old_checkout *old, struct job *job)
{
    /* These belong to the user, even where the checkout is the home folder. */
    static const char *const kept[] = { "HOME", "TMPDIR", "PWD", "OLDPWD", NULL };
    for (size_t i = 0; i < job->argv.count; i++)
        replace_string(&job->argv.items[i], redirect_text(old, job->argv.items[i]));
    for (size_t i = 0; i < job->variables.count; i++)
        replace_string(&job->variables.items[i], redirect_text(old, job->variables.items[i]));
    for (char **entry = environ; *entry; entry++) {
        char *name = xstrndup(*entry, strcspn(*entry, "="));
        const char *value = job_variable(name, &job->variables, &job->unset);
        char *redirected = value && text_index(name, kept) < 0 ? redirect_text(old, value) : NULL;
        if (redirected && !text_equal(redirected, value))
            strlist_assign(&job->variables, name, redirected);
        free(redirected);
        free(name);
    }
}
