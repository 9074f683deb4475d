#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(struct error *err, const char *format, ...)
{
    struct error fresh;
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    *err = fresh;
}

void error_prefix(struct error *err, const char *format, ...)
{
    struct error context;
    va_list args;
    va_start(args, format);
    vsnprintf(context.message, sizeof context.message, format, args);
    va_end(args);
    error_set(err, "%s: %s", context.message, err->message);
}

static int urgency(int code)
{
    static const int by_code[] = {
        [EXIT_OK] = 0,         [EXIT_UPLOAD_PENDING] = 1, [EXIT_REGRESSION] = 2,
        [EXIT_RUN_FAILED] = 3, [EXIT_BAD_INPUT] = 4,
    };
    return code >= EXIT_OK && code <= EXIT_UPLOAD_PENDING ? by_code[code] : EXIT_SIGNAL_BASE;
}

int exit_code_combine(int left, int right)
{
    return urgency(right) > urgency(left) ? right : left;
}
