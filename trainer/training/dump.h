/* Saves the state after the last step as a safetensors file, to compare with another framework. */
#pragma once

#include "trainer/training/training.h"

/* Writes the parameters, the running statistics, and the last step's gradients and batch. */
bool dump_write(struct training *training, FILE *out, struct error *err);
