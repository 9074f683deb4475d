/* Finds the accounts in a folder by the names of its files. */
#pragma once

#include "parsers/files/account.h"

enum { FOLDER_DEPTH_LIMIT = 8, FOLDER_ENTRY_LIMIT = 200000 };

/* Zero-initialise it. */
struct account_list {
    struct account *items;
    size_t count;
    char *unread; /* a binary file that seems to hold the run, such as a .wandb; or NULL */
};

/* A path that is no folder gives one account. None is opened. */
bool accounts_find(const char *path, struct account_list *accounts, struct error *err);
void account_list_free(struct account_list *accounts);

/* A folder also holds data sets and vocabularies, which may be large. This tells them by a file's start. */
bool may_tell_of_training(const struct source_type *type, const char *start, size_t length);
