/* The runs that `compare` was given, each with a short label of its own and a baseline. */
#pragma once

#include "results/meter.h"
#include "results/record.h"

struct entry {
    cJSON *record;
    char *source; /* the file, with the line if it holds several records */
    char *label;
};

/* Texts to look entries up by, so that no entry has to be tried against every other. Zero-initialise it. */
struct sorted_keys {
    struct key {
        char *text;
        size_t entry;
    } * items;
    size_t count;
};

/* Takes over the text. Call keys_sort after the last. */
void keys_add(struct sorted_keys *keys, char *text, size_t entry);
void keys_sort(struct sorted_keys *keys);

/* The position of the first key that is not less than the text; `count` if there is none. Equal keys are in
 * the order of their entries. */
size_t keys_search(const struct sorted_keys *keys, const char *text);
void keys_free(struct sorted_keys *keys);

struct entry_list {
    struct entry *items;
    size_t count;
    struct sorted_keys by_label; /* after entries_label */
};

/* Adds the runs of a log, a file of records, a folder of such files or an output tree; "-" is standard input.
 */
bool entries_add(struct entry_list *list, const char *path, struct format_set *formats, struct error *err);

/* Call after the last entries_add. A label is the run's name, else its file's; where those clash, its source.
 */
void entries_label(struct entry_list *list);

void entries_free(struct entry_list *list);

/* Sets baselines[i] for each entry; a baseline is its own, and NULL means that none fits.
 *
 * `choice` is a whole label or source, a position from 1, or a part of a label. If several labels have that
 * part, each other run takes the one whose label differs from its own in that part alone: with "cpu", a-gpu
 * gets a-cpu and b-gpu gets b-cpu. NULL chooses the first run that has a speed. */
bool baselines_choose(const struct entry_list *list, const char *choice, const struct entry **baselines,
                      struct error *err);
