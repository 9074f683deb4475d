/* The git commands that are needed to run other commits. The user's own working tree, HEAD and bisect state
 * are never touched. */
#pragma once

#include "base/strlist.h"

struct repository {
    char *top;     /* of the user's working tree */
    char *prefix;  /* from there to the folder in which the user works */
    char *scratch; /* holds our worktrees; NULL until there is one */
};

/* Call repository_close whatever the result. */
bool repository_open(struct repository *repository, const char *folder, struct error *err);
void repository_close(struct repository *repository);

/* The full hash of a commit, or NULL. The caller frees it. */
char *repository_resolve(const struct repository *repository, const char *revision, struct error *err);
bool repository_is_ancestor(const struct repository *repository, const char *older, const char *newer);

/* Where HEAD branched off from the revision, or NULL. The caller frees it. */
char *repository_merge_base(const struct repository *repository, const char *revision, struct error *err);

/* The tracked files that differ between a commit and the working tree, from the top. */
bool repository_changed_files(const struct repository *repository, const char *commit, struct strlist *files,
                              struct error *err);

/* Whether git tracks that path from the top, or anything under it. */
bool repository_tracks(const struct repository *repository, const char *path);

/* The first line of its message; "" if git cannot say. The caller frees it. */
char *repository_subject(const struct repository *repository, const char *commit);

/* The commits that may be the first bad one: `bad` and its ancestors, less `good` and theirs. The one that
 * splits them most evenly comes first. */
bool repository_suspects(const struct repository *repository, const char *bad, const struct strlist *good,
                         struct strlist *suspects, struct error *err);

struct worktree {
    char *top;
    char *folder; /* the counterpart of the folder in which the user works */
};

/* Call worktree_remove whatever the result; it also takes a worktree of all zeros. */
bool worktree_add(struct repository *repository, const char *commit, struct worktree *worktree,
                  struct error *err);
void worktree_remove(const struct repository *repository, struct worktree *worktree);
