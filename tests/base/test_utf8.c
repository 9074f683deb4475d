#include "base/memory.h"
#include "base/terminal.h"
#include "base/utf8.h"
#include "tests/support/expect.h"

#define EXPECT_DECODED(bytes, expected) expect_owned(decoded(bytes, sizeof(bytes) - 1), expected)

static char *decoded(const char *bytes, size_t length)
{
    struct buf out = { 0 };
    buf_add(&out, bytes, length);
    utf8_apply_mark(&out);
    return buf_take(&out);
}

Test(utf8, refuses_overlong_surrogate_cut_and_out_of_range_forms)
{
    static const char *const valid[] = { "\x7F", "\xC2\x80", "\xED\x9F\xBF", "\xF4\x8F\xBF\xBF" };
    static const char *const invalid[] = { "\x80",     "\xC0\x80",  "\xE0\x9F\xBF",     "\xED\xA0\x80",
                                           "\xE4\xB8", "\xE4\xB8z", "\xF4\x90\x80\x80", "\xFF" };
    for (size_t i = 0; i < COUNT_OF(valid); i++)
        cr_expect(utf8_is_valid(valid[i], strlen(valid[i])), "case %zu", i);
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        cr_expect_not(utf8_is_valid(invalid[i], strlen(invalid[i])), "case %zu", i);
}

Test(utf8, repairs_each_bad_byte)
{
    struct buf out = { 0 };
    utf8_add_repaired(&out, "a\xFF中\xE4\xB8", 7);
    expect_owned(buf_take(&out), "a\uFFFD中\uFFFD\uFFFD");
}

Test(utf8, only_a_byte_order_mark_changes_bytes)
{
    EXPECT_DECODED("", "");
    EXPECT_DECODED("\xEF\xBB\xBF中", "中");
    EXPECT_DECODED("\xFF\xFEz\0\x2D\x4E", "z中");
    EXPECT_DECODED("\xFE\xFF\0z\x4E\x2D", "z中");
    EXPECT_DECODED("\xD6\xD0\xCE\xC4", "\xD6\xD0\xCE\xC4");
    EXPECT_DECODED("\xFF\xFE\x3D\xD8\x00\xDE\x3D\xD8z\0", "\U0001F600?z");
    EXPECT_DECODED("z\xFF", "z\xFF");
}

Test(terminal, control_characters_become_visible)
{
    struct buf out = { 0 };
    terminal_add_printable(&out, "a\tb\n\033[2J\xC2\x9B中\xFF");
    expect_owned(buf_take(&out), "a b\\x0a\\x1b[2J\\xc2\\x9b中\\xff");
}

Test(terminal, widths_count_columns)
{
    cr_expect_eq(terminal_text_width("abc"), 3);
    cr_expect_eq(terminal_text_width("a中文"), 5);
    cr_expect_eq(terminal_text_width("e\u0301"), 1);
    cr_expect_eq(terminal_text_width("\033"), 4);
}
