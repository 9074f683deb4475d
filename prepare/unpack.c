#include "prepare/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/decompress.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"
#include "prepare/progress.h"

enum { READ_BLOCK_SIZE = 1 << 18 };

struct unpacker {
    const struct manifest_file *file;
    const char *folder;
    struct archive *reader;
    struct archive *writer;
    double source_size;
    double written;
    double free_space;
    size_t entry_count;
    bool stopped; /* the failure is not the source's fault */
    struct progress progress;
};

static const char *describe_failure(struct archive *archive)
{
    const char *text = archive_error_string(archive);
    return text ? text : "it is damaged or cut short";
}

static bool read_failure(const struct unpacker *unpacker, struct error *err)
{
    return fail(err, "cannot unpack: %s", describe_failure(unpacker->reader));
}

static bool write_failure(struct unpacker *unpacker, struct error *err)
{
    int cause = archive_errno(unpacker->writer);
    unpacker->stopped = cause == ENOSPC || cause == EDQUOT || cause == EFBIG || cause == EIO;
    return fail(err, "cannot unpack into %s: %s", unpacker->folder,
                unpacker->stopped ? strerror(cause) : describe_failure(unpacker->writer));
}

static bool check_room(struct unpacker *unpacker, double entry_size, struct error *err)
{
    long stated = unpacker->file->unpacked_size;
    double needed = unpacker->written + entry_size;
    if (stated && needed > (double)stated)
        return fail(err, "it unpacks to more than the manifest's unpacked_size of %ld bytes", stated);
    if (needed <= unpacker->free_space && (double)stated <= unpacker->free_space)
        return true;
    unpacker->stopped = true;
    return fail(err, "it unpacks to more than the free space of %.0f MB in %s", unpacker->free_space / 1e6,
                unpacker->folder);
}

/* How many folders deep a relative path goes, or -1 if it is absolute or has a ".." part. */
static long path_depth(const char *path)
{
    struct strlist parts = { 0 };
    for (const char *part = path; *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length != 1 || *part != '.')
            strlist_add_owned(&parts, xstrndup(part, length));
        part += length;
    }
    long depth = path[0] == '/' || strlist_contains(&parts, "..") ? -1 : (long)parts.count;
    strlist_free(&parts);
    return depth;
}

/* ".." is allowed only at the start of a target: after a name that may be a link, nobody knows where it
 * leads. */
static bool link_stays_inside(long link_depth, const char *target)
{
    long climbed = 0;
    while (text_starts_with(target, "../") || text_starts_with(target, "./") || strcmp(target, "..") == 0) {
        climbed += target[1] == '.';
        target += strcspn(target, "/");
        target += strspn(target, "/");
    }
    return climbed < link_depth && path_depth(target) >= 0;
}

static bool check_entry(struct archive_entry *entry, struct error *err)
{
    const char *name = archive_entry_pathname(entry);
    const char *hard_link = archive_entry_hardlink(entry);
    const char *link = archive_entry_symlink(entry);
    mode_t type = archive_entry_filetype(entry);
    if (!name)
        return fail(err, "the archive has an entry whose name cannot be read");
    long depth = path_depth(name);
    if (depth < 0 || (depth == 0 && type != AE_IFDIR))
        return fail(err, "the archive's entry '%s' would land outside its folder", name);
    if ((hard_link && path_depth(hard_link) <= 0) || (link && !link_stays_inside(depth, link)))
        return fail(err, "the archive's link '%s' points outside its folder, at '%s'", name,
                    hard_link ? hard_link : link);
    if (!hard_link && type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK)
        return fail(err, "the archive's entry '%s' is a device, pipe or socket", name);
    return true;
}

/* Gives the entry its place in the folder, and permissions that let its owner move and remove it. */
static void adopt_entry(const struct unpacker *unpacker, struct archive_entry *entry)
{
    char *path = path_join(unpacker->folder, archive_entry_pathname(entry));
    archive_entry_copy_pathname(entry, path);
    if (archive_entry_hardlink(entry)) {
        replace_string(&path, path_join(unpacker->folder, archive_entry_hardlink(entry)));
        archive_entry_copy_hardlink(entry, path);
    }
    bool executable = archive_entry_filetype(entry) == AE_IFDIR || (archive_entry_perm(entry) & 0100);
    archive_entry_set_perm(entry, executable ? 0777 : 0666);
    free(path);
}

static bool copy_data(struct unpacker *unpacker, struct error *err)
{
    double size = 0;
    const void *block;
    size_t length;
    la_int64_t offset;
    int status;
    while ((status = archive_read_data_block(unpacker->reader, &block, &length, &offset)) == ARCHIVE_OK) {
        size = (double)offset + (double)length;
        if (!check_room(unpacker, size, err))
            return false;
        if (interrupt_signal())
            return fail(err, "interrupted");
        if (archive_write_data_block(unpacker->writer, block, length, offset) != ARCHIVE_OK)
            return write_failure(unpacker, err);
        progress_update(&unpacker->progress, (double)archive_filter_bytes(unpacker->reader, -1),
                        unpacker->source_size);
    }
    unpacker->written += size;
    return status == ARCHIVE_EOF || read_failure(unpacker, err);
}

static bool extract_entry(struct unpacker *unpacker, struct archive_entry *entry, struct error *err)
{
    if (unpacker->file->unpacking != UNPACK_ARCHIVE) {
        archive_entry_copy_pathname(entry, unpacker->file->name);
        archive_entry_set_filetype(entry, AE_IFREG);
    }
    if (!check_entry(entry, err) || !check_room(unpacker, (double)archive_entry_size(entry), err))
        return false;
    if (path_depth(archive_entry_pathname(entry)) == 0)
        return true;
    unpacker->entry_count++;
    adopt_entry(unpacker, entry);
    if (archive_write_header(unpacker->writer, entry) != ARCHIVE_OK)
        return write_failure(unpacker, err);
    return copy_data(unpacker, err) &&
           (archive_write_finish_entry(unpacker->writer) == ARCHIVE_OK || write_failure(unpacker, err));
}

static bool extract_all(struct unpacker *unpacker, struct error *err)
{
    struct archive_entry *entry;
    int status;
    /* A warning about a header, such as a name in an unknown encoding, leaves the entry usable. */
    while ((status = archive_read_next_header(unpacker->reader, &entry)) == ARCHIVE_OK ||
           status == ARCHIVE_WARN)
        if (!extract_entry(unpacker, entry, err))
            return false;
    if (status != ARCHIVE_EOF)
        return read_failure(unpacker, err);
    if (!unpacker->entry_count)
        return fail(err, "it is empty");
    return archive_write_close(unpacker->writer) == ARCHIVE_OK || write_failure(unpacker, err);
}

static bool open_source(const struct unpacker *unpacker, const char *path, struct error *err)
{
    struct archive *reader = unpacker->reader;
    enum unpacking unpacking = unpacker->file->unpacking;
    if (unpacking != UNPACK_COPY)
        enable_decompression(reader);
    if (unpacking == UNPACK_ARCHIVE) {
        archive_read_support_format_tar(reader);
        archive_read_support_format_zip(reader);
        archive_read_support_format_rar(reader);
        archive_read_support_format_rar5(reader);
        archive_read_support_format_7zip(reader);
    } else {
        archive_read_support_format_raw(reader);
    }
    archive_read_support_format_empty(reader);
    if (archive_read_open_filename(reader, path, READ_BLOCK_SIZE) != ARCHIVE_OK)
        return read_failure(unpacker, err);
    /* A file that arrives already decompressed will do where a sum can vouch for it. */
    if (unpacking == UNPACK_DECOMPRESS && archive_filter_count(reader) == 1 &&
        !unpacker->file->unpacked_sha256)
        return fail(err, "it is not compressed with gzip, xz, zstd or bzip2");
    return true;
}

enum unpack_result unpack_file(const struct manifest_file *file, const char *path, const char *folder,
                               struct error *err)
{
    struct stat source;
    struct statvfs disk;
    if (stat(path, &source) != 0 || statvfs(folder, &disk) != 0) {
        error_set(err, "cannot unpack: %s", strerror(errno));
        return UNPACK_STOPPED;
    }
    struct unpacker unpacker = {
        .file = file,
        .folder = folder,
        .reader = archive_read_new(),
        .writer = archive_write_disk_new(),
        .source_size = (double)source.st_size,
        /* Some network and FUSE file systems report no size at all. */
        .free_space = disk.f_blocks ? (double)disk.f_bavail * (double)disk.f_frsize : INFINITY,
        .progress = { "unpacking" },
    };
    archive_write_disk_set_options(unpacker.writer, ARCHIVE_EXTRACT_SECURE_SYMLINKS);
    bool ok = open_source(&unpacker, path, err) && extract_all(&unpacker, err);
    progress_pause(&unpacker.progress);
    archive_read_free(unpacker.reader);
    archive_write_free(unpacker.writer);
    if (ok)
        return UNPACKED;
    return unpacker.stopped || interrupt_signal() ? UNPACK_STOPPED : UNPACK_BAD_SOURCE;
}
