/* A TIPC config, by each dialect's rules and by the ones that are recognised. */
#include "base/catalog.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/plans.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct strlist dialects;
    if (!dialects.count)
        catalog_names("dialects", &dialects);
    check_plan(as_file("config.txt", data, size), dialects.items[size % (dialects.count + 1)], size);
    return 0;
}
