/* What the name of a figure means: "train/loss", "tokens_per_sec", "iter time (ms)". The names are data, in
 * parsers/vocabulary/ and in the user's vocabulary/ (docs/log-formats.md). */
#pragma once

#include "base/error.h"
#include "measure/sample.h"

enum role {
    ROLE_NONE, /* a metric like any other */

    /* The figures of a row. */
    ROLE_STEP,
    ROLE_EPOCH,
    ROLE_LOSS,
    ROLE_RATE,         /* work a second */
    ROLE_STEP_TIME,    /* of one step */
    ROLE_EPOCH_TIME,   /* of one epoch */
    ROLE_TIME,         /* of a step, of the steps since the row before, or so far: its behaviour tells */
    ROLE_ELAPSED,      /* since some start */
    ROLE_CLOCK,        /* a date and time, or a Unix time */
    ROLE_DATA_TIME,    /* of a step, spent waiting for data */
    ROLE_SAMPLES_DONE, /* so far */
    ROLE_TOKENS_DONE,
    ROLE_RANK,

    /* What a run states once. */
    ROLE_TOTAL_STEPS,
    ROLE_TOTAL_EPOCHS,
    ROLE_BATCH, /* it does not say whose */
    ROLE_CARD_BATCH,
    ROLE_GLOBAL_BATCH,
    ROLE_ACCUMULATION,
    ROLE_STEP_TOKENS,
    ROLE_CARDS,

    /* Metrics that get the same name in every record. */
    ROLE_ACCURACY,
    ROLE_TFLOPS,
    ROLE_MFU,

    ROLE_IGNORED, /* no figure of the training, such as a line number */
    ROLE_PHASE,   /* its value is a word, such as "train" or "val" */
    ROLE_COUNT
};

/* What a name, or a word at the start of a line, says that the job is doing. */
enum row_phase { PHASE_UNSAID, PHASE_TRAINING, PHASE_EVALUATION, PHASE_CHORE /* loading, saving */ };

enum {
    DOUBT_UNNAMED = 3,   /* a counter without a name, or a rate with a word that is not known */
    DOUBT_PART = 6,      /* one part of a loss, such as "cls_loss" */
    DOUBT_UNKNOWN = 10,  /* of ROLE_NONE: some word is not known */
    DOUBT_RULED_OUT = 11 /* of ROLE_NONE: a word such as "remaining" or "best" rules every role out */
};

struct term {
    enum role role;
    enum row_phase phase;
    enum work work; /* that a rate counts; WORK_OTHER if the name does not say */
    double scale;   /* to seconds, or to work a second; 0 if the name has no unit */
    int scope;      /* an enum scope, or -1 if the name does not say */
    int coverage;   /* an enum coverage, or -1 likewise */
    bool averaged;  /* the name says that it is a mean */
    bool of_epoch;  /* or that it sums up an epoch */
    int doubt;      /* of two names with one role, the one with less is the surer */
};

static inline bool role_is_counter(enum role role)
{
    return role == ROLE_STEP || role == ROLE_EPOCH;
}

static inline bool role_is_time(enum role role)
{
    return role >= ROLE_STEP_TIME && role <= ROLE_CLOCK;
}

static inline bool role_is_work_done(enum role role)
{
    return role == ROLE_SAMPLES_DONE || role == ROLE_TOKENS_DONE;
}

static inline bool role_is_size(enum role role)
{
    return role >= ROLE_BATCH && role <= ROLE_CARDS;
}

static inline bool role_is_setting(enum role role)
{
    return role >= ROLE_TOTAL_STEPS && role <= ROLE_CARDS;
}

/* The roles that may make a row a step of the training. */
static inline bool role_is_figure(enum role role)
{
    return role >= ROLE_STEP && role <= ROLE_TOKENS_DONE;
}

struct vocabulary;

/* Returns NULL if one of the user's files is wrong. A loaded vocabulary serves any thread. */
struct vocabulary *vocabulary_load(struct error *err);
void vocabulary_free(struct vocabulary *vocabulary);

/* Letter case and the separators between words do not matter. */
struct term vocabulary_term(const struct vocabulary *vocabulary, const char *name, size_t length);

/* The entry with this number, in small letters and with spaces between its words; NULL past the last. */
const char *vocabulary_entry(const struct vocabulary *vocabulary, size_t number, enum role *role);

/* What every record calls a metric that the vocabulary knows; NULL for any other. */
const char *term_metric_name(const struct term *term);
