/* A PCRE2 pattern whose named groups are fields of a log line (docs/log-formats.md). In its source, {NAME}
 * stands for a group NAME that holds a number. */
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdatomic.h>

#include "base/error.h"

enum field {
    /* Numbers of a step, read for every line. */
    FIELD_SPEED,
    FIELD_LOSS,
    FIELD_STEP,
    FIELD_TOTAL_STEPS,
    FIELD_EPOCH,
    FIELD_TOTAL_EPOCHS,
    FIELD_WORK,
    FIELD_STEP_TIME,
    FIELD_DATA_TIME,
    FIELD_MEAN,
    FIELD_ELAPSED,
    FIELD_ELAPSED_MS,
    FIELD_REMAINING,
    FIELD_STAMP,
    FIELD_RANK,
    STEP_FIELD_COUNT,

    /* Facts, of which only the last value counts. */
    FIELD_CARDS = STEP_FIELD_COUNT,
    FIELD_CARD_BATCH,
    FIELD_GLOBAL_BATCH,
    FIELD_SAMPLES_DONE,
    FIELD_STEP_TOKENS,
    FIELD_EPOCH_SAMPLES,
    FIELD_SUMMED_STEPS,
    FIELD_DEVICE_TYPE,
    FIELD_DEVICE_NAME,
    FIELD_FRAME_VERSION,
    FIELD_FRAME_COMMIT,

    FIELD_UNIT,
    FIELD_LAYER,
    FIELD_KEY,
    FIELD_VALUE,
    FIELD_SETTING,
    FIELD_WARNING,
    FIELD_CARD_FACTOR,
    FIELD_METRIC, /* a group of any other name */
};

enum field field_of_name(const char *name);

enum { PATTERN_GROUP_LIMIT = 64 };

struct group {
    uint32_t number;
    enum field field;
    const char *name;
};

/* Set `source`, which is borrowed, and zero the rest. */
struct pattern {
    const char *source;
    atomic_bool ready;
    pcre2_code *code;     /* NULL if it does not compile */
    struct group *groups; /* in the order of the source */
    size_t group_count;
    bool tells_digits_apart; /* it may treat two lines of one shape (vector.h) differently */
};

/* Compiles the pattern, once, on whichever thread comes first. `err` may be NULL. */
bool pattern_compile(struct pattern *pattern, struct error *err);

/* For a compiled pattern. */
bool pattern_has_field(const struct pattern *pattern, enum field field);

void pattern_free(struct pattern *pattern);
