#include "publish/compare/entries.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "results/history/foreign.h"

enum { HEAD_BYTES = 64 << 10, RECORDS_SIZE_LIMIT = 256 << 20, ENTRY_LIMIT = 5000 };

/* Some trainers log JSON too, and even an "ips". A record has a name beside it. */
static bool is_record(const cJSON *value)
{
    return (cJSON_HasObjectItem(value, "ips") || cJSON_HasObjectItem(value, "steady")) &&
           (cJSON_HasObjectItem(value, "model_name") || cJSON_HasObjectItem(value, "name"));
}

enum content { CONTENT_LOG, CONTENT_RECORDS, CONTENT_TEXT_WITH_RECORDS };

/* Judges by the start alone, since a log can be of any size. A record that is damaged, or too long to be seen
 * whole, is known by TIPC's fields. */
static enum content content_of(const char *path)
{
    struct buf head = { 0 };
    struct error ignored;
    file_read(path, HEAD_BYTES, &head, &ignored);
    struct record_stream stream;
    record_stream_open(&stream, &head);
    const char *start = buf_text(&stream.text) + strspn(buf_text(&stream.text), " \t\r\n[");
    bool has_fields = strstr(start, "\"model_branch\"") || strstr(start, "\"run_process_type\"");
    cJSON *first = NULL;
    bool starts_with_record =
        record_stream_next(&stream, &first, &ignored) ? is_record(first) : *start == '{' && has_fields;
    cJSON_Delete(first);
    buf_free(&stream.text);
    return starts_with_record ? CONTENT_RECORDS : has_fields ? CONTENT_TEXT_WITH_RECORDS : CONTENT_LOG;
}

/* Takes over the record and the source. */
static bool add_entry(struct entry_list *list, cJSON *record, char *source, struct error *err)
{
    *ARRAY_PUSH(list->items, list->count) = (struct entry){ record, source };
    return list->count <= ENTRY_LIMIT ||
           fail(err, "%s: more than the limit of %d runs in one comparison", source, ENTRY_LIMIT);
}

static bool add_records(struct entry_list *list, struct record_stream *stream, const char *name,
                        struct error *err)
{
    size_t first = list->count;
    for (cJSON *foreign; record_stream_next(stream, &foreign, err);) {
        if (!foreign) {
            if (list->count == first + 1)
                replace_string(&list->items[first].source, xstrdup(name));
            return true;
        }
        cJSON *record = record_from_foreign(foreign, err);
        cJSON_Delete(foreign);
        if (!record)
            break;
        if (!add_entry(list, record, xformat("%s:%zu", name, stream->line), err))
            return false;
    }
    return fail_within(err, "%s:%zu", name, stream->line);
}

/* `name` stands for the file in messages and labels. */
static bool add_file(struct entry_list *list, const char *path, const char *name, struct format_set *formats,
                     struct error *err)
{
    enum content content = content_of(path);
    if (content != CONTENT_RECORDS) {
        cJSON *record = record_of_file(path, formats, err);
        if (!record || !add_entry(list, record, xstrdup(name), err))
            return false;
        /* The guess would take each record's ips for a step of one run. */
        return content == CONTENT_LOG || !text_equal(json_text(record, "format"), "guess") ||
               fail(err, "%s: this holds records after other text; remove that text", name);
    }
    struct buf bytes = { 0 };
    struct record_stream stream;
    bool ok = file_read(path, RECORDS_SIZE_LIMIT, &bytes, err);
    record_stream_open(&stream, &bytes);
    ok = ok && add_records(list, &stream, name, err);
    buf_free(&stream.text);
    return ok;
}

static bool copy_stream(int from, int to)
{
    char block[16384];
    ssize_t got;
    while ((got = TEMP_FAILURE_RETRY(read(from, block, sizeof block))) > 0)
        if (!write_all(to, block, (size_t)got))
            return false;
    return got == 0;
}

/* A pipe can be read only once, so it goes through a temporary file. */
static bool add_stream(struct entry_list *list, const char *path, struct format_set *formats,
                       struct error *err)
{
    bool standard = text_equal(path, "-");
    const char *name = standard ? "stdin" : path;
    int fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    FILE *copy = fd < 0 ? NULL : tmpfile();
    bool ok =
        (copy && copy_stream(fd, fileno(copy))) || fail(err, "%s: cannot read: %s", name, strerror(errno));
    if (ok) {
        char *copy_path = xformat("/proc/self/fd/%d", fileno(copy));
        ok = add_file(list, copy_path, name, formats, err);
        free(copy_path);
    }
    if (copy)
        fclose(copy);
    if (fd >= 0)
        close(fd);
    return ok;
}

static bool add_folder(struct entry_list *list, const char *path, struct format_set *formats,
                       struct error *err)
{
    char *folder = path_join(path, "index");
    if (!path_is_folder(folder))
        replace_string(&folder, xstrdup(path));
    struct strlist names = { 0 };
    size_t before = list->count;
    bool ok = folder_list(folder, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *file = path_join(folder, names.items[i]);
        if (names.items[i][0] != '.' && !path_is_folder(file))
            ok = add_file(list, file, file, formats, err);
        free(file);
    }
    ok = ok && (list->count > before || fail(err, "%s: the folder holds no record and no log", folder));
    strlist_free(&names);
    free(folder);
    return ok;
}

bool entries_add(struct entry_list *list, const char *path, struct format_set *formats, struct error *err)
{
    struct stat status;
    if (text_equal(path, "-"))
        return add_stream(list, path, formats, err);
    if (stat(path, &status) != 0)
        return fail(err, "%s: cannot open: %s", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return add_folder(list, path, formats, err);
    return S_ISREG(status.st_mode) ? add_file(list, path, path, formats, err)
                                   : add_stream(list, path, formats, err);
}

void keys_add(struct sorted_keys *keys, char *text, size_t entry)
{
    *ARRAY_PUSH(keys->items, keys->count) = (struct key){ text, entry };
}

static int compare_keys(const void *left, const void *right)
{
    const struct key *a = left, *b = right;
    int order = strcmp(a->text, b->text);
    return order ? order : (a->entry > b->entry) - (a->entry < b->entry);
}

void keys_sort(struct sorted_keys *keys)
{
    if (keys->count)
        qsort(keys->items, keys->count, sizeof *keys->items, compare_keys);
}

size_t keys_search(const struct sorted_keys *keys, const char *text)
{
    size_t low = 0;
    for (size_t high = keys->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(keys->items[middle].text, text) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void keys_free(struct sorted_keys *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        free(keys->items[i].text);
    free(keys->items);
}

static char *short_label(const struct entry *entry)
{
    static const char *const endings[] = { ".gz",  ".xz",   ".zst",   ".bz2", ".log",
                                           ".txt", ".json", "_speed", "_log" };
    if (json_text(entry->record, "name"))
        return xstrdup(json_text(entry->record, "name"));
    const char *model = json_text(entry->record, "model_name");
    const char *layout = json_text(entry->record, "device_num");
    if (model && layout)
        return xformat("%s_%s", model, layout);

    char *label = xstrdup(path_name(entry->source));
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(label, endings[i]) && strlen(label) > strlen(endings[i]))
            label[strlen(label) - strlen(endings[i])] = '\0';
    return label;
}

/* The length of the folders that every source starts with. */
static size_t shared_folder_length(const struct entry_list *list)
{
    const char *first = list->items[0].source;
    size_t length = (size_t)(path_name(first) - first);
    for (size_t i = 1; i < list->count; i++)
        while (length && (strncmp(first, list->items[i].source, length) != 0 || first[length - 1] != '/'))
            length--;
    return length;
}

void entries_label(struct entry_list *list)
{
    struct sorted_keys names = { 0 };
    for (size_t i = 0; i < list->count; i++)
        keys_add(&names, short_label(&list->items[i]), i);
    keys_sort(&names);
    size_t shared = list->count ? shared_folder_length(list) : 0;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i].text;
        struct entry *entry = &list->items[names.items[i].entry];
        bool clashes = (i && text_equal(names.items[i - 1].text, name)) ||
                       (i + 1 < names.count && text_equal(names.items[i + 1].text, name));
        const char *source = entry->source + shared;
        entry->label = !clashes               ? xstrdup(name)
                       : strstr(source, name) ? xstrdup(source)
                                              : xformat("%s (%s)", name, source);
        keys_add(&list->by_label, xstrdup(entry->label), names.items[i].entry);
    }
    keys_sort(&list->by_label);
    keys_free(&names);
}

void entries_free(struct entry_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        cJSON_Delete(list->items[i].record);
        free(list->items[i].source);
        free(list->items[i].label);
    }
    free(list->items);
    keys_free(&list->by_label);
    *list = (struct entry_list){ 0 };
}
