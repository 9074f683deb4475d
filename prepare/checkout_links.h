/* Showing a cached data set in a checkout, as one link for each of its top entries. Only links into a cache
 * are ever replaced, so nothing of the user's can be lost, and two data sets can take turns in one place. */
#pragma once

#include "prepare/manifest.h"

enum own_data {
    OWN_DATA_ABSENT,
    OWN_DATA_USABLE,     /* the user has every expected path there */
    OWN_DATA_IN_THE_WAY, /* some, but not all; err says so */
};

enum own_data checkout_find_own_data(const struct manifest *manifest, const char *place, struct error *err);

/* Links the entries of its own view of `cached` into `place`. What is linked already is not touched. */
bool checkout_link(const struct manifest *manifest, const char *cached, const char *place, struct error *err);
