#include "harness/ab/metric.h"

#include <stddef.h>

const char *const ab_metric_names[] = {
    [AB_SPEED] = "speed", [AB_MEMORY] = "memory", [AB_STARTUP] = "startup",
    [AB_CPU] = "cpu",     [AB_TARGET] = "target", NULL
};

const struct metric_words ab_metric_words[] = {
    [AB_SPEED] = { "speed", "is slower", "is faster", "slow" },
    [AB_MEMORY] = { "peak memory", "needs more memory", "needs less memory", "bad" },
    [AB_STARTUP] = { "start-up time", "starts more slowly", "starts faster", "slow" },
    [AB_CPU] = { "CPU time", "needs more CPU time", "needs less CPU time", "bad" },
    [AB_TARGET] = { "time to the target", "reaches the target later", "reaches the target sooner", "slow" },
};
