#include "harness/run/processes.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

enum { PROC_FILE_LIMIT = 16 << 20 };

static bool read_proc_file(const char *path, struct buf *text)
{
    struct error gone;
    return file_read(path, PROC_FILE_LIMIT, text, &gone);
}

double proc_labelled_number(const char *path, const char *label)
{
    char *text = file_labelled_text(path, label, " \t");
    double number = text ? strtod(text, NULL) : NAN;
    free(text);
    return number;
}

double process_proportional_bytes(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/smaps_rollup", pid);
    return 1024 * proc_labelled_number(path, "Pss:");
}

bool process_read_status(pid_t pid, struct process_status *status)
{
    /* Positions in proc(5). */
    enum { PARENT = 4, USER = 14, SYSTEM, CHILDREN_USER, CHILDREN_SYSTEM, RESIDENT_PAGES = 24 };
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    struct buf text = { 0 };
    char *at = read_proc_file(path, &text) ? strrchr(text.data, ')') : NULL; /* the name may hold anything */
    bool ok = at && strlen(at) > 3;
    if (ok) {
        double field[RESIDENT_PAGES + 1];
        status->state = at[2];
        at += 3;
        for (int i = PARENT; i <= RESIDENT_PAGES; i++)
            field[i] = strtod(at, &at);
        double ticks = field[USER] + field[SYSTEM] + field[CHILDREN_USER] + field[CHILDREN_SYSTEM];
        status->parent = (pid_t)field[PARENT];
        status->cpu_seconds = ticks / (double)sysconf(_SC_CLK_TCK);
        status->resident_bytes = field[RESIDENT_PAGES] * (double)sysconf(_SC_PAGESIZE);
    }
    buf_free(&text);
    return ok;
}

bool pid_list_contains(const struct pid_list *list, pid_t pid)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == pid)
            return true;
    return false;
}

static void add_pid(struct pid_list *list, pid_t pid)
{
    if (!pid_list_contains(list, pid))
        *ARRAY_PUSH(list->items, list->count) = pid;
}

static void add_children(struct pid_list *list, pid_t parent)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/task", parent);
    struct strlist threads = { 0 };
    struct buf children = { 0 };
    struct error gone;
    folder_list(path, &threads, &gone);
    for (size_t i = 0; i < threads.count; i++) {
        snprintf(path, sizeof path, "/proc/%d/task/%.20s/children", parent, threads.items[i]);
        read_proc_file(path, &children);
    }
    char *at = children.data;
    for (long child; at && (child = strtol(at, &at, 10)) > 0;)
        add_pid(list, (pid_t)child);
    buf_free(&children);
    strlist_free(&threads);
}

/* For kernels without the `children` files: reads every process of the machine. */
static void add_by_scanning(struct pid_list *list, pid_t ancestor)
{
    struct strlist names = { 0 };
    struct error ignored;
    folder_list("/proc", &names, &ignored);
    struct link {
        pid_t pid, parent;
    } *links = NULL;
    size_t count = 0;
    for (size_t i = 0; i < names.count; i++) {
        long pid;
        struct process_status status;
        if (parse_long(names.items[i], &pid) && process_read_status((pid_t)pid, &status))
            *ARRAY_PUSH(links, count) = (struct link){ (pid_t)pid, status.parent };
    }
    for (size_t done = 0; done <= list->count; done++)
        for (size_t i = 0; i < count; i++)
            if (links[i].parent == (done ? list->items[done - 1] : ancestor))
                add_pid(list, links[i].pid);
    free(links);
    strlist_free(&names);
}

struct pid_list processes_below(pid_t ancestor)
{
    struct pid_list list = { 0 };
    if (!path_exists("/proc/thread-self/children")) {
        add_by_scanning(&list, ancestor);
        return list;
    }
    add_children(&list, ancestor);
    for (size_t i = 0; i < list.count; i++)
        add_children(&list, list.items[i]);
    return list;
}

size_t processes_signal_below(pid_t ancestor, int signal)
{
    struct pid_list list = processes_below(ancestor);
    size_t reached = 0;
    for (size_t i = 0; i < list.count; i++)
        reached += kill(list.items[i], signal) == 0;
    free(list.items);
    return reached;
}
