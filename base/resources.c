#include "base/resources.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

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

void cgroup_read_numbers(const char *folder, const char *name, double *numbers, size_t count)
{
    char *path = path_join(folder, name);
    struct buf text = { 0 };
    struct error absent;
    char *at = file_read(path, 256, &text, &absent) ? text.data : NULL;
    for (size_t i = 0; at && i < count; i++)
        numbers[i] = strtod(at, &at);
    buf_free(&text);
    free(path);
}

static double tightest_along(const char *mount, const char *group, double (*limit_of)(const char *folder))
{
    double tightest = INFINITY;
    char *folder = xformat("%s%s", mount, group);
    for (; strlen(folder) >= strlen(mount); replace_string(&folder, path_folder(folder)))
        tightest = fmin(tightest, limit_of(folder));
    free(folder);
    return tightest;
}

/* Where the hierarchy of a line "ID:CONTROLLERS:GROUP" is mounted, or NULL if it lacks the controller. */
static char *mount_of(const char *line, const char *group, const char *controller)
{
    const char *list = strchr(line, ':') + 1;
    if (list + 1 >= group)
        return xstrdup("/sys/fs/cgroup");
    for (const char *name = list; name < group; name += strcspn(name, ",:") + 1)
        if (strcspn(name, ",:") == strlen(controller) && text_starts_with(name, controller))
            return xformat("/sys/fs/cgroup/%s", controller);
    return NULL;
}

double cgroup_tightest(const char *controller, double (*limit_of)(const char *folder))
{
    struct buf text = { 0 };
    struct strlist lines = { 0 };
    struct error absent;
    if (file_read("/proc/self/cgroup", CONFIG_SIZE_LIMIT, &text, &absent))
        strlist_split(&lines, buf_text(&text), '\n');

    double tightest = INFINITY;
    for (size_t i = 0; i < lines.count; i++) {
        const char *colon = strstr(lines.items[i], ":/");
        char *mount = colon ? mount_of(lines.items[i], colon + 1, controller) : NULL;
        if (mount)
            tightest = fmin(tightest, tightest_along(mount, colon + 1, limit_of));
        free(mount);
    }
    strlist_free(&lines);
    buf_free(&text);
    return tightest;
}

static double quota_of(const char *folder)
{
    double quota_and_period[2] = { 0, 0 };
    cgroup_read_numbers(folder, "cpu.max", quota_and_period, 2);
    cgroup_read_numbers(folder, "cpu.cfs_quota_us", &quota_and_period[0], 1);
    cgroup_read_numbers(folder, "cpu.cfs_period_us", &quota_and_period[1], 1);
    return quota_and_period[0] > 0 && quota_and_period[1] > 0 ? quota_and_period[0] / quota_and_period[1]
                                                              : INFINITY;
}

double cores_quota(void)
{
    return cgroup_tightest("cpu", quota_of);
}

double cores_available(void)
{
    cpu_set_t allowed;
    bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return fmin(known ? CPU_COUNT(&allowed) : (double)sysconf(_SC_NPROCESSORS_ONLN), cores_quota());
}

void run_on_threads(void *(*work)(void *context), void *context, size_t count)
{
    pthread_t *helpers = xcalloc(count + 1, sizeof *helpers);
    size_t started = 0;
    while (started + 1 < count && pthread_create(&helpers[started], NULL, work, context) == 0)
        started++;
    work(context);
    while (started)
        pthread_join(helpers[--started], NULL);
    free(helpers);
}
