#include "harness/telemetry/revision.h"

#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/run/capture.h"

/* git status can be this slow in a large checkout on a network disk. */
static const double git_patience_seconds = 60;

/* GitHub Actions, GitLab, Jenkins and Buildkite. */
static const char *const request_branch_variables[] = { "GITHUB_HEAD_REF",
                                                        "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME",
                                                        "CHANGE_BRANCH", NULL };
static const char *const branch_variables[] = { "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME", "BRANCH_NAME",
                                                "BUILDKITE_BRANCH", NULL };
static const char *const base_branch_variables[] = { "BENCHMARK_BASE_BRANCH",
                                                     "GITHUB_BASE_REF",
                                                     "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
                                                     "CHANGE_TARGET",
                                                     "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
                                                     NULL };

static char *first_set(const char *const *names)
{
    for (; *names; names++) {
        const char *value = variable_text(*names);
        if (value)
            return xstrdup(value);
    }
    return NULL;
}

static bool looks_like_checkout(const char *folder)
{
    char *at = xstrdup(folder);
    bool found = false;
    for (char *slash = at + strlen(at); slash && !found; slash = strrchr(at, '/')) {
        *slash = '\0';
        char *marker = xformat("%s/.git", at);
        found = path_exists(marker);
        free(marker);
    }
    free(at);
    return found;
}

struct revision_query {
    struct strlist argv;
    struct process_request request;
    struct process_tree git;
};

struct revision_query *revision_ask(const char *folder)
{
    /* One call gives the commit, the branch and whether there are changes. */
    static const char command[] =
        "git --no-optional-locks status --porcelain=v2 --branch --untracked-files=no --no-ahead-behind";
    struct revision_query *query = xcalloc(1, sizeof *query);
    strlist_split(&query->argv, command, ' ');
    query->request =
        (struct process_request){ .argv = &query->argv, .folder = folder, .discard_errors = true };
    process_tree_launch(&query->git, &query->request);
    return query;
}

static void read_status(struct revision_query *query, struct revision *revision)
{
    static const char commit_label[] = "# branch.oid ";
    static const char branch_label[] = "# branch.head ";
    const char *folder = query->request.folder;
    struct buf output = { 0 };
    struct strlist lines = { 0 };
    struct error err;
    if (process_capture_launched(&query->git, &query->request, git_patience_seconds, &output, &err))
        strlist_split(&lines, output.data, '\n');
    else if (looks_like_checkout(folder))
        revision->trouble = xformat("%s; try git status in %s", err.message, folder);

    revision->in_checkout = lines.count > 0;
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        if (text_starts_with(line, commit_label) && !text_ends_with(line, " (initial)"))
            replace_string(&revision->commit, xstrdup(line + strlen(commit_label)));
        else if (text_starts_with(line, branch_label) && !text_ends_with(line, " (detached)"))
            replace_string(&revision->branch, xstrdup(line + strlen(branch_label)));
        revision->dirty |= line[0] != '#';
    }
    strlist_free(&lines);
    buf_free(&output);
}

struct revision revision_answer(struct revision_query *query)
{
    struct revision revision = { .base_branch = first_set(base_branch_variables) };
    read_status(query, &revision);
    strlist_free(&query->argv);
    free(query);
    /* CI services check a commit out, not a branch. */
    if (!revision.branch)
        revision.branch = first_set(request_branch_variables);
    if (!revision.branch)
        revision.branch = first_set(branch_variables);
    return revision;
}

void revision_free(struct revision *revision)
{
    free(revision->branch);
    free(revision->base_branch);
    free(revision->commit);
    free(revision->trouble);
    *revision = (struct revision){ 0 };
}
