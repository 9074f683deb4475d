#include "trainer/memory_room.h"

#include <math.h>
#include <sys/resource.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/resources.h"

/* The number on the line that starts with `key`, in a file such as /proc/meminfo. */
static double read_entry(const char *folder, const char *name, const char *key, double otherwise)
{
    char *path = path_join(folder, name);
    char *text = file_labelled_text(path, key, " \t");
    double value = text ? strtod(text, NULL) : otherwise;
    free(text);
    free(path);
    return value;
}

/* The page cache is not counted as used, because the kernel gives it up first. */
double memory_left_in_group(const char *folder)
{
    double limit = 0;
    cgroup_read_numbers(folder, "memory.max", &limit, 1);
    cgroup_read_numbers(folder, "memory.limit_in_bytes", &limit, 1);
    double used =
        read_entry(folder, "memory.stat", "anon ", 0) + read_entry(folder, "memory.stat", "total_rss ", 0);
    return limit > 0 ? limit - used : INFINITY;
}

static double left_under_ulimit(int resource, const char *used_key)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return (double)limit.rlim_cur - 1024 * read_entry("/proc/self", "status", used_key, 0);
}

struct memory_room memory_room(int sharers)
{
    const struct memory_room rooms[] = {
        { 1024 * read_entry("/proc", "meminfo", "MemAvailable:", INFINITY) / sharers,
          "is free on this machine" },
        { cgroup_tightest("memory", memory_left_in_group) / sharers, "is left under the cgroup's limit" },
        { left_under_ulimit(RLIMIT_AS, "VmSize:"), "is left under ulimit -v" },
        { left_under_ulimit(RLIMIT_DATA, "VmData:"), "is left under ulimit -d" },
    };
    struct memory_room least = rooms[0];
    for (size_t i = 1; i < COUNT_OF(rooms); i++)
        if (rooms[i].bytes < least.bytes)
            least = rooms[i];
    least.bytes = fmax(least.bytes, 0);
    return least;
}
