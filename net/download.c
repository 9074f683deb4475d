#include "net/download.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "net/transfer.h"
#include "net/url.h"

enum {
    REDIRECT_LIMIT = 10,
    VERSION_SIZE_LIMIT = 4096,
    PARTIAL_CONTENT = 206,
    UNAUTHORIZED = 401,
    RANGE_NOT_SATISFIABLE = 416
};

struct partial_file {
    char *path;
    char *version_path; /* holds the ETag or date that the bytes so far belong to */
    int fd;
    off_t length;
};

/* One request, and what its answer has told so far. */
struct attempt {
    struct download *download;
    struct partial_file *file;
    const char *url;    /* the download's, or where that has led */
    bool came_in_clear; /* the address came in an unencrypted redirect, so a token in it is already exposed */
    char *redirect;     /* where the answer points to, or NULL */
    CURL *curl;
    char *etag;
    char *last_modified;
    long long range_start;
    long long total; /* 0 if unknown */
    bool body_started;
    bool wrong_range;
    int write_error;
};

static void read_content_range(struct attempt *attempt, const char *value)
{
    const char *start = strpbrk(value, "0123456789");
    const char *slash = strchr(value, '/');
    attempt->range_start = start ? strtoll(start, NULL, 10) : -1;
    attempt->total = slash ? strtoll(slash + 1, NULL, 10) : 0;
}

static size_t read_header(const char *bytes, size_t size, size_t count, void *context)
{
    struct attempt *attempt = context;
    char *name = xstrndup(bytes, size * count);
    char *colon = strchr(name, ':');
    if (text_starts_with(name, "HTTP/")) {
        replace_string(&attempt->etag, NULL);
        replace_string(&attempt->last_modified, NULL);
        attempt->range_start = -1;
    } else if (colon) {
        *colon = '\0';
        const char *value = text_trim(colon + 1);
        if (strcasecmp(name, "ETag") == 0 && !text_starts_with(value, "W/"))
            replace_string(&attempt->etag, xstrdup(value));
        else if (strcasecmp(name, "Last-Modified") == 0)
            replace_string(&attempt->last_modified, xstrdup(value));
        else if (strcasecmp(name, "Content-Range") == 0)
            read_content_range(attempt, value);
    }
    free(name);
    return size * count;
}

static bool empty_file(struct partial_file *file)
{
    file->length = 0;
    return ftruncate(file->fd, 0) == 0 && (unlink(file->version_path) == 0 || errno == ENOENT);
}

/* The server sends either the rest that was asked for, or the whole file again. */
static bool start_body(struct attempt *attempt)
{
    long status = 0;
    curl_easy_getinfo(attempt->curl, CURLINFO_RESPONSE_CODE, &status);
    attempt->body_started = true;
    attempt->download->resumed = status == PARTIAL_CONTENT;
    if (status == PARTIAL_CONTENT) {
        attempt->wrong_range = attempt->range_start != attempt->file->length;
        return !attempt->wrong_range;
    }

    curl_off_t length = 0;
    curl_easy_getinfo(attempt->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    attempt->total = length > 0 ? length : 0;
    const char *version = attempt->etag ? attempt->etag : attempt->last_modified;
    struct error cause;
    if (!empty_file(attempt->file) ||
        (version && !file_append(attempt->file->version_path, version, strlen(version), &cause)))
        attempt->write_error = errno;
    return !attempt->write_error;
}

static size_t write_body(const char *bytes, size_t size, size_t count, void *context)
{
    struct attempt *attempt = context;
    struct partial_file *file = attempt->file;
    long status = 0;
    curl_easy_getinfo(attempt->curl, CURLINFO_RESPONSE_CODE, &status);
    if (status / 100 == 3) /* a redirect's page is not the file */
        return size * count;
    if (!attempt->body_started && !start_body(attempt))
        return 0;
    if (!write_all(file->fd, bytes, size * count)) {
        attempt->write_error = errno;
        return 0;
    }
    file->length += (off_t)(size * count);
    attempt->download->on_progress(attempt->download->context, (double)file->length, (double)attempt->total);
    return size * count;
}

/* With If-Range, a server whose file has changed sends all of it instead of a piece that would not fit. */
static struct curl_slist *ask_for_the_rest(const struct attempt *attempt)
{
    struct buf version = { 0 };
    struct error absent;
    struct curl_slist *headers = NULL;
    file_read(attempt->file->version_path, VERSION_SIZE_LIMIT, &version, &absent);
    if (attempt->file->length && (version.length || attempt->download->will_verify)) {
        char *line = xformat("Range: bytes=%lld-", (long long)attempt->file->length);
        headers = curl_slist_append(headers, line);
        replace_string(&line, xformat("If-Range: %s", buf_text(&version)));
        if (version.length)
            headers = curl_slist_append(headers, line);
        free(line);
    }
    buf_free(&version);
    return headers;
}

static bool has_netrc(void)
{
    /* Without HOME, libcurl asks the system where to look. */
    char *path = variable_text("HOME") ? path_join(variable_text("HOME"), ".netrc") : NULL;
    bool has = !path || path_exists(path) || variable_text("NETRC");
    free(path);
    return has;
}

static bool run_attempt(struct http_client *client, struct attempt *attempt, struct http_response *response,
                        struct error *err)
{
    struct error exposed;
    bool is_private = http_check_private(&client->options, attempt->url, &exposed);
    if (!is_private && !attempt->came_in_clear && url_has_credentials(attempt->url))
        return fail(err, "%s", exposed.message);

    struct curl_slist *headers = ask_for_the_rest(attempt);
    CURL *curl = attempt->curl = transfer_begin(client, attempt->url);
    if (is_private && (url_has_credentials(attempt->url) || has_netrc())) {
        curl_easy_setopt(curl, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
        transfer_bypass_proxy(client, attempt->url);
    }
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, read_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, attempt);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, write_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, attempt);
    bool ok = transfer_run(client, response, err) && (attempt->body_started || start_body(attempt));
    char *location = NULL;
    curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &location);
    attempt->redirect = response->status / 100 == 3 ? copy_optional(location) : NULL;
    if (response->status == UNAUTHORIZED && !is_private && has_netrc())
        error_set(err, "%s (~/.netrc was not used: %s)", err->message, exposed.message);
    curl_slist_free_all(headers);
    free(attempt->etag);
    free(attempt->last_modified);
    attempt->download->on_pause(attempt->download->context);

    struct partial_file *file = attempt->file;
    if (attempt->write_error)
        return fail(err, "%s: cannot write: %s", file->path, strerror(attempt->write_error));
    if (attempt->wrong_range || response->status == RANGE_NOT_SATISFIABLE) {
        *response = (struct http_response){ .transient = empty_file(file) };
        return fail(err, "the server cannot go on from where the download stopped");
    }
    if (ok && attempt->total && file->length != attempt->total) {
        *response = (struct http_response){ .transient = true };
        return fail(err, "the server sent %lld of %lld bytes", (long long)file->length, attempt->total);
    }
    return ok;
}

/* By hand, because each address on the way decides anew whether credentials may go with the request. */
static bool follow_redirects(struct http_client *client, struct download *download, struct partial_file *file,
                             struct http_response *response, struct error *err)
{
    char *url = xstrdup(download->url);
    bool ok = false, in_clear = false;
    for (int redirects = 0; url; redirects++) {
        struct attempt attempt = {
            .download = download, .file = file, .url = url, .came_in_clear = in_clear
        };
        *response = (struct http_response){ 0 };
        ok = run_attempt(client, &attempt, response, err);
        char *next = attempt.redirect;
        bool allowed = next && (url_is_encrypted(url) ? url_is_encrypted(next) : url_is_http(next));
        if (next && (!allowed || redirects == REDIRECT_LIMIT)) {
            error_set(err, "%s, which is not followed: %s", err->message,
                      allowed             ? "there are too many redirects"
                      : url_is_http(next) ? "it leaves https"
                                          : "it is not http or https");
            replace_string(&next, NULL);
        }
        in_clear = !url_is_encrypted(url) && !url_is_local(url);
        replace_string(&url, next);
    }
    return ok;
}

static bool fill_file(struct http_client *client, struct download *download, struct partial_file *file,
                      struct error *err)
{
    off_t farthest = file->length;
    for (long failures = 0;;) {
        struct http_response response = { 0 };
        if (follow_redirects(client, download, file, &response, err))
            return true;
        failures = file->length > farthest ? 0 : failures + 1;
        farthest = file->length > farthest ? file->length : farthest;
        if (!http_wait_to_retry(client, &response, failures, err))
            return false;
    }
}

bool download_file(struct http_client *client, struct download *download, struct error *err)
{
    struct partial_file file = { .path = xformat("%s.part", download->path),
                                 .version_path = xformat("%s.version", download->path) };
    file.fd = open(file.path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    bool ok = file.fd >= 0 && (file.length = lseek(file.fd, 0, SEEK_END)) >= 0;
    if (!ok)
        error_set(err, "%s: cannot open for writing: %s", file.path, strerror(errno));
    ok = ok && fill_file(client, download, &file, err);
    if (ok && (fsync(file.fd) != 0 || rename(file.path, download->path) != 0))
        ok = fail(err, "%s: cannot write: %s", download->path, strerror(errno));
    if (ok)
        unlink(file.version_path);
    if (file.fd >= 0)
        close(file.fd);
    free(file.path);
    free(file.version_path);
    return ok;
}
