/* A table that JSON gives column by column, as {"loss": [2.3, 2.1], "epoch_time": [40.2, 39.8]}. It has to be
 * held until its last column is known. */
#pragma once

#include "parsers/files/row_draft.h"

enum { JSON_CELL_LIMIT = 2000000 };

/* Zero-initialise it. */
struct json_columns {
    struct json_column *items;
    size_t count, cells;
};

bool json_columns_has(const struct json_columns *columns, uint32_t column);
void json_columns_start(struct json_columns *columns, struct named_column column);

/* Adds to the column that was started last; a text that is no value leaves a gap. Returns false past the
 * limit. */
bool json_columns_add(struct json_columns *columns, const struct row_source *rows, const char *text,
                      size_t length);

/* Makes rows like `row` of the columns that have one length, and returns whether there were any. */
bool json_columns_deliver(const struct json_columns *columns, struct row_source *rows, struct row row);
void json_columns_clear(struct json_columns *columns);
