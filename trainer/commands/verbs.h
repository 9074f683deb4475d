/* The verbs of reference_train. Each is one file, one line here and one entry in verbs.c. */
#pragma once

#include "base/command.h"

extern const struct command train_command;
extern const struct command time_command;
extern const struct command gemm_command;
extern const struct command info_command;

static inline bool verb_check_no_arguments(const struct arguments *args, struct error *err)
{
    const struct strlist *extra = args->positional.count ? &args->positional : &args->after_dashes;
    return !extra->count || fail(err, "unexpected argument '%s'", extra->items[0]);
}
