/* The Python functions in a trace that was taken with_stack. */
#pragma once

#include "profile/profile.h"

/* Reads "torch/optim/sgd.py(108): step" or "<built-in function linear>". The frame points into text, which is
 * changed. Returns false for what is no function, such as "nn.Module: Linear_0". */
bool python_frame_read(char *text, struct frame *frame);
