/* A short command that is run to its end for its output, such as git or a set-up command. */
#pragma once

#include "harness/run/process_tree.h"

/* Appends the command's output. Fails, with the output's last line, unless it exits with 0 within `seconds`
 * (0: no limit) and before Ctrl-C. */
bool process_capture(const struct process_request *request, double seconds, struct buf *output,
                     struct error *err);

/* The same for a request that process_tree_launch has begun. `seconds` count from now. It closes the tree. */
bool process_capture_launched(struct process_tree *tree, const struct process_request *request,
                              double seconds, struct buf *output, struct error *err);
