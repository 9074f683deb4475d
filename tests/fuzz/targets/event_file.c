/* An event file, from bytes to the record. No mutation would keep its checksums, so the input is also taken
 * as events, each after one byte of length, and framed here. */
#include "tests/fuzz/fuzz.h"
#include "tests/sources/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf framed = { 0 };
    for (size_t at = 0; at < size && data[at] < size - at; at += 1 + (size_t)data[at])
        add_event_record(&framed, (const char *)data + at + 1, data[at]);
    require_no(check_source(&event_source, (const char *)data, size, size));
    require_no(check_source(&event_source, buf_text(&framed), framed.length, size));
    buf_free(&framed);
    return 0;
}
