#include "harness/doctor/remedy.h"

#include <string.h>
#include <sys/param.h>

#include "base/catalog.h"
#include "base/memory.h"
#include "base/regex.h"
#include "base/terminal.h"
#include "parsers/lines.h"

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

/* Of two remedies that match, the later message's is taken, unless that is only a symptom of the earlier. */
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

static const struct remedy *search_lines(const struct remedy_list *list, const char *text, size_t length)
{
    const struct remedy *found = NULL;
    struct buf cleaned = { 0 };
    struct line_walk walk = line_walk_start(text, length, &cleaned);
    for (struct line line; line_walk_next(&walk, &line);) {
        char *copy = xstrndup(line.text, line.length);
        found = prefer(found, remedy_for_line(list, copy));
        free(copy);
    }
    buf_free(&cleaned);
    return found;
}

/* Frameworks often warn about CUDA and then train anyway. So once a run has given readings, only the end of
 * its output is searched. */
static const struct remedy *search_output(const struct remedy_list *list, const struct output_ends *output,
                                          bool has_readings)
{
    size_t last = MIN(output->tail.length, has_readings ? LAST_WORDS_SIZE : LOG_END_SIZE);
    size_t first =
        has_readings || last == output->tail.length ? 0 : MIN(output->opening.length, LOG_END_SIZE);
    return prefer(search_lines(list, buf_text(&output->opening), first),
                  search_lines(list, buf_text(&output->tail) + output->tail.length - last, last));
}

void remedy_add_hint(const struct evidence *evidence, struct failure *failure)
{
    if (!failure->cause || failure->cause == CAUSE_NAN || failure->cause == CAUSE_OOM)
        return;
    struct remedy_list list;
    struct error err;
    if (remedies_load(&list, &err)) {
        const struct remedy *found =
            prefer(search_output(&list, &evidence->output, evidence->readings.count > 0),
                   remedy_for_line(&list, failure->text));
        failure->hint = found ? xformat("%s %s", found->problem, found->advice) : NULL;
    } else {
        print_warning("%s", err.message);
    }
    remedies_free(&list);
}
