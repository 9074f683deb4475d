/* Tells whether the accounts of a folder are of one run, and chooses the one that times it best. */
#pragma once

#include "parsers/files/run_folder.h"

enum { LISTED_RUN_LIMIT = 20 };

/* Zero-initialise it. It borrows the accounts, which must not move. */
struct run_choice {
    struct chosen_run {
        struct account **accounts; /* the best first */
        size_t count;
    } runs[LISTED_RUN_LIMIT + 1];
    size_t count;
};

/* Takes a finished account. Returns false if it is of no use, and may be closed. */
bool run_choice_add(struct run_choice *choice, struct account *account);

/* The best account, with the failure that a console log of its run shows. Returns NULL if there is no run,
 * and also if there are several, which `err` then lists. */
struct account *run_choice_best(struct run_choice *choice, const char *folder, struct error *err);
void run_choice_free(struct run_choice *choice);
