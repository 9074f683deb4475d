/* What a sampled Python stack means: whose code each frame is, and which phase of a step it shows. */
#pragma once

#include "profile/profile.h"
#include "profile/sampled_process.h"

/* Two jobs may differ in no more than the name of their script. Their functions then match only if one script
 * takes the other's name. Both are file names without a folder, or NULL. */
struct script_alias {
    const char *name, *alias;
};

/* It borrows from the process. */
struct known_stack {
    /* Outermost first, from where the thread or worker began, and without the probe's own. */
    struct frame *frames;
    size_t depth;
    const struct frame *site; /* the user's innermost, or NULL */
    enum phase phase;
    bool awaits_workers; /* in a queue or for a pool's result, as in a loader that the user wrote */
    bool does_a_task;    /* it works for a loader or a pool, so it is not idle even if it sleeps */
};

/* One for each of the process's stacks. `modules` is the MODULE=PACKAGE of the process that trains. */
struct known_stack *known_stacks_of(const struct sampled_process *process, const struct strlist *modules,
                                    struct script_alias script);
void known_stacks_free(struct known_stack *stacks, size_t count);
