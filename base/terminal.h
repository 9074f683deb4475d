/* What a person sees: colour where it is wanted, messages on standard error, and text made harmless. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_GREEN, STYLE_YELLOW };

/* Whether lines on this stream can be redrawn. */
bool terminal_is_live(FILE *stream);

/* Columns, or 80 where that is unknown. */
size_t terminal_width(FILE *stream);

/* The escape sequence for style, or "" if the stream is no terminal or NO_COLOR is set. */
const char *terminal_style(FILE *stream, enum style style);

/* What the functions below pass their text through first, if a program sets it. The result is allocated. */
extern char *(*terminal_mask)(const char *text);

/* Appends text as valid UTF-8 on one line: control characters become visible escapes such as \x1b. */
void terminal_add_printable(struct buf *out, const char *text);

/* The columns that the printable form of text takes: two for a Chinese character, none for an accent. */
size_t terminal_text_width(const char *text);

/* "PROGRAM: error: ..." and "PROGRAM: warning: ..." on standard error. The message may span lines. */
void print_error(const char *format, ...) PRINTF_LIKE(1);
void print_warning(const char *format, ...) PRINTF_LIKE(1);
