#include "base/utf8.h"

#include <errno.h>
#include <iconv.h>
#include <unistr.h>

#include "base/text.h"

size_t utf8_read_mark(const char *text, enum encoding *encoding)
{
    *encoding = text_starts_with(text, "\xFF\xFE")   ? ENCODING_UTF16_LE
                : text_starts_with(text, "\xFE\xFF") ? ENCODING_UTF16_BE
                                                     : ENCODING_BYTES;
    return *encoding != ENCODING_BYTES ? 2 : text_starts_with(text, "\xEF\xBB\xBF") ? 3 : 0;
}

size_t utf8_add_converted(struct buf *out, enum encoding encoding, const char *bytes, size_t length)
{
    if (encoding == ENCODING_BYTES) {
        buf_add(out, bytes, length);
        return length;
    }
    iconv_t converter = iconv_open("UTF-8", encoding == ENCODING_UTF16_LE ? "UTF-16LE" : "UTF-16BE");
    size_t left = length, room = 2 * length;
    buf_reserve(out, room);
    char *from = (char *)bytes, *to = out->data + out->length;
    /* A log goes on after half a surrogate pair. */
    for (; iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ; from += 2, left -= 2)
        *to++ = '?';
    iconv_close(converter);
    out->length = (size_t)(to - out->data);
    *to = '\0';
    return length - left;
}

void utf8_apply_mark(struct buf *text)
{
    enum encoding encoding;
    size_t mark = utf8_read_mark(buf_text(text), &encoding);
    if (!mark)
        return;
    struct buf marked = *text;
    *text = (struct buf){ 0 };
    utf8_add_converted(text, encoding, marked.data + mark, marked.length - mark);
    buf_free(&marked);
}

void utf8_add_repaired(struct buf *out, const char *bytes, size_t length)
{
    const char *end = bytes + length;
    for (const char *bad; (bad = (const char *)u8_check((const uint8_t *)bytes, (size_t)(end - bytes)));
         bytes = bad + 1) {
        buf_add(out, bytes, (size_t)(bad - bytes));
        buf_add_text(out, "\uFFFD");
    }
    buf_add(out, bytes, (size_t)(end - bytes));
}

bool utf8_is_valid(const char *bytes, size_t length)
{
    return !u8_check((const uint8_t *)bytes, length);
}

size_t utf8_char_start(const char *text, size_t at)
{
    while (at && (text[at] & 0xC0) == 0x80)
        at--;
    return at;
}
