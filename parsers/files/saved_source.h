/* Whatever a path holds, as a source: a file of any kind that can be read, or a folder with one run. */
#pragma once

#include "parsers/source.h"

/* It has no `read_file` and no `feed`: saved_source_read takes their place. */
extern const struct source_type saved_source;

/* "-" is standard input. */
bool saved_source_read(void *source, const char *path, struct error *err);
