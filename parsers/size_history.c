#include "parsers/size_history.h"

#include "base/memory.h"

void statement_add(struct statement *statement, double value, double steps)
{
    statement->sum += steps * value;
    statement->count += steps;
    statement->conflicts |= statement->value && statement->value != value;
    statement->value = value;
}

double statement_value(const struct statement *statement)
{
    return !statement->conflicts  ? statement->value
           : statement->count > 1 ? statement->sum / statement->count
                                  : 0;
}

void size_history_add(struct size_history *history, enum size_kind kind, double value, double order,
                      bool on_step)
{
    struct stated_size *latest = history->latest[kind] ? &history->items[history->latest[kind] - 1] : NULL;
    if (on_step && latest && latest->steps && latest->value == value) {
        latest->to = order;
        latest->steps++;
        return;
    }
    *ARRAY_ROOM(history->items, history->count, history->capacity) =
        (struct stated_size){ kind, value, order, order, on_step };
    history->latest[kind] = history->count;
}

void size_history_of(const struct size_history *history, struct launch_span launch,
                     struct statement out[SIZE_KINDS])
{
    struct statement earlier[SIZE_KINDS] = { 0 };
    bool opens_with_sizes = false;
    for (size_t kind = 0; kind < SIZE_KINDS; kind++)
        out[kind] = (struct statement){ 0 };
    for (size_t i = 0; i < history->count; i++) {
        const struct stated_size *size = &history->items[i];
        if (size->from > launch.last)
            continue;
        bool is_own = size->to > launch.before;
        statement_add(&(is_own ? out : earlier)[size->kind], size->value, is_own ? size->steps : 0);
        opens_with_sizes |= is_own && !size->steps && size->from <= launch.first;
    }
    for (size_t kind = 0; !opens_with_sizes && kind < SIZE_KINDS; kind++) {
        if (out[kind].value)
            continue;
        out[kind] = earlier[kind];
        out[kind].value = earlier[kind].conflicts ? 0 : earlier[kind].value;
    }
}
