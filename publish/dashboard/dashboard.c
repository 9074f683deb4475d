/* Puts the page together, and decides which runs get their whole record into it. */
#include "publish/dashboard/dashboard.h"

#include <math.h>
#include <nettle/base64.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/catalog.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/terminal.h"
#include "base/text.h"
#include "publish/dashboard/parts.h"

/* Shared equally among the series. The first keeps the page small, the second keeps `report` quick. */
enum { PAGE_BYTES = 8000000, DETAILED_RUNS = 4000 };

const struct option_row dashboard_option_rows[] = {
    { "title", OPTION_TEXT, offsetof(struct dashboard_options, title), "TEXT", "the page's title" },
    { "commit-url", OPTION_TEXT, offsetof(struct dashboard_options, commit_url), "URL",
      "link each commit to this address followed by the commit" },
    { "details", OPTION_LONG, offsetof(struct dashboard_options, details), "N",
      "runs a series whose record, steps and profile are in the page (default: as many as keep it small)",
      .min = 1 },
    { NULL },
};

bool dashboard_check_options(const struct dashboard_options *options, struct error *err)
{
    const char *url = options->commit_url;
    if (url && !text_starts_with(url, "https://") && !text_starts_with(url, "http://"))
        return fail(err, "--commit-url must start with https:// or http://, not '%s'", url);
    return true;
}

struct detail_order {
    size_t *positions;
    size_t count;
    bool *listed; /* by position */
};

static void list_once(struct detail_order *order, size_t position)
{
    if (!order->listed[position])
        order->positions[order->count++] = position;
    order->listed[position] = true;
}

/* Every position, the runs that people ask about first: the one that was judged, the two sides of its
 * regression and of the newest changes of level, and then the rest from new to old. The caller frees the
 * array. */
static size_t *order_of_interest(const struct gate_result *result)
{
    enum { NEWEST_CHANGES = 3 };
    const struct series *series = result->series;
    struct detail_order order = {
        .positions = xcalloc(series->run_count, sizeof *order.positions),
        .listed = xcalloc(series->run_count, sizeof *order.listed),
    };
    const struct run_row *notable[] = { result->newest, result->onset.after, result->onset.before };
    for (size_t i = 0; i < COUNT_OF(notable); i++) {
        double position = page_position(series, notable[i]);
        if (!isnan(position))
            list_once(&order, (size_t)position);
    }
    for (size_t back = 1; back <= MIN(result->change_count, NEWEST_CHANGES); back++) {
        list_once(&order, result->changes[result->change_count - back].position);
        list_once(&order, result->changes[result->change_count - back].previous);
    }
    for (size_t position = series->run_count; position-- > 0;)
        list_once(&order, position);
    free(order.listed);
    return order.positions;
}

/* Text on its way into the page: gzip, which browsers unpack by themselves, then base64. */
struct packer {
    z_stream stream;
    struct buf packed;
};

/* Level 4 packs these digits nearly as well as the default does, in a third of the time. */
enum { LEVEL = 4, GZIP_WINDOW_BITS = 15 + 16, MEMORY_LEVEL = 8, STEP_BYTES = 16384 };

/* With this zlib cannot run out of memory, which is its only way to fail here. */
static void *allocate(void *unused, unsigned count, unsigned size)
{
    (void)unused;
    return xrealloc(NULL, count, size);
}

static void packer_start(struct packer *packer)
{
    *packer = (struct packer){ .stream = { .zalloc = allocate } };
    deflateInit2(&packer->stream, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
}

static void drain(struct packer *packer, int flush)
{
    do {
        unsigned char step[STEP_BYTES];
        packer->stream.next_out = step;
        packer->stream.avail_out = sizeof step;
        deflate(&packer->stream, flush);
        buf_add(&packer->packed, step, sizeof step - packer->stream.avail_out);
    } while (packer->stream.avail_out == 0);
    packer->stream.next_out = NULL;
}

/* Packs the text and empties it. */
static void packer_add(struct packer *packer, struct buf *text)
{
    packer->stream.next_in = (unsigned char *)text->data;
    packer->stream.avail_in = (unsigned)text->length;
    drain(packer, Z_BLOCK);
    buf_truncate(text, 0);
}

/* The bytes that what was added will take in the page. */
static size_t packer_size(const struct packer *packer)
{
    return BASE64_ENCODE_RAW_LENGTH(packer->packed.length);
}

static void packer_finish(struct packer *packer, struct buf *out)
{
    drain(packer, Z_FINISH);
    deflateEnd(&packer->stream);
    size_t size = packer_size(packer);
    buf_reserve(out, size);
    base64_encode_raw(out->data + out->length, packer->packed.length, (const uint8_t *)packer->packed.data);
    out->length += size;
    out->data[out->length] = '\0';
    buf_free(&packer->packed);
}

struct page_writer {
    struct history *history;
    const char *root;
    size_t detailed_runs; /* a series */
    size_t series_bytes;  /* past this a series starts no further record, except its first */
};

/* Adds the before and after of the verdict, whatever its size. Those of earlier pairs follow, from new to
 * old, until half of the series' bytes are used. */
static bool add_comparisons(const struct page_writer *writer, const struct gate_result *result,
                            struct profile_pair *profiles, struct packer *packer, struct error *err)
{
    struct buf line = { 0 };
    bool ok = true;
    if (verdict_has_comparison(result)) {
        buf_add_char(&line, '\n');
        ok = verdict_comparison_write(writer->history, result, profiles, &line, err);
        packer_add(packer, &line);
    }
    for (size_t i = result->pairs.count; ok && i-- > 0 && packer_size(packer) < writer->series_bytes / 2;) {
        const struct stored_pair *pair = &result->pairs.items[i];
        if (!pair->causes || (result->causes.source == CAUSES_OF_PAIR && pair == result->paired))
            continue;
        buf_add_char(&line, '\n');
        ok = pair_comparison_write(writer->history, result->series, pair, &line, err);
        packer_add(packer, &line);
    }
    buf_free(&line);
    return ok;
}

static bool add_series(const struct page_writer *writer, struct gate_result *result, struct buf *out,
                       struct error *err)
{
    struct packer packer;
    struct buf line = { 0 };
    struct profile_pair profiles;
    bool ok = gate_find_causes(writer->history, result, &profiles, err);
    packer_start(&packer);
    series_history_write(result, &line);
    packer_add(&packer, &line);

    ok = ok && add_comparisons(writer, result, &profiles, &packer, err);
    profile_pair_free(&profiles);
    size_t most = result->series ? MIN(result->series->run_count, writer->detailed_runs) : 0;
    size_t *order = most ? order_of_interest(result) : NULL;
    for (size_t i = 0; ok && i < most && (i == 0 || packer_size(&packer) < writer->series_bytes); i++) {
        buf_add_char(&line, '\n');
        ok = run_details_write(writer->history, writer->root, result->series, order[i], &line, err);
        packer_add(&packer, &line);
    }
    packer_finish(&packer, out);
    free(order);
    buf_free(&line);
    return ok;
}

static bool write_data(struct history *history, const char *root, const struct gate_report *report,
                       const struct dashboard_options *options, struct buf *out, struct error *err)
{
    size_t shares = MAX(report->count, 1);
    struct page_writer writer = {
        .history = history,
        .root = root,
        .detailed_runs = options->details ? (size_t)options->details : MAX(DETAILED_RUNS / shares, 1),
        .series_bytes = options->details ? SIZE_MAX : PAGE_BYTES / shares,
    };
    bool ok = true;
    for (size_t i = 0; ok && i < report->count; i++) {
        buf_printf(out, "<script id=\"series-%zu\" type=\"application/gzip\">", i);
        ok = add_series(&writer, &report->results[i], out, err);
        buf_add_text(out, "</script>\n");
    }
    /* Last, because it shows the causes that add_series found. */
    buf_add_text(out, "<script id=\"overview-data\" type=\"application/json\">");
    ok = ok && overview_write(history, report, options, out, err);
    buf_add_text(out, "</script>\n");
    return ok;
}

/* A line of index.html that starts so names a file, which takes its place inside this element. */
static const struct {
    const char *start;
    const char *element;
} references[] = {
    { "<link rel=\"stylesheet\" href=\"", "style" },
    { "<script src=\"", "script" },
};

static bool add_referenced_file(const char *line, struct buf *out)
{
    for (size_t i = 0; i < COUNT_OF(references); i++) {
        if (!text_starts_with(line, references[i].start))
            continue;
        const char *name = line + strlen(references[i].start);
        char *path = xformat("page/%.*s", (int)strcspn(name, "\""), name);
        buf_printf(out, "<%s>\n%s</%s>\n", references[i].element, embedded_find(path)->bytes,
                   references[i].element);
        free(path);
        return true;
    }
    return false;
}

/* Appends page/index.html with its style sheets and scripts in place, and `data` for its data comment. */
static void fill_template(const struct buf *data, struct buf *out)
{
    for (const char *line = embedded_find("page/index.html")->bytes, *next; *line; line = next) {
        next = strchrnul(line, '\n');
        next += *next != '\0';
        if (text_starts_with(line, "<!-- data -->"))
            buf_add(out, data->data, data->length);
        else if (!add_referenced_file(line, out))
            buf_add(out, line, (size_t)(next - line));
    }
}

static bool save_page(const struct buf *data, const char *path, struct error *err)
{
    struct buf page = { 0 };
    fill_template(data, &page);
    bool ok = output_write(path, &page, err);
    buf_free(&page);
    return ok;
}

bool dashboard_write(struct history *history, const char *root, const struct gate_options *gate,
                     const struct dashboard_options *options, const char *path, struct error *err)
{
    /* The causes are found series by series, so that their profiles are read once and never all in memory. */
    struct gate_options verdicts_only = *gate;
    verdicts_only.without_causes = true;
    struct gate_report report = { 0 };
    struct buf data = { 0 };
    bool ok = dashboard_check_options(options, err) && gate_judge(history, &verdicts_only, &report, err) &&
              write_data(history, root, &report, options, &data, err);
    gate_report_free(&report);
    ok = ok && save_page(&data, path, err);
    buf_free(&data);
    if (ok && !embedded_find("page/chart.min.js")->bytes[0])
        print_warning("the page has no charts, because this program was built without Chart.js; install "
                      "libjs-chart.js and run make again");
    return ok;
}
