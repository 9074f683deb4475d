/* A data set's manifest; the same bytes as a remedy, which then reads its own file as a log's line. */
#include "prepare/manifest.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/memory.h"
#include "harness/doctor/remedy.h"
#include "tests/fuzz/fuzz.h"

static void read_remedy(const uint8_t *data, size_t size)
{
    struct error err = { "" };
    require_no(folder_make("remedies", &err) ? NULL : err.message);
    setenv("BENCHMARK_TRAIN_PATH", ".", 1);
    as_file("remedies/own.yaml", data, size);
    struct remedy_list remedies = { 0 };
    char *line = xstrndup((const char *)data, size);
    if (accepted(remedies_load(&remedies, &err), &err))
        remedy_for_line(&remedies, line);
    free(line);
    remedies_free(&remedies);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = { "" };
    struct manifest manifest;
    if (accepted(manifest_load(as_file("data.yaml", data, size), &manifest, &err), &err))
        require_no(manifest.file_count ? NULL : "a data set has no files");
    else
        read_remedy(data, size);
    manifest_free(&manifest);
    return 0;
}
