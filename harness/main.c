#include <locale.h>
#include <stdlib.h>

#include "base/command.h"
#include "base/files.h"
#include "base/secrets.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/words.h"
#include "harness/plan/plan.h"

static bool is_verb(const char *word)
{
    for (const struct command *const *verb = this_program.commands; *verb; verb++)
        if (text_equal(word, (*verb)->name))
            return true;
    return text_equal(word, "help");
}

static bool is_program(const char *word)
{
    char *path = *word == '-' || is_verb(word) ? NULL : path_find_program(word, getenv("PATH"));
    bool found = path != NULL;
    free(path);
    return found;
}

/* Catches `benchmark_train python train.py` and `benchmark_train run python train.py`. That must happen
 * before the options are parsed, or the error would be about one of the script's own options. */
static bool check_command_follows_dashes(const struct strlist *words)
{
    size_t first = words->count > 1 && text_equal(words->items[0], "run");
    const struct strlist typed = { words->items + first, words->count - first };
    bool names_config = strlist_contains(words, this_program.name) || plan_config_is_yaml(words->items[0]);
    if (names_config || strlist_contains(words, "--"))
        return true;
    bool is_script = text_ends_with(typed.items[0], ".py");
    if (!is_script && !is_program(typed.items[0]))
        return true;
    char *command = words_join(&typed);
    print_error("the command to benchmark goes after run --, as in: benchmark_train run -- %s%s",
                is_script ? "python " : "", command);
    free(command);
    return false;
}

int main(int argc, char **argv)
{
    /* Text is UTF-8 and numbers have a decimal point, whatever the user's locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    secrets_learn(&(struct strlist){ argv, (size_t)argc });
    terminal_mask = secrets_masked;
    if (argc > 1 && !check_command_follows_dashes(&(struct strlist){ argv + 1, (size_t)argc - 1 }))
        return EXIT_BAD_INPUT;
    return program_main(&this_program, argc, argv);
}
