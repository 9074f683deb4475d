#include "harness/probe/delivery.h"

#include <errno.h>
#include <string.h>

#include "base/catalog.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/words.h"
#include "harness/launch/node.h"
#include "harness/telemetry/machine.h"
#include "prepare/folders.h"

#define PACKAGE "benchmark_train_probe"
#define SETTING_VARIABLE "BENCHMARK_TRAIN_PROBE"
#define PROFILING_VARIABLE "BENCHMARK_TRAIN_PROFILE"

enum { NAME_DIGITS = 16 };

/* Its path within the probe's folder; NULL if it is not one of the probe's files. */
static const char *path_of(const struct embedded_file *file)
{
    return text_starts_with(file->name, PACKAGE "/") ? file->name
           : text_starts_with(file->name, "probe/")  ? path_name(file->name)
                                                     : NULL;
}

/* The folder is named by its content, so that harnesses of several versions can run side by side. */
static struct sha256_hex folder_name(void)
{
    struct sha256_ctx hash;
    sha256_init(&hash);
    for (const struct embedded_file *file = embedded_files; file->name; file++)
        if (path_of(file))
            sha256_update(&hash, (size_t)(file->end - file->bytes), (const uint8_t *)file->bytes);
    struct sha256_hex name = sha256_finish(&hash);
    name.text[NAME_DIGITS] = '\0';
    return name;
}

static bool write_file(const char *folder, const struct embedded_file *file, struct error *err)
{
    char *path = path_join(folder, path_of(file));
    size_t length = (size_t)(file->end - file->bytes);
    struct buf present = { 0 };
    bool ok = (file_read(path, length, &present, err) && text_equal(buf_text(&present), file->bytes)) ||
              file_write_atomic(path, file->bytes, length, err);
    buf_free(&present);
    free(path);
    return ok;
}

static bool write_files(const char *folder, struct error *err)
{
    char *package = path_join(folder, PACKAGE);
    bool ok = strchr(folder, ':') ? fail(err, "%s: PYTHONPATH cannot hold a colon", folder)
                                  : folder_make(package, err);
    for (const struct embedded_file *file = embedded_files; ok && file->name; file++)
        ok = !path_of(file) || write_file(folder, file, err);
    free(package);
    return ok;
}

/* Writes the probe on this machine, and returns its folder. The user's cache is tried before $TMPDIR: a
 * cluster often shares it, so ranks that the command itself starts on other nodes find the probe too. */
static char *place_here(struct delivery *delivery, struct error *err)
{
    char *cache = path_user_folder("XDG_CACHE_HOME", ".cache");
    char *folder = cache ? xformat("%s/probe/%s", cache, folder_name().text) : NULL;
    free(cache);
    if (folder && write_files(folder, err))
        return folder;

    replace_string(&folder, path_temporary("benchmark_train-XXXXXX"));
    delivery->temporary_folder = copy_optional(mkdtemp(folder));
    if (delivery->temporary_folder ? write_files(folder, err)
                                   : fail(err, "%s: cannot make the folder: %s", folder, strerror(errno)))
        return folder;
    free(folder);
    return NULL;
}

/* A node may see none of this machine's files, so it writes its own, in a folder that only its user can have
 * made. Each file appears by rename, since the node's ranks all do this at once. */
static char *script_for_nodes(const char *setting, const char *profiling)
{
    struct buf script = { 0 };
    buf_printf(&script,
               "own=${TMPDIR:-/tmp}/benchmark_train-$(id -u); probe=$own/%s; mkdir -m 700 \"$own\"; "
               "put() { printf %%s \"$2\" >\"$probe/$1.$$\" && mv -f \"$probe/$1.$$\" \"$probe/$1\"; }; "
               "[ -O \"$own\" ] && [ ! -L \"$own\" ] && mkdir -p \"$probe/" PACKAGE "\"",
               folder_name().text);
    for (const struct embedded_file *file = embedded_files; file->name; file++) {
        if (path_of(file)) {
            buf_printf(&script, " && put %s ", path_of(file));
            /* One variable holds at most 128 KiB, and a fifth of the source is indentation. */
            char *source = text_replace(file->bytes, "    ", "\t");
            words_add_quoted(&script, source);
            free(source);
        }
    }
    buf_add_text(&script,
                 " && export PYTHONPATH=\"$probe${PYTHONPATH:+:$PYTHONPATH}\" " SETTING_VARIABLE "=");
    words_add_quoted(&script, setting);
    if (*profiling) {
        buf_add_text(&script, " " PROFILING_VARIABLE "=");
        words_add_quoted(&script, profiling);
    }
    return buf_take(&script);
}

bool delivery_prepare(struct delivery *delivery, const struct job *job, const char *setting,
                      const char *profiling, struct error *err)
{
    strlist_extend(&delivery->variables, &job->variables);
    if (job->remote) {
        char *script = script_for_nodes(setting, profiling);
        strlist_assign(&delivery->variables, NODE_SETUP_VARIABLE, script);
        free(script);
        return true;
    }
    char *path = place_here(delivery, err);
    if (!path)
        return false;
    const char *own = job_variable("PYTHONPATH", &job->variables, &job->unset);
    if (own && *own)
        replace_string(&path, xformat("%s:%s", path, own));
    strlist_assign(&delivery->variables, "PYTHONPATH", path);
    strlist_assign(&delivery->variables, SETTING_VARIABLE, setting);
    if (*profiling)
        strlist_assign(&delivery->variables, PROFILING_VARIABLE, profiling);
    free(path);
    return true;
}

void delivery_free(struct delivery *delivery)
{
    struct error ignored;
    if (delivery->temporary_folder)
        folders_remove(delivery->temporary_folder, &ignored);
    free(delivery->temporary_folder);
    strlist_free(&delivery->variables);
}
