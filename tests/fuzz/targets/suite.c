/* A suite file, which can set every option. Reading it starts nothing. */
#include "harness/suite/suite.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = { "" };
    struct strlist given = { 0 };
    struct suite suite;
    if (accepted(suite_load(as_file("suite.yaml", data, size), &given, &suite, &err), &err))
        require_no(suite.benchmark_count ? NULL : "a suite has no benchmarks");
    suite_free(&suite);
    return 0;
}
