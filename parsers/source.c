#include "parsers/source.h"

static const struct source_type *const sources[] = { &text_source, NULL };

const struct source_type *source_type_of(const char *path)
{
    for (size_t i = 0; sources[i]; i++)
        if (!sources[i]->recognises || sources[i]->recognises(path))
            return sources[i];
    return NULL;
}
