#include "harness/worktree/repository.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/terminal.h"
#include "base/text.h"
#include "harness/run/capture.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Returns the output without its last line end, or NULL. For a query, git's warnings are left out of it. */
static char *run_git(const char *folder, const char *const *words, const struct strlist *more, bool query,
                     struct error *err)
{
    /* The user's hooks are for the user's checkouts. */
    struct strlist argv = { 0 };
    strlist_split(&argv, "git -c core.hooksPath=/dev/null", ' ');
    for (; *words; words++)
        strlist_add(&argv, *words);
    if (more)
        strlist_extend(&argv, more);

    struct buf output = { 0 };
    struct process_request request = { .argv = &argv, .folder = folder, .discard_errors = query };
    bool ok = process_capture(&request, 0, &output, err);
    strlist_free(&argv);
    if (output.length && output.data[output.length - 1] == '\n')
        buf_truncate(&output, output.length - 1);
    if (ok)
        return buf_take(&output);
    buf_free(&output);
    return NULL;
}

static char *ask_git(const char *folder, const char *const *words, struct error *err)
{
    return run_git(folder, words, NULL, true, err);
}

static bool tell_git(const char *folder, const char *const *words, struct error *err)
{
    char *output = run_git(folder, words, NULL, false, err);
    bool ok = output != NULL;
    free(output);
    return ok;
}

bool repository_open(struct repository *repository, const char *folder, struct error *err)
{
    *repository = (struct repository){ 0 };
    /* In a hook these are set, and would point git, and any build that calls it, at the user's tree. */
    unsetenv("GIT_DIR");
    unsetenv("GIT_WORK_TREE");
    unsetenv("GIT_INDEX_FILE");
    /* The first call is only for git's own message on failure, which a query leaves out. */
    return (tell_git(folder, WORDS("rev-parse", "--show-toplevel"), err) &&
            (repository->top = ask_git(folder, WORDS("rev-parse", "--show-toplevel"), err)) &&
            (repository->prefix = ask_git(folder, WORDS("rev-parse", "--show-prefix"), err))) ||
           fail_within(err, "%s is not a git checkout", folder ? folder : "the working directory");
}

void repository_close(struct repository *repository)
{
    if (repository->scratch)
        rmdir(repository->scratch);
    free(repository->scratch);
    free(repository->top);
    free(repository->prefix);
}

char *repository_resolve(const struct repository *repository, const char *revision, struct error *err)
{
    char *commit = xformat("%s^{commit}", revision);
    char *hash = ask_git(repository->top, WORDS("rev-parse", "--verify", "--end-of-options", commit), err);
    free(commit);
    if (!hash)
        error_set(err, "'%s' is not a commit of %s (a shallow clone may lack it)", revision, repository->top);
    return hash;
}

bool repository_is_ancestor(const struct repository *repository, const char *older, const char *newer)
{
    struct error ignored;
    return tell_git(repository->top, WORDS("merge-base", "--is-ancestor", older, newer), &ignored);
}

char *repository_merge_base(const struct repository *repository, const char *revision, struct error *err)
{
    char *commit = repository_resolve(repository, revision, err);
    char *base = commit ? ask_git(repository->top, WORDS("merge-base", commit, "HEAD"), err) : NULL;
    if (commit && !base)
        error_set(err,
                  "'%s' and HEAD have no commit in common (in a shallow clone, run git fetch --unshallow)",
                  revision);
    free(commit);
    return base;
}

bool repository_changed_files(const struct repository *repository, const char *commit, struct strlist *files,
                              struct error *err)
{
    char *lines = ask_git(repository->top,
                          WORDS("-c", "core.quotePath=false", "--no-optional-locks", "diff", "--name-only",
                                "--no-renames", commit, "--"),
                          err);
    strlist_split(files, lines ? lines : "", '\n');
    bool ok = lines != NULL;
    free(lines);
    return ok;
}

bool repository_tracks(const struct repository *repository, const char *path)
{
    struct error untracked;
    return tell_git(repository->top, WORDS("--literal-pathspecs", "ls-files", "--error-unmatch", "--", path),
                    &untracked);
}

char *repository_subject(const struct repository *repository, const char *commit)
{
    struct error ignored;
    char *subject = ask_git(repository->top,
                            WORDS("log", "-1", "--no-show-signature", "--format=%s", commit, "--"), &ignored);
    return subject ? subject : xstrdup("");
}

bool repository_suspects(const struct repository *repository, const char *bad, const struct strlist *good,
                         struct strlist *suspects, struct error *err)
{
    char *lines = run_git(repository->top, WORDS("rev-list", "--bisect-all", bad, "--not"), good, true, err);
    if (!lines)
        return false;
    strlist_split(suspects, lines, '\n');
    for (size_t i = 0; i < suspects->count; i++)
        *strchrnul(suspects->items[i], ' ') = '\0';
    free(lines);
    return true;
}

static bool make_scratch(struct repository *repository, struct error *err)
{
    char *scratch = path_temporary("benchmark_train-worktrees-XXXXXX");
    bool ok =
        mkdtemp(scratch) || fail(err, "%s: cannot make a folder for worktrees: %s", scratch, strerror(errno));
    repository->scratch = ok ? xstrdup(scratch) : NULL;
    free(scratch);
    return ok;
}

/* A worktree's folder has the same name as the user's checkout, since dialects recognise a repository by it.
 * All worktrees have paths of one length: the size of the environment shifts a program's stack, and that can
 * change its speed. */
bool worktree_add(struct repository *repository, const char *commit, struct worktree *worktree,
                  struct error *err)
{
    *worktree = (struct worktree){ 0 };
    if (!repository->scratch && !make_scratch(repository, err))
        return false;
    worktree->top = xformat("%s/%.12s/%s", repository->scratch, commit, path_name(repository->top));
    worktree->folder = path_join(worktree->top, repository->prefix);
    return tell_git(repository->top, WORDS("worktree", "add", "--quiet", "--detach", worktree->top, commit),
                    err);
}

void worktree_remove(const struct repository *repository, struct worktree *worktree)
{
    if (!worktree->top)
        return;
    struct error err;
    if (path_exists(worktree->top) &&
        !tell_git(repository->top, WORDS("worktree", "remove", "--force", "--force", worktree->top), &err))
        print_warning("%s is left behind: %s", worktree->top, err.message);
    char *parent = path_folder(worktree->top);
    rmdir(parent);
    free(parent);
    free(worktree->top);
    free(worktree->folder);
    *worktree = (struct worktree){ 0 };
}
