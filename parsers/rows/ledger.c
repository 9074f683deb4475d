#include "parsers/rows/ledger.h"

#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "base/text.h"

/* A few warnings may come between a heading and the first step. With more lines, it was part of a config. */
enum { HEADING_REACH = 12 };

/* What a row holds, all cells taken together. */
struct contents {
    enum row_phase phase;
    bool has_counter, has_loss, has_speed, has_named_speed, has_figure, has_metric, has_setting;
    bool has_named_step;
    bool has_result;   /* of an evaluation */
    bool has_score;    /* a loss, an accuracy or another number with a fraction */
    bool only_results; /* they alone make it an evaluation's row, beside the training's counters */
    bool has_training; /* a name says "train" */
    uint64_t key;
    double counters;
    struct mark place;
};

void ledger_open(struct ledger *ledger)
{
    static const struct {
        const char *name;
        enum role role;
        int doubt;
    } built_in[FIRST_NAMED_COLUMN] = {
        [COLUMN_NONE] = { "" },
        [COLUMN_STAMP] = { "the time stamps", ROLE_CLOCK },
        [COLUMN_INDEX] = { "the file's step", ROLE_STEP, 1 },
        [COLUMN_EARLIER_STEP] = { "the step", ROLE_STEP, DOUBT_UNNAMED - 1 },
        [COLUMN_EARLIER_EPOCH] = { "the epoch", ROLE_EPOCH, DOUBT_UNNAMED },
    };
    for (size_t i = 0; i < FIRST_NAMED_COLUMN; i++)
        *ARRAY_PUSH(ledger->columns, ledger->column_count) = (struct column){
            built_in[i].name,
            { built_in[i].role, .work = WORK_OTHER, .scope = -1, .coverage = -1, .doubt = built_in[i].doubt },
        };
    ledger->columns[COLUMN_STAMP].term.scale = 1;
    ledger->epoch = NAN;
    ledger->step = row_blank();
}

uint32_t ledger_column(struct ledger *ledger, const char *name, size_t length)
{
    long found = name_index_find(&ledger->names, name, length);
    if (found >= 0)
        return (uint32_t)found + FIRST_NAMED_COLUMN;
    struct term term = vocabulary_term(ledger->vocabulary, name, length);
    if (ledger->column_count >= (term.role ? KNOWN_COLUMN_LIMIT : COLUMN_LIMIT))
        return COLUMN_NONE;
    size_t number = name_index_add(&ledger->names, name, length);
    *ARRAY_PUSH(ledger->columns, ledger->column_count) =
        (struct column){ ledger->names.names.items[number], term };
    return (uint32_t)number + FIRST_NAMED_COLUMN;
}

static uint64_t mixed(uint64_t number)
{
    number = (number + 1) * 0x9e3779b97f4a7c15U;
    return number ^ number >> 29;
}

/* A percentage, such as "losses: 40%" of games played, is neither a loss nor a time. */
static bool is_training_figure(const struct term *term, const struct cell *cell)
{
    return role_is_figure(term->role) && term->phase <= PHASE_TRAINING && !cell->is_percent;
}

static void note_place(struct mark *place, enum role role, const struct cell *cell)
{
    double *field = role == ROLE_STEP                         ? &place->step
                    : role == ROLE_EPOCH                      ? &place->epoch
                    : role >= ROLE_TIME && role <= ROLE_CLOCK ? &place->elapsed
                    : role_is_work_done(role)                 ? &place->work_done
                                                              : NULL;
    if (field && isnan(*field))
        *field = cell->value;
}

static struct contents contents_of(const struct ledger *ledger, const struct row *row, double order)
{
    struct contents has = { row->phase, .place = { order, row->time, NAN, row->step, NAN, NAN } };
    uint64_t first_figure = 0, work_done = 0;
    for (size_t i = 0; i < row->count; i++) {
        const struct cell *cell = &row->cells[i];
        const struct term *term = &ledger->columns[cell->column].term;
        bool is_counter = role_is_counter(term->role);
        if (cell->is_phase)
            has.phase = (enum row_phase)cell->value;
        else if (is_counter && !has.has_counter && !has.has_loss && term->phase > has.phase)
            has.phase = term->phase;
        has.has_result |=
            term->phase == PHASE_EVALUATION && (term->role < ROLE_RANK || term->role == ROLE_ACCURACY);
        has.has_training |= term->phase == PHASE_TRAINING;
        has.has_metric |= term->role == ROLE_NONE || (term->role >= ROLE_ACCURACY && term->role <= ROLE_MFU);
        has.has_setting |= role_is_setting(term->role) && term->phase <= PHASE_TRAINING;
        has.has_score |=
            term->role == ROLE_LOSS || term->role == ROLE_ACCURACY || cell->value != floor(cell->value);
        if (!is_training_figure(term, cell))
            continue;
        note_place(&has.place, term->role, cell);
        has.has_figure = true;
        has.has_counter |= is_counter;
        if (term->role == ROLE_STEP && term->doubt < DOUBT_UNNAMED && (!has.has_named_step || !term->doubt))
            has.place.step = cell->value;
        has.has_named_step |= term->role == ROLE_STEP && term->doubt < DOUBT_UNNAMED;
        has.has_loss |= term->role == ROLE_LOSS;
        has.has_speed |= term->role >= ROLE_RATE && term->role <= ROLE_TIME;
        has.has_named_speed |= term->role >= ROLE_RATE && term->role < ROLE_TIME;
        has.key += is_counter ? mixed(cell->column) + (!row->bar && cell->total > 0 ? 4 : 0) : 0;
        has.counters = is_counter ? has.counters * 1021 + cell->value + cell->total : has.counters;
        work_done += role_is_work_done(term->role) ? mixed(cell->column) : 0;
        first_figure = first_figure ? first_figure : mixed(cell->column);
    }
    has.key = (has.has_counter ? has.key : work_done ? work_done : first_figure) + row->bar;

    /* A time beside an evaluation's results, and no training's, may well be the evaluation's. */
    bool stands_alone = has.has_speed && (has.has_training || row->bar || !has.has_counter);
    if (has.has_result && !has.has_loss && !stands_alone && has.phase != PHASE_CHORE) {
        has.only_results = has.phase != PHASE_EVALUATION && has.has_counter && !row->bar && isnan(row->step);
        has.key += has.only_results ? 2 : 0;
        has.phase = PHASE_EVALUATION;
    }
    return has;
}

static void add_mark(struct ledger *ledger, enum mark_kind kind, struct mark mark, bool indexed)
{
    struct marks *marks = &ledger->marks[kind];
    struct mark *last = marks->count ? &marks->items[marks->count - 1] : NULL;

    /* Marks with no step between them are merged into the last. It keeps an earlier one's step and epoch
     * if it has none. */
    if (last && (indexed ? last->order == mark.order : last->order > (double)ledger->last_kept)) {
        bool has_place = !isnan(mark.step) || !isnan(mark.epoch) || !isnan(mark.work_done);
        *last = has_place ? mark : (struct mark){ mark.order, mark.stamp,  mark.elapsed,
                                                  last->step, last->epoch, last->work_done };
        return;
    }
    marks->unsorted |= last && mark.order < last->order;
    *ARRAY_PUSH(marks->items, marks->count) = mark;
}

static struct track *track_for(const struct ledger *ledger, struct series *series, uint32_t column,
                               bool is_total)
{
    for (size_t i = 0; i < series->track_count; i++)
        if (series->tracks[i]->column == column && series->tracks[i]->is_total == is_total)
            return series->tracks[i];
    const struct column *known = &ledger->columns[column];
    if (series->track_count >= (size_t)TRACK_LIMIT / (known->term.doubt >= DOUBT_PART ? 2 : 1))
        return NULL;
    struct track *track = series->tracks[series->track_count++] = xmalloc(sizeof *track);
    *track = (struct track){ column, is_total, known->name, known->term, .resolution = INFINITY };
    return track;
}

/* 20250301100007 is too large for a Unix time in milliseconds, and too small for one in microseconds. */
static double unix_time_if_date(double digits)
{
    if (!(digits > 2e13 && digits < 2.1e13))
        return digits;
    int parts[6];
    long long rest = (long long)digits;
    for (size_t i = 0; i < COUNT_OF(parts); i++, rest /= 100)
        parts[i] = (int)(i + 1 < COUNT_OF(parts) ? rest % 100 : rest);
    return (double)timegm(&(struct tm){ .tm_sec = parts[0],
                                        .tm_min = parts[1],
                                        .tm_hour = parts[2],
                                        .tm_mday = parts[3],
                                        .tm_mon = parts[4] - 1,
                                        .tm_year = parts[5] - 1900 });
}

static void put(const struct ledger *ledger, struct series *series, const struct cell *cell, bool is_total,
                size_t line)
{
    struct track *track = track_for(ledger, series, cell->column, is_total);
    if (!track || track->length > series->count)
        return;
    while (track->length < series->count)
        *ARRAY_ROOM(track->values, track->length, track->capacity) = NAN;
    bool has_own_unit = cell->scale > 0 && track->term.role != ROLE_RATE;
    if (has_own_unit && !track->known)
        track->term.scale = 1;
    if (cell->is_date)
        track->term.role = ROLE_CLOCK;
    double scale = has_own_unit ? cell->scale : track->term.scale > 0 ? track->term.scale : 1;
    double value = is_total ? cell->total : cell->value * scale;
    value = role_is_time(track->term.role) ? unix_time_if_date(value) : value;
    if (!isfinite(value) && (!track->known || isfinite(track->last.value)))
        track->bad_since = line;
    *ARRAY_ROOM(track->values, track->length, track->capacity) = isfinite(value)                 ? value
                                                                 : track->term.role == ROLE_LOSS ? INFINITY
                                                                                                 : NAN;
    track->known += isfinite(value) || track->term.role == ROLE_LOSS;
    if (cell->resolution * scale < track->resolution)
        track->resolution = (float)(cell->resolution * scale);
    track->has_fractions |=
        cell->value != floor(cell->value) || (cell->resolution > 0 && cell->resolution < 1);
    track->last = *cell;
}

static void put_beside(const struct ledger *ledger, struct series *series, uint32_t column, double value,
                       float resolution)
{
    if (!isnan(value))
        put(ledger, series, &(struct cell){ column, resolution, value }, false, 0);
}

static struct series *series_for(struct ledger *ledger, uint64_t key, const struct row *row, double order)
{
    for (size_t i = 0; i < ledger->series_count; i++)
        if (ledger->series[i]->key == key)
            return ledger->series[i];
    ledger->is_full |= ledger->series_count == SERIES_LIMIT;
    if (ledger->is_full)
        return NULL;
    struct series *series = ledger->series[ledger->series_count++] = xmalloc(sizeof *series);
    *series = (struct series){ key, .bar = row->bar, .indexed = !isnan(row->step), .first_order = order,
                               .counters = NAN };
    return series;
}

/* Returns whether it is no repeat of the series' last row. */
static bool keep(struct ledger *ledger, const struct row *row, const struct contents *has)
{
    bool indexed = !isnan(row->step);
    struct series *series =
        series_for(ledger, indexed ? ~mixed(row->cells->column) : has->key, row, has->place.order);
    if (!series)
        return false;
    put_beside(ledger, series, COLUMN_STAMP, row->time, row->time_resolution);
    if (!indexed && !has->has_counter && isnan(has->place.work_done)) {
        put_beside(ledger, series, COLUMN_EARLIER_STEP, ledger->step.step, 1);
        put_beside(ledger, series, COLUMN_STAMP, ledger->step.time, ledger->step.time_resolution);
    }
    put_beside(ledger, series, COLUMN_INDEX, row->step, 1);
    put_beside(ledger, series, COLUMN_ORDER, indexed && !isnan(row->time) ? NAN : has->place.order, 1);
    put_beside(ledger, series, COLUMN_ARRIVAL, row->arrival, 0);
    put_beside(ledger, series, COLUMN_ABSENCES,
               isnan(row->arrival) || !row->absences ? NAN : (double)row->absences, 1);
    put_beside(ledger, series, COLUMN_RANK, row->rank, 1);
    if (row->bar && (has->phase == PHASE_TRAINING || has->has_training))
        put_beside(ledger, series, COLUMN_TRAINING, 1, 1);
    if (row->bar && ledger->announces_evaluation)
        put_beside(ledger, series, COLUMN_ANNOUNCED, 1, 1);
    put_beside(ledger, series, COLUMN_EARLIER_EPOCH,
               indexed || !isnan(has->place.epoch) ? NAN : ledger->epoch, 1);
    for (size_t i = 0; i < row->count; i++) {
        const struct cell *cell = &row->cells[i];
        const struct term *term = &ledger->columns[cell->column].term;
        if (term->role == ROLE_TIME && term->phase == PHASE_EVALUATION)
            put_beside(ledger, series, COLUMN_EVALUATING,
                       cell->value * (cell->scale > 0 || !term->scale ? 1 : term->scale), 0);
        if (term->role == ROLE_RANK)
            put_beside(ledger, series, COLUMN_RANK, cell->value, 1);
        if (is_training_figure(term, cell) || term->role == ROLE_TOTAL_STEPS)
            put(ledger, series, cell, false, row->line);
        if (is_training_figure(term, cell) && cell->total > 0 && role_is_counter(term->role))
            put(ledger, series, cell, true, row->line);
    }
    series->count++;
    series->last_order = has->place.order;
    series->says_training |= has->phase == PHASE_TRAINING || has->has_training;
    series->only_results = has->only_results;
    series->has_metrics |= has->has_metric;
    series->has_loss |= has->has_loss;
    ledger->has_loss |= has->has_loss;
    ledger->last_kept = ledger->rows;

    double counters = indexed ? row->step : has->has_counter ? has->counters : NAN;
    bool is_new = counters != series->counters;
    series->counters = counters;
    return is_new;
}

/* "Val Acc" becomes "val_acc". The caller frees it. */
static char *metric_name(const struct column *column, const struct cell *cell, bool evaluating)
{
    const char *usual = term_metric_name(&column->term);

    /* A small MFU without a per cent sign may be a share or a percentage. */
    if (!usual || (column->term.role == ROLE_MFU && !cell->is_percent && cell->value <= 1))
        usual = column->name;
    char *name = xformat("%s%s", evaluating && column->term.phase != PHASE_EVALUATION ? "val_" : "", usual);
    bool is_phrase = strchr(name, ' ') != NULL;
    if (text_ends_with(name, " is"))
        name[strlen(name) - strlen(" is")] = '\0';
    for (char *at = name; is_phrase && *at; at++)
        *at = (char)(*at == ' ' ? '_' : *at >= 'A' && *at <= 'Z' ? *at | ' ' : *at);
    return name;
}

static void note_metric(struct ledger *ledger, struct column *column, const struct cell *cell,
                        bool evaluating)
{
    size_t *at = &column->metric_at[evaluating];
    if (*at && column->term.role != ROLE_MFU) {
        if (*at <= ledger->metrics.count)
            ledger->metrics.items[*at - 1].value = cell->value;
        return;
    }
    char *name = metric_name(column, cell, evaluating);
    named_numbers_set(&ledger->metrics, name, strlen(name), cell->value);
    for (*at = 1; *at <= ledger->metrics.count && strcmp(ledger->metrics.items[*at - 1].name, name) != 0;)
        ++*at;
    *at = *at <= ledger->metrics.count ? *at : SIZE_MAX;
    free(name);
}

_Static_assert(ROLE_CARDS - ROLE_BATCH == SIZE_CARDS, "the roles of sizes are in the order of their kinds");

static bool is_stated_setting(const struct term *term, double value)
{
    /* One card is what many programs state before they know better. */
    return role_is_setting(term->role) && term->phase <= PHASE_TRAINING && value >= 1 && value < 1e15 &&
           !(term->role == ROLE_CARDS && value == 1);
}

void ledger_note_size(struct ledger *ledger, const struct cell *cell, double order, bool on_step)
{
    const struct term *term = &ledger->columns[cell->column].term;
    if (role_is_size(term->role) && is_stated_setting(term, cell->value))
        size_history_add(&ledger->sizes, (enum size_kind)(term->role - ROLE_BATCH), cell->value, order,
                         on_step);
}

static bool is_metric(const struct term *term, const struct cell *cell, bool evaluating)
{
    if (term->doubt == DOUBT_RULED_OUT && cell->scale > 0) /* a forecast, such as "eta 0:08:17" */
        return false;
    if (term->role == ROLE_NONE && !term->doubt && cell->is_percent) /* progress, as in "Training: 45%" */
        return false;
    bool is_other_loss = evaluating || term->phase == PHASE_EVALUATION || term->doubt >= DOUBT_PART;
    return term->role == ROLE_NONE || term->role == ROLE_ACCURACY ||
           (term->role == ROLE_LOSS && is_other_loss);
}

/* A config has names such as "eval_interval" too. Results come after a step, and are seldom whole. */
static bool may_be_setting(const struct ledger *ledger, const struct term *term, const struct cell *cell,
                           const struct contents *has)
{
    return term->role == ROLE_NONE && !has->has_figure && (!ledger->has_loss || cell->resolution >= 1);
}

/* Takes the metrics and the settings. A number is most often a config's, unless it stands beside a loss or
 * among an evaluation's few results, or comes again beside a counter or a speed. */
static void note_rest(struct ledger *ledger, const struct row *row, const struct contents *has)
{
    enum { FEW_RESULTS = 24 };
    bool evaluating = has->phase == PHASE_EVALUATION, indexed = !isnan(row->step);
    bool on_step = !evaluating && (indexed || (has->has_counter && has->has_loss));
    bool is_sure = indexed || has->has_loss || (has->has_result && row->count <= FEW_RESULTS);
    bool is_likely = has->has_counter || has->has_speed || has->has_result;
    for (size_t i = 0; has->phase != PHASE_CHORE && i < row->count; i++) {
        const struct cell *cell = &row->cells[i];
        struct column *column = &ledger->columns[cell->column];
        const struct term *term = &column->term;
        if (cell->column == COLUMN_NONE || column->latest_row == ledger->rows)
            continue;
        bool comes_again = column->latest_row > 0;
        column->latest_row = ledger->rows;

        if (is_stated_setting(term, cell->value) && row->phase != PHASE_EVALUATION) {
            statement_add(&ledger->statements[term->role], cell->value, on_step);
            ledger_note_size(ledger, cell, has->place.order, on_step);
        } else if (term->role == ROLE_TFLOPS || term->role == ROLE_MFU ||
                   (is_metric(term, cell, evaluating) && (is_sure || (is_likely && comes_again)) &&
                    (indexed || !may_be_setting(ledger, term, cell, has)))) {
            note_metric(ledger, column, cell, evaluating);
        }
    }
}

static bool closes(const struct ledger *ledger, const struct row *row)
{
    for (size_t i = 0; i < row->count; i++)
        if (text_equal(ledger->columns[row->cells[i].column].name, "train_runtime"))
            return true;
    return false;
}

static bool add_one(struct ledger *ledger, const struct row *row)
{
    bool indexed = !isnan(row->step);
    ledger->rows++;
    struct contents has =
        contents_of(ledger, row, indexed && !isnan(row->time) ? row->time : (double)ledger->rows);
    bool after_launch =
        row->after_launch || (!indexed && has.has_loss && has.has_counter && ledger->runtimes.closing &&
                              !ledger->runtimes.is_training && !closes(ledger, row));
    if (after_launch || row->after_start)
        add_mark(ledger, after_launch ? MARK_LAUNCH : MARK_START, has.place, indexed);
    if (has.has_setting && !has.has_figure && !indexed && has.phase <= PHASE_TRAINING)
        add_mark(ledger, MARK_SETTINGS, has.place, indexed);
    note_rest(ledger, row, &has);
    ledger->runtimes.is_training |= has.has_loss && has.has_counter;
    for (size_t i = 0; (has.has_result || has.has_training) && i < row->count; i++)
        runtimes_note(&ledger->runtimes, ledger->columns[row->cells[i].column].name, row->cells[i].value);

    /* A bar shows the last evaluation's results all the time. */
    if (has.phase == PHASE_EVALUATION || (has.has_result && !row->bar))
        add_mark(ledger, MARK_EVALUATION, has.place, indexed);
    if (has.only_results)
        keep(ledger, row, &has);
    if (has.phase == PHASE_EVALUATION)
        ledger->announces_evaluation = !row->count && !row->bar;
    if (has.phase == PHASE_EVALUATION || (has.has_score && !has.has_counter))
        ledger->heading_line = has.has_score || row->bar ? 0 : row->line;
    if (has.phase > PHASE_TRAINING || !has.has_figure)
        return false;
    if (ledger->heading_line && row->line - ledger->heading_line <= HEADING_REACH && !indexed)
        add_mark(ledger, MARK_HEADING, has.place, indexed);
    bool is_new = keep(ledger, row, &has);
    ledger->announces_evaluation = false;
    ledger->heading_line = 0;
    ledger->epoch = isnan(has.place.epoch) ? ledger->epoch : has.place.epoch;
    if (has.has_named_step && !row->bar) {
        ledger->step = *row;
        ledger->step.step = has.place.step;
    }
    bool is_anonymous = row->bar && has.phase != PHASE_TRAINING && isnan(has.place.epoch);
    /* Seconds alone, as in "waiting for 5 s", are no step. */
    bool is_timed_step =
        has.has_named_speed || (has.has_speed && (has.has_named_step || !isnan(has.place.epoch)));
    return is_new && (has.has_loss ? has.has_counter || has.has_speed || indexed
                                   : is_timed_step && !(is_anonymous && ledger->has_loss));
}

/* In an event file one tag's step may count batches and another's epochs, so each tag gets a series. */
bool ledger_add(struct ledger *ledger, const struct row *row)
{
    if (isnan(row->step) || row->count < 2)
        return add_one(ledger, row);
    struct row single = *row;
    bool is_step = false;
    for (single.count = 1; single.cells < row->cells + row->count; single.cells++) {
        is_step |= add_one(ledger, &single);
        single.after_launch = single.after_start = false;
    }
    return is_step;
}

double ledger_stated(const struct ledger *ledger, enum role role)
{
    return statement_value(&ledger->statements[role]);
}

static int by_order(const void *left, const void *right)
{
    double one = ((const struct mark *)left)->order, other = ((const struct mark *)right)->order;
    return (one > other) - (one < other);
}

void ledger_sort_marks(struct ledger *ledger)
{
    for (struct marks *marks = ledger->marks; marks < ledger->marks + MARK_KINDS; marks++) {
        if (marks->unsorted)
            qsort(marks->items, marks->count, sizeof *marks->items, by_order);
        marks->unsorted = false;
    }
}

const struct mark *ledger_mark_between(const struct ledger *ledger, enum mark_kind kind, double from,
                                       double to)
{
    const struct marks *marks = &ledger->marks[kind];
    size_t low = 0;
    for (size_t high = marks->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (marks->items[middle].order <= to)
            low = middle + 1;
        else
            high = middle;
    }
    return low && marks->items[low - 1].order > from ? &marks->items[low - 1] : NULL;
}

bool series_has_mark(const struct ledger *ledger, const struct series *series, enum mark_kind kind,
                     size_t from, size_t to)
{
    const struct track *order = series_order(series);
    return ledger_mark_between(ledger, kind, track_at(order, from), track_at(order, to)) != NULL;
}

bool series_starts_up(const struct ledger *ledger, const struct series *series, size_t from, size_t to)
{
    return series_has_mark(ledger, series, MARK_START, from, to) ||
           series_has_mark(ledger, series, MARK_SETTINGS, from, to);
}

void series_set_aside(const struct ledger *ledger, struct series *series, size_t first, size_t end,
                      bool aside)
{
    if (!aside && !series_track(series, COLUMN_SET_ASIDE, false))
        return;
    struct track *track = track_for(ledger, series, COLUMN_SET_ASIDE, false);
    while (track && track->length < end)
        *ARRAY_ROOM(track->values, track->length, track->capacity) = 0;
    for (size_t row = first; track && row < end; row++)
        track->values[row] = aside;
}

const struct track *series_track(const struct series *series, uint32_t column, bool is_total)
{
    for (size_t i = 0; i < series->track_count; i++)
        if (series->tracks[i]->column == column && series->tracks[i]->is_total == is_total)
            return series->tracks[i];
    return NULL;
}

const struct track *series_first_of_role(const struct series *series, enum role role)
{
    for (size_t i = 0; i < series->track_count; i++)
        if (series->tracks[i]->term.role == role && series->tracks[i]->column >= FIRST_NAMED_COLUMN)
            return series->tracks[i];
    return NULL;
}

const struct track *series_order(const struct series *series)
{
    const struct track *order = series_track(series, COLUMN_ORDER, false);
    return order ? order : series_track(series, COLUMN_STAMP, false);
}

void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->series_count; i++) {
        for (size_t k = 0; k < ledger->series[i]->track_count; k++) {
            free(ledger->series[i]->tracks[k]->values);
            free(ledger->series[i]->tracks[k]);
        }
        free(ledger->series[i]);
    }
    for (size_t i = 0; i < ledger->column_count; i++)
        free(ledger->columns[i].dates);
    for (size_t i = 0; i < MARK_KINDS; i++)
        free(ledger->marks[i].items);
    free(ledger->columns);
    free(ledger->sizes.items);
    name_index_free(&ledger->names);
    named_numbers_free(&ledger->metrics);
}
