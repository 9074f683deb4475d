/* What reference_train_cuda.so exports. It is the only part that links NVIDIA's libraries. */
#pragma once

#include "trainer/backend.h"

struct cuda_module {
    /* Whether the card runs a kernel and the libraries start. Adds KEY=VALUE facts about it. */
    bool (*try_card)(int card, struct strlist *facts, struct error *err);
    const struct backend_ops *backend;
};

extern const struct cuda_module cuda_module __attribute__((visibility("default")));
