/* The dry run: a plan as lines of shell, with everything that is no command in comments. */
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/words.h"
#include "harness/plan/plan.h"
#include "results/tree.h"

static void add_comment(struct buf *out, const char *format, ...) PRINTF_LIKE(2);

/* A newline in a config's text must not end the comment. */
static void add_comment(struct buf *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);
    buf_add_text(out, "# ");
    terminal_add_printable(out, text);
    buf_add_char(out, '\n');
    free(text);
}

static void add_command(struct buf *out, const struct job *job)
{
    if (job->folder) {
        buf_add_text(out, "(cd ");
        words_add_quoted(out, job->folder);
        buf_add_text(out, " && ");
    }
    for (size_t i = 0; i < job->unset.count; i++)
        buf_printf(out, "%s-u %s ", i ? "" : "env ", job->unset.items[i]);
    for (size_t i = 0; i < job->variables.count; i++) {
        const char *value = strchr(job->variables.items[i], '=') + 1;
        buf_add(out, job->variables.items[i], (size_t)(value - job->variables.items[i]));
        words_add_quoted(out, value);
        buf_add_char(out, ' ');
    }
    char *command = words_join(&job->argv);
    buf_printf(out, "%s%s\n", command, job->folder ? ")" : "");
    free(command);
}

static void add_job(struct buf *out, const char *kind, const struct job *job, const char *name,
                    enum tree_file log)
{
    if (!job->argv.count)
        return;
    char *path = tree_path("", name, log);
    if (job->time_limit > 0)
        add_comment(out, "%s run, for at most %s: %s", kind, clock_format_duration(job->time_limit).text,
                    path);
    else
        add_comment(out, "%s run: %s", kind, path);
    free(path);
    add_command(out, job);
}

static void add_run(struct buf *out, const struct planned_run *run)
{
    char *record = tree_path("", run->labels.name, TREE_RECORD);
    add_comment(out, "record: %s", record);
    free(record);
    for (size_t i = 0; i < run->warnings.count; i++)
        add_comment(out, "warning: %s", run->warnings.items[i]);
    for (size_t i = 0; i < run->dataset_count; i++)
        add_comment(out, "data set: %s", run->datasets[i].name);
    for (size_t i = 0; i < run->edit_count; i++)
        add_comment(out, "during the run, line %zu of %s is '%s'", run->edits[i].line, run->edits[i].file,
                    run->edits[i].text);
    for (size_t i = 0; i < run->setup_count; i++)
        add_command(out, &run->setup[i]);
    add_job(out, "profiling", &run->profiling, run->labels.name, TREE_PROFILING_LOG);
    add_job(out, "timed", &run->timed, run->labels.name, TREE_TRAIN_LOG);
}

void plan_print(const struct plan *plan, FILE *out)
{
    struct buf text = { 0 };
    char *here = get_current_dir_name();
    if (!text_equal(here, plan->folder)) {
        buf_add_text(&text, "cd ");
        words_add_quoted(&text, plan->folder);
        buf_add_text(&text, "\n\n");
    }
    free(here);
    for (size_t i = 0; i < plan->count; i++) {
        add_run(&text, &plan->runs[i]);
        fprintf(out, "%s%s", i ? "\n" : "", buf_text(&text));
        buf_truncate(&text, 0);
    }
    buf_free(&text);
}
