#include "parsers/source.h"

static const struct source_type *const sources[] = { &text_source };

const struct source_type *source_type_of(const char *path)
{
    const struct source_type *const *type = sources;
    while ((*type)->recognises && !(*type)->recognises(path))
        type++;
    return *type;
}
