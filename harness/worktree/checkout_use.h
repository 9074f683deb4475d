/* Whether the old side of a comparison reads code from the user's checkout, or writes there.
 *
 * The kernel does not say which process opened a file, and an editor or a log may be busy in the checkout
 * too. So the job is accused only of what happens in each of two starts, and not while it is not running. */
#pragma once

#include "harness/worktree/file_watch.h"
#include "harness/worktree/old_checkout.h"

/* What any process did in the user's checkout during one start. Paths are from its top, each listed once. */
struct checkout_use {
    struct strlist modules;  /* Python files that were opened */
    struct strlist new_code; /* opened files that differ from the old commit's, or that were built there */
    struct strlist written;
};

struct checkout_use checkout_use_of(const struct old_checkout *old, struct file_watch *watch);
bool checkout_use_is_empty(const struct checkout_use *use);
void checkout_use_free(struct checkout_use *use);

/* Fails, and names the file, if the job read new code or wrote in both starts. To rule out other processes,
 * it first watches the checkout for up to `seconds`. Give the time that the two starts took together: a
 * process that came at regular times in both will then come again. */
bool checkout_use_check(const struct old_checkout *old, const struct checkout_use *first,
                        const struct checkout_use *second, double seconds, struct error *err);

/* By its name. */
bool is_shared_library(const char *path);
