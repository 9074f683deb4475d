/* --set KEY=VALUE. A key names a line of the config, an option of the command, or a variable. */
#pragma once

#include "harness/launch/job.h"

struct override {
    char *key;
    const char *value; /* borrowed from the pair */
    bool in_config;    /* the config took it, so no job needs to */
};

struct overrides {
    struct override *items;
    size_t count;
    bool alters; /* some of them do more than choose among the runs of a sweep */
};

/* Call overrides_free whatever the result. */
bool overrides_read(const struct strlist *pairs, struct overrides *overrides, struct error *err);
void overrides_free(struct overrides *overrides);

/* Whether a --set key names the option. `epochs` names "--epochs", and `Global.epochs` "-o Global.epochs". */
bool option_is_named(const char *option, const char *key);

/* Gives the option a new value wherever argv has "KEY=old", "--KEY=old" or "--KEY old", else sets a variable.
 * False if the job has no such option and the key is no variable's name. */
bool override_apply(const struct override *override, struct job *job);

/* Adds the names that --set could have meant in this job. */
void job_add_keys(const struct job *job, struct strlist *keys);
