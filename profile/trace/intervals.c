#include "profile/trace/intervals.h"

#include "base/memory.h"

void intervals_add(struct interval_set *set, int64_t start, int64_t end)
{
    if (end <= start)
        return;
    struct period *last = set->count ? &set->items[set->count - 1] : NULL;
    if (last && start >= last->start && start <= last->end)
        last->end = later(last->end, end);
    else
        *ARRAY_PUSH(set->items, set->count) = (struct period){ start, end };
}

void intervals_add_all(struct interval_set *set, const struct interval_set *more)
{
    for (size_t i = 0; i < more->count; i++)
        intervals_add(set, more->items[i].start, more->items[i].end);
}

static int by_start(const void *left, const void *right)
{
    const struct period *one = left, *other = right;
    return (one->start > other->start) - (one->start < other->start);
}

void intervals_settle(struct interval_set *set)
{
    if (!set->count)
        return;
    qsort(set->items, set->count, sizeof *set->items, by_start);
    struct period *last = set->items;
    last->before = 0;
    for (size_t i = 1; i < set->count; i++) {
        struct period next = set->items[i];
        if (next.start <= last->end) {
            last->end = later(last->end, next.end);
        } else {
            next.before = last->before + (last->end - last->start);
            *++last = next;
        }
    }
    set->count = (size_t)(last - set->items) + 1;
}

size_t intervals_after(const struct interval_set *set, int64_t time)
{
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->items[middle].end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static int64_t length_until(const struct interval_set *set, int64_t time)
{
    size_t at = intervals_after(set, time);
    const struct period *period = &set->items[at < set->count ? at : at - 1];
    return period->before + (later(period->start, earlier(time, period->end)) - period->start);
}

int64_t intervals_within(const struct interval_set *set, int64_t start, int64_t end)
{
    return set->count && start < end ? length_until(set, end) - length_until(set, start) : 0;
}

static void cut(struct interval_set *set, const struct interval_set *other, bool keep_shared)
{
    struct interval_set result = { 0 };
    for (size_t i = 0; i < set->count; i++) {
        int64_t from = set->items[i].start, end = set->items[i].end;
        for (size_t j = intervals_after(other, from); j < other->count && other->items[j].start < end; j++) {
            if (keep_shared)
                intervals_add(&result, later(from, other->items[j].start), earlier(end, other->items[j].end));
            else
                intervals_add(&result, from, other->items[j].start);
            from = other->items[j].end;
        }
        if (!keep_shared)
            intervals_add(&result, from, end);
    }
    intervals_settle(&result);
    intervals_free(set);
    *set = result;
}

void intervals_remove(struct interval_set *set, const struct interval_set *unwanted)
{
    cut(set, unwanted, false);
}

void intervals_keep(struct interval_set *set, const struct interval_set *wanted)
{
    cut(set, wanted, true);
}

void intervals_free(struct interval_set *set)
{
    free(set->items);
    *set = (struct interval_set){ 0 };
}
