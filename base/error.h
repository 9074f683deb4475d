/* Errors travel to the caller as a message that says what, where and why, and end as an exit code. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

struct error {
    char message[2048];
};

/* The arguments may point into err->message. */
void error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Puts "CONTEXT: " before the message, for a caller that knows where the failure happened. */
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* For `return fail(err, ...)`. Macros, so that static analysers see the false. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_within(...) (error_prefix(__VA_ARGS__), false)

/* Of both programs. A signal n gives 128 + n. */
enum exit_code {
    EXIT_OK = 0,
    EXIT_RUN_FAILED = 1, /* a run failed, or gave no measurement */
    EXIT_BAD_INPUT = 2,  /* wrong usage or bad input; nothing was started */
    EXIT_REGRESSION = 3,
    EXIT_UPLOAD_PENDING = 4,
    EXIT_SIGNAL_BASE = 128,
};

/* The code to give where both apply: a signal, else the first of 2, 1, 3, 4. */
int exit_code_combine(int left, int right);
