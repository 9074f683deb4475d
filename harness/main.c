#include <locale.h>

#include "base/command.h"

int main(int argc, char **argv)
{
    /* Text is UTF-8 and numbers have a decimal point, whatever the user's locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    return program_main(&this_program, argc, argv);
}
