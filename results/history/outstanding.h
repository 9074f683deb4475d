/* Unfinished work: the benchmarks that a suite meant to run and did not (see history_expect), and the runs
 * that an upload target has not confirmed. */
#pragma once

#include "results/history/history.h"

struct absence {
    char *name;
    char *suite;
    double since; /* when the suite's night began */
};

struct absence_list {
    struct absence *items;
    size_t count;
};

/* Sorted by name, each name once. A `session` narrows the list to what that night expected. */
bool history_list_absent(struct history *history, const char *session, struct absence_list *list,
                         struct error *err);
void absence_list_free(struct absence_list *list);

/* No suite expects this name until one asks for it again. */
bool history_stop_expecting(struct history *history, const char *name, struct error *err);

enum delivery_state {
    DELIVERY_PENDING,
    DELIVERY_CONFIRMED,
    DELIVERY_REFUSED, /* for good: sending it again unchanged would not help */
};

struct delivery {
    long key; /* for history_load_record and history_load_steps */
    enum delivery_state state;
    char *reason; /* why the last attempt failed, or NULL */
};

struct delivery_list {
    struct delivery *items;
    size_t count;
};

/* The pending and the refused runs, oldest first. No lock is held afterwards. `target` is any text that stays
 * the same from night to night. It is stored, so it must hold no credentials. */
bool history_list_undelivered(struct history *history, const char *target, struct delivery_list *list,
                              struct error *err);
void delivery_list_free(struct delivery_list *list);

/* Records the outcome for `count` runs in one write to disk. `reason` may be NULL. */
bool history_set_delivery(struct history *history, const char *target, const long *keys, size_t count,
                          enum delivery_state state, const char *reason, struct error *err);
