#include "trainer/commands/verbs.h"

static const struct command *const verbs[] = { &train_command, &time_command, &gemm_command, &info_command,
                                               NULL };

const struct program this_program = {
    .name = "reference_train",
    .synopsis = "reference_train COMMAND [OPTIONS]",
    .summary = "A small, fast trainer: a known workload to measure a machine with.",
    .commands = verbs,
};
