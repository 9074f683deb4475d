/* Commands as words: split and quoted the way a POSIX shell does it, with no expansion of any kind. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

/* Appends the words of command. Quotes and backslashes are removed; `$`, `;`, `#` and `*` are plain text. */
bool words_split(const char *command, struct strlist *words, struct error *err);

/* Refuses a word such as `|` or `&&` that is not in quotes, which only a shell would act on. */
bool words_check_no_operator(const char *command, struct error *err);

/* Appends word so that a shell, or words_split, reads it back unchanged. */
void words_add_quoted(struct buf *out, const char *word);

/* The words as one command, ready to paste. The caller frees it. */
char *words_join(const struct strlist *words);
