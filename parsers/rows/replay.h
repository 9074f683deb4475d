/* Turns the rows of a series into samples, as a plan says. */
#pragma once

#include "parsers/rows/plan.h"

/* It must stay where it is, since its timeline points at its plan. */
struct replay {
    struct plan plan;
    struct timeline timeline;
    struct readings readings; /* `mean` is still their sum */
    size_t next;              /* row */
    size_t latest;            /* the row of the latest sample, where `started` */
    bool started;
    double pass;                 /* stands in for the epoch of a bar's last lines */
    double left_out;             /* seconds of evaluations, taken off the clock */
    double launch_order;         /* of the first row of the last launch */
    const struct series *losses; /* where the steps' losses are, if not in their own rows */
    size_t next_loss;
};

/* Forgets all that was replayed. `replay` may be all zeros. `losses` may be NULL. */
void replay_start(struct replay *replay, const struct plan *plan, const struct series *losses,
                  bool keeps_steps);

/* Takes the rows that have come since the last call. */
void replay_catch_up(struct replay *replay, const struct ledger *ledger);
