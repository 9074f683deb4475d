/* The log parser, from bytes to the record. */
#include "tests/fuzz/fuzz.h"
#include "tests/parsers/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct format_set *formats;
    struct error err;
    if (!formats)
        formats = format_set_load(NULL, &err);
    require_no(formats ? NULL : err.message);
    require_no(check_record(formats, (const char *)data, size, size));
    require_no(check_shapes(formats, (const char *)data, size));
    return 0;
}
