/* A run of MLflow's file store as a source. Each file of metrics/ is one figure, with a line "MILLISECONDS
 * VALUE STEP" for each time that it was logged, and each file of params/ is one setting. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/regex.h"
#include "base/text.h"
#include "parsers/files/row_draft.h"
#include "parsers/splitter.h"

/* Newer versions add the name and digest of a data set. */
#define METRIC_LINE "(\\d{12,14}) (\\S+) (-?\\d{1,18})(?: \\S+ \\S+)?"

struct metric_file {
    struct row_source *rows;
    uint32_t column;
    bool is_setting, is_description;
    struct splitter splitter;
    size_t line;
};

static bool take_metric(struct metric_file *file, const char *text, size_t length)
{
    struct regex_match match;
    struct cell cell;
    if (!regex_search("\\A" METRIC_LINE "[\\r\\n]\\z", text, length, 0, &match) ||
        !cell_of_text(file->rows, file->column, match.start[2], match.length[2], &cell))
        return false;
    struct row row = row_blank();
    row.cells = &cell;
    row.count = 1;
    row.time = strtod(match.start[1], NULL) / 1000;
    row.time_resolution = 0.001F;
    row.step = strtod(match.start[3], NULL);
    row.line = file->line + 1;
    row_source_add(file->rows, row);
    return true;
}

/* A setting is no figure of a step, even if it is called "epoch" or "time". */
static void take_setting(struct metric_file *file, const char *text, size_t length)
{
    struct cell cell;
    struct row row = row_blank();
    row.cells = &cell;
    row.count = 1;
    if (row_source_term(file->rows, file->column).role >= ROLE_TOTAL_STEPS &&
        cell_of_text(file->rows, file->column, text, length, &cell))
        row_source_add(file->rows, row);
}

/* The numbers are those of MLflow's RunStatus. Any exception makes a run "failed", also Ctrl-C or one in the
 * plotting after it, so this is no failure of the training. Of a live job the harness knows better. */
static void take_status(struct metric_file *file, const char *text, size_t length)
{
    bool failed = regex_search("\\Astatus: 4\\z", text, length, 0, NULL);
    if ((failed || regex_search("\\Astatus: 5\\z", text, length, 0, NULL)) && !file->rows->settings.live)
        row_source_warn(file->rows, "MLflow has marked the run as %s; check that the training got to its end",
                        failed ? "failed" : "killed");
}

static void take_lines(void *opened, const char *text, size_t length)
{
    struct metric_file *file = opened;
    for (size_t size; length; text += size, length -= size) {
        size = through_first_line_end(text, length);
        size_t filled = size ? size - 1 : length;
        size = size ? size : length;
        if (file->is_description)
            take_status(file, text, filled);
        else if (file->is_setting)
            take_setting(file, text, filled);
        else if (filled && !take_metric(file, text, size))
            row_source_add_stray(file->rows, file->line + 1, text, filled);
        file->line += text[size - 1] == '\n';
    }
}

static void feed(void *opened, const char *bytes, size_t length)
{
    splitter_feed(&((struct metric_file *)opened)->splitter, bytes, length);
}

static void end(void *opened)
{
    splitter_finish(&((struct metric_file *)opened)->splitter);
}

static void *open_file(struct row_source *rows, const char *name)
{
    struct metric_file *file = xcalloc(1, sizeof *file);
    file->rows = rows;
    file->is_description = text_equal(name, "meta.yaml");
    file->is_setting = text_starts_with(name, "params/");
    name += file->is_setting || text_starts_with(name, "metrics/") ? strcspn(name, "/") + 1 : 0;
    file->column = row_source_column(rows, name, strlen(name)).id;
    file->splitter = (struct splitter){ .deliver = take_lines, .context = file };
    return file;
}

static void close_file(void *opened)
{
    splitter_free(&((struct metric_file *)opened)->splitter);
    free(opened);
}

static const struct decoder decoder = { "mlflow", true, open_file, feed, end, close_file };

/* One file of metrics/, given by itself. */
static bool recognises(const struct file_start *start, const struct source_settings *settings)
{
    (void)settings;
    return regex_search("\\A(?:" METRIC_LINE "\\r?\\n){2}", start->bytes, start->length, 0, NULL);
}

static void *open_source(const struct source_settings *settings)
{
    return row_source_open(settings, &decoder);
}

const struct source_type mlflow_source = { recognises, open_source, ROW_SOURCE_FUNCTIONS,
                                           .decoder = &decoder };
