#include "harness/doctor/remedy.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/catalog.h"
#include "base/memory.h"
#include "base/regex.h"
#include "base/terminal.h"
#include "base/text.h"

/* Set-up failures show where a job starts or where it dies, so the middle of a long log is not read. */
enum { LOG_END_SIZE = 256 << 10, LAST_WORDS_SIZE = 2 << 10, MESSAGE_BYTES_LIMIT = 8192 };

/* One regular expression for all the messages, in which only the * is special. */
static bool read_messages(const struct node *root, char **pattern, struct error *err)
{
    struct strlist messages = { 0 };
    struct buf any = { 0 };
    bool ok = node_read_strings(root, "messages", &messages, err);
    for (size_t i = 0; i < messages.count; i++)
        for (const char *at = messages.items[i]; *at; at++)
            buf_printf(&any, *at == '*' ? "%s.*" : "%s\\x%02x",
                       at == messages.items[i] && any.length ? "|" : "", (unsigned char)*at);
    strlist_free(&messages);
    *pattern = xformat("(?i)%s", any.length ? any.data : "(*FAIL)");
    buf_free(&any);
    return ok && (strlen(*pattern) < (size_t)4 * MESSAGE_BYTES_LIMIT ||
                  node_fail(root, err, "the messages are past the limit of %d bytes", MESSAGE_BYTES_LIMIT));
}

static bool read_remedy(const char *name, struct remedy *remedy, struct error *err)
{
    static const char *const keys[] = { "problem", "advice", "messages", "symptom", NULL };
    static const char *const required[] = { "problem", "advice", NULL };
    remedy->name = xstrdup(name);
    remedy->tree = catalog_load("remedies", name, err);
    const struct node *root = remedy->tree ? yaml_tree_root(remedy->tree) : NULL;
    return root && node_check_keys(root, keys, required, err) &&
           node_read_text(root, "problem", &remedy->problem, err) &&
           node_read_text(root, "advice", &remedy->advice, err) &&
           read_messages(root, &remedy->pattern, err) &&
           node_read_bool(root, "symptom", &remedy->symptom, err);
}

bool remedies_load(struct remedy_list *list, struct error *err)
{
    *list = (struct remedy_list){ 0 };
    struct strlist names = { 0 };
    catalog_names("remedies", &names);
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++)
        ok = read_remedy(names.items[i], ARRAY_PUSH(list->items, list->count), err);
    strlist_free(&names);
    return ok;
}

void remedies_free(struct remedy_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].pattern);
        yaml_tree_free(list->items[i].tree);
    }
    free(list->items);
}

const struct remedy *remedy_named(const struct remedy_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].name, name) == 0)
            return &list->items[i];
    return NULL;
}

/* The later of two, unless it is only a symptom of the earlier. */
static const struct remedy *prefer(const struct remedy *earlier, const struct remedy *later)
{
    return !later || (earlier && later->symptom && !earlier->symptom) ? earlier : later;
}

const struct remedy *remedy_for_line(const struct remedy_list *list, const char *line)
{
    const struct remedy *found = NULL;
    for (size_t i = 0; i < list->count; i++)
        if (regex_find(list->items[i].pattern, line, NULL))
            found = prefer(found, &list->items[i]);
    return found;
}

static const struct remedy *search_part(const struct remedy_list *list, int fd, off_t start)
{
    char *text = xcalloc(LOG_END_SIZE + 1, 1);
    ssize_t length = pread(fd, text, LOG_END_SIZE, start);
    const struct remedy *found = NULL;
    for (ssize_t at = 0; at < length;) {
        size_t line_length = strcspn(text + at, "\r\n");
        text[at + (ssize_t)line_length] = '\0';
        if (line_length)
            found = prefer(found, remedy_for_line(list, text + at));
        at += (ssize_t)line_length + 1;
    }
    free(text);
    return found;
}

/* Frameworks warn about CUDA and then train on the CPU, so of a run that got going only the last words count.
 */
static const struct remedy *search_log(const struct remedy_list *list, const char *path, bool got_going)
{
    struct stat status;
    int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    off_t end_size = got_going ? LAST_WORDS_SIZE : LOG_END_SIZE;
    off_t start = status.st_size > end_size ? status.st_size - end_size : 0;
    const struct remedy *found = start && !got_going ? search_part(list, fd, 0) : NULL;
    found = prefer(found, search_part(list, fd, start));
    close(fd);
    return found;
}

static bool has_a_cause_of_its_own(const cJSON *record)
{
    const char *cause = json_text(record, "failure.cause");
    return text_equal(cause, "nan") || text_equal(cause, "oom") ||
           text_equal(json_text(record, "stop_reason"), "interrupted");
}

void remedy_add_hint(cJSON *record, const char *log_path)
{
    cJSON *failure = json_get(record, "failure");
    if (!failure || has_a_cause_of_its_own(record))
        return;
    struct remedy_list list;
    struct error err;
    if (remedies_load(&list, &err)) {
        const char *text = json_text(failure, "text");
        const struct remedy *found =
            log_path ? search_log(&list, log_path, json_number(record, "readings.count") > 0) : NULL;
        found = prefer(found, text ? remedy_for_line(&list, text) : NULL);
        char *hint = found ? xformat("%s %s", found->problem, found->advice) : NULL;
        if (hint)
            json_set_text(failure, "hint", hint);
        free(hint);
    } else {
        print_warning("%s", err.message);
    }
    remedies_free(&list);
}
