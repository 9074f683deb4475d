/* What the rules of one format have found in a log so far. */
#pragma once

#include "parsers/closings.h"
#include "parsers/facts.h"
#include "parsers/reading_group.h"
#include "parsers/stamp.h"

/* More bars than this replace the oldest that is not the training's. */
enum { READING_GROUP_LIMIT = 32 };

/* A hit, with its place in the whole log. */
struct event {
    const struct match *match;
    double value[STEP_FIELD_COUNT]; /* NaN where the line has none */
    double arrival;
    unsigned blind_feeds;
    uint32_t date;                /* as in struct hit */
    unsigned starts, evaluations; /* so far, by the rules for every log */
    const struct capture *captures;
    struct line line;
    size_t order;
    bool superseded;
};

/* Set the first two fields and zero the rest. */
struct findings {
    const struct format *format;
    bool keeps_steps;
    size_t hits;
    struct quote signature;
    struct reading_group *groups[READING_GROUP_LIMIT];
    size_t group_count;
    struct reading_group *latest;
    struct loss loss; /* from lines without a speed */
    struct format_facts facts;
    struct closings closings;
    bool closed; /* no loss has come since the latest of them */

    /* Said by earlier lines, for the readings that follow. */
    double epoch, total_epochs;
    double announced_total;
    const struct rule *plain_rule; /* of the latest step that was not called an evaluation's */
    bool has_epoch;
    bool announces_bar, announces_launch, announces_pause;
    bool has_evaluated;
    unsigned starts, evaluations; /* as of the last reading */
    struct stamp_clock clock;
    uint32_t date;       /* the digest of the clock's */
    double evaluated_at; /* that line's stamp, or NaN */
    bool shows_training; /* some line meant MEANS_TRAINING_BAR */
    bool epoch_ended;    /* an announced epoch's bar is full */
    bool evaluating;     /* and another bar has begun since, unannounced */

    bool cut_value; /* the last line ended inside a number */
};

/* Returns how the event's reading follows the one before; ORDER_REPEAT if it has none. */
enum step_order findings_add(struct findings *findings, struct event *event);

/* The training's own readings, without evaluation bars and without the lesser of two speeds. */
struct training_groups {
    struct reading_group *groups[READING_GROUP_LIMIT];
    size_t count;
    struct reading_group *current; /* the one with the last launch; NULL if count is 0 */
    size_t readings;
};

struct training_groups findings_select(const struct findings *findings);

/* The last training loss; its order is 0 if there is none. */
const struct loss *findings_loss(const struct findings *findings);

void findings_finish(struct findings *findings);
void findings_free(struct findings *findings);
