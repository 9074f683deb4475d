#include "parsers/rows/closing_time.h"

#include <string.h>

/* A total without a unit may be in seconds or in minutes. */
static const struct track *time_with_unit(const struct series *series)
{
    for (size_t i = 0; i < series->track_count; i++) {
        const struct term *term = &series->tracks[i]->term;
        if ((term->role == ROLE_TIME || term->role == ROLE_ELAPSED) && term->scale > 0)
            return series->tracks[i];
    }
    return NULL;
}

/* How many epochs the series numbers, one by one from the first. 0 if it may hold several launches, since the
 * closing time may then be of the last or of all. */
static double epochs_of_one_launch(const struct ledger *ledger, const struct series *series)
{
    struct counter counter = counter_of(ledger, series);
    const struct track *epoch = counter.work == WORK_EPOCHS ? counter.count : counter.epoch;
    if (!epoch || !(track_at(epoch, 0) <= 1) ||
        ledger_mark_between(ledger, MARK_START, series->first_order, series->last_order))
        return 0;
    double epochs = 1;
    for (size_t row = 1; row < series->count; row++) {
        double advance = track_at(epoch, row) - track_at(epoch, row - 1);
        if (advance != 0 && advance != 1)
            return 0;
        epochs += advance;
    }
    return epochs;
}

bool plan_take_closing_time(const struct ledger *ledger, struct plan *plan)
{
    const struct series *closing = plan->series;
    const struct track *time = time_with_unit(closing);
    if (closing->count != 1 || closing->bar || closing->has_loss || !closing->says_training || !time ||
        !(track_at(time, 0) >= 20 * time->resolution))
        return false;
    double epochs = 0;
    for (size_t i = 0; i < ledger->series_count; i++) {
        const struct series *series = ledger->series[i];
        if (!series->has_loss || series->count < 2)
            continue;
        double own = series->last_order < closing->first_order ? epochs_of_one_launch(ledger, series) : 0;
        if (own < 2 || (epochs && own != epochs))
            return false;
        epochs = own;
    }
    if (!epochs)
        return false;
    plan->speed = time;
    plan->unit = unit_of_word("s/epoch", strlen("s/epoch"));
    plan->closing_epochs = epochs;
    plan->kind.coverage = COVERS_WINDOW;
    return true;
}
