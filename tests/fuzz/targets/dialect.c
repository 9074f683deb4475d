/* A user's dialect, applied to a shipped config. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/plans.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_plan("MobileNetV2", as_file("dialect.yaml", data, size), size);
    return 0;
}
