/* Keeps the rows that may be a training's steps until it is clear what their figures mean: 8 bytes a figure.
 * Rows with the same counters make a series, and a series has a track of values for each of its columns. */
#pragma once

#include "measure/evidence.h"
#include "parsers/rows/name_index.h"
#include "parsers/rows/row.h"
#include "parsers/rows/runtimes.h"
#include "parsers/size_history.h"
#include "parsers/stamp.h"

enum { SERIES_LIMIT = 512, TRACK_LIMIT = 48 };

/* What a row has beside its cells. The named columns follow. */
enum {
    COLUMN_NONE, /* a name past the limit */
    COLUMN_STAMP,
    COLUMN_INDEX,
    COLUMN_EARLIER_EPOCH, /* the latest that a row of its own has stated */
    COLUMN_EARLIER_STEP,  /* likewise, for a row without a counter, as where each figure has a line */
    COLUMN_ORDER,         /* of the row in the file; a row with an index has its time instead */
    COLUMN_ARRIVAL,
    COLUMN_ABSENCES,
    COLUMN_RANK,
    COLUMN_EVALUATING, /* the seconds of an evaluation that a step's own row gives */
    COLUMN_TRAINING,   /* 1 where a bar is called the training's */
    COLUMN_ANNOUNCED,  /* 1 where a bar directly follows a line such as "Evaluating" */
    COLUMN_SET_ASIDE,  /* 1 where the row is an evaluation's, although it looks like the training's */
    FIRST_NAMED_COLUMN
};

struct column {
    const char *name;
    struct term term;
    size_t latest_row;   /* that had it, from 1: a name that a row has twice counts once */
    size_t metric_at[2]; /* 1 + its place among the metrics, in a training's row and in an evaluation's */
    struct stamp_clock *dates;
};

struct track {
    uint32_t column;
    bool is_total; /* it has the column's totals: the 100 of "5/100" */
    const char *name;
    struct term term; /* with the scale and role that its values show, where they show any */
    double *values;   /* in seconds or work a second, where the scale is known. A printed nan is infinite */
    size_t length, capacity;
    size_t known;
    float resolution; /* the finest */
    bool has_fractions;
    struct cell last;
    size_t bad_since; /* the line where the present run of nan or inf began */
};

struct series {
    uint64_t key;
    size_t count;
    struct track *tracks[TRACK_LIMIT];
    size_t track_count;
    bool bar, indexed;
    bool only_results; /* its rows have a counter and give an evaluation's results, but no training's */
    bool says_training, has_metrics, has_loss;
    double first_order, last_order;
    double counters; /* a digest of the last row's, to tell a repeat */
};

enum mark_kind {
    MARK_EVALUATION,
    MARK_HEADING, /* the next figures came after a line that names an evaluation, with no results between */
    MARK_LAUNCH,
    MARK_START,    /* words of a start-up */
    MARK_SETTINGS, /* a batch size or the like, outside the steps' rows */
    MARK_KINDS
};

/* Something that happened between the rows. Unknown numbers are NaN. */
struct mark {
    double order;
    double stamp, elapsed, step, epoch, work_done;
};

struct marks {
    struct mark *items;
    size_t count;
    bool unsorted;
};

/* Set `vocabulary`, zero the rest, and call ledger_open. */
struct ledger {
    const struct vocabulary *vocabulary;
    struct name_index names;
    struct column *columns;
    size_t column_count;
    struct series *series[SERIES_LIMIT];
    size_t series_count;
    bool is_full, has_loss;
    bool announces_evaluation; /* no figure has come since a line that names one */
    size_t heading_line;       /* likewise, but it may have numbers, as "Validating epoch 3" has; else 0 */

    size_t rows;
    size_t last_kept; /* the row that last went into a series */
    double epoch;
    struct row step; /* the `step` and `time` of the latest row with a step by name */
    struct marks marks[MARK_KINDS];
    struct runtimes runtimes;
    struct statement statements[ROLE_COUNT];
    struct size_history sizes;
    double measured_after; /* the order at which the launch before the measured one ends; else 0 */
    double measured_until; /* the order at which the measured launch ends, if a later one follows; else 0 */
    bool passes_are_launches; /* a count that starts again with no epoch beside it starts a launch (passes.h)
                               */
    struct named_numbers metrics;
};

void ledger_open(struct ledger *ledger);
void ledger_free(struct ledger *ledger);

uint32_t ledger_column(struct ledger *ledger, const char *name, size_t length);

/* Returns whether the row looks like a further step of the training. */
bool ledger_add(struct ledger *ledger, const struct row *row);

/* Keeps where a size was stated, and ignores any other cell. */
void ledger_note_size(struct ledger *ledger, const struct cell *cell, double order, bool on_step);

/* 0 if the setting is not stated, or in two ways. */
double ledger_stated(const struct ledger *ledger, enum role role);

/* The marks must be sorted before the last one after `from` and up to `to` is looked for. It may be NULL. */
void ledger_sort_marks(struct ledger *ledger);
const struct mark *ledger_mark_between(const struct ledger *ledger, enum mark_kind kind, double from,
                                       double to);

/* The same for the stretch after one of a series' rows, up to another. */
bool series_has_mark(const struct ledger *ledger, const struct series *series, enum mark_kind kind,
                     size_t from, size_t to);

/* Whether the words or the settings of a start-up came in that stretch. */
bool series_starts_up(const struct ledger *ledger, const struct series *series, size_t from, size_t to);

/* Sets or clears COLUMN_SET_ASIDE for the rows from `first` up to `end`. */
void series_set_aside(const struct ledger *ledger, struct series *series, size_t first, size_t end,
                      bool aside);

/* NULL if the series has none. */
const struct track *series_track(const struct series *series, uint32_t column, bool is_total);

/* The first track with this role that the file itself names, or NULL. */
const struct track *series_first_of_role(const struct series *series, enum role role);

/* NaN where the row has no value, and for no track. */
static inline double track_at(const struct track *track, size_t row)
{
    return track && row < track->length ? track->values[row] : NAN;
}

/* The track that puts a series' rows in order among the marks. */
const struct track *series_order(const struct series *series);
