/* Finds the frames that go with a gain of time: where it went, and which of the user's lines led there. */
#pragma once

#include "profile/compare/noise.h"

/* A gain, and the places among which to look for it. */
struct search {
    const struct noise *noise;
    enum lane lane;
    enum phase phase;
    uint32_t entry; /* or NO_NAME for the whole phase */
    double gain;    /* seconds a step, as noise_own_gain gives it */
};

/* Each returns a frame without a name if it finds none. */

/* The user's function, and the line in it, from which the entry gained most. */
struct frame locate_site(const struct search *search);

/* The same as a name for the function's whole gain: without a line if several share that. */
struct frame locate_function(const struct search *search);

/* The innermost library function or kernel that holds most of the gain. With `packages`, a list of names,
 * only their functions count. */
struct frame locate_inside(const struct search *search, const struct strlist *packages);

/* The innermost of the user's functions that holds most of the gain, with all that it calls. */
struct frame locate_enclosing(const struct search *search);

/* Whether the training thread spends most of each step in this function, as it does in the loop itself. */
bool locate_is_loop(const struct tally *tally, const struct frame *function);
