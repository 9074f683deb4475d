/* A notebook, from bytes to the record. */
#include "tests/fuzz/fuzz.h"
#include "tests/sources/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    require_no(check_source(&notebook_source, (const char *)data, size, size));
    return 0;
}
