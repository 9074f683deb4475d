/* Which code a run measured, from git and from what a CI service says of its job. */
#pragma once

#include <stdbool.h>

/* What is unknown is NULL. */
struct revision {
    char *branch;
    char *base_branch; /* of a pull or merge request */
    char *commit;
    char *trouble; /* why git said nothing of a folder that is in a checkout */
    bool in_checkout;
    bool dirty; /* tracked files differ from the commit */
};

/* Starts git, which works on while the caller does something else. `folder` is absolute, need not be a
 * checkout, and is borrowed until revision_answer, which frees the query. */
struct revision_query *revision_ask(const char *folder);
struct revision revision_answer(struct revision_query *query);
void revision_free(struct revision *revision);
