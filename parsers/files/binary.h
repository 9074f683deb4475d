/* Files that are not text and that no source reads. Numbers scraped from them would look like speeds. */
#pragma once

#include "parsers/source.h"

/* What the file is and what to give instead, for a message; NULL for text. */
const char *binary_description(const struct file_start *start);
