/* Every run of a tree, in ROOT/history.sqlite (docs/history.md). Several processes may use one history at
 * once, and each change is stored whole or not at all. One handle serves one thread. */
#pragma once

#include "base/json.h"
#include "measure/steps.h"

#define HISTORY_FILE "history.sqlite"

struct history;

enum history_access {
    HISTORY_EXISTING, /* a tree with no history is an error */
    HISTORY_CREATE,   /* makes the folder and the file where they are missing, and must be able to write */
};

/* Brings an older schema up to date and refuses a newer one. Returns NULL on failure. */
struct history *history_open(const char *root, enum history_access access, struct error *err);

/* A private copy of a history file, in today's schema, for reading. Returns NULL on failure. */
struct history *history_open_copy(const char *path, struct error *err);

/* Fills an empty folder with the history and the logs of the tree at `root`, with their secrets masked. */
bool history_copy_masked(const char *root, const char *folder, struct error *err);

/* Takes NULL. */
void history_close(struct history *history);

/* Waits for other writers, and refuses a damaged file. */
bool transaction_begin(struct history *history, struct error *err);

/* Commits if `ok`, else rolls back and keeps the error. Returns whether the change is stored. */
bool transaction_end(struct history *history, bool ok, struct error *err);

/* Stores a run; `steps` (may be NULL) is thinned here. A run_id that is already stored changes nothing.
 * The record needs a run_id, and a name or model_name; without started_at it counts as started now. */
bool history_add(struct history *history, const cJSON *record, const struct step_series *steps,
                 struct error *err);

/* A run is addressed by its `key`, which is only meaningful within one history. This finds the key of a
 * run_id, or of the only run_id that starts with this text. On failure *key is 0, unless several do. */
bool history_find_run(struct history *history, const char *run_id, long *key, struct error *err);

/* The whole record, with its secrets masked, which the caller deletes. Returns NULL on failure. */
cJSON *history_load_record(struct history *history, long key, struct error *err);

/* The same without `profile` and `layers`, which take several times as long to read as all the rest. */
cJSON *history_load_brief_record(struct history *history, long key, struct error *err);

/* The newest run of that name that --set did not alter, and a successful one if there is any; else NULL. */
cJSON *history_typical_record(struct history *history, const char *name);

/* Fills *steps, which the caller frees. It is empty for a run that has none. */
bool history_load_steps(struct history *history, long key, struct step_series *steps, struct error *err);

/* What a person has decided about a run. */
enum run_mark {
    MARK_ACCEPTED, /* the level that starts at this run is the norm */
    MARK_IGNORED,  /* the gate leaves this run out */
};

/* A NULL reason takes the mark away. Call it within a transaction. */
bool history_mark(struct history *history, long key, enum run_mark mark, const char *reason,
                  struct error *err);

/* Call before a suite's night starts; it replaces what that suite expected before. A name that has no run
 * whose record carries this `session`, nor any run that started later than this call, is `missing`. */
bool history_expect(struct history *history, const char *suite, const char *session,
                    const struct strlist *names, struct error *err);
