/* An empty history and a report for each test. Give TestSuite the two functions as .init and .fini. */
#pragma once

#include <criterion/criterion.h>

#include "results/gate/gate.h"
#include "tests/support/scratch.h"

static struct history *history;
static struct gate_report report;
static struct error err;

#define MUST(call) cr_assert(call, "%s", err.message)

static inline void open_history(void)
{
    MUST(history = history_open(scratch_path("tree"), HISTORY_CREATE, &err));
}

static inline void close_history(void)
{
    gate_report_free(&report);
    history_close(history);
}
