#include "base/words.h"

#include <string.h>

#include "base/text.h"

static const char separators[] = " \t\r\n";

/* Both take the text after the opening quote and return what follows the closing one, or NULL. */
static const char *read_single_quoted(const char *at, struct buf *word)
{
    const char *end = strchr(at, '\'');
    if (!end)
        return NULL;
    buf_add(word, at, (size_t)(end - at));
    return end + 1;
}

static const char *read_double_quoted(const char *at, struct buf *word)
{
    for (; *at != '"'; at++) {
        if (!*at)
            return NULL;
        if (*at == '\\' && at[1] && strchr("$`\"\\\n", at[1]) && *++at == '\n')
            continue;
        buf_add_char(word, *at);
    }
    return at + 1;
}

static const char *read_word(const char *at, struct buf *word)
{
    while (at && *at && !strchr(separators, *at)) {
        char c = *at++;
        if (c == '\'')
            at = read_single_quoted(at, word);
        else if (c == '"')
            at = read_double_quoted(at, word);
        else if (c != '\\' || !*at)
            buf_add_char(word, c);
        else if (*at++ != '\n')
            buf_add_char(word, at[-1]);
    }
    return at;
}

bool words_split(const char *command, struct strlist *words, struct error *err)
{
    for (const char *at = command; *(at += strspn(at, separators));) {
        if (at[0] == '\\' && at[1] == '\n') {
            at += 2;
            continue;
        }
        struct buf word = { 0 };
        const char *start = at;
        at = read_word(start, &word);
        if (!at) {
            buf_free(&word);
            return fail(err, "a quote is not closed in: %s", start);
        }
        strlist_add_owned(words, buf_take(&word));
    }
    return true;
}

void words_add_quoted(struct buf *out, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-";
    if (*word && !word[strspn(word, plain)]) {
        buf_add_text(out, word);
        return;
    }
    buf_add_char(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buf_add_text(out, "'\\''");
        else
            buf_add_char(out, *word);
    }
    buf_add_char(out, '\'');
}

char *words_join(const struct strlist *words)
{
    struct buf command = { 0 };
    for (size_t i = 0; i < words->count; i++) {
        if (i)
            buf_add_char(&command, ' ');
        words_add_quoted(&command, words->items[i]);
    }
    return buf_take(&command);
}

bool words_check_no_operator(const char *command, struct error *err)
{
    static const char *const operators[] = { "&&", "||", "|", ">", ">>", "<", "2>&1", "&", NULL };
    struct buf word = { 0 };
    bool ok = true;
    for (const char *at = command; ok && at && *(at += strspn(at, separators));) {
        const char *start = at;
        buf_truncate(&word, 0);
        at = read_word(start, &word);
        bool unquoted = at && (size_t)(at - start) == word.length;
        if (unquoted && text_index(buf_text(&word), operators) >= 0)
            ok = fail(err,
                      "commands are started without a shell, so '%s' would be an argument; use sh -c '...', "
                      "or put it in quotes if it is one",
                      word.data);
    }
    buf_free(&word);
    return ok;
}
