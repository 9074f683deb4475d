#include "trainer/training/profile.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "trainer/training/flops.h"

static bool parse_range(const char *text, struct step_range *range)
{
    if (text[0] != '[' || !text_ends_with(text, "]"))
        return false;
    char *inside = xstrndup(text + 1, strlen(text) - 2);
    struct strlist ends = { 0 };
    strlist_split(&ends, inside, ',');
    bool ok = ends.count == 2 && parse_long(ends.items[0], &range->first) &&
              parse_long(ends.items[1], &range->end) && range->first >= 0 && range->end > range->first;
    strlist_free(&ends);
    free(inside);
    return ok;
}

bool profile_parse_options(const char *text, struct step_range *range, struct error *err)
{
    char *dense = text_replace(text, " ", "");
    struct strlist pairs = { 0 };
    strlist_split(&pairs, dense, ';');
    const char *value = strlist_lookup(&pairs, "batch_range");
    bool ok = value && parse_range(value, range);
    strlist_free(&pairs);
    free(dense);
    return ok || fail(err, "--profiler_options needs batch_range=[FIRST,END] with 0 <= FIRST < END, not '%s'",
                      text);
}

void profile_print(const struct training *training, const struct layer_time *times, long steps)
{
    const struct graph *graph = &training->graph;
    double to_ms = 1e3 / (double)steps;
    double to_gflop = (double)training->options.batch_size * (double)steps / 1e9;
    for (size_t i = 0; i < graph->layer_count; i++) {
        struct layer_time time = times[i];
        struct flops flops = flops_of_layer(graph, training->backend, i);
        if (time.fused)
            continue;
        printf("layer: %s, forward_ms: %.4f, backward_ms: %.4f", graph->layers[i].name,
               time.forward_s * to_ms, time.backward_s * to_ms);
        if (flops.forward > 0 && time.forward_s > 0 && time.backward_s > 0)
            printf(", forward_gflops: %.2f, backward_gflops: %.2f", flops.forward * to_gflop / time.forward_s,
                   flops.backward * to_gflop / time.backward_s);
        putchar('\n');
    }
}
