#include "tests/sources/properties.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "base/utf8.h"
#include "parsers/files/row_source.h"
#include "parsers/format_set.h"
#include "results/meter.h"
#include "results/record.h"

static struct source_settings settings(void)
{
    static struct format_set *formats;
    struct error err;
    formats = formats ? formats : format_set_load(NULL, &err);
    return (struct source_settings){ formats, .keeps_steps = true };
}

/* Seed 0 gives everything at once. */
static cJSON *record_in_pieces(const struct source_type *type, const char *bytes, size_t length,
                               uint64_t seed, struct buf *explanation)
{
    struct meter meter = meter_open(type, settings(), NULL, (struct run_knowledge){ 0 });
    struct random random = { seed };
    if (type->decoder)
        row_source_turn_to(meter.source, 0, type == &mlflow_source ? "metrics/loss" : "file");
    for (size_t at = 0, piece; at < length; at += piece) {
        piece = seed ? 1 + random_below(&random, random_below(&random, 3) ? 300 : 4) : length;
        piece = piece < length - at ? piece : length - at;
        type->feed(meter.source, bytes + at, piece, NAN);
        type->progress(meter.source);
    }
    const struct run_labels labels = { 0 };
    struct run_result result = run_result_new(&labels);
    result.run_id[0] = '\0';
    meter_finish(&meter, &result);
    cJSON *record = record_of(&result);
    type->explain(meter.source, explanation);
    run_result_free(&result);
    meter_close(&meter);
    return record;
}

const char *check_source(const struct source_type *type, const char *bytes, size_t length, uint64_t seed)
{
    struct source_settings plain = settings();
    struct error unused;
    source_type_of("file", bytes, length, &plain, &unused);

    struct buf texts[2] = { { 0 }, { 0 } };
    const char *problem = NULL;
    for (size_t i = 0; i < 2; i++) {
        cJSON *record = record_in_pieces(type, bytes, length, i ? seed | 1 : 0, &texts[i]);
        double ips = json_number(record, "ips");
        record_write(&texts[i], record);
        if (record_failed(record) ? ips != 0 : !(ips > 0 && isfinite(ips)))
            problem = "ips does not go with the status";
        if (!utf8_is_valid(texts[i].data, texts[i].length))
            problem = "the text is not UTF-8";
        cJSON_Delete(record);
    }
    if (strcmp(texts[0].data, texts[1].data) != 0) {
        fprintf(stderr, "whole:  %s\npieces: %s\n", texts[0].data, texts[1].data);
        problem = "the result depends on where the stream is split";
    }
    buf_free(&texts[0]);
    buf_free(&texts[1]);
    return problem;
}

void read_in_pieces(const struct source_type *type, const char *bytes, size_t length, uint64_t seed,
                    double *speed, double *loss)
{
    struct buf explanation = { 0 };
    cJSON *record = record_in_pieces(type, bytes, length, seed, &explanation);
    *speed = json_number(record, "steady.value");
    *loss = json_number(record, "last_loss");
    cJSON_Delete(record);
    buf_free(&explanation);
}

/* CRC-32C bit by bit, so that the product's library is checked against something else. */
static void add_checked(struct buf *out, const void *bytes, size_t length)
{
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < length; i++) {
        sum ^= ((const unsigned char *)bytes)[i];
        for (int bit = 0; bit < 8; bit++)
            sum = sum >> 1 ^ (sum & 1 ? 0x82f63b78U : 0);
    }
    sum = (~sum >> 15 | ~sum << 17) + 0xa282ead8U;
    buf_add(out, bytes, length);
    buf_add(out, &sum, sizeof sum);
}

void add_event_record(struct buf *out, const char *event, size_t length)
{
    uint64_t size = length;
    add_checked(out, &size, sizeof size);
    add_checked(out, event, length);
}
