/* The verbs of benchmark_train. Each is one file in this folder and one line here. */
#include <string.h>

#include "base/command.h"
#include "base/files.h"
#include "base/text.h"

/* In the order of --help. VERB(x) stands for the `const struct command x_command` of x.c. */
/* clang-format off */
#define EACH_VERB(VERB) \
    VERB(run) \
    VERB(ab) \
    VERB(parse) \
    VERB(compare) \
    VERB(why) \
    VERB(suite) \
    VERB(history) \
    VERB(check) \
    VERB(bisect) \
    VERB(report) \
    VERB(upload) \
    VERB(prepare) \
    VERB(doctor)
/* clang-format on */

#define DECLARE(verb) extern const struct command verb##_command;
#define ADDRESS(verb) &verb##_command,

EACH_VERB(DECLARE)
DECLARE(tipc)

static const struct command *const commands[] = { EACH_VERB(ADDRESS) NULL };

static bool is_tipc_form(int argc, char **argv)
{
    bool names_file = strpbrk(argv[1], "./") || (path_exists(argv[1]) && !path_is_folder(argv[1]));
    /* A mistyped mode counts, and so do TIPC's other modes. The error can then name the supported one. */
    static const char *const modes[] = { "benchmark_train", NULL };
    bool names_mode = argc > 2 && (text_nearest(argv[2], modes) || text_ends_with(argv[2], "_infer"));
    return names_file || names_mode || argv[1][0] == '-';
}

const struct program this_program = {
    .name = "benchmark_train",
    .synopsis = "benchmark_train COMMAND [ARGUMENTS]\nbenchmark_train CONFIG.yaml [OPTIONS]\n"
                "benchmark_train CONFIG benchmark_train [SPEC] [OPTIONS]",
    .summary =
        "Runs training benchmarks of any framework, reads their logs, and keeps and judges the results.",
    .commands = commands,
    .verbless = &tipc_command,
    .is_verbless = is_tipc_form,
};
