#include "harness/launch/job.h"

#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/regex.h"
#include "base/text.h"

static bool lists_equal(const struct strlist *left, const struct strlist *right)
{
    for (size_t i = 0; i < left->count && i < right->count; i++)
        if (!text_equal(left->items[i], right->items[i]))
            return false;
    return left->count == right->count;
}

bool jobs_equal(const struct job *left, const struct job *right)
{
    return lists_equal(&left->argv, &right->argv) && lists_equal(&left->variables, &right->variables);
}

void job_free(struct job *job)
{
    strlist_free(&job->argv);
    strlist_free(&job->variables);
    strlist_free(&job->unset);
    free(job->folder);
    *job = (struct job){ 0 };
}

bool job_mentions(const struct job *job, const char *const *programs)
{
    struct strlist words = { 0 };
    for (size_t i = 0; i < job->argv.count; i++)
        strlist_split(&words, job->argv.items[i], ' ');
    bool found = false;
    for (size_t i = 0; i < words.count && !found; i++)
        found = text_index(path_name(words.items[i]), programs) >= 0;
    strlist_free(&words);
    return found;
}

bool job_has_remote_client(const struct job *job)
{
    static const char *const clients[] = { "ssh", "pdsh", "srun", "docker", "podman", "kubectl", NULL };
    return job_mentions(job, clients);
}

bool is_variable_name(const char *name)
{
    return regex_find("\\A[A-Za-z_]\\w*\\z", name, NULL);
}

bool job_take_assignments(struct job *job, struct error *err)
{
    struct strlist words = job->argv;
    job->argv = (struct strlist){ 0 };
    for (size_t i = 0; i < words.count; i++) {
        char *name = xstrndup(words.items[i], strcspn(words.items[i], "="));
        const char *rest = words.items[i] + strlen(name);
        if (!job->argv.count && *rest && is_variable_name(name))
            strlist_assign(&job->variables, name, rest + 1);
        else
            strlist_add(&job->argv, words.items[i]);
        free(name);
    }
    strlist_free(&words);
    return job->argv.count || fail(err, "there is no command to run, only variables");
}
