/* The fields of a format's step line that the vocabulary finds, so that the format need only name the speed.
 */
#pragma once

#include "base/strlist.h"
#include "parsers/pairs.h"
#include "parsers/pattern.h"

enum { NAMED_FIELD_LIMIT = 16 };

struct named_field {
    enum field field;
    const char *name; /* lasts as long as the program */
    struct extent text;
};

/* Returns how many it found in the line's shape: none unless the line has one of the speed's names, of which
 * the first in the list counts. `scratch` is left as it was. */
size_t named_fields_find(const struct vocabulary *vocabulary, const struct strlist *speed_names,
                         const char *shape, size_t length, struct line_rows *scratch,
                         struct named_field fields[NAMED_FIELD_LIMIT]);
