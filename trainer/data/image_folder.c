/* A folder of image files with lists of "PATH LABEL" lines, as in PaddleClas's layout of ILSVRC2012. */
#include <ctype.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/utf8.h"
#include "trainer/data/dataset.h"
#include "trainer/data/image.h"

enum { LIST_LIMIT = 1 << 30 };

static const char *const list_names[] = {
    [PART_TRAIN] = "train_list.txt", [PART_VALIDATION] = "val_list.txt", [PART_TEST] = "test_list.txt"
};

struct entry {
    const char *path; /* in the list's text */
    int32_t label;
    uint32_t line;
};

struct image_folder {
    struct dataset dataset;
    struct data_request request;
    char *list_path;
    struct buf list;
    struct entry *entries;
};

static bool load(const struct dataset *dataset, size_t index, float *image, int32_t *label, struct error *err)
{
    const struct image_folder *self = (const struct image_folder *)dataset;
    const struct entry *entry = &self->entries[index];
    char *path = path_join(self->request.folder, entry->path);
    bool ok = image_load(path, self->request.shape, image, err);
    free(path);
    *label = entry->label;
    return ok || fail_within(err, "%s:%u", self->list_path, entry->line);
}

/* The label is the last word, so a path may hold spaces. */
static bool add_entry(struct image_folder *self, char *line, uint32_t number, struct error *err)
{
    char *word = line + strlen(line);
    while (word > line && !isspace((unsigned char)word[-1]))
        word--;
    long label = 0;
    if (word == line || !parse_long(word, &label))
        return fail(err, "expected an image's path and its label, such as 'train/cat.jpg 3'");
    if (label < 0 || (size_t)label >= self->request.class_count)
        return fail(err, "the label is %ld, but the model has classes 0 to %zu", label,
                    self->request.class_count - 1);
    word[-1] = '\0';
    *ARRAY_PUSH(self->entries, self->dataset.count) =
        (struct entry){ text_trim(line), (int32_t)label, number };
    return true;
}

static bool read_text(struct image_folder *self, struct error *err)
{
    if (!file_read(self->list_path, LIST_LIMIT, &self->list, err))
        return false;
    utf8_apply_mark(&self->list);
    return strlen(buf_text(&self->list)) == self->list.length ||
           fail(err, "%s: holds a NUL byte, so it is not a text file", self->list_path);
}

static bool read_list(struct image_folder *self, struct error *err)
{
    if (!read_text(self, err))
        return false;
    char *rest = self->list.data;
    const char *line_end = rest && strchr(rest, '\n') ? "\n" : "\r";
    for (uint32_t number = 1; rest; number++) {
        char *line = text_trim(strsep(&rest, line_end));
        if (*line && !add_entry(self, line, number, err))
            return fail_within(err, "%s:%u", self->list_path, number);
    }
    return self->dataset.count || fail(err, "%s: lists no images", self->list_path);
}

static void close_folder(struct dataset *dataset)
{
    struct image_folder *self = (struct image_folder *)dataset;
    free(self->entries);
    buf_free(&self->list);
    free(self->list_path);
    free(self);
}

static struct dataset *open_folder(const struct data_request *request, enum part part, struct error *err)
{
    struct image_folder *self = xcalloc(1, sizeof *self);
    *self = (struct image_folder){ { 0, load, close_folder },
                                   *request,
                                   path_join(request->folder, list_names[part]) };
    if (read_list(self, err))
        return &self->dataset;
    close_folder(&self->dataset);
    return NULL;
}

static bool has_list(const char *folder, enum part part)
{
    char *path = path_join(folder, list_names[part]);
    bool found = path_exists(path);
    free(path);
    return found;
}

/* The name is a setting in stored records, so it stays "jpeg" although the files may be PNG. */
const struct data_source image_folder_source = { "jpeg", .costly = true, .has = has_list,
                                                 .open = open_folder };
