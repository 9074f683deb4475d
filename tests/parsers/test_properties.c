/* The formats' samples, mixed and damaged by a seeded generator. */
#include <criterion/criterion.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/random.h"
#include "parsers/format.h"
#include "tests/parsers/properties.h"

static void collect_samples(const struct format_set *formats, struct strlist *logs)
{
    for (size_t i = 0; i < formats->format_count; i++) {
        const struct node *samples = node_get(yaml_tree_root(formats->formats[i]->tree), "samples");
        for (size_t k = 0; samples && k < samples->count; k++)
            strlist_add(logs, node_get(samples->items[k], "log")->text);
    }
}

static void add_damaged(struct buf *out, const char *log, struct random *random)
{
    static const char *const pieces[] = {
        "\r",         "\n",
        "\b\b",       "\b\b\b\b\b\b\b\b\b",
        "\x1b[31m",   "\x1b[A",
        "\x1b]2;x\a", "\x1b",
        "\xff",       "\xd6\xd0",
        "nan",        "0",
        "1e999",      "99999999999999999999",
        "-",          ",",
        "\nKilled\n", "\nTraceback (most recent call last):\n",
    };
    for (; *log; log++) {
        uint64_t roll = random_below(random, 400);
        if (roll == 0)
            buf_add_text(out, pieces[random_below(random, COUNT_OF(pieces))]);
        bool is_digit = *log >= '0' && *log <= '9';
        if (roll != 1)
            buf_add_char(out, (char)(is_digit && roll < 40 ? '0' + (int)roll % 10 : *log));
    }
}

static void widen(struct buf *text)
{
    struct buf wide = { 0 };
    buf_add_text(&wide, "\xff\xfe");
    for (size_t i = 0; i < text->length; i++) {
        buf_add_char(&wide, text->data[i]);
        buf_add_char(&wide, (char)((unsigned char)text->data[i] > 0xe0 ? 0xd8 + (int)i % 8 : 0));
    }
    buf_free(text);
    *text = wide;
}

Test(properties, hold_for_damaged_samples)
{
    struct error err;
    struct format_set *formats = format_set_load(NULL, &err);
    struct strlist logs = { 0 };
    collect_samples(formats, &logs);
    for (uint64_t seed = 1; logs.count && seed <= 300; seed++) {
        struct random random = { seed };
        struct buf log = { 0 };
        for (uint64_t i = random_below(&random, 4); i < 4; i++)
            add_damaged(&log, logs.items[i % 2 ? seed % logs.count : random_below(&random, logs.count)],
                        &random);
        if (seed % 10 == 0)
            widen(&log);
        size_t length = log.length - random_below(&random, 30);
        const char *problem = check_lines(log.data, length, seed);
        problem = problem ? problem : check_shapes(formats, log.data, length);
        problem = problem ? problem : check_record(formats, log.data, length, seed);
        cr_expect_null(problem, "seed %d: %s", (int)seed, problem);
        buf_free(&log);
    }
    cr_expect_gt(logs.count, 30);
    strlist_free(&logs);
    format_set_free(formats);
}

/* Damage to single bytes seldom puts two whole phrases side by side in a new way. */
Test(properties, hold_for_phrases_in_any_order, .timeout = 300)
{
    static const char *const phrases[] = {
        "step",    "Epoch",   "loss",  "val_loss", "time",        "ips",       "avg",           "eta",
        "per",     "for",     "of",    "batch",    "12",          "2.5",       "(2.5)",         "(12)",
        "3/40",    "[3/40]",  "40%",   "1e-3",     "nan",         "500ms",     "0.5 s",         "1ms/step",
        "8.5it/s", "tok/s",   "00:12", "0:01:15",  "2024-03-01",  "a.py:7",    "(ms)",          "tensor(2.5)",
        "|###  |", "[==>..]", "3D",    "40GiB",    "80 images/s", "/10 steps", "[00:12<00:30,",
    };
    static const char *const gaps[] = { " ", " ", " ", ": ", ", ", "=", " - ", " | ", "" };
    struct error err;
    struct format_set *formats = format_set_load(NULL, &err);
    for (uint64_t seed = 1; seed <= 100; seed++) {
        struct random random = { seed };
        struct buf log = { 0 };
        for (int i = 1; i <= 1000; i++)
            buf_printf(&log, "%s%s", phrases[random_below(&random, COUNT_OF(phrases))],
                       i % 10 ? gaps[random_below(&random, COUNT_OF(gaps))] : "\n");
        const char *problem = check_shapes(formats, log.data, log.length);
        problem = problem ? problem : check_record(formats, log.data, log.length, seed);
        cr_expect_null(problem, "seed %d: %s", (int)seed, problem);
        buf_free(&log);
    }
    format_set_free(formats);
}
