#include "harness/telemetry/gpu_users.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

/* Which processes on a GPU may be the job's although their ids are not in its process tree. */
enum reach {
    NONE,
    RENUMBERED, /* it has loaded CUDA, and the driver may know it by ids that do not exist here */
    ANY,        /* it has a daemon start its work, or cannot be looked into */
};

static enum reach reach_of_process(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return errno == EACCES ? ANY : NONE;
    enum reach reach = NONE;
    char *line = NULL;
    size_t capacity = 0;
    while (reach == NONE && getline(&line, &capacity, maps) > 0) {
        if (text_ends_with(line, "/docker\n") || text_ends_with(line, "/nerdctl\n"))
            reach = ANY;
        else if (strstr(line, "/libcuda.so"))
            reach = RENUMBERED;
    }
    free(line);
    fclose(maps);
    return reach;
}

static bool job_reaches(const struct pid_list *members, enum reach needed)
{
    for (size_t i = 0; i < members->count; i++)
        if (reach_of_process(members->items[i]) >= needed)
            return true;
    return false;
}

/* The server of CUDA's Multi-Process Service works for its clients, which are listed too. */
static bool is_mps_server(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/comm", pid);
    char *rest = file_labelled_text(path, "nvidia-cuda-mps", "");
    bool found = rest != NULL;
    free(rest);
    return found;
}

struct gpu_users gpu_users_start(const struct gpu *gpu, bool visible, bool assigned)
{
    struct gpu_users users = { gpu, visible, !assigned && nvml_read(gpu).utilization_percent > 0,
                               .own_peak_bytes = NAN, .presumed_peak_bytes = NAN };
    struct gpu_processes listed = nvml_processes(gpu);
    users.driver_lists = listed.count > 0;
    for (size_t i = 0; i < listed.count; i++)
        if (!is_mps_server(listed.items[i].pid))
            *ARRAY_PUSH(users.strangers.items, users.strangers.count) = listed.items[i].pid;
    free(listed.items);
    return users;
}

static bool lists_any(const struct gpu_processes *listed, const struct pid_list *pids)
{
    for (size_t i = 0; i < listed->count; i++)
        if (pid_list_contains(pids, listed->items[i].pid))
            return true;
    return false;
}

/* The list that a process belongs in, when it is first seen. */
static struct pid_list *place_newcomer(struct gpu_users *users, pid_t pid, const struct pid_list *members,
                                       bool expected)
{
    if (pid_list_contains(members, pid))
        return &users->own;
    struct process_status status;
    if (!users->visible || !job_reaches(members, process_read_status(pid, &status) ? ANY : RENUMBERED))
        return &users->strangers;
    users->in_doubt = users->in_doubt || !expected;
    return expected ? &users->presumed : &users->strangers;
}

static double bytes_held(const struct gpu_processes *listed, const struct pid_list *pids)
{
    double bytes = lists_any(listed, pids) ? 0 : NAN;
    for (size_t i = 0; i < listed->count; i++)
        if (pid_list_contains(pids, listed->items[i].pid))
            bytes += listed->items[i].memory_bytes;
    return bytes;
}

static bool may_be_busy_for_job(const struct gpu_users *users, const struct pid_list *members)
{
    return users->visible && !users->busy_for_others && nvml_read(users->gpu).utilization_percent > 0 &&
           job_reaches(members, RENUMBERED);
}

void gpu_users_look(struct gpu_users *users, const struct pid_list *members, bool late)
{
    struct gpu_processes listed = nvml_processes(users->gpu);
    users->in_doubt = users->in_doubt || (users->visible && listed.refused);
    /* A job takes its GPUs before its first step, and again when it is launched anew. */
    bool expected = !late || (users->presumed.count && !lists_any(&listed, &users->presumed));
    for (size_t i = 0; i < listed.count; i++) {
        pid_t pid = listed.items[i].pid;
        if (pid_list_contains(&users->own, pid) || pid_list_contains(&users->presumed, pid) ||
            pid_list_contains(&users->strangers, pid) || is_mps_server(pid))
            continue;
        struct pid_list *list = place_newcomer(users, pid, members, expected);
        *ARRAY_PUSH(list->items, list->count) = pid;
    }
    users->saw_stranger = users->saw_stranger || lists_any(&listed, &users->strangers);
    users->own_peak_bytes = fmax(users->own_peak_bytes, bytes_held(&listed, &users->own));
    users->presumed_peak_bytes = fmax(users->presumed_peak_bytes, bytes_held(&listed, &users->presumed));

    /* Some drivers list no processes at all, as under WSL, and only there does a busy card count. Elsewhere
     * the load may be a stranger's who has just come or gone, since it is not read at the same moment. */
    users->driver_lists = users->driver_lists || listed.count;
    bool busy_unlisted = !users->driver_lists && (users->evidence || may_be_busy_for_job(users, members));
    users->evidence = users->own.count                         ? OWN_PROCESS
                      : users->presumed.count || busy_unlisted ? PRESUMED
                                                               : NO_EVIDENCE;
    free(listed.items);
}

bool gpu_users_shared(const struct gpu_users *users)
{
    /* If the driver lists one of the job's processes by its own id, it would list all so. A presumed one is
     * then a stranger's. */
    return users->saw_stranger || (users->own.count && users->presumed.count);
}

double gpu_users_peak_bytes(const struct gpu_users *users, double card_peak_bytes)
{
    double bytes = users->own.count ? users->own_peak_bytes : users->presumed_peak_bytes;
    return isnan(bytes) && !gpu_users_shared(users) ? card_peak_bytes : bytes;
}

void gpu_users_free(struct gpu_users *users)
{
    free(users->own.items);
    free(users->presumed.items);
    free(users->strangers.items);
}
