#include "parsers/files/trainer_widget.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/regex.h"
#include "base/text.h"
#include "parsers/files/row_draft.h"
#include "parsers/number.h"

static const char bar_pattern[] = "\\[ *(\\d+)/(\\d+) (\\d+(?::\\d\\d){1,2})"
                                  "(?: (?:<|&lt;) [\\d:]+(?:, (\\d+\\.\\d+) it/s)?)?, Epoch [\\d.]+/\\d+\\]";
enum { BAR_STEP = 1, BAR_TOTAL, BAR_ELAPSED, BAR_RATE };

/* The bar shows whole seconds. */
static const double least_bar_seconds = 20;

bool trainer_widget_is_in(const char *html)
{
    return strstr(html, "<progress") && strstr(html, ", Epoch ");
}

void html_add_as_text(struct buf *out, const char *html, size_t length)
{
    static const char *const plain[][2] = { { "&lt;", "<" },    { "&gt;", ">" },   { "&amp;", "&" },
                                            { "&quot;", "\"" }, { "&#x27;", "'" }, { "&nbsp;", " " },
                                            { "\u2007", " " } };
    bool in_tag = false;
    for (size_t at = 0, size; at < length; at += size) {
        const char *text = NULL;
        size = 1;
        for (size_t i = 0; !text && i < COUNT_OF(plain); i++)
            if (strlen(plain[i][0]) <= length - at && text_starts_with(html + at, plain[i][0])) {
                text = plain[i][1];
                size = strlen(plain[i][0]);
            }
        in_tag |= html[at] == '<' && at + 1 < length &&
                  (isalpha((unsigned char)html[at + 1]) || html[at + 1] == '/');
        if (!in_tag)
            buf_add(out, text ? text : html + at, 1);
        in_tag &= html[at] != '>';
    }
}

/* All but the count and the training's loss are the evaluation's figures, "Samples Per Second" too. */
static struct named_column column_of(struct row_source *rows, const char *heading)
{
    char *name = text_equal(heading, "Step") || text_equal(heading, "Epoch") ? xstrdup(heading)
                 : text_equal(heading, "Training Loss")                      ? xstrdup("loss")
                 : text_equal(heading, "Validation Loss")                    ? xstrdup("eval_loss")
                                                                             : xformat("eval_%s", heading);
    for (char *at = name; *at; at++)
        *at = (char)(*at == ' ' ? '_' : tolower((unsigned char)*at));
    struct named_column column = row_source_column(rows, name, strlen(name));
    free(name);
    return column;
}

/* Returns whether the table starts later than its own spacing would have it, as after resuming. */
static bool read_table(const char *html, struct row_source *rows)
{
    struct named_column *columns = NULL;
    size_t column_count = 0, at = 0, row_count = 0, length = strlen(html);
    double counts[2] = { NAN, NAN };
    struct row_draft draft = { NULL };
    struct regex_match match;
    for (size_t from = 0; regex_search("<t([hd])>([^<]*)<|</tr>", html, length, from, &match);
         from = (size_t)(match.start[0] - html) + match.length[0]) {
        if (!match.start[1]) {
            if (at && draft.count && row_count < COUNT_OF(counts))
                counts[row_count++] = draft.cells[0].value;
            row_draft_deliver(&draft, rows, row_blank(), "");
            at = 0;
        } else if (*match.start[1] == 'h') {
            char *heading = xstrndup(match.start[2], match.length[2]);
            *ARRAY_PUSH(columns, column_count) = column_of(rows, heading);
            free(heading);
        } else if (at < column_count) {
            row_draft_take(&draft, rows, columns[at++], match.start[2], match.length[2]);
        }
    }
    row_draft_free(&draft);
    free(columns);
    /* With logging_first_step the table starts at 1. Epochs are rounded down, and may start at 0. */
    return counts[0] > 1 && counts[0] > 1.5 * (counts[1] - counts[0]);
}

static double number_in(const struct regex_match *match, int group)
{
    return match->start[group] ? number_of_text(match->start[group], match->length[group]) : NAN;
}

static void add_figure(struct row_draft *draft, struct row_source *rows, const char *name, double value)
{
    row_draft_add(draft, (struct cell){ row_source_column(rows, name, strlen(name)).id, .value = value });
}

static bool add_train_output(struct row_draft *draft, struct row_source *rows, const char *output)
{
    const char *metrics = strstr(output, "TrainOutput(global_step=");
    size_t length = metrics ? strcspn(metrics, "}") : 0;
    struct regex_match match;
    for (size_t from = 0;
         metrics && regex_search("'(train_\\w+)': ([^,\\s]+)", metrics, length, from, &match);
         from = (size_t)(match.start[0] - metrics) + match.length[0])
        row_draft_take(draft, rows, row_source_column(rows, match.start[1], match.length[1]), match.start[2],
                       match.length[2]);
    return metrics && memmem(metrics, length, "train_steps_per_second", strlen("train_steps_per_second"));
}

const char *trainer_widget_read(const char *html, const char *output, void *source)
{
    struct row_source *rows = source;
    bool was_resumed = read_table(html, rows);
    struct regex_match bar;
    if (!regex_find(bar_pattern, html, &bar))
        return "the notebook was saved before the Trainer's bar had a time";

    /* The bar's clock starts after the first step, and is rounded down. */
    double step = number_in(&bar, BAR_STEP), seconds = number_in(&bar, BAR_ELAPSED) + 0.5;
    double rate = (step - 1) / seconds, printed = number_in(&bar, BAR_RATE);
    if (was_resumed || fabs(rate - printed) > 0.005 + rate / 10)
        return "the training was resumed, and the Trainer's bar does not say at which step";

    /* TrainOutput's rates are those of all the planned steps, even if the training stopped early. */
    struct row_draft draft = { NULL };
    bool has_speed = step >= number_in(&bar, BAR_TOTAL) && add_train_output(&draft, rows, output);
    if (!has_speed && seconds >= least_bar_seconds) {
        row_draft_clear(&draft);
        add_figure(&draft, rows, "train_runtime", step / rate);
        add_figure(&draft, rows, "train_steps_per_second", rate);
        has_speed = true;
    }
    add_figure(&draft, rows, "step", step);
    row_draft_deliver(&draft, rows, row_blank(), "");
    row_draft_free(&draft);
    return has_speed ? NULL
                     : "the Trainer's bar shows too few seconds; train for longer, or end the cell with "
                       "trainer.train(), whose result has the speed";
}
