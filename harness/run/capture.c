#include "harness/run/capture.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"

static const double grace_seconds = 2;

static void collect(void *output, const char *bytes, size_t length)
{
    buf_add(output, bytes, length);
}

static void explain_capture(const char *program, char *what_happened, const struct buf *output,
                            struct error *err)
{
    char *copy = secrets_masked(buf_text(output));
    const char *text = text_trim(copy);
    const char *last_line = strrchr(text, '\n');
    error_set(err, "'%s' %s%s%.500s", program, what_happened, *text ? ": " : "",
              last_line ? last_line + 1 : text);
    free(copy);
    free(what_happened);
}

bool process_capture_launched(struct process_tree *tree, const struct process_request *request,
                              double seconds, struct buf *output, struct error *err)
{
    int interrupts = interrupt_count();
    if (!process_tree_await_start(tree, request, err))
        return false;
    double deadline = seconds > 0 ? clock_monotonic() + seconds : INFINITY;
    while (!tree->leader_ended && interrupt_count() == interrupts && clock_monotonic() < deadline)
        process_tree_pass_output(tree, deadline - clock_monotonic(), collect, output);
    bool finished = tree->leader_ended;
    process_tree_stop(tree, grace_seconds, collect, output);
    process_tree_close(tree);
    buf_reserve(output, 0);
    if (finished && tree->wait_status == 0)
        return true;

    const char *program = request->argv->items[0];
    if (finished)
        explain_capture(program, describe_wait_status(tree->wait_status), output, err);
    else if (interrupt_count() != interrupts)
        error_set(err, "'%s' was interrupted", program);
    else
        explain_capture(program, xformat("did not end within %s", clock_format_duration(seconds).text),
                        output, err);
    return false;
}

bool process_capture(const struct process_request *request, double seconds, struct buf *output,
                     struct error *err)
{
    struct process_tree tree;
    process_tree_launch(&tree, request);
    return process_capture_launched(&tree, request, seconds, output, err);
}
