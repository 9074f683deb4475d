/* One row of a JSON or CSV file in the making, from names and the texts of their values. */
#pragma once

#include "parsers/files/row_source.h"

/* Zero-initialise it. */
struct row_draft {
    struct cell *cells;
    size_t count, capacity;
    struct buf label, value; /* of a row such as {"name": "loss", "value": 2.3} */
    struct buf run;          /* the values that say whose row it is */
};

/* Also reads what a script prints in place of a number, such as "tensor(0.5, device='cuda:0')". */
bool cell_of_text(const struct row_source *rows, uint32_t column, const char *text, size_t length,
                  struct cell *cell);

/* Returns false for a text that is of no use in that column. */
bool row_draft_take(struct row_draft *draft, struct row_source *rows, struct named_column column,
                    const char *text, size_t length);
void row_draft_add(struct row_draft *draft, struct cell cell);

/* Whether a cell has one of these roles, each given as ROLE_BIT(role). */
bool row_draft_has(const struct row_draft *draft, const struct row_source *rows, uint64_t roles);
void row_draft_remove(struct row_draft *draft, const struct row_source *rows, uint64_t roles);

/* Adds the row with the draft's cells, and empties the draft. A value with no label is called `value_name`.
 */
void row_draft_deliver(struct row_draft *draft, struct row_source *rows, struct row row,
                       const char *value_name);
void row_draft_clear(struct row_draft *draft);
void row_draft_free(struct row_draft *draft);

/* TensorBoard names a download run-RUN-tag-TAG.csv and calls its figure "Value". Returns TAG, else a
 * name such as "train_loss" that the file was given instead, else "value". The caller frees it. */
char *value_name_of(const char *file_name);

#define ROLE_BIT(role) (UINT64_C(1) << (role))
#define COUNTER_ROLES (ROLE_BIT(ROLE_STEP) | ROLE_BIT(ROLE_EPOCH))
#define TIMING_ROLES                                                                                         \
    (ROLE_BIT(ROLE_RATE) | ROLE_BIT(ROLE_STEP_TIME) | ROLE_BIT(ROLE_EPOCH_TIME) | ROLE_BIT(ROLE_TIME) |      \
     ROLE_BIT(ROLE_ELAPSED) | ROLE_BIT(ROLE_CLOCK))
