#include "publish/upload/credentials.h"

#include <ctype.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

/* Takes off quotes, and a comment that follows. As in a shell, a # inside a word is part of it. */
static char *bare_value(char *value)
{
    char *closing = *value && strchr("'\"", *value) ? strchr(value + 1, *value) : NULL;
    char *comment = strstr(closing ? closing : value, " #");
    if (comment)
        *comment = '\0';
    size_t length = strlen(text_trim(value));
    if (!closing || value[length - 1] != *value)
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

static bool read_assignment(struct credentials *credentials, char *line, bool counts)
{
    static const char prefix[] = "export ";
    char *equals = strchr(line, '=');
    if (!equals)
        return false;
    *equals = '\0';
    char *name = text_trim(text_starts_with(line, prefix) ? line + strlen(prefix) : line);
    for (char *letter = name; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    if (counts)
        strlist_assign(&credentials->values, name, bare_value(text_trim(equals + 1)));
    return true;
}

bool credentials_read_file(struct credentials *credentials, const char *path, struct error *err)
{
    const char *profile = getenv("AWS_PROFILE");
    char *wanted_section = xformat("[%s]", profile && *profile ? profile : "default");
    struct buf text = { 0 };
    bool ok = file_read_config(path, &text, err);
    bool counts = true;
    char *lines = text_replace(buf_text(&text), "\r\n", "\n");
    char *rest = lines;
    for (size_t number = 1; ok && rest; number++) {
        char *line = text_trim(strsep(&rest, "\r\n"));
        if (line[0] == '[')
            counts = strcmp(line, wanted_section) == 0;
        else if (line[0] && !strchr("#;", line[0]) && !read_assignment(credentials, line, counts))
            ok = fail(err, "%s:%zu: expected NAME=VALUE", path, number);
    }
    free(lines);
    buf_free(&text);
    free(wanted_section);
    return ok;
}

/* CI systems pass a secret that is not set as an empty variable. */
static const char *look_up(const struct credentials *credentials, const char *name)
{
    const char *value = strlist_lookup(&credentials->values, name);
    if (!value)
        value = getenv(name);
    return value && *value ? value : NULL;
}

static bool has_control_character(const char *text)
{
    while (*text && !iscntrl((unsigned char)*text))
        text++;
    return *text != '\0';
}

bool credentials_find(struct credentials *credentials, const char *name, const char **value,
                      struct error *err)
{
    char *file_variable = xformat("%s_FILE", name);
    const char *given = look_up(credentials, name);
    const char *path = given ? NULL : look_up(credentials, file_variable);
    struct buf text = { 0 };
    buf_add_text(&text, given ? given : "");
    bool ok = !path || file_read_config(path, &text, err) || fail_within(err, "%s", file_variable);

    char *owned = buf_take(&text);
    const char *trimmed = text_trim(owned);
    if (ok && has_control_character(trimmed))
        ok = fail(err, "%s holds a line break or another control character", name);
    strlist_assign(&credentials->values, name, trimmed);
    *value = look_up(credentials, name);
    free(owned);
    free(file_variable);
    return ok;
}

void credentials_free(struct credentials *credentials)
{
    strlist_free(&credentials->values);
}
