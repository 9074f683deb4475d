#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "base/utf8.h"

char *path_join(const char *folder, const char *name)
{
    if (name[0] == '/' || !*folder)
        return xstrdup(name);
    return xformat("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
}

char *path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return xstrdup(".");
    return xstrndup(path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_absolute(const char *path)
{
    char *here = getcwd(NULL, 0);
    while (text_starts_with(path, "./"))
        path += 1 + strspn(path + 1, "/");
    if (here && (!*path || strcmp(path, ".") == 0))
        return here;
    char *absolute = path_join(here ? here : ".", path);
    free(here);
    return absolute;
}

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

char *path_user_folder(const char *variable, const char *fallback)
{
    const char *root = getenv(variable);
    if (root && root[0] == '/')
        return xformat("%s/benchmark_train", root);
    /* systemd services and `env -i` have no HOME. */
    const struct passwd *user = variable_text("HOME") ? NULL : getpwuid(geteuid());
    const char *home = user ? user->pw_dir : getenv("HOME");
    return home && *home ? xformat("%s/%s/benchmark_train", home, fallback) : NULL;
}

char *path_temporary(const char *name)
{
    const char *given = variable_text("TMPDIR");
    char *folder = path_absolute(given ? given : "/tmp"), *path = path_join(folder, name);
    free(folder);
    return path;
}

char *path_program_folder(void)
{
    char *program = realpath("/proc/self/exe", NULL);
    char *folder = program ? path_folder(program) : NULL;
    free(program);
    return folder;
}

char *path_find_program(const char *name, const char *folders)
{
    char *list = xstrdup(folders ? folders : "/bin:/usr/bin");
    char *path = NULL;
    for (char *rest = list; rest && !path;) {
        path = path_join(strsep(&rest, ":"), name);
        if (access(path, X_OK) != 0 || path_is_folder(path))
            replace_string(&path, NULL);
    }
    free(list);
    return path;
}

bool folder_make(const char *path, struct error *err)
{
    if (!*path)
        return fail(err, "cannot create a folder with an empty name");
    char *part = xstrdup(path);
    bool ok = true;
    for (size_t end = 0; ok && path[end];) {
        end += 1 + strcspn(path + end + 1, "/");
        part[end] = '\0';
        int cause = mkdir(part, 0777) == 0 ? 0 : errno;
        if (cause && !path_is_folder(part))
            ok = fail(err, "%s: cannot create the folder: %s", part, strerror(cause));
        part[end] = path[end];
    }
    free(part);
    return ok;
}

bool folder_list(const char *path, struct strlist *names, struct error *err)
{
    DIR *folder = opendir(path);
    if (!folder)
        return fail(err, "%s: cannot list the folder: %s", path, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            strlist_add(names, entry->d_name);
    closedir(folder);
    strlist_sort(names);
    return true;
}

bool file_read(const char *path, size_t limit, struct buf *out, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail(err, "%s: cannot open: %s", path, strerror(errno));

    char block[16384];
    size_t total = 0;
    ssize_t got;
    while ((got = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) > 0 && (total += (size_t)got) <= limit)
        buf_add(out, block, (size_t)got);
    if (got < 0)
        error_set(err, "%s: cannot read: %s", path, strerror(errno));
    else if (got > 0)
        error_set(err, "%s: larger than the limit of %g MiB", path, (double)limit / (1 << 20));
    close(fd);
    buf_reserve(out, 0);
    return got == 0;
}

bool file_read_config(const char *path, struct buf *out, struct error *err)
{
    bool ok = file_read(path, CONFIG_SIZE_LIMIT, out, err);
    utf8_apply_mark(out);
    return ok;
}

char *file_labelled_text(const char *path, const char *label, const char *padding)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *line = NULL;
    size_t capacity = 0;
    char *found = NULL;
    while (!found && getline(&line, &capacity, file) > 0) {
        if (!text_starts_with(line, label))
            continue;
        char *value = line + strlen(label);
        value += strspn(value, padding);
        value[strcspn(value, "\"")] = '\0';
        found = xstrdup(text_trim(value));
    }
    free(line);
    fclose(file);
    return found;
}

bool write_all(int fd, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, length - done));
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

static bool write_and_close(int fd, const void *bytes, size_t length)
{
    if (fd < 0)
        return false;
    /* Pipes and devices cannot be synced, and say so with EINVAL. */
    bool ok = write_all(fd, bytes, length) && (fsync(fd) == 0 || errno == EINVAL);
    int cause = errno;
    if (close(fd) != 0 && ok)
        return false;
    errno = cause;
    return ok;
}

static bool replace_file(const char *path, const void *bytes, size_t length)
{
    char *folder = path_folder(path);
    char *scratch = xformat("%s/.writing-%016llx", folder, (unsigned long long)random_entropy());
    int fd = open(scratch, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    struct stat old;
    if (fd >= 0 && stat(path, &old) == 0)
        fchmod(fd, old.st_mode & 07777);
    bool ok = write_and_close(fd, bytes, length) && rename(scratch, path) == 0;
    int cause = errno;
    if (ok)
        write_and_close(open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), "", 0);
    else
        unlink(scratch);
    free(scratch);
    free(folder);
    errno = cause;
    return ok;
}

/* The open descriptor that a path such as /dev/stdout stands for, or -1. Opening such a path afresh would
 * overwrite what is already in the file that the shell redirected it to. */
static int descriptor_named(const char *path)
{
    static const char *const standard[] = { "/dev/stdin", "/dev/stdout", "/dev/stderr", NULL };
    long fd;
    bool numbered = text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/");
    if (numbered && parse_long(path_name(path), &fd) && fd >= 0 && fd <= INT_MAX)
        return (int)fd;
    return text_index(path, standard);
}

static bool write_to_descriptor(const char *path, const void *bytes, size_t length, struct error *err)
{
    fflush(stdout);
    return write_all(descriptor_named(path), bytes, length) ||
           fail(err, "%s: cannot write: %s", path, strerror(errno));
}

bool file_write_atomic(const char *path, const void *bytes, size_t length, struct error *err)
{
    if (descriptor_named(path) >= 0)
        return write_to_descriptor(path, bytes, length, err);

    struct stat status;
    bool in_place = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    char *link_target = realpath(path, NULL);
    bool ok = in_place ? write_and_close(open(path, O_WRONLY | O_CLOEXEC), bytes, length)
                       : replace_file(link_target ? link_target : path, bytes, length);
    if (!ok)
        error_set(err, "%s: cannot write: %s", path, strerror(errno));
    free(link_target);
    return ok;
}

bool file_append(const char *path, const void *bytes, size_t length, struct error *err)
{
    if (descriptor_named(path) >= 0)
        return write_to_descriptor(path, bytes, length, err);

    /* A Ctrl-C while waiting for the lock must not lose the line. */
    int fd = (int)TEMP_FAILURE_RETRY(file_lock(path, true, err));
    if (fd < 0)
        return false;
    off_t end = lseek(fd, 0, SEEK_END);
    bool ok = end >= 0 && write_all(fd, bytes, length);
    if (!ok) {
        error_set(err, "%s: cannot write: %s", path, strerror(errno));
        if (end >= 0 && ftruncate(fd, end) != 0)
            error_set(err, "%s; its last line may be cut", err->message);
    }
    close(fd);
    return ok;
}

int file_lock(const char *path, bool wait, struct error *err)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (fd >= 0 && flock(fd, wait ? LOCK_EX : LOCK_EX | LOCK_NB) == 0)
        return fd;
    int cause = errno;
    error_set(err, "%s: cannot %s: %s", path, fd < 0 ? "open for writing" : "lock", strerror(cause));
    if (fd >= 0)
        close(fd);
    errno = cause;
    return -1;
}

int file_lock_announced(const char *path, const char *holder, struct error *err)
{
    int fd = file_lock(path, false, err);
    if (fd >= 0 || errno != EWOULDBLOCK)
        return fd;
    fprintf(stderr, "Waiting for %s\n", holder);
    while (!interrupt_signal())
        if ((fd = file_lock(path, true, err)) >= 0 || errno != EINTR)
            return fd;
    error_set(err, "interrupted");
    return -1;
}
