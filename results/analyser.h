/* The arithmetic of TIPC's analysis.py, to the last digit, so that a series begun with it can go on.
 * It reads the log's raw bytes by upstream's rules and knows nothing of log formats. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum analyser_variant {
    ANALYSER_CURRENT, /* sorts, drops 5% (at least 5) from each end, and averages */
    ANALYSER_2022,    /* a plain average */
};

/* "current" and "2022", in the order of the enum; NULL-terminated. */
extern const char *const analyser_variant_names[];

enum { ANALYSER_MODE_AS_PRINTED = -1 };

/* Start from ANALYSER_DEFAULTS. The strings are borrowed, and must outlive the analyser. */
struct analyser_settings {
    int variant; /* an enum analyser_variant */
    const char *keyword;
    const char *separator; /* NULL: white space */
    long position;         /* of the word; 0 means the word after the keyword */
    const char *range;     /* "N" or "A:B", a slice of the word; NULL for all of it */
    long skip_steps;
    long model_mode;             /* -1 to 4 */
    const char *convergence_key; /* NULL or "": none */
    const char *speed_unit;

    /* PaddleSeg's edits of the log before it is analysed. */
    bool equals_as_colon; /* each "=" reads as ": " */
    long skip_per_epoch;  /* the first lines of each "epoch: N" are left out */
};

#define ANALYSER_DEFAULTS                                                                                    \
    {                                                                                                        \
        .keyword = "ips:", .model_mode = ANALYSER_MODE_AS_PRINTED,                                           \
        .convergence_key = "loss:", .speed_unit = "images/s"                                                 \
    }

bool analyser_check_settings(const struct analyser_settings *settings, struct error *err);

struct analyser;

/* The settings must have passed analyser_check_settings. */
struct analyser *analyser_new(const struct analyser_settings *settings);
void analyser_feed(struct analyser *analyser, const char *bytes, size_t length);
void analyser_finish(struct analyser *analyser);
void analyser_free(struct analyser *analyser);

/* Whether it has enough readings so far for a result. */
bool analyser_has_enough(const struct analyser *analyser);

/* Borrows from the settings. */
struct analysis {
    double ips;
    const char *unit;
    const char *convergence_key;
    char *convergence_value; /* NULL if no line has one; the caller frees it */

    char method[160];
};

/* With too few readings it fails with a message that says how many are needed; ips is then 0 and the unit "",
 * and the rest is filled. A batch size of 0 (unknown) fails only the modes that need one. */
bool analyser_result(struct analyser *analyser, long batch_size, long cards, struct analysis *out,
                     struct error *err);
