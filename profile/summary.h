/* A profile in a few kilobytes of JSON, for a record's `profile` field. It keeps the places that matter and
 * their spread, so that two stored runs can be compared. docs/why.md describes the fields. */
#pragma once

#include "base/json.h"
#include "profile/profile.h"

cJSON *profile_summary(const struct profile *profile);

/* Returns NULL if the summary is damaged. */
struct profile *profile_from_summary(const cJSON *summary, struct error *err);
