#include "tests/parsers/properties.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"

#include "parsers/scanner.h"
#include "parsers/splitter.h"
#include "results/meter.h"
#include "results/record.h"

/* Seed 0 gives everything at once; other seeds give pieces of 1 byte to a few lines. */
static size_t next_piece(uint64_t *seed, size_t left)
{
    if (!*seed)
        return left;
    *seed = (*seed * 6364136223846793005U + 1442695040888963407U) | 1;
    size_t piece = 1 + (*seed >> 33) % (*seed >> 62 ? 300 : 4);
    return piece < left ? piece : left;
}

struct line_list {
    struct buf text, cleaned;
    size_t feeds;
    const char *problem;
};

static const char *compare_loops(const struct line *line)
{
    const char *end = line->text + line->length;
    const char *control = plain_byte_loops.find_control(line->text, end);
    if (control != fastest_byte_loops()->find_control(line->text, end))
        return "the loops find different control characters";
    if (control != end && *control != NO_BREAK_LEAD)
        return "a line holds a control character";
    char *shapes = xcalloc(2, line->length);
    plain_byte_loops.write_shape(shapes, line->text, line->length);
    fastest_byte_loops()->write_shape(shapes + line->length, line->text, line->length);
    bool same = memcmp(shapes, shapes + line->length, line->length) == 0;
    free(shapes);
    return same ? NULL : "the loops give different shapes";
}

static void list_lines(void *context, const char *text, size_t length)
{
    struct line_list *list = context;
    struct line_walk walk = line_walk_start(text, length, &list->cleaned);
    for (struct line line; line_walk_next(&walk, &line);) {
        buf_printf(&list->text, "\n%zu %d ", list->feeds + line.position.feeds, line.unended);
        buf_add(&list->text, line.text, line.length);
        list->problem = list->problem ? list->problem : compare_loops(&line);
    }
    list->feeds += walk.position.feeds;
}

static const char *lines_of(const char *bytes, size_t length, uint64_t seed, struct buf *out)
{
    struct line_list list = { .problem = NULL };
    struct splitter splitter = { .deliver = list_lines, .context = &list };
    for (size_t at = 0, piece; at < length; at += piece)
        splitter_feed(&splitter, bytes + at, piece = next_piece(&seed, length - at));
    splitter_finish(&splitter);
    splitter_free(&splitter);
    buf_free(&list.cleaned);
    *out = list.text;
    return list.problem;
}

static const char *same_and_free(struct buf *whole, struct buf *pieces, const char *problem)
{
    bool same = strcmp(buf_text(whole), buf_text(pieces)) == 0;
    if (!same)
        fprintf(stderr, "whole:  %s\npieces: %s\n", buf_text(whole), buf_text(pieces));
    buf_free(whole);
    buf_free(pieces);
    return problem || same ? problem : "the result depends on where the stream is split";
}

const char *check_lines(const char *bytes, size_t length, uint64_t seed)
{
    struct buf whole;
    struct buf pieces;
    const char *problem = lines_of(bytes, length, 0, &whole);
    lines_of(bytes, length, seed | 1, &pieces);
    return same_and_free(&whole, &pieces, problem);
}

static void list_hits(const struct scanner *scanner, struct buf *out)
{
    for (size_t i = 0; i < scanner->hit_count; i++) {
        const struct match *match = hit_match(scanner, &scanner->hits[i]);
        const struct capture *captures = match_captures(scanner, match);
        buf_printf(out, "\nrule %zu:", match->rule->index);
        for (size_t k = 0; k < match->capture_count; k++)
            buf_printf(out, " %s %u+%u", captures[k].name, captures[k].start, captures[k].length);
    }
}

const char *check_shapes(struct format_set *formats, const char *bytes, size_t length)
{
    char *other_digits = xmalloc(length + 1);
    for (size_t i = 0; i < length; i++)
        other_digits[i] =
            (char)(bytes[i] >= '0' && bytes[i] <= '9' ? '0' + (bytes[i] + i) % 10 : (size_t)bytes[i]);
    struct buf lists[2] = { { 0 }, { 0 } };
    for (int taught = 0; taught < 2; taught++) {
        struct scanner scanner;
        scanner_init(&scanner, formats);
        for (int i = 0; i < 2 * taught; i++)
            scanner_scan(&scanner, other_digits, length);
        scanner_scan(&scanner, bytes, length);
        list_hits(&scanner, &lists[taught]);
        scanner_free(&scanner);
    }
    free(other_digits);
    return same_and_free(&lists[0], &lists[1], NULL) ? "a remembered shape gives other matches" : NULL;
}

static const char *check_figures(const cJSON *record)
{
    double ips = json_number(record, "ips");
    if (record_failed(record) ? ips != 0 : !(ips > 0 && ips == json_number(record, "steady.value")))
        return "ips does not go with the status";
    if (json_text(record, "readings.unit") &&
        json_number(record, "steady.count") > json_number(record, "readings.count"))
        return "there are more steps than readings";
    return NULL;
}

static const char *describe_log(struct format_set *formats, const char *bytes, size_t length, uint64_t seed,
                                struct buf *out)
{
    struct meter meter = meter_open(&text_source, (struct source_settings){ formats, .keeps_steps = true },
                                    NULL, (struct run_knowledge){ 0 });
    for (size_t at = 0, piece; at < length; at += piece) {
        text_source.feed(meter.source, bytes + at, piece = next_piece(&seed, length - at), NAN);
        text_source.progress(meter.source);
    }
    const struct run_labels labels = { 0 };
    struct run_result result = run_result_new(&labels);
    result.run_id[0] = '\0';
    meter_finish(&meter, &result);
    cJSON *record = record_of(&result);
    record_write(out, record);
    text_source.explain(meter.source, out);
    const char *problem =
        utf8_is_valid(out->data, out->length) ? check_figures(record) : "the text is not UTF-8";
    cJSON_Delete(record);
    run_result_free(&result);
    meter_close(&meter);
    return problem;
}

const char *check_record(struct format_set *formats, const char *bytes, size_t length, uint64_t seed)
{
    struct buf whole = { 0 };
    struct buf pieces = { 0 };
    const char *problem = describe_log(formats, bytes, length, 0, &whole);
    describe_log(formats, bytes, length, seed | 1, &pieces);
    return same_and_free(&whole, &pieces, problem);
}
