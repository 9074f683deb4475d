#include "measure/count.h"

#include <stdlib.h>

void count_free(struct count *count)
{
    for (size_t i = 0; i < count->rank_count; i++)
        free(count->ranks[i].host);
    free(count->ranks);
    free(count->framework);
    free(count->version);
    free(count->precision);
    strlist_free(&count->packages);
    *count = (struct count){ 0 };
}
