#include "harness/plan/common/host_list.h"

#include <ctype.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/regex.h"
#include "base/text.h"

enum { HOST_LIMIT = 100000, HOST_NAME_LIMIT = 255 };

static bool add_host(const char *name, struct strlist *hosts, struct error *err)
{
    /* A name becomes an argument of a launcher, where a leading dash would be an option. */
    if (!regex_find("\\A[A-Za-z0-9][\\w.:-]*\\z", name, NULL))
        return fail(err, "'%s' is not a host name", name);
    if (hosts->count == HOST_LIMIT)
        return fail(err, "the list is past the limit of %d hosts", HOST_LIMIT);
    strlist_add(hosts, name);
    return true;
}

static bool expand_name(const char *name, struct strlist *hosts, struct error *err)
{
    const char *open = strchr(name, '[');
    const char *close = open ? strchr(open, ']') : NULL;
    if (strlen(name) > HOST_NAME_LIMIT + (close ? (size_t)(close - open) : 0))
        return fail(err, "a host name has at most %d characters", HOST_NAME_LIMIT);
    if (!close)
        return add_host(name, hosts, err);

    bool ok = true;
    for (const char *at = open; ok && at < close;) {
        char *end = NULL;
        const char *start = at + 1;
        long first = strtol(start, &end, 10);
        int width = (int)(end - start);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        if (!isdigit((unsigned char)*start) || width > 9 || last < first || (*end != ',' && end != close))
            return fail(err, "expected numbers and ranges such as [01-04,7] in '%s'", name);
        for (long number = first; ok && number <= last; number++) {
            char *one = xformat("%.*s%0*ld%s", (int)(open - name), name, width, number, close + 1);
            ok = expand_name(one, hosts, err);
            free(one);
        }
        at = end;
    }
    return ok;
}

bool host_list_expand(const char *text, struct strlist *hosts, struct error *err)
{
    static const char separators[] = ", \t";
    bool ok = true;
    while (ok && *(text += strspn(text, separators))) {
        size_t length = 0;
        for (bool in_range = false; text[length] && (in_range || !strchr(separators, text[length])); length++)
            in_range = text[length] == '[' || (in_range && text[length] != ']');
        char *name = xstrndup(text, length);
        ok = expand_name(name, hosts, err);
        free(name);
        text += length;
    }
    return ok;
}

/* Cuts off a comment, and what only describes the machine, as in "a slots=8" or "10.0.0.1 a". */
static void cut_after_names(char *line)
{
    struct regex_match rest;
    if (regex_find("#|[^, \t]\\K[ \t]++(?!,)", line, &rest))
        line[rest.start[0] - line] = '\0';
}

static bool read_host_file(const char *path, struct strlist *hosts, struct error *err)
{
    struct buf content = { 0 };
    bool ok = file_read_config(path, &content, err);
    char *text = text_replace(buf_text(&content), "\r\n", "\n");
    char *rest = text;
    for (size_t number = 1; ok && rest; number++) {
        char *line = strsep(&rest, "\r\n");
        cut_after_names(line);
        ok = host_list_expand(line, hosts, err) || fail_within(err, "%s:%zu", path, number);
    }
    free(text);
    buf_free(&content);
    return ok && (hosts->count || fail(err, "%s names no host", path));
}

bool host_list_read(const char *text, struct strlist *hosts, struct error *err)
{
    bool is_file = strchr(text, '/') || (path_exists(text) && !path_is_folder(text));
    struct strlist named = { 0 };
    bool ok = is_file ? read_host_file(text, &named, err) : host_list_expand(text, &named, err);
    for (size_t i = 0; ok && i < named.count; i++) {
        /* The count of slots in "a:8" is dropped. An IPv6 address has more colons, and stays whole. */
        if (regex_find("^[^:]*:\\d*$", named.items[i], NULL))
            *strchr(named.items[i], ':') = '\0';
        /* PBS and LSF write a host once for each of its slots. */
        if (!is_file || i == 0 || !text_equal(named.items[i - 1], named.items[i]))
            strlist_add(hosts, named.items[i]);
    }
    strlist_free(&named);
    return ok;
}
