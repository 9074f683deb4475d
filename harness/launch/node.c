#include "harness/launch/node.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "harness/launch/launcher.h"

#define MARK "benchmark_train node:"

enum { LONGEST_LINE = 4096 };

/* A node need have only sh, and none of the harness's files. The user's command is passed as "$@", so the
 * shell never interprets it. */
static const char script[] =
    "if [ \"${%s:-0}\" = 0 ]; then "
    "g=$(nvidia-smi --query-gpu=name,driver_version --format=csv,noheader 2>/dev/null) || g=; "
    "echo \"" MARK "\" \"host=$(uname -n)|kernel=$(uname -r)"
    "|cpu=$(sed -n \"/^model name/{s/.*: //p;q;}\" /proc/cpuinfo)"
    "|gpu=$(echo \"$g\" | sed \"s/, /|driver=/;q\")\"; fi; %sexec \"$@\"";

static const char setup[] = "eval \"$" NODE_SETUP_VARIABLE "\" 2>/dev/null; unset " NODE_SETUP_VARIABLE "; ";

void node_announce(struct job *job, const char *rank_variable)
{
    struct strlist words = { 0 };
    strlist_add(&words, "sh");
    strlist_add(&words, "-c");
    strlist_printf(&words, script, rank_variable, job->probed ? setup : "");
    strlist_add(&words, "node");
    launch_prepend(job, &words);
    job->remote = true;
}

void node_line_feed(struct node_line *line, const char *bytes, size_t length)
{
    while (length && !line->found) {
        const char *end = memchr(bytes, '\n', length);
        size_t piece = end ? (size_t)(end - bytes) : length;
        if (line->pending.length + piece <= LONGEST_LINE)
            buf_add(&line->pending, bytes, piece);
        if (!end)
            return;
        line->found = strstr(buf_text(&line->pending), MARK " host=") != NULL;
        if (!line->found)
            buf_truncate(&line->pending, 0);
        bytes += piece + 1;
        length -= piece + 1;
    }
}

static char *stated(const struct strlist *pairs, const char *name)
{
    const char *value = strlist_lookup(pairs, name);
    return value && *value ? xstrdup(value) : NULL;
}

struct machine node_line_machine(const struct node_line *line)
{
    struct strlist pairs = { 0 };
    if (line->found)
        strlist_split(&pairs, strstr(line->pending.data, MARK) + strlen(MARK), '|');
    struct machine machine = { .host = stated(&pairs, "host"),
                               .cpu = stated(&pairs, "cpu"),
                               .kernel = stated(&pairs, "kernel"),
                               .gpu = stated(&pairs, "gpu"),
                               .driver = stated(&pairs, "driver"),
                               .cores = NAN,
                               .memory_bytes = NAN };
    strlist_free(&pairs);
    return machine;
}

void node_line_free(struct node_line *line)
{
    buf_free(&line->pending);
}
