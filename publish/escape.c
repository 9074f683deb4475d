#include "publish/escape.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

#include "base/terminal.h"
#include "base/text.h"
#include "base/utf8.h"

static bool looks_like_formula(const char *text)
{
    /* Spreadsheets skip white space before the sign. */
    const char *first = text + strspn(text, " \t\r\n");
    return *first && strchr("=+-@", *first);
}

void escape_csv(struct buf *out, const char *text)
{
    /* Some locales' spreadsheets also split at semicolons and tabs. */
    const char *quote = strpbrk(text, ",;\"\t\r\n") ? "\"" : "";
    buf_add_text(out, quote);
    if (looks_like_formula(text))
        buf_add_char(out, '\'');
    char *doubled = text_replace(text, "\"", "\"\"");
    utf8_add_repaired(out, doubled, strlen(doubled));
    free(doubled);
    buf_add_text(out, quote);
}

static bool is_markup(const char *text, size_t at)
{
    /* An underscore inside a word never starts emphasis, and benchmark names are full of them. */
    if (text[at] == '_')
        return !at || !isalnum((unsigned char)text[at - 1]) || !isalnum((unsigned char)text[at + 1]);
    return strchr("\\`*[]<>|~&$#@", text[at]) || text_starts_with(text + at, "://");
}

void escape_markdown(struct buf *out, const char *text)
{
    struct buf line = { 0 };
    terminal_add_printable(&line, text);
    for (size_t i = 0; i < line.length; i++) {
        if (is_markup(line.data, i))
            buf_add_char(out, '\\');
        buf_add_char(out, line.data[i]);
    }
    buf_free(&line);
}

void escape_xml(struct buf *out, const char *text)
{
    /* White space is spelled out because a parser turns it into spaces inside an attribute. */
    static const char *const entities[128] = {
        ['&'] = "&amp;",  ['<'] = "&lt;",  ['>'] = "&gt;",   ['"'] = "&quot;",
        ['\''] = "&#39;", ['\t'] = "&#9;", ['\n'] = "&#10;", ['\r'] = "&#13;",
    };
    ucs4_t code;
    for (int length; (length = u8_strmbtouc(&code, (const uint8_t *)text)); text += length < 0 ? 1 : length) {
        if (length == 1 && entities[code])
            buf_add_text(out, entities[code]);
        else if (length < 0 || code < ' ' || code == 0xFFFE || code == 0xFFFF)
            buf_add_text(out, "\uFFFD");
        else
            buf_add(out, text, (size_t)length);
    }
}
