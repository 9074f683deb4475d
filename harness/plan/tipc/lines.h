/* TIPC's .txt config, read into entries. The first sixteen count by position, as upstream has it; all others
 * are found by key. Blank lines and comments take no position. */
#pragma once

#include "base/strlist.h"

enum tipc_position {
    TIPC_MODEL = 2,
    TIPC_INTERPRETER = 3,
    TIPC_CARD_LIST = 4,
    TIPC_DEVICE = 5,
    TIPC_PRECISION = 6,
    TIPC_LENGTH = 7,
    TIPC_OUTPUT = 8,
    TIPC_BATCH_SIZE = 9,
    TIPC_PRETRAINED = 10,
    TIPC_DATA = 12,
    TIPC_SPARE = 13,
    TIPC_TRAINER = 15,
    TIPC_TRAIN = 16,
};

#define TIPC_BENCHMARK_SECTION "train_benchmark_params"

enum tipc_entry_kind { TIPC_PAIR, TIPC_HEADER, TIPC_SPACER, TIPC_OTHER };

struct tipc_entry {
    enum tipc_entry_kind kind;
    size_t line;
    char *key;           /* a header's name; "null" for a spacer */
    char *value;         /* trimmed; never NULL */
    const char *section; /* the header above it */
    bool forced;         /* by --set */
};

struct tipc_config {
    const char *file;
    struct tipc_entry *entries;
    size_t count;
    size_t benchmark_line; /* of that section's header */
};

/* Checks the layout that every dialect shares. Call tipc_config_free whatever the result. */
bool tipc_config_parse(const char *file, const char *text, size_t length, struct tipc_config *config,
                       struct error *err);
void tipc_config_free(struct tipc_config *config);

const struct tipc_entry *tipc_at(const struct tipc_config *config, enum tipc_position position);

/* These return NULL where there is none. A NULL section is the first. */
const struct tipc_entry *tipc_find(const struct tipc_config *config, const char *section, const char *key);
const struct tipc_entry *tipc_find_length(const struct tipc_config *config);
const struct tipc_entry *tipc_find_profiler(const struct tipc_config *config);

/* Adds a line to the benchmark section. Pointers to entries do not survive it. */
void tipc_add(struct tipc_config *config, size_t line, const char *key, const char *value);

/* "" where the entry is NULL or its value is null. */
const char *tipc_value(const struct tipc_entry *entry);

/* False for null:null and the spacer. */
bool tipc_has_key(const struct tipc_entry *entry);

/* Sets "FILE:LINE: message". A NULL entry stands for the benchmark section. */
void tipc_error(const struct tipc_config *config, const struct tipc_entry *entry, struct error *err,
                const char *format, ...) PRINTF_LIKE(4);
#define tipc_fail(...) (tipc_error(__VA_ARGS__), false)
