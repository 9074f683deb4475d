/* A Jupyter notebook as a source. Each cell's output is a log of its own, so that one model's speed is never
 * paired with another's loss, and the last cell that trained is the run. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/regex.h"
#include "base/text.h"
#include "parsers/files/account.h"
#include "parsers/files/notebook_cells.h"
#include "parsers/files/trainer_widget.h"
#include "parsers/format_set.h"
#include "parsers/log_bytes.h"
#include "parsers/rows/vocabulary.h"

/* How much a cell's output looks like a training, least first. */
enum likeness { LIKE_NOTHING, LIKE_FAILURE, LIKE_LOSS, LIKE_SPEED, LIKE_TRAINING };

struct notebook_source {
    struct source_settings settings;
    struct notebook notebook;
    bool is_chosen;
    struct account best;
    enum likeness likeness;
    size_t best_cell;       /* from 1 */
    size_t trainings;       /* cells that are as much like one as the best */
    size_t later_loss_cell; /* one after the best that has a loss, or 0 */
};

static void read_text(const struct notebook_source *source, const struct buf *text, struct account *cell)
{
    account_open(cell, &text_source, &source->settings);
    text_source.feed(cell->source, text->data, text->length, NAN);
    account_finish(cell);
}

/* The cell's text then only tells how the training ended. */
static void read_trainer(const struct notebook_source *source, const char *html, const struct buf *text,
                         struct account *cell)
{
    struct account printed = *cell;
    *cell = (struct account){ NULL };
    account_open(cell, &json_source, &source->settings);
    const char *why_no_speed = trainer_widget_read(html, buf_text(text), cell->source);
    account_finish(cell);
    if (why_no_speed && !cell->timeline)
        replace_string(&cell->evidence.why_no_steps, xstrdup(why_no_speed));
    account_take_failure(cell, &printed);
    account_close(&printed);
}

/* Several losses and no total, as a GAN has, are only among the metrics. */
static bool has_loss_parts(const struct notebook_source *source, const struct account *cell)
{
    const struct named_numbers *metrics = &cell->evidence.facts.metrics;
    for (size_t i = 0; i < metrics->count; i++) {
        const char *name = metrics->items[i].name;
        struct term term =
            vocabulary_term(format_set_vocabulary(source->settings.formats), name, strlen(name));
        if (term.role == ROLE_LOSS && term.phase <= PHASE_TRAINING)
            return true;
    }
    return false;
}

/* Most bars of a notebook download or prepare data, so a speed alone needs a word that says otherwise, or a
 * bar that goes on after a validation. */
static enum likeness likeness_of(const struct notebook_source *source, const struct account *cell,
                                 const struct buf *text, bool is_trainer)
{
    bool has_loss = account_has_loss(cell) || has_loss_parts(source, cell);
    if (cell->timeline && (has_loss || is_trainer))
        return LIKE_TRAINING;
    static const char words[] =
        "(?i)\\b(?:epochs?|training|val(?:id(?:ation)?)?[ _]loss\\b.*\\R.*\\| *\\d+/\\d+ \\[\\d+)\\b";
    if (cell->timeline && regex_search(words, text->data, text->length, 0, NULL))
        return LIKE_SPEED;
    if (has_loss || is_trainer)
        return LIKE_LOSS;
    return cell->evidence.failure.cause ? LIKE_FAILURE : LIKE_NOTHING;
}

static void consider_cell(struct notebook_source *source, size_t index)
{
    const struct notebook_cell *outputs = &source->notebook.cells[index];
    struct buf text = { 0 };
    struct account cell = { NULL };
    notebook_cell_text(&source->notebook, outputs, &text);
    read_text(source, &text, &cell);
    if (outputs->trainer.length)
        read_trainer(source, outputs->trainer.data, &text, &cell);
    enum likeness likeness = likeness_of(source, &cell, &text, outputs->trainer.length > 0);
    if (likeness && likeness >= source->likeness) {
        account_close(&source->best);
        source->trainings = likeness == source->likeness ? source->trainings + 1 : 1;
        source->best = cell;
        source->likeness = likeness;
        source->best_cell = index + 1;
        source->later_loss_cell = 0;
    } else {
        source->later_loss_cell = likeness >= LIKE_LOSS ? index + 1 : source->later_loss_cell;
        account_close(&cell);
    }
    buf_free(&text);
}

static void choose_cell(struct notebook_source *source)
{
    /* A mistake that shows only after the choice undoes it. */
    bool is_refused = source->notebook.stream.error.message[0];
    if (source->is_chosen && !is_refused)
        return;
    account_close(&source->best);
    *source = (struct notebook_source){ source->settings, source->notebook, .is_chosen = true };
    for (size_t i = 0; i < source->notebook.count && !is_refused; i++) {
        const struct notebook_cell *cell = &source->notebook.cells[i];
        if (cell->text.length || cell->trainer.length || cell->widget_count)
            consider_cell(source, i);
    }
    if (!source->likeness)
        read_text(source, &(struct buf){ "" }, &source->best);
    /* A bar that came with the failure of a cell is not known to be a training's. */
    if (source->likeness == LIKE_FAILURE)
        source->best.timeline = NULL;
}

static void decode(void *opened, const char *bytes, size_t length)
{
    struct notebook_source *source = opened;
    json_stream_feed(&source->notebook.stream, bytes, length);
    if (source->notebook.stream.values)
        choose_cell(source);
}

static void feed(void *opened, const char *bytes, size_t length, double arrival)
{
    (void)arrival;
    decode(opened, bytes, length);
}

static bool read_file(void *opened, struct log_bytes *file, struct error *err)
{
    const struct error *refusal = &((struct notebook_source *)opened)->notebook.stream.error;
    return log_bytes_pour(file, decode, opened, refusal, err) &&
           (!refusal->message[0] || fail(err, "%s:%s", log_bytes_name(file), refusal->message));
}

static struct training_progress progress(const void *opened)
{
    const struct account *best = &((const struct notebook_source *)opened)->best;
    return best->source ? best->type->progress(best->source) : training_progress_blank();
}

static double metric(const void *opened, const char *name)
{
    const struct account *best = &((const struct notebook_source *)opened)->best;
    return best->source ? best->type->metric(best->source, name) : NAN;
}

static void warn_of_choice(const struct notebook_source *source, struct strlist *warnings)
{
    if (!source->notebook.stream.values)
        strlist_add(warnings,
                    "the notebook stops inside a value; the cells before that were read, so save it again");
    if (source->likeness >= LIKE_LOSS && source->trainings > 1)
        strlist_printf(warnings,
                       "%zu cells of the notebook train; the record describes the last, cell %zu, so clear "
                       "the later outputs to measure another",
                       source->trainings, source->best_cell);
    if (source->later_loss_cell)
        strlist_printf(warnings,
                       "cell %zu has a loss or a speed but not both; the record describes cell %zu, so print "
                       "both if you meant the later one",
                       source->later_loss_cell, source->best_cell);
}

static struct evidence finish(void *opened, struct timeline **timeline)
{
    struct notebook_source *source = opened;
    choose_cell(source);
    struct evidence evidence = account_take_evidence(&source->best, timeline);
    evidence.format = "notebook";
    evidence.failure.line = 0;
    if (evidence.failure.cause)
        replace_string(&evidence.failure.text,
                       xformat("cell %zu: %s", source->best_cell, evidence.failure.text));
    if (source->likeness < LIKE_LOSS)
        replace_string(&evidence.why_no_steps,
                       xstrdup("no cell's output shows a training; save the notebook with its outputs, and "
                               "with the state of its widgets if its progress bars are widgets"));
    warn_of_choice(source, &evidence.facts.warnings);
    return evidence;
}

static void explain(const void *opened, struct buf *out)
{
    const struct notebook_source *source = opened;
    if (!source->likeness)
        return;
    buf_printf(out, "  format notebook: cell %zu of %zu, whose output reads as follows\n", source->best_cell,
               source->notebook.count);
    source->best.type->explain(source->best.source, out);
}

static void show_nearest(const void *opened, struct buf *out)
{
    const struct account *best = &((const struct notebook_source *)opened)->best;
    best->type->show_nearest(best->source, out);
}

static void *open_source(const struct source_settings *settings)
{
    struct notebook_source *source = xcalloc(1, sizeof *source);
    source->settings = (struct source_settings){ settings->formats, settings->keeps_steps };
    notebook_init(&source->notebook);
    return source;
}

static void close_source(void *opened)
{
    struct notebook_source *source = opened;
    account_close(&source->best);
    notebook_free(&source->notebook);
    free(source);
}

static bool recognises(const struct file_start *start, const struct source_settings *settings)
{
    (void)settings;
    return regex_search("\\A\\s*\\{\\s*\"(?:cells|nbformat|metadata)\"", start->text, start->text_length, 0,
                        NULL) &&
           (text_ends_with(start->name, ".ipynb") ||
            regex_search("\"(?:cell_type|nbformat|kernelspec)\"\\s*:", start->text, start->text_length, 0,
                         NULL));
}

const struct source_type notebook_source = { recognises, open_source, read_file, feed,         progress,
                                             metric,     finish,      explain,   show_nearest, close_source };
