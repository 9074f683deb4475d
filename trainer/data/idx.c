/* IDX files, the format of MNIST: grey images, which are resized and repeated over the model's channels. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/files.h"
#include "base/memory.h"
#include "trainer/data/dataset.h"
#include "trainer/data/resize.h"

enum { UNSIGNED_BYTES = 0x08, GZIP_MAGIC = 0x1f, PIECE = 1 << 16, UNPACKED_LIMIT = 1 << 30 };

struct idx_file {
    char *path;
    uint8_t *mapping;
    size_t length;
    struct buf unpacked; /* if the file is compressed */
    size_t sizes[3];
    const uint8_t *values;
};

struct idx_dataset {
    struct dataset dataset;
    struct idx_file images, labels;
    struct resize resize;
};

/* Copies of MNIST name their files in three ways. If several exist, a later form wins. If none does, this
 * returns the usual name, for the error message. */
static char *find_file(const char *folder, enum part part, const char *content, int rank)
{
    static const char *const forms[][2] = { { ".", "" }, { "-", ".gz" }, { "-", "" } };
    char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        char *path = xformat("%s/%s-%s%sidx%d-ubyte%s", folder, part == PART_TRAIN ? "train" : "t10k",
                             content, forms[i][0], rank, forms[i][1]);
        if (path_exists(path) || (!found && i + 1 == COUNT_OF(forms)))
            replace_string(&found, path);
        else
            free(path);
    }
    return found;
}

static bool map_file(struct idx_file *file, struct error *err)
{
    int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail(err, "%s: cannot open: %s", file->path, strerror(errno));
    struct stat status;
    void *mapping = MAP_FAILED;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (mapping == MAP_FAILED)
        return fail(err, "%s: is empty, or not a plain file", file->path);
    file->mapping = mapping;
    file->length = (size_t)status.st_size;
    return true;
}

static bool unpack_file(struct idx_file *file, struct error *err)
{
    gzFile in = gzopen(file->path, "rb");
    if (!in)
        return fail(err, "%s: cannot open: %s", file->path, strerror(errno));
    char piece[PIECE];
    int length = 0;
    while (file->unpacked.length <= UNPACKED_LIMIT && (length = gzread(in, piece, sizeof piece)) > 0)
        buf_add(&file->unpacked, piece, (size_t)length);
    bool whole = gzclose(in) == Z_OK && length == 0;
    if (file->unpacked.length > UNPACKED_LIMIT)
        return fail(err, "%s: unpacks to more than the limit of 1 GiB; unpack it first", file->path);
    return whole || fail(err, "%s: its compressed data is damaged or cut short", file->path);
}

static bool open_file(struct idx_file *file, size_t rank, struct error *err)
{
    if (!map_file(file, err))
        return false;
    bool compressed = file->mapping[0] == GZIP_MAGIC;
    if (compressed && !unpack_file(file, err))
        return false;
    const uint8_t *bytes = compressed ? (const uint8_t *)buf_text(&file->unpacked) : file->mapping;
    size_t length = compressed ? file->unpacked.length : file->length;

    const uint8_t magic[] = { 0, 0, UNSIGNED_BYTES, (uint8_t)rank };
    size_t header = 4 + 4 * rank;
    if (length < header || memcmp(bytes, magic, sizeof magic) != 0)
        return fail(err, "%s: not an IDX file of bytes in %zu dimensions", file->path, rank);
    double promised = 1;
    for (size_t i = 0; i < rank; i++) {
        const uint8_t *size = bytes + 4 + 4 * i;
        file->sizes[i] = (size_t)size[0] << 24 | (size_t)size[1] << 16 | (size_t)size[2] << 8 | size[3];
        promised *= (double)file->sizes[i];
    }
    file->values = bytes + header;
    if (promised != (double)(length - header))
        return fail(err, "%s: its header promises %.0f bytes of data, but it has %zu", file->path, promised,
                    length - header);
    return promised > 0 || fail(err, "%s: holds no data", file->path);
}

static bool check_labels(const struct idx_dataset *self, size_t class_count, struct error *err)
{
    const struct idx_file *labels = &self->labels;
    if (labels->sizes[0] != self->images.sizes[0])
        return fail(err, "%s: has %zu labels for %zu images", labels->path, labels->sizes[0],
                    self->images.sizes[0]);
    for (size_t i = 0; i < labels->sizes[0]; i++)
        if (labels->values[i] >= class_count)
            return fail(err, "%s: sample %zu has label %d, but the model has %zu classes", labels->path, i,
                        labels->values[i], class_count);
    return true;
}

static bool load(const struct dataset *dataset, size_t index, float *image, int32_t *label, struct error *err)
{
    (void)err;
    const struct idx_dataset *self = (const struct idx_dataset *)dataset;
    resize_image(&self->resize, self->images.values + index * shape_size(self->resize.from), image);
    *label = self->labels.values[index];
    return true;
}

static void close_file(struct idx_file *file)
{
    if (file->mapping)
        munmap(file->mapping, file->length);
    buf_free(&file->unpacked);
    free(file->path);
}

static void close_idx(struct dataset *dataset)
{
    struct idx_dataset *self = (struct idx_dataset *)dataset;
    close_file(&self->images);
    close_file(&self->labels);
    resize_free(&self->resize);
    free(self);
}

static struct dataset *open_idx(const struct data_request *request, enum part part, struct error *err)
{
    struct idx_dataset *self = xcalloc(1, sizeof *self);
    self->images.path = find_file(request->folder, part, "images", 3);
    self->labels.path = find_file(request->folder, part, "labels", 1);
    if (!open_file(&self->images, 3, err) || !open_file(&self->labels, 1, err) ||
        !check_labels(self, request->class_count, err)) {
        close_idx(&self->dataset);
        return NULL;
    }
    self->dataset = (struct dataset){ self->images.sizes[0], load, close_idx };
    resize_init(&self->resize, (struct shape){ self->images.sizes[1], self->images.sizes[2], 1 },
                request->shape);
    return &self->dataset;
}

static bool has_part(const char *folder, enum part part)
{
    char *path = find_file(folder, part, "images", 3);
    bool found = part != PART_VALIDATION && path_exists(path);
    free(path);
    return found;
}

const struct data_source idx_source = { "idx", .shuffled = true, .has = has_part, .open = open_idx };
