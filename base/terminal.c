#include "base/terminal.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <unistr.h>
#include <uniwidth.h>

#include "base/memory.h"
#include "base/text.h"

bool terminal_is_live(FILE *stream)
{
    return isatty(fileno(stream)) && !text_equal(getenv("TERM"), "dumb");
}

size_t terminal_width(FILE *stream)
{
    struct winsize size = { 0 };
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

const char *terminal_style(FILE *stream, enum style style)
{
    static const char *const sequences[] = {
        [STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",   [STYLE_DIM] = "\033[2m",
        [STYLE_RED] = "\033[31m",  [STYLE_GREEN] = "\033[32m", [STYLE_YELLOW] = "\033[33m",
    };
    return variable_text("NO_COLOR") || !terminal_is_live(stream) ? "" : sequences[style];
}

char *(*terminal_mask)(const char *text);

static void add_escaped(struct buf *out, const char *text, bool keep_line_breaks)
{
    char *masked = terminal_mask ? terminal_mask(text) : NULL;
    text = masked ? masked : text;
    ucs4_t code;
    for (int length; (length = u8_strmbtouc(&code, (const uint8_t *)text)); text += length) {
        if (*text == '\t') {
            buf_add_char(out, ' ');
        } else if (length < 0 || code < ' ' || (code >= 0x7F && code < 0xA0)) {
            buf_printf(out, *text == '\n' && keep_line_breaks ? "%c" : "\\x%02x", (unsigned char)*text);
            length = 1;
        } else {
            buf_add(out, text, (size_t)length);
        }
    }
    free(masked);
}

void terminal_add_printable(struct buf *out, const char *text)
{
    add_escaped(out, text, false);
}

size_t terminal_text_width(const char *text)
{
    struct buf printable = { 0 };
    terminal_add_printable(&printable, text);
    int width = u8_strwidth((const uint8_t *)buf_text(&printable), "UTF-8");
    buf_free(&printable);
    return (size_t)width;
}

static void print_labelled(const char *label, enum style style, char *message)
{
    struct buf safe = { 0 };
    add_escaped(&safe, message, true);
    fprintf(stderr, "%s: %s%s:%s %s\n", program_invocation_short_name, terminal_style(stderr, style), label,
            terminal_style(stderr, STYLE_PLAIN), buf_text(&safe));
    buf_free(&safe);
    free(message);
}

void print_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_labelled("error", STYLE_RED, xvformat(format, args));
    va_end(args);
}

void print_warning(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_labelled("warning", STYLE_YELLOW, xvformat(format, args));
    va_end(args);
}
