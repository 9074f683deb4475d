/* An account is one place where a job reported its training, with the source that reads it: a file, a
 * notebook's cell, the event files of a folder, or an MLflow run. A run's folder often has several accounts
 * of the same training. */
#pragma once

#include "parsers/source.h"

struct account_file {
    char *path;
    char *name; /* as its decoder needs it, such as "validation/events.out..." or "metrics/loss" */
};

/* Zero-initialise it. */
struct account {
    char *path; /* of its one file, or of the folder that gathers its files */
    char *home; /* the folder of the run that it tells of */
    struct account_file *files;
    size_t file_count;
    const struct source_type *type; /* of a single file, NULL until its content has told */
    void *source;

    /* Once it is finished. */
    struct evidence evidence;
    struct timeline *timeline;
};

void account_open(struct account *account, const struct source_type *type,
                  const struct source_settings *settings);
void account_finish(struct account *account);

/* Frees all of it, and zeroes it. */
void account_close(struct account *account);

/* These take a finished account. */
bool account_has_loss(const struct account *account);
bool account_tells_of_training(const struct account *account);

/* Takes over the failure of `other` if that has one, and the output that shows it. */
void account_take_failure(struct account *account, struct account *other);

/* For a source's `finish`. The account has to stay open for as long as the timeline is used. */
struct evidence account_take_evidence(struct account *account, struct timeline **timeline);

/* How well an account with this timeline, which may be NULL, can time a run. More is better. */
size_t account_merit(const struct account *account, const struct timeline *timeline);

/* Whether two finished accounts cannot tell of one run. */
bool accounts_are_of_two_runs(const struct account *one, const struct account *other);
