/* What an event stands for, by its category and name. All knowledge of how PyTorch and Paddle name things is
 * here. */
#pragma once

#include "base/buffer.h"
#include "profile/names.h"
#include "profile/profile.h"

enum role {
    ROLE_NONE,
    ROLE_STEP,
    ROLE_OPERATOR,
    ROLE_RANGE,      /* a part of the program that the user or a library gave a name */
    ROLE_PHASE,      /* a range that only tells a phase */
    ROLE_CLEARING,   /* zero_grad: the optimiser's time, but it may lie between forward and backward */
    ROLE_BACKGROUND, /* a collective that a thread of its own carries out on the host */
    ROLE_FUNCTION,
    ROLE_LAUNCH, /* any call of CUDA or HIP */
    ROLE_COMPUTE,
    ROLE_COMMUNICATION,
    ROLE_COPY,
};

struct meaning {
    enum role role;
    enum phase phase;   /* that the event shows the host to be in; PHASE_COUNT if it shows none */
    bool only_reads;    /* an operator such as item(), which logging calls; no forward pass starts with it */
    bool uses_card;     /* a call of the runtime, other than those that the profiler makes on its own */
    struct frame frame; /* for what can be a place */
};

/* Zero-initialise it. */
struct meanings {
    struct meaning *items;
    size_t count;
    struct names keys, texts;
    struct buf key;
};

/* The position in the list of known categories, or -1 for one whose events are not used. */
int category_find(const char *category);

/* The number of the name's meaning. `name` may be changed. */
uint32_t meanings_add(struct meanings *meanings, int category, char *name);

/* The number of the user's innermost function in an old trace's "Call stack", or NO_NAME. */
uint32_t meanings_add_site(struct meanings *meanings, char *call_stack);

void meanings_free(struct meanings *meanings);
