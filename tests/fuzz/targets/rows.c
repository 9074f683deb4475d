/* The general reader, on rows that no text would give: any names beside any doubles. */
#include <string.h>

#include "base/memory.h"
#include "measure/measurement.h"
#include "parsers/rows/row_reader.h"
#include "tests/fuzz/fuzz.h"

/* Small numbers that rise make the steps, and the rest are extremes. */
static double value_of(uint8_t byte, size_t row)
{
    static const double extremes[] = { NAN, INFINITY, -INFINITY, 0, -1, 1e-300, 1e300, 1.7e9 };
    return byte < 8 ? extremes[byte] : byte < 128 ? byte - 8 : (double)row * (byte - 127) / 4;
}

static struct cell cell_of(struct row_reader *reader, const uint8_t *bytes, size_t row)
{
    static const char *const names[] = {
        "step",       "epoch",     "count",        "loss",       "cls_loss",     "val_loss", "time",
        "elapsed",    "timestamp", "step_time",    "epoch_time", "it/s",         "tokens/s", "time/fps",
        "throughput", "tokens",    "samples seen", "batch_size", "world_size",   "rank",     "avg time",
        "data_time",  "mode",      "max_steps",    "epochs",     "train_runtime"
    };
    const char *name = names[bytes[0] % 32 % COUNT_OF(names)];
    return (struct cell){ row_reader_column(reader, name, strlen(name)), bytes[0] & 32 ? 1 : 0,
                          value_of(bytes[1], row),
                          .total = bytes[0] >> 6 ? value_of(bytes[0] >> 6 << 5, row) : 0 };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct vocabulary *vocabulary;
    struct error err;
    vocabulary = vocabulary ? vocabulary : vocabulary_load(&err);
    require_no(vocabulary ? NULL : err.message);

    struct row_reader *reader = row_reader_new(vocabulary, true);
    for (size_t at = 0, rows = 1; at + 2 <= size; rows++) {
        struct cell cells[8];
        struct row row = row_blank();
        uint8_t flags = data[at++], clock = data[at++];
        for (row.cells = cells; row.count < (flags & 7U) && at + 2 <= size; at += 2)
            cells[row.count++] = cell_of(reader, data + at, rows);
        row.time = value_of(clock, rows);
        row.step = flags & 8 ? (double)rows : NAN;
        row.arrival = flags & 16 ? (double)rows : NAN;
        row.bar = (flags & 40) == 32;
        row.after_launch = flags >= 224;
        row_reader_add(reader, &row);
        if (flags & 64)
            row_reader_progress(reader);
    }
    struct timeline *timeline;
    struct evidence evidence = row_reader_finish(reader, &timeline);
    require_no(timeline || evidence.why_no_steps ? NULL : "there is no speed, and no reason");
    struct measurement found = measurement_of(evidence, timeline, &(struct run_knowledge){ 0 });
    require_no(!found.speed.unit || isfinite(found.speed.interval.value) ? NULL : "the speed is not finite");
    struct buf words = { 0 };
    row_reader_explain(reader, &words);
    buf_free(&words);
    measurement_free(&found);
    row_reader_free(reader);
    return 0;
}
