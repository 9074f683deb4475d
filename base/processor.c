#include "base/processor.h"

#include <sys/utsname.h>

#include "base/files.h"
#include "base/memory.h"

char *processor_name(void)
{
    char *name = file_labelled_text("/proc/cpuinfo", "model name", "\t :");
    if (name)
        return name;
    /* ARM kernels give no name, only the number of the core's design. */
    struct utsname system;
    uname(&system);
    char *part = file_labelled_text("/proc/cpuinfo", "CPU part", "\t :");
    name = part ? xformat("%s part %s", system.machine, part) : xstrdup(system.machine);
    free(part);
    return name;
}
