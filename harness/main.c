#include <locale.h>

#include "base/command.h"
#include "base/secrets.h"
#include "base/terminal.h"

int main(int argc, char **argv)
{
    /* Text is UTF-8 and numbers have a decimal point, whatever the user's locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    secrets_learn(&(struct strlist){ argv, (size_t)argc });
    terminal_mask = secrets_masked;
    return program_main(&this_program, argc, argv);
}
