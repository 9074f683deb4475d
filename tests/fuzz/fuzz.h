/* What libFuzzer calls, and what the targets share. Each file of targets/ becomes one fuzzer; fuzz.py names
 * its seeds. A target runs in an empty folder of its own. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void report_finding(const char *problem);

/* Takes NULL for no problem. */
static inline void require_no(const char *problem)
{
    if (problem)
        report_finding(problem);
}

/* A reader that refuses its input has to say why. Returns `ok`, and clears the message for the next one. */
static inline bool accepted(bool ok, struct error *err)
{
    require_no(ok || *err->message ? NULL : "a refusal has no message");
    *err->message = '\0';
    return ok;
}

/* Writes the input to the working directory, for code that takes a path. Returns `name`. */
const char *as_file(const char *name, const void *data, size_t size);
