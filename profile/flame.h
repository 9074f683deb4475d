/* Two profiles as one tree, for a flame graph of their difference. */
#pragma once

#include "base/json.h"
#include "profile/profile.h"

/* An array with a tree for each lane that has any time, named "Python", "Loader workers", "Operators" or
 * "GPU". A node is {"name", "kind", "before", "after", "children"}: milliseconds a step, children included,
 * widest first. Its kind is a frame's, or "lane" or "phase". A lane's children are its phases. Nodes too
 * narrow to see are left out, and so is an empty "children". `before` may be NULL, for one profile alone;
 * each "before" is then null. */
cJSON *flame_json(const struct profile *before, const struct profile *after);
