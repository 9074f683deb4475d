/* The keys of a matrix that give the cards and machines in plain numbers: `cards`, with either `machines` or
 * `cards_per_machine`. They become the sweep's list of devices, which `device_num` gives in TIPC's words. */
#pragma once

#include "harness/plan/common/planner.h"

bool is_layout_key(const char *key);

/* Whether the matrix, which may be NULL, has these keys. */
bool matrix_has_layout(const struct node *matrix);

/* Fills the sweep's devices from the matrix, and chooses among them by --cards or a --set of these keys. */
bool layout_read(struct planner *planner, const struct node *matrix, const char *spec, struct sweep *sweep,
                 struct error *err);
