/* Text is bytes, and is passed on unchanged. Only a byte-order mark names an encoding; nothing is guessed. */
#pragma once

#include "base/buffer.h"

enum encoding { ENCODING_UNDECIDED, ENCODING_BYTES, ENCODING_UTF16_LE, ENCODING_UTF16_BE };
enum { LONGEST_MARK = 3 };

/* Sets *encoding by the byte-order mark at the start of text, and returns the mark's length, or 0. */
size_t utf8_read_mark(const char *text, enum encoding *encoding);

/* Appends UTF-16 as UTF-8, and other bytes unchanged. Returns how many it took: all but a cut last character.
 */
size_t utf8_add_converted(struct buf *out, enum encoding encoding, const char *bytes, size_t length);

/* Both of these for a whole file, in place. */
void utf8_apply_mark(struct buf *text);

/* Appends bytes as valid UTF-8, with U+FFFD for each byte that is not part of a valid character. */
void utf8_add_repaired(struct buf *out, const char *bytes, size_t length);
bool utf8_is_valid(const char *bytes, size_t length);

/* The start of the character that holds text[at]. */
size_t utf8_char_start(const char *text, size_t at);
