#include "profile/trace/events.h"

#include <string.h>

#include "base/memory.h"

enum { MOST_EVENTS = 100 * 1000 * 1000, MOST_THREADS = 10 * 1000 };

static struct thread *find_thread(struct events *events, const struct event *event)
{
    /* Paddle shows one thread as "12(Python)" and "12(C++)". */
    uint32_t key[] = { names_add(&events->labels, event->process, strlen(event->process)),
                       names_add(&events->labels, event->thread, strcspn(event->thread, "(")) };
    uint32_t number = names_add(&events->thread_keys, key, sizeof key);
    if (number == events->thread_count)
        ARRAY_PUSH(events->threads, events->thread_count)->process = key[0];
    return &events->threads[number];
}

static struct spans *list_for(struct events *events, const struct event *event, enum role role)
{
    if (role == ROLE_COMPUTE || role == ROLE_COMMUNICATION || role == ROLE_COPY)
        /* CUPTI gives the time 0 to work whose record it could not complete. */
        return event->start || event->length ? &events->card : NULL;
    if (role == ROLE_NONE)
        return NULL;
    struct thread *thread = find_thread(events, event);
    return role == ROLE_STEP       ? &thread->steps
           : role == ROLE_FUNCTION ? &thread->functions
           : role == ROLE_LAUNCH   ? &thread->launches
                                   : &thread->operators;
}

bool events_add(struct events *events, const struct event *event, struct error *err)
{
    int category = category_find(*event->category ? event->category : event->process);
    if (category < 0 || event->length < 0)
        return true;
    struct span span = { event->start, event->start + event->length,
                         meanings_add(&events->meanings, category, event->name), event->correlation };
    enum role role = meaning_of(events, &span)->role;
    if (role == ROLE_OPERATOR || role == ROLE_RANGE)
        span.link = event->call_stack ? meanings_add_site(&events->meanings, event->call_stack) : NO_NAME;
    struct spans *list = list_for(events, event, role);
    if (!list)
        return true;
    if (++events->count > MOST_EVENTS)
        return fail(err, "more than %d million events; profile fewer steps", MOST_EVENTS / 1000000);
    if (events->thread_count > MOST_THREADS)
        return fail(err, "more than %d threads", MOST_THREADS);
    *ARRAY_PUSH(list->items, list->count) = span;
    return true;
}

static int outer_first(const void *left, const void *right)
{
    const struct span *one = left, *other = right;
    if (one->start != other->start)
        return one->start < other->start ? -1 : 1;
    return (one->end < other->end) - (one->end > other->end);
}

/* The longest lists usually come in order, and qsort would take as much memory again. */
static void sort(struct spans *spans)
{
    for (size_t i = 1; i < spans->count; i++) {
        if (outer_first(&spans->items[i - 1], &spans->items[i]) > 0) {
            qsort(spans->items, spans->count, sizeof *spans->items, outer_first);
            return;
        }
    }
}

void events_sort(struct events *events)
{
    sort(&events->card);
    for (size_t i = 0; i < events->thread_count; i++) {
        struct thread *thread = &events->threads[i];
        sort(&thread->steps);
        sort(&thread->functions);
        sort(&thread->launches);
        sort(&thread->operators);
    }
}

void events_free(struct events *events)
{
    for (size_t i = 0; i < events->thread_count; i++) {
        struct thread *thread = &events->threads[i];
        free(thread->steps.items);
        free(thread->functions.items);
        free(thread->launches.items);
        free(thread->operators.items);
    }
    free(events->threads);
    free(events->card.items);
    meanings_free(&events->meanings);
    names_free(&events->labels);
    names_free(&events->thread_keys);
}
