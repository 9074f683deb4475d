#include "parsers/rows/evaluation_loops.h"

#include "parsers/rows/loops.h"

/* One epoch's pace is seldom further than the first factor from that of the one before. A step without its
 * backward pass is quicker by at least the second. */
static const double other_pace = 1.15, evaluation_speed_up = 1.5;

/* Rows over which the count rises without a break. */
struct pass {
    size_t first, last;
    double pace;    /* grows with the time of a step; NaN if unknown */
    bool is_headed; /* its count starts again behind an evaluation's heading */
};

struct loop_search {
    const struct ledger *ledger;
    const struct series *series;
    struct counter counter;
    const struct track *timer; /* what shows the pace */
    bool timer_is_sum;
};

/* A printed speed, else a printed time, else a clock beside the rows. */
static const struct track *timer_of(const struct series *series)
{
    for (enum role role = ROLE_RATE; role <= ROLE_CLOCK; role++)
        if (role != ROLE_EPOCH_TIME && series_first_of_role(series, role))
            return series_first_of_role(series, role);
    const struct track *stamps = series_track(series, COLUMN_STAMP, false);
    return stamps ? stamps : series_track(series, COLUMN_ARRIVAL, false);
}

static double count_at(const struct loop_search *search, size_t row)
{
    return counter_follows(&search->counter, row) ? track_at(search->counter.count, row) : NAN;
}

/* Of the pass's later half, where a warm-up is over. */
static double pace_of(const struct loop_search *search, struct pass pass)
{
    double sum = 0, rows = 0;
    size_t first = 0, last = 0;
    for (size_t row = (pass.first + pass.last) / 2; row <= pass.last; row++) {
        double value = track_at(search->timer, row);
        if (isnan(value) || isnan(count_at(search, row)))
            continue;
        first = rows++ ? first : row;
        last = row;
        sum += value;
    }
    if (rows < 1 + search->timer_is_sum)
        return NAN;
    if (!search->timer_is_sum)
        return search->timer->term.role == ROLE_RATE ? rows / sum : sum / rows;
    double seconds = track_at(search->timer, last) - track_at(search->timer, first);
    return fmax(seconds, search->timer->resolution) / (count_at(search, last) - count_at(search, first));
}

static bool has_mark(const struct loop_search *search, enum mark_kind kind, size_t from, size_t to)
{
    return series_has_mark(search->ledger, search->series, kind, from, to);
}

static bool epoch_advances(const struct loop_search *search, size_t from, size_t to)
{
    for (size_t i = 0; i < search->series->track_count; i++) {
        const struct track *track = search->series->tracks[i];
        if ((track->term.role == ROLE_EPOCH || track == search->counter.epoch) &&
            track_at(track, to) > track_at(track, from))
            return true;
    }
    return false;
}

/* The pass that starts at `first`. It also ends where the count leaps past `resumes_after`, as that of a
 * training does that goes on after an evaluation. */
static struct pass pass_from(const struct loop_search *search, size_t first, double resumes_after)
{
    struct pass pass = { first, first };
    double stride = search->counter.stride;
    for (size_t row = first + 1; row < search->series->count; row++) {
        double count = count_at(search, row), rise = count - count_at(search, pass.last);
        if (isnan(count))
            continue;
        if (rise < 0 || (count > resumes_after && rise > 1.5 * stride) ||
            epoch_advances(search, pass.last, row) || has_mark(search, MARK_EVALUATION, pass.last, row))
            break;
        stride = rise > 0 ? rise : stride;
        pass.last = row;
    }
    pass.pace = pace_of(search, pass);
    return pass;
}

static size_t next_counted(const struct loop_search *search, size_t row)
{
    while (row < search->series->count && isnan(count_at(search, row)))
        row++;
    return row;
}

/* The pass after `latest`; its `first` is past the series' end if there is none. `training` is the latest
 * pass that was not set aside. */
static struct pass pass_after(const struct loop_search *search, struct pass latest, struct pass training)
{
    size_t first = next_counted(search, latest.last + 1);
    double reached = count_at(search, training.last);
    bool is_headed = count_at(search, first) <= reached && !epoch_advances(search, training.last, first) &&
                     has_mark(search, MARK_HEADING, latest.last, first) &&
                     !series_starts_up(search->ledger, search->series, latest.last, first) &&
                     !has_mark(search, MARK_LAUNCH, latest.last, first);
    struct pass pass = pass_from(search, first, is_headed ? reached : INFINITY);
    pass.is_headed = is_headed;
    return pass;
}

/* Where the evaluations print nothing, every later epoch is headed, and as long as the one before. So such a
 * pass must stand alone, and be quicker by more than a busy machine explains. */
static bool is_evaluation(const struct loop_search *search, struct pass pass, struct pass training)
{
    if (!pass.is_headed)
        return false;
    double speed_up = training.pace / pass.pace;
    if (!counts_are_alike(count_at(search, pass.last), count_at(search, training.last)))
        return fabs(log(speed_up)) > log(other_pace);
    return speed_up > evaluation_speed_up && !training.is_headed && !pass_after(search, pass, pass).is_headed;
}

void evaluation_loops_set_aside(const struct ledger *ledger, struct series *series)
{
    struct loop_search search = { ledger, series, .timer = timer_of(series) };
    if (series->bar || series->indexed || !search.timer ||
        !has_mark(&search, MARK_HEADING, 0, series->count - 1))
        return;
    series_set_aside(ledger, series, 0, series->count, false);
    search.counter = counter_of(ledger, series);
    search.counter.only_total = NAN;
    if (!search.counter.count || search.counter.work == WORK_EPOCHS)
        return;
    search.timer_is_sum =
        search.timer->column < FIRST_NAMED_COLUMN ||
        (search.timer->term.role != ROLE_RATE && counter_shows_sum(series, &search.counter, search.timer));

    struct pass training = pass_from(&search, next_counted(&search, 0), INFINITY), pass = training;
    while ((pass = pass_after(&search, pass, training)).first < series->count) {
        if (is_evaluation(&search, pass, training))
            series_set_aside(ledger, series, pass.first, pass.last + 1, true);
        else
            training = pass;
    }
}
