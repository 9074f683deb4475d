#include "profile/trace/mending.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

/* The loops over a block have a fixed length and no branches, so that they become vector instructions. */

static unsigned char may_start_word(unsigned char c)
{
    return ((c | ' ') == 'n') | ((c | ' ') == 'i') | (c == '-');
}

static bool is_suspect(const unsigned char *block)
{
    unsigned char found = 0;
    for (size_t i = 0; i < MENDING_BLOCK; i++)
        found |= (block[i] == '\\') |
                 ((block[i] == ':') & (may_start_word(block[i + 1]) | may_start_word(block[i + 2])));
    return found;
}

static size_t copy_without_controls(const unsigned char *restrict from, unsigned char *restrict to)
{
    unsigned char lines = 0;
    for (size_t i = 0; i < MENDING_BLOCK; i++) {
        lines += from[i] == '\n';
        to[i] = from[i] < ' ' ? ' ' : from[i];
    }
    return lines;
}

/* An empty array is short enough to take the word's place, and reads as a missing value. */
static void mend_value(char *value)
{
    static const char *const words[] = { "N/A", "nan", "-nan", "inf", "-inf", "infinity", "-infinity" };
    value += *value == ' ';
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        size_t length = strlen(words[i]);
        if (strncasecmp(value, words[i], length) == 0 && value[length] && strchr(",}\r\n ", value[length])) {
            memset(value, ' ', length);
            value[0] = '[';
            value[1] = ']';
        }
    }
}

static bool is_escape(const char *at)
{
    for (size_t i = 2; at[1] == 'u' && i < sizeof "\\u0000" - 1; i++)
        if (!isxdigit((unsigned char)at[i]))
            return false;
    return at[1] && strchr("\"\\/bfnrtu", at[1]);
}

static void mend_block(struct mending *mending, char *block)
{
    size_t i = mending->starts_escaped;
    for (; i < MENDING_BLOCK; i++) {
        if (block[i] == ':' && (i ? block[i - 1] : mending->last) == '"')
            mend_value(&block[i + 1]);
        if (block[i] != '\\')
            continue;
        /* In a file that escapes nothing, the \t of \torch is part of a path and not a tab. */
        mending->escapes_nothing |= !is_escape(&block[i]);
        if (mending->escapes_nothing && block[i + 1] != '"')
            block[i] = '/';
        else
            i++;
    }
    mending->starts_escaped = i > MENDING_BLOCK;
}

size_t mend_blocks(struct mending *mending, char *text, char *clean, size_t blocks)
{
    size_t lines = 0;
    for (; blocks--; text += MENDING_BLOCK, clean += MENDING_BLOCK) {
        if (mending->starts_escaped || is_suspect((unsigned char *)text))
            mend_block(mending, text);
        lines += copy_without_controls((unsigned char *)text, (unsigned char *)clean);
        mending->last = text[MENDING_BLOCK - 1];
    }
    return lines;
}
