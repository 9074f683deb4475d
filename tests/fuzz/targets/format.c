/* A user's format, which then reads its own file as a log. */
#include "tests/fuzz/fuzz.h"
#include "tests/parsers/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = { "" };
    struct format_set *formats =
        format_set_load(&(struct format_options){ .format = as_file("format.yaml", data, size) }, &err);
    if (accepted(formats != NULL, &err)) {
        require_no(check_record(formats, (const char *)data, size, size));
        require_no(check_shapes(formats, (const char *)data, size));
    }
    format_set_free(formats);
    return 0;
}
