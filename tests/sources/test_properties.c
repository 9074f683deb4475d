/* Seeded runs with a known speed, written in each kind of file: whole, cut and damaged. */
#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "parsers/files/decimal_mark.h"
#include "tests/sources/properties.h"

enum { SEEDS = 40 };

struct made_run {
    struct random random;
    int rows, stride;
    double step_seconds;
};

static struct made_run run_of(uint64_t seed)
{
    struct made_run run = { { seed } };
    run.rows = 20 + (int)random_below(&run.random, 20);
    run.stride = (int[]){ 5, 10, 50, 500 }[random_below(&run.random, 4)];
    run.step_seconds = (double)(1 + random_below(&run.random, 40)) / 8;
    return run;
}

static double seconds_at(const struct made_run *run, int row)
{
    return row * run->stride * run->step_seconds;
}

static double loss_at(int row)
{
    return 9 - row / 16.0;
}

static void write_events(struct made_run *run, struct buf *out)
{
    for (int row = 1; row <= run->rows; row++) {
        double time = 1.7e9 + seconds_at(run, row);
        float loss = (float)loss_at(row);
        unsigned step = (unsigned)(row * run->stride);
        struct buf event = { 0 };
        buf_add_char(&event, 0x09);
        buf_add(&event, &time, sizeof time);
        buf_add_char(&event, 0x10);
        for (; step; step >>= 7)
            buf_add_char(&event, (char)((step & 127) | (step > 127 ? 128 : 0)));
        buf_add_text(&event, "\x2a\x0d\x0a\x0b\x0a\x04loss\x15");
        buf_add(&event, &loss, sizeof loss);
        add_event_record(out, event.data, event.length);
        buf_free(&event);
    }
}

static void write_json(struct made_run *run, struct buf *out)
{
    static const char *const frames[][3] = { { "", "\n", "\n" },
                                             { "", "\r\n\r\n", "" },
                                             { "[", ", ", "]" },
                                             { "{\n \"seed\": NaN,\n \"history\": [\n", ",\n", "\n]\n}" } };
    const char *const *frame = frames[random_below(&run->random, COUNT_OF(frames))];
    const char *quote = random_below(&run->random, 2) ? "\"" : "";
    for (int row = 1; row <= run->rows; row++)
        buf_printf(
            out,
            "%s{\"step\": %d, \"note\": \"a \\\"}\", \"train\": {\"loss\": %s%.4f%s, \"norm\": -Infinity}, "
            "\"elapsed\": %.3f}",
            frame[row > 1], row * run->stride, quote, loss_at(row), quote, seconds_at(run, row));
    buf_add_text(out, frame[2]);
}

static void write_table(struct made_run *run, struct buf *out)
{
    char separator = ",;\t"[random_below(&run->random, 3)];
    bool has_commas = separator != ',' && random_below(&run->random, 2);
    const char *end = (const char *[]){ "\n", "\r\n", "\r" }[random_below(&run->random, 3)];
    if (random_below(&run->random, 2))
        buf_printf(out, "\xEF\xBB\xBFLoss by step%c%c%s%s", separator, separator, end, end);
    buf_printf(out, "Step%c\"Elapsed\"%cLoss%cnote%s", separator, separator, separator, end);
    for (int row = 1; row <= run->rows; row++) {
        size_t start = out->length;
        buf_printf(out, "%d%c%.3f%c%.4f%c\"two\nlines\"%s", row * run->stride, separator,
                   seconds_at(run, row), separator, loss_at(row), separator, end);
        for (char *point; has_commas && (point = strchr(out->data + start, '.'));)
            *point = ',';
    }
}

static void write_metric(struct made_run *run, struct buf *out)
{
    for (int row = 1; row <= run->rows; row++)
        buf_printf(out, "%.0f %g %d\n", 1.7e12 + 1000 * seconds_at(run, row), loss_at(row),
                   row * run->stride);
}

static void write_notebook(struct made_run *run, struct buf *out)
{
    buf_add_text(out, "{\"cells\": [\n");
    for (int cell = 0; cell < 2; cell++) {
        buf_printf(out, "%s{\"outputs\": [{\"name\": \"stdout\", \"text\": [\n", cell ? ",\n" : "");
        for (int row = 1; row <= run->rows; row++)
            buf_printf(out, "\"step %d loss %.4f step_time %.3f s\\n\",\n", row, loss_at(row) + !cell,
                       run->step_seconds * (cell ? 1 : 3));
        buf_add_text(out, "\"\"]}]}");
    }
    buf_add_text(out, "],\n\"nbformat\": 4}\n");
}

static void write_wrapped(struct made_run *run, struct buf *out)
{
    for (int row = 1; row <= run->rows; row++)
        buf_printf(out, "{\"time\": %.3f, \"log\": \"step %d loss %.4f\\n\"}\n", seconds_at(run, row),
                   row * run->stride, loss_at(row));
}

static void damage(struct buf *text, struct random *random)
{
    static const char *const pieces[] = { "\n", "\r",  "\"",    "\\",   ",",  ";",          "{", "}", "[",
                                          "]",  "NaN", "1e999", "\xff", "-0", "\nKilled\n", ":", "." };
    struct buf out = { 0 };
    for (size_t i = 0; i < text->length; i++) {
        uint64_t roll = random_below(random, 500);
        if (roll == 0)
            buf_add_text(&out, pieces[random_below(random, COUNT_OF(pieces))]);
        if (roll != 1)
            buf_add_char(&out, text->data[i]);
    }
    buf_free(text);
    *text = out;
}

static void check_kind(const struct source_type *type, void (*write)(struct made_run *, struct buf *))
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct made_run run = run_of(seed);
        struct buf text = { 0 };
        double speed, loss;
        write(&run, &text);
        read_in_pieces(type, text.data, text.length, seed, &speed, &loss);
        cr_expect_float_eq(loss, loss_at(run.rows), 1e-6, "seed %d: loss %g", (int)seed, loss);
        cr_expect(fabs(speed * run.step_seconds - 1) < 1e-3, "seed %d: speed %g", (int)seed, speed);

        /* A cut costs rows, but never gives another speed. A notebook may then be left with its first cell.
         */
        size_t cut = text.length - random_below(&run.random, text.length / 3);
        read_in_pieces(type, text.data, cut, seed, &speed, &loss);
        cr_expect(isnan(speed) || fabs(speed * run.step_seconds - 1) < 1e-3 ||
                      (type == &notebook_source && fabs(3 * speed * run.step_seconds - 1) < 1e-3 &&
                       loss == loss_at(run.rows) + 1),
                  "seed %d, cut: speed %g", (int)seed, speed);

        damage(&text, &run.random);
        const char *problem = check_source(type, text.data, text.length, seed);
        cr_expect_null(problem, "seed %d: %s", (int)seed, problem);
        buf_free(&text);
    }
}

Test(sources, event_files)
{
    check_kind(&event_source, write_events);
}

Test(sources, json)
{
    check_kind(&json_source, write_json);
}

Test(sources, tables)
{
    check_kind(&table_source, write_table);
}

Test(sources, mlflow_metrics)
{
    check_kind(&mlflow_source, write_metric);
}

Test(sources, notebooks)
{
    check_kind(&notebook_source, write_notebook);
}

Test(sources, a_notebook_with_a_mistake_after_its_end)
{
    struct made_run run = run_of(1);
    struct buf text = { 0 };
    write_notebook(&run, &text);
    buf_printf(&text, "%600s{\n\n\n]\n", "");
    cr_expect_null(check_source(&notebook_source, text.data, text.length, 1));
    buf_free(&text);
}

Test(sources, wrapped_logs)
{
    check_kind(&wrapped_source, write_wrapped);
}

Test(decimal_mark, is_shown_only_where_a_number_leaves_no_doubt)
{
    static const struct {
        const char *text, *with_point, *with_comma;
        enum decimal_mark shown;
    } cases[] = {
        { "1,234.5", "1234.5", "1234.5", DECIMAL_POINT },
        { "-1.234,5", "-1234.5", "-1234.5", DECIMAL_COMMA },
        { "1\u202f234,5", "1234.5", "1234.5", DECIMAL_COMMA },
        { "1'234", "1234", "1234", DECIMAL_UNSHOWN },
        { "1.234.567", "1234567", "1234567", DECIMAL_COMMA },
        { "0,123", "0.123", "0.123", DECIMAL_COMMA },
        { "\u22121,234E-05", "-1.234E-05", "-1.234E-05", DECIMAL_COMMA },
        { "1,234", "1234", "1.234", DECIMAL_COMMA_OR_NONE },
        { "1.234", "1.234", "1234", DECIMAL_POINT_OR_NONE },
        { "04.03.2025 10:00", "04.03.2025 10:00", "04.03.2025 10:00", DECIMAL_UNSHOWN },
        { "10,20,30", "10,20,30", "10,20,30", DECIMAL_UNSHOWN },
    };
    struct buf plain = { 0 };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_expect_eq(decimal_respell(cases[i].text, DECIMAL_POINT, &plain), cases[i].shown, "%s",
                     cases[i].text);
        cr_expect_str_eq(plain.data, cases[i].with_point);
        decimal_respell(cases[i].text, DECIMAL_COMMA, &plain);
        cr_expect_str_eq(plain.data, cases[i].with_comma);
    }
    buf_free(&plain);
}
