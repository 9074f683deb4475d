#include "base/output.h"

#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

bool file_is_database(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic] = "";
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    bool is = file && fread(start, sizeof start, 1, file) == 1 && memcmp(start, magic, sizeof magic) == 0;
    if (file)
        fclose(file);
    return is;
}

/* Without links, and as it will be once its missing folders are made: "new/../x" is "x". */
static char *resolved(const char *path)
{
    char *real = realpath(path, NULL);
    char *folder = real ? NULL : path_folder(path);
    char *parent = !folder || text_equal(folder, path) ? NULL : resolved(folder);
    free(folder);
    if (!parent)
        return real ? real : xstrdup(path);
    const char *name = path_name(path);
    char *joined = text_equal(name, "..")            ? path_folder(parent)
                   : !*name || text_equal(name, ".") ? xstrdup(parent)
                                                     : path_join(parent, name);
    real = realpath(joined, NULL);
    if (real)
        replace_string(&joined, real);
    free(parent);
    return joined;
}

static bool is_same_file(const char *output, const char *input)
{
    struct stat one, other;
    if (stat(output, &one) == 0 && stat(text_equal(input, "-") ? "/dev/stdin" : input, &other) == 0)
        return S_ISREG(one.st_mode) && one.st_dev == other.st_dev && one.st_ino == other.st_ino;
    /* A history that is still to be made has no more than its path. */
    char *real = *input == '/' && !path_exists(input) ? resolved(input) : NULL;
    bool same = text_equal(real, output);
    free(real);
    return same;
}

static bool is_within(const char *output, const char *folder)
{
    char *real = resolved(folder);
    bool within = path_exists(output) && text_starts_with(output, real) && output[strlen(real)] == '/';
    free(real);
    return within;
}

/* SQLite keeps an unfinished change beside the database, under its name and one of these endings. */
static char *database_of_journal(const char *path)
{
    static const char *const endings[] = { "-journal", "-wal", "-shm" };
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(path, endings[i]))
            return xstrndup(path, strlen(path) - strlen(endings[i]));
    return xstrdup(path);
}

static bool check_path(const char *path, const struct inputs *inputs, struct error *err)
{
    char *real = resolved(path), *database = database_of_journal(real);
    bool ok = !file_is_database(database) || fail(err, "%s would damage a history or another database", path);
    for (size_t i = 0; ok && i < inputs->files.count; i++)
        ok = (!is_same_file(real, inputs->files.items[i]) &&
              !is_same_file(database, inputs->files.items[i])) ||
             fail(err, "%s would replace the input %s", path, inputs->files.items[i]);
    for (size_t i = 0; ok && i < inputs->folders.count; i++)
        ok = !is_within(real, inputs->folders.items[i]) ||
             fail(err, "%s would replace a file of %s", path, inputs->folders.items[i]);
    free(database);
    free(real);
    return ok;
}

/* NULL unless the row is of that type and has a value. */
static const char *value_of(const struct option_group *group, const struct option_row *row,
                            enum option_type type, const void *settings)
{
    return row->type == type ? *(const char *const *)((const char *)settings + group->offset + row->offset)
                             : NULL;
}

void inputs_add_options(struct inputs *inputs, const struct option_group *groups, const void *settings)
{
    for (; groups && groups->rows; groups++)
        for (const struct option_row *row = groups->rows; row->name; row++)
            if (value_of(groups, row, OPTION_TEXT, settings))
                strlist_add(&inputs->files, value_of(groups, row, OPTION_TEXT, settings));
}

void inputs_free(struct inputs *inputs)
{
    strlist_free(&inputs->files);
    strlist_free(&inputs->folders);
}

/* A terminal or a pipe takes any number of outputs. A file keeps only the last. */
static bool check_unshared(const char *path, struct strlist *taken, struct error *err)
{
    struct stat status;
    if (text_equal(path, "-") || text_starts_with(path, "/dev/") ||
        (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return true;
    char *real = resolved(path);
    bool shared = strlist_contains(taken, real);
    strlist_add_owned(taken, real);
    return !shared || fail(err, "%s would replace another output", path);
}

bool outputs_check(const struct option_group *groups, const void *settings, const struct inputs *inputs,
                   struct error *err)
{
    struct strlist taken = { 0 };
    bool ok = true;
    for (; ok && groups && groups->rows; groups++) {
        for (const struct option_row *row = groups->rows; ok && row->name; row++) {
            const char *path = value_of(groups, row, OPTION_OUTPUT, settings);
            ok = !path || (check_path(path, inputs, err) && check_unshared(path, &taken, err)) ||
                 fail(err, "--%s %s; name another file", row->name, err->message);
        }
    }
    strlist_free(&taken);
    return ok;
}

bool output_write(const char *path, const struct buf *bytes, struct error *err)
{
    /* Other commands of the same step may have written to GitHub's summary. */
    if (text_equal(path, getenv("GITHUB_STEP_SUMMARY")))
        return file_append(path, buf_text(bytes), bytes->length, err);
    char *folder = path_folder(path);
    bool ok = check_path(path, &(struct inputs){ 0 }, err) && folder_make(folder, err) &&
              file_write_atomic(path, buf_text(bytes), bytes->length, err);
    free(folder);
    return ok;
}
