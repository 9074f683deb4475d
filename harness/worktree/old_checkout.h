/* An earlier commit in a worktree of its own, set up to run beside the user's working tree (docs/ab.md). */
#pragma once

#include "base/options.h"
#include "harness/launch/job.h"
#include "harness/worktree/repository.h"

struct old_checkout_options {
    struct strlist builds; /* commands */
    struct strlist shares; /* untracked paths, from the folder in which the user works */
    double build_timeout;  /* of each command; 0 for none */
};

/* --build and --share, for that struct. */
extern const struct option_row old_checkout_option_rows[];

/* What to tell the user when the old commit's job fails. */
extern const char worktree_advice[];

struct old_checkout {
    struct repository repository;
    struct worktree worktree;
    char *commit;
    struct strlist changed; /* the files that differ in the working tree, from its top */
    struct strlist shared;  /* likewise from the top */
};

/* Checks out the merge base of the revision and HEAD, and links the shared paths. `folder` is where the user
 * works, or NULL. Call old_checkout_close whatever the result. */
bool old_checkout_open(struct old_checkout *old, const char *revision,
                       const struct old_checkout_options *options, const char *folder, struct error *err);

/* The same for exactly this commit. */
bool old_checkout_open_at(struct old_checkout *old, const char *commit,
                          const struct old_checkout_options *options, const char *folder, struct error *err);

/* Runs the build commands in the worktree. Follow it with working_tree_build. */
bool old_commit_build(const struct old_checkout *old, const struct old_checkout_options *options,
                      struct error *err);

/* Runs the build commands in the user's working tree, in `folder` or else the working directory. */
bool working_tree_build(const struct old_checkout_options *options, const char *folder, struct error *err);

/* Runs them in the old commit's worktree, and then in the working tree even if that failed. So whatever a
 * build installs is the user's at the end. */
bool old_checkout_build(const struct old_checkout *old, const struct old_checkout_options *options,
                        const char *folder, struct error *err);
void old_checkout_close(struct old_checkout *old);

/* Points every path of the user's checkout in the job's words and environment at the worktree. */
void old_checkout_redirect(const struct old_checkout *old, struct job *job);

/* The worktree's counterpart of a file of the user's checkout, or NULL if it has none. */
char *old_checkout_counterpart(const struct old_checkout *old, const char *path);
