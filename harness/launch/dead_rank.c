#include "harness/launch/dead_rank.h"

#include <stdlib.h>

#include "base/regex.h"
#include "harness/launch/launcher.h"

void dead_rank_find(const struct buf *tail, struct failure *failure)
{
    for (size_t i = 0; launchers[i]; i++) {
        for (const char *const *pattern = launchers[i]->dead_rank_patterns; pattern && *pattern; pattern++) {
            struct regex_match match;
            char *rank = regex_search(*pattern, buf_text(tail), tail->length, 0, &match)
                             ? regex_group(&match, "rank")
                             : NULL;
            if (!rank)
                continue;
            failure->has_rank = true;
            failure->rank = strtol(rank, NULL, 10);
            failure->host = regex_group(&match, "host");
            free(rank);
            return;
        }
    }
}
