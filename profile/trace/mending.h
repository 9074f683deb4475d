/* Makes JSON of what some releases of PyTorch write: control characters in names, Windows paths with single
 * backslashes, and a bare inf or N/A for a bandwidth. The text keeps its length, so positions in messages
 * stay right. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MENDING_BLOCK = 64 };

/* Zero-initialise it. */
struct mending {
    bool escapes_nothing; /* a backslash that was no escape has been seen */
    bool starts_escaped;  /* the block before ended in the first half of an escape */
    char last;            /* of the block before */
};

/* Copies whole blocks of `text` to `clean`, and returns the number of line ends in them. One more block must
 * follow in `text`, for what runs across the end; it may be changed, and is to be passed again next time. */
size_t mend_blocks(struct mending *mending, char *text, char *clean, size_t blocks);
