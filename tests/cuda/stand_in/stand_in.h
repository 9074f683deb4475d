/* A stand-in for the CUDA driver and runtime, cuBLAS, cuDNN and NCCL: plain loops behind NVIDIA's headers,
 * which abort on arguments that the documentation forbids. Queued work runs as late as it may, so a missing
 * wait gives wrong numbers. It shows that the calls fit together, not that a GPU accepts them.
 *
 *   STAND_IN_CARDS, _CAPABILITY, _CUDNN, _MEMORY, _LARGEST_BLOCK, _DRIVER_ERROR   describe the machine
 *   STAND_IN_REFUSE   names the calls that fail as unsupported
 *   STAND_IN_STATUS   is the number of another status for cuDNN's refusals
 *   STAND_IN_COUNTS   prints at exit how often the fast paths were taken */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "trainer/backend.h"

#define REQUIRE(condition)                                                                                   \
    ((condition) ? (void)0 : (fprintf(stderr, "stand-in: %s requires %s\n", __func__, #condition), abort()))

long stand_in_setting(const char *name, long otherwise);
bool stand_in_refuses(const char *call);
#define STAND_IN_REFUSAL ((cudnnStatus_t)stand_in_setting("STAND_IN_STATUS", CUDNN_STATUS_NOT_SUPPORTED))

/* Handles are counted, and one that is left at exit is an error. */
void *handle_new(size_t bytes);
int handle_free(void *handle);

bool is_on_device(const void *start, size_t bytes);
bool is_capturing(void);

/* Copies the arguments, as a launch or a graph does. */
void enqueue(cudaStream_t stream, void (*run)(const void *arguments), const void *arguments, size_t bytes);

size_t value_bytes(enum precision precision);
float value_at(const void *values, enum precision precision, size_t i);
void set_value(void *values, enum precision precision, size_t i, double value);

/* y = alpha * value + beta * y, where a beta of 0 does not read y. */
void blend(void *y, enum precision precision, size_t i, double value, float alpha, float beta);
float round_to_tf32(float value);
