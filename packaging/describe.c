/* Prints a program's man page or bash completion from its option tables. The build links this with each
 * program in place of its main function. */
#include <string.h>

#include "base/command.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/version.h"

static void print_roff(const char *text)
{
    fputs("\\&", stdout); /* or a leading dot or quote would be a request */
    for (; *text; text++) {
        if (*text == '\n')
            fputs("\n.br\n\\&", stdout);
        else if (strchr("\\-'", *text))
            fputs(*text == '\\' ? "\\e" : *text == '-' ? "\\-" : "\\(aq", stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void print_man_option(const struct option_row *row)
{
    struct strlist choices = { 0 };
    for (size_t i = 0; row->choices && row->choices[i]; i++)
        strlist_add(&choices, row->choices[i]);
    char *value = row->value_name ? xstrdup(row->value_name) : strlist_join(&choices, "|");
    char *heading = xformat("--%s%s%s", row->name, *value ? " " : "", value);
    puts(".TP\n.B");
    print_roff(heading);
    print_roff(row->help);
    free(heading);
    free(value);
    strlist_free(&choices);
}

static void print_man_command(const struct command *command)
{
    printf(".SS %s\n.B\n", command->name);
    print_roff(command->usage.synopsis);
    puts(".PP");
    print_roff(command->usage.description);
    for (const struct option_group *group = command->usage.groups; group && group->rows; group++)
        for (const struct option_row *row = group->rows; row->name; row++)
            print_man_option(row);
    puts(".PP\nExample:\n.RS");
    print_roff(command->usage.example);
    puts(".RE");
}

static void print_man_page(const struct program *program)
{
    printf(".TH %s 1 \"\" \"%s\"\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n.SH SYNOPSIS\n", program->name,
           PROJECT_VERSION, program->name, program->summary);
    print_roff(program->synopsis);
    puts(".SH COMMANDS");
    for (const struct command *const *command = program->commands; *command; command++)
        print_man_command(*command);
    if (program->verbless)
        print_man_command(program->verbless);
    puts(".SH \"SEE ALSO\"\nThe manual, with the record's fields and the exit codes, is in "
         "share/doc/benchmark\\-train.");
}

static void print_completion_case(const char *pattern, const struct command *command)
{
    printf("    %s)\n        words='--help", pattern);
    for (const struct option_group *group = command->usage.groups; group && group->rows; group++)
        for (const struct option_row *row = group->rows; row->name; row++)
            printf(" --%s", row->name);
    puts("'");
    for (const struct option_group *group = command->usage.groups; group && group->rows; group++) {
        for (const struct option_row *row = group->rows; row->name; row++) {
            if (!row->choices)
                continue;
            printf("        [[ $3 != --%s ]] || choices='", row->name);
            for (size_t i = 0; row->choices[i]; i++)
                printf("%s%s", i ? " " : "", row->choices[i]);
            puts("'");
        }
    }
    puts("        ;;");
}

/* Where it offers nothing, bash completes a file name. */
static void print_completion(const struct program *program)
{
    printf("_%s() {\n    local words='' choices=''\n    case ${COMP_WORDS[1]} in\n", program->name);
    for (const struct command *const *command = program->commands; *command; command++)
        print_completion_case((*command)->name, *command);
    if (program->verbless)
        print_completion_case("*", program->verbless);
    printf("    esac\n    ((COMP_CWORD > 1)) || choices='--help --version");
    for (const struct command *const *command = program->commands; *command; command++)
        printf(" %s", (*command)->name);
    puts("'\n    [[ -n $choices || $2 != -* ]] || choices=$words\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$2\")\n}");
    printf("complete -o default -F _%s %s\n", program->name, program->name);
}

int main(int argc, char **argv)
{
    if (argc == 2 && text_equal(argv[1], "man")) {
        print_man_page(&this_program);
    } else if (argc == 2 && text_equal(argv[1], "bash")) {
        print_completion(&this_program);
    } else {
        fprintf(stderr, "usage: %s man|bash\n", argv[0]);
        return EXIT_BAD_INPUT;
    }
    return fflush(stdout) == 0 ? EXIT_OK : EXIT_RUN_FAILED;
}
