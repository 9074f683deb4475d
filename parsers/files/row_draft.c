#include "parsers/files/row_draft.h"

#include <string.h>

#include "base/memory.h"
#include "base/regex.h"
#include "parsers/rows/ledger.h"

enum { LONGEST_VALUE = 256 };

bool cell_of_text(const struct row_source *rows, uint32_t column, const char *text, size_t length,
                  struct cell *cell)
{
    static const char wrapped[] = "\\A(?:(?:tensor|tf\\.Tensor|[aA]rray|np\\.\\w+)\\(\\[?|\\[)([^\\s,\\])]+)"
                                  "(?:\\]\\z|\\]?(?:\\)|, [a-z]))";
    if (!length || length > LONGEST_VALUE)
        return false;
    if (row_reader_cell(rows->reader, column, text, length, cell))
        return true;
    struct regex_match match;
    return (text[length - 1] == ')' || text[length - 1] == ']') &&
           regex_search(wrapped, text, length, 0, &match) &&
           row_reader_cell(rows->reader, column, match.start[1], match.length[1], cell);
}

void row_draft_add(struct row_draft *draft, struct cell cell)
{
    if (cell.column != COLUMN_NONE && draft->count < KNOWN_COLUMN_LIMIT)
        *ARRAY_ROOM(draft->cells, draft->count, draft->capacity) = cell;
}

bool row_draft_take(struct row_draft *draft, struct row_source *rows, struct named_column column,
                    const char *text, size_t length)
{
    struct cell cell;
    if (column.use == USE_RUN && length <= LONGEST_VALUE && draft->run.length <= LONGEST_VALUE) {
        buf_printf(&draft->run, "%.*s,", (int)length, text);
        return true;
    }
    if ((column.use == USE_LABEL || column.use == USE_VALUE) && length <= LONGEST_VALUE) {
        struct buf *kept = column.use == USE_LABEL ? &draft->label : &draft->value;
        buf_truncate(kept, 0);
        buf_add(kept, text, length);
        return true;
    }
    if (!cell_of_text(rows, column.id, text, length, &cell))
        return false;
    row_draft_add(draft, cell);
    return true;
}

static bool has_role(const struct row_source *rows, const struct cell *cell, uint64_t roles)
{
    return ROLE_BIT(row_source_term(rows, cell->column).role) & roles;
}

bool row_draft_has(const struct row_draft *draft, const struct row_source *rows, uint64_t roles)
{
    for (size_t i = 0; i < draft->count; i++)
        if (has_role(rows, &draft->cells[i], roles))
            return true;
    return false;
}

void row_draft_remove(struct row_draft *draft, const struct row_source *rows, uint64_t roles)
{
    size_t kept = 0;
    for (size_t i = 0; i < draft->count; i++)
        if (!has_role(rows, &draft->cells[i], roles))
            draft->cells[kept++] = draft->cells[i];
    draft->count = kept;
}

void row_draft_deliver(struct row_draft *draft, struct row_source *rows, struct row row,
                       const char *value_name)
{
    if (draft->value.length) {
        const char *name = draft->label.length ? draft->label.data : value_name;
        struct cell cell;
        if (cell_of_text(rows, row_source_column(rows, name, strlen(name)).id, draft->value.data,
                         draft->value.length, &cell))
            row_draft_add(draft, cell);
    }
    if (draft->run.length &&
        !rows->settings.live) /* a rewritten file would seem to return to its first run */
        row_survey_note_run(&rows->survey, draft->run.data);
    row.cells = draft->cells;
    row.count = draft->count;
    row_source_add(rows, row);
    row_draft_clear(draft);
}

void row_draft_clear(struct row_draft *draft)
{
    draft->count = 0;
    buf_truncate(&draft->run, 0);
    buf_truncate(&draft->label, 0);
    buf_truncate(&draft->value, 0);
}

void row_draft_free(struct row_draft *draft)
{
    free(draft->cells);
    buf_free(&draft->run);
    buf_free(&draft->label);
    buf_free(&draft->value);
}

char *value_name_of(const char *file_name)
{
    struct regex_match match;
    bool is_named = regex_find("[-_]tag-(?<tag>.+?)(?: ?\\(\\d+\\))?\\.(?:csv|json)", file_name, &match) ||
                    regex_find("(?i)(?<![^/])(?<tag>[^/]*(?:loss|accuracy|reward)[^/]*)\\.(?:csv|json)[^/]*$",
                               file_name, &match);
    return is_named ? regex_group(&match, "tag") : xstrdup("value");
}
