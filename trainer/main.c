#include "base/command.h"

int main(int argc, char **argv)
{
    /* The harness reads the log through a pipe as the run goes. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    return program_main(&this_program, argc, argv);
}
