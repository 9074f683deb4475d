/* A checkout's own view of a cached data set: folders of its own that hold hard links to the shared files.
 * What a job there adds, removes, renames or replaces is seen by no other checkout, and the data takes its
 * room only once. */
#pragma once

#include "base/error.h"

/* The view of the intact data set in `cached` for the checkout's folder `place`, which exists. It is made
 * afresh unless it still has all the true data. Returns its absolute folder, which the caller frees, or NULL.
 */
char *checkout_view_make(const char *cached, const char *place, struct error *err);
