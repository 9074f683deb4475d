#include "tests/fuzz/fuzz.h"

#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <stdlib.h>

void report_finding(const char *problem)
{
    __sanitizer_report_error_summary(problem); /* standard error is closed */
    abort();
}

const char *as_file(const char *name, const void *data, size_t size)
{
    FILE *file = fopen(name, "wb");
    require_no(file ? NULL : "cannot create the input file");
    size_t written = fwrite(data, 1, size, file);
    require_no(fclose(file) == 0 && written == size ? NULL : "cannot write the input file");
    return name;
}
