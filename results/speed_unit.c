#include "results/speed_unit.h"

#include <string.h>

#include "base/text.h"
#include "measure/unit.h"

bool speed_units_agree(const char *left, const char *right)
{
    if (strcmp(left, right) == 0)
        return true;
    const struct unit *known = unit_of_word(left, strlen(left));
    return known && known == unit_of_word(right, strlen(right));
}

bool speed_unit_is_time(const char *unit)
{
    return text_starts_with(unit, "s/") || text_starts_with(unit, "ms/") || text_starts_with(unit, "sec/");
}
