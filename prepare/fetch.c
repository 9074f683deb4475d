#include "prepare/fetch.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/terminal.h"
#include "net/download.h"
#include "net/url.h"
#include "prepare/folders.h"
#include "prepare/progress.h"
#include "prepare/sums.h"
#include "prepare/unpack.h"

/* The search for one file. */
struct search {
    const struct fetcher *fetcher;
    const struct manifest_file *file;
    char *pin_path; /* NULL if the manifest has a sum */
    struct sha256_hex pinned;
    struct sha256_hex found; /* of the source last tried */
};

static bool check_source(struct search *search, const char *path, struct error *err)
{
    const char *expected = search->file->sha256;
    if (!expected && !search->pin_path)
        return true;
    if (!sum_of_file(path, &search->found, err))
        return false;
    if (expected)
        return sum_check(&search->found, expected, err);
    if (search->pinned.text[0] && !sum_check(&search->found, search->pinned.text, err))
        return fail(err, "%s as pinned on first use; if the change is meant, remove %s", err->message,
                    search->pin_path);
    return true;
}

static bool check_unpacked(const struct search *search, struct error *err)
{
    if (!search->file->unpacked_sha256)
        return true;
    struct sha256_hex found;
    char *path = path_join(search->fetcher->unpacked, search->file->name);
    bool ok = sum_of_file(path, &found, err) && sum_check(&found, search->file->unpacked_sha256, err);
    free(path);
    return ok || fail_within(err, "unpacked");
}

static enum unpack_result try_file(struct search *search, const char *path, struct error *err)
{
    const char *folder = search->fetcher->unpacked;
    if (!folders_remove(folder, err) || !folder_make(folder, err))
        return UNPACK_STOPPED;
    enum unpack_result result =
        check_source(search, path, err) ? unpack_file(search->file, path, folder, err) : UNPACK_BAD_SOURCE;
    if (result == UNPACKED && !check_unpacked(search, err))
        result = UNPACK_BAD_SOURCE;
    return interrupt_signal() ? UNPACK_STOPPED : result;
}

static enum unpack_result try_path(struct search *search, const char *path, struct error *err)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        error_set(err, "%s", strerror(errno));
        return UNPACK_BAD_SOURCE;
    }
    if (!S_ISREG(status.st_mode)) {
        error_set(err, "it is not a file");
        return UNPACK_BAD_SOURCE;
    }
    progress_say("  %s", path);
    return try_file(search, path, err);
}

static void show_progress(void *progress, double done, double total)
{
    progress_update(progress, done, total);
}

static void pause_progress(void *progress)
{
    progress_pause(progress);
}

/* Sets *suspect if a bad file was resumed or left by an earlier try, so that a fresh download might be
 * good. */
static enum unpack_result try_download(struct search *search, const char *url, bool *suspect,
                                       struct error *err)
{
    char *path = xformat("%s/%.16s", search->fetcher->downloads, sha256_of(url, strlen(url)).text);
    struct progress progress = { "downloading" };
    struct download download = {
        .url = url,
        .path = path,
        .will_verify = !search->pin_path || search->pinned.text[0],
        .on_progress = show_progress,
        .on_pause = pause_progress,
        .context = &progress,
    };
    bool kept = path_exists(path);
    enum unpack_result result = UNPACK_BAD_SOURCE;
    *suspect = false;
    if (!kept && search->fetcher->options->offline) {
        error_set(err, "not tried, because of --offline");
    } else if (kept || download_file(search->fetcher->client, &download, err)) {
        result = try_file(search, path, err);
        *suspect = result == UNPACK_BAD_SOURCE && unlink(path) == 0 && (kept || download.resumed);
    }
    free(path);
    return interrupt_signal() ? UNPACK_STOPPED : result;
}

static enum unpack_result try_url(struct search *search, const char *url, const char *shown,
                                  struct error *err)
{
    bool suspect;
    if (!search->fetcher->options->offline)
        progress_say("  %s", shown);
    enum unpack_result result = try_download(search, url, &suspect, err);
    if (suspect) {
        print_warning("%s; downloading it again from the start", err->message);
        result = try_download(search, url, &suspect, err);
    }
    return result;
}

static bool add_mirrors(const struct search *search, struct strlist *sources, struct error *err)
{
    struct strlist mirrors = { 0 };
    const char *variable = getenv("BENCHMARK_TRAIN_MIRROR");
    strlist_extend(&mirrors, &search->fetcher->options->mirrors);
    strlist_split(&mirrors, variable ? variable : "", ',');
    struct buf encoded = { 0 };
    url_add_encoded(&encoded, search->file->source_name, "");
    bool ok = true;
    for (size_t i = 0; ok && i < mirrors.count; i++) {
        bool remote = url_has_scheme(mirrors.items[i]);
        if (remote && !url_is_valid(mirrors.items[i]))
            ok = fail(err, "mirror %zu is neither a folder nor a valid http(s) address", i + 1);
        strlist_add_owned(
            sources, path_join(mirrors.items[i], remote ? buf_text(&encoded) : search->file->source_name));
    }
    buf_free(&encoded);
    strlist_free(&mirrors);
    return ok;
}

/* The user's mirrors come after the manifest's leading paths, and before its first address. */
static bool list_sources(const struct search *search, struct strlist *sources, struct error *err)
{
    const struct strlist *own = &search->file->sources;
    size_t next = 0;
    while (next < own->count && !url_is_http(own->items[next]))
        strlist_add(sources, own->items[next++]);
    bool ok = add_mirrors(search, sources, err);
    while (next < own->count)
        strlist_add(sources, own->items[next++]);
    return ok;
}

static bool try_sources(struct search *search, const struct strlist *sources, struct error *err)
{
    struct buf reasons = { 0 };
    enum unpack_result result = UNPACK_BAD_SOURCE;
    for (size_t i = 0; result == UNPACK_BAD_SOURCE && i < sources->count; i++) {
        const char *source = sources->items[i];
        bool remote = url_is_http(source);
        char *shown = source_for_display(source);
        result = remote ? try_url(search, source, shown, err) : try_path(search, source, err);
        if (result == UNPACK_BAD_SOURCE) {
            buf_printf(&reasons, "\n  %s: %s", shown, err->message);
            if (i + 1 < sources->count && (remote || path_exists(source)))
                print_warning("%s: %s; trying the next source", shown, err->message);
        }
        free(shown);
    }
    if (result == UNPACK_BAD_SOURCE)
        error_set(err, "no source worked (--mirror adds a folder or address that has the file):%s",
                  buf_text(&reasons));
    else if (interrupt_signal())
        error_set(err, "interrupted");
    buf_free(&reasons);
    return result == UNPACKED;
}

static bool pin_on_first_use(const struct search *search, struct error *err)
{
    if (!search->pin_path || search->pinned.text[0])
        return true;
    print_warning("no SHA-256 is known for %s, so this copy could not be checked; later ones must match its "
                  "sum, %s, pinned in %s",
                  search->file->source_name, search->found.text, search->pin_path);
    return pin_write(search->pin_path, search->file, &search->found, err);
}

bool fetch_file(const struct fetcher *fetcher, const struct manifest_file *file, struct error *err)
{
    struct search search = { .fetcher = fetcher, .file = file };
    if (!file->sha256 && !file->unpacked_sha256)
        search.pin_path = pin_path(file, fetcher->cache);
    struct strlist sources = { 0 };
    bool ok = (!search.pin_path || pin_read(search.pin_path, &search.pinned, err)) &&
              list_sources(&search, &sources, err) && try_sources(&search, &sources, err) &&
              pin_on_first_use(&search, err);
    strlist_free(&sources);
    free(search.pin_path);
    return ok || fail_within(err, "%s", file->source_name);
}
