/* A YAML config. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/plans.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_plan(as_file("config.yaml", data, size), NULL, size);
    return 0;
}
