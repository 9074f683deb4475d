#include "base/command.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "base/output.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/version.h"

/* Refuses an output that would replace a file which the command line names. */
static bool check_outputs(const struct usage *usage, const void *settings, const struct arguments *args,
                          struct error *err)
{
    struct inputs inputs = { 0 };
    strlist_extend(&inputs.files, &args->positional);
    strlist_extend(&inputs.files, &args->after_dashes);
    inputs_add_options(&inputs, usage->groups, settings);
    bool ok = outputs_check(usage->groups, settings, &inputs, err);
    inputs_free(&inputs);
    return ok;
}

/* Parses argv[1..], answers --help, runs the command and prints its error. */
static int command_main(const struct command *command, int argc, char **argv)
{
    void *settings = xcalloc(1, command->settings_size);
    if (command->defaults)
        memcpy(settings, command->defaults, command->settings_size);

    struct arguments args;
    struct error err = { "" };
    int code = EXIT_OK;
    if (!options_parse(&command->usage, argc, argv, settings, &args, &err))
        code = EXIT_BAD_INPUT;
    else if (args.help)
        options_print_help(&command->usage, stdout);
    else
        code = check_outputs(&command->usage, settings, &args, &err) ? command->run(settings, &args, &err)
                                                                     : EXIT_BAD_INPUT;
    if (code != EXIT_OK && err.message[0])
        print_error("%s", err.message);

    options_free(&command->usage, settings, &args);
    free(settings);
    return code;
}

static int print_overview(const struct program *program, FILE *out, int code)
{
    const char *example = program->commands[0]->usage.example;
    options_print_block(out, "Usage", program->synopsis);
    fprintf(out, "\n%s\n\nCommands:\n", program->summary);
    for (const struct command *const *command = program->commands; *command; command++)
        fprintf(out, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fputs("\nEach form has its own --help.\n\n", out);
    options_print_block(out, "Example", example);
    return code;
}

static int refuse_verb(const struct program *program, const char *word)
{
    struct strlist names = { 0 };
    for (const struct command *const *command = program->commands; *command; command++)
        strlist_add(&names, (*command)->name);
    print_error("'%s' is not a command; %s", word, text_hint(word, (const char *const *)names.items).text);
    strlist_free(&names);
    return EXIT_BAD_INPUT;
}

static int dispatch(const struct program *program, int argc, char **argv)
{
    static const char *const help_words[] = { "--help", "-h", "help", NULL };
    if (argc < 2)
        return print_overview(program, stderr, EXIT_BAD_INPUT);
    if (text_equal(argv[1], "help") && argc > 2 && !text_equal(argv[2], "help"))
        return dispatch(program, 3, (char *[]){ argv[0], argv[2], "--help", NULL });
    if (text_index(argv[1], help_words) >= 0)
        return print_overview(program, stdout, EXIT_OK);
    if (text_equal(argv[1], "--version")) {
        printf("%s %s%s%.12s\n", program->name, PROJECT_VERSION, *build_commit ? " " : "", build_commit);
        return EXIT_OK;
    }
    for (const struct command *const *command = program->commands; *command; command++)
        if (text_equal(argv[1], (*command)->name))
            return command_main(*command, argc - 1, argv + 1);
    if (program->verbless && program->is_verbless(argc, argv))
        return command_main(program->verbless, argc, argv);
    return refuse_verb(program, argv[1]);
}

int program_main(const struct program *program, int argc, char **argv)
{
    int code = dispatch(program, argc, argv);
    errno = 0;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return code;
    print_error("cannot write to standard output%s%s", errno ? ": " : "", errno ? strerror(errno) : "");
    return exit_code_combine(code, EXIT_RUN_FAILED);
}
