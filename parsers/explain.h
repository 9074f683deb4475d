/* Says in words how a log was read. */
#pragma once

#include "base/buffer.h"
#include "parsers/reader.h"

/* Why the format was chosen, sample lines with the field marked, and what was left out. */
void reader_explain(const void *finished_reader, struct buf *out);

/* For a log without readings: the lines that come nearest to being one. Adds nothing if none does. */
void reader_show_nearest(const void *finished, struct buf *out);
