#include "harness/launch/job.h"

#include <stdlib.h>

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
