/* S3-compatible storage: each run's masked logs and record under runs/NAME/RUN_ID/, and the report. The
 * record goes last, so a folder that has one is whole. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/secrets.h"
#include "net/url.h"
#include "publish/upload/s3_errors.h"
#include "publish/upload/target.h"
#include "results/masked_log.h"
#include "results/record.h"

enum { NAME_LENGTH_LIMIT = 200 };

/* One PUT takes at most 5 GB. */
static const size_t piece_limit = (size_t)1 << 31;

/* Sets *value from the query's key, else from the first of two variables that is set. */
static bool find_setting(struct connection *connection, const char *key, const char *first,
                         const char *second, const char **value, struct error *err)
{
    *value = strlist_lookup(&connection->address.values, key);
    return (*value || credentials_find(&connection->credentials, first, value, err)) &&
           (*value || credentials_find(&connection->credentials, second, value, err));
}

static bool find_keys(struct connection *connection, struct error *err)
{
    struct credentials *credentials = &connection->credentials;
    const char *token;
    if (!credentials_find(credentials, "AWS_ACCESS_KEY_ID", &connection->user, err) ||
        !credentials_find(credentials, "AWS_SECRET_ACCESS_KEY", &connection->password, err) ||
        !credentials_find(credentials, "AWS_SESSION_TOKEN", &token, err))
        return false;
    if (connection->address.user || !connection->user || !connection->password)
        return fail(err,
                    "S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, in the environment or in the file "
                    "of --credentials, and no user in the URL");
    secrets_add(connection->user);
    secrets_add(token);
    if (token)
        strlist_printf(&connection->headers, "x-amz-security-token: %s", token);
    return true;
}

static bool find_region(struct connection *connection, struct error *err)
{
    const char *region;
    if (!find_setting(connection, "region", "AWS_REGION", "AWS_DEFAULT_REGION", &region, err))
        return false;
    connection->s3_region = region ? region : "us-east-1";
    size_t length =
        strspn(connection->s3_region, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
    return (length && !connection->s3_region[length]) ||
           fail(err, "'%s' is not a region", connection->s3_region);
}

/* For s3://BUCKET. A bucket with a dot in its name would not match the certificate as part of the host. */
static bool add_bucket_url(struct connection *connection, struct buf *url, struct error *err)
{
    const char *bucket = connection->address.host;
    const char *endpoint;
    if (!find_setting(connection, "endpoint", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", &endpoint, err))
        return false;
    if (strchr(bucket, ':'))
        return fail(err, "s3:// is followed by a bucket; for a server, write s3+http://HOST:PORT/BUCKET");
    if (endpoint && (!url_is_valid(endpoint) || strpbrk(endpoint, "@?#")))
        return fail(err, "the S3 endpoint must be a plain address, such as https://storage.example.com");
    if (endpoint)
        buf_printf(url, "%s%s%s", endpoint, endpoint[strlen(endpoint) - 1] == '/' ? "" : "/", bucket);
    else if (strchr(bucket, '.'))
        buf_printf(url, "https://s3.%s.amazonaws.com/%s", connection->s3_region, bucket);
    else
        buf_printf(url, "https://%s.s3.%s.amazonaws.com", bucket, connection->s3_region);
    return true;
}

/* The path is signed as it is given, so it has to be in the spelling that the server will sign. */
static void add_canonical_path(struct buf *url, const char *path)
{
    char *decoded = url_decode(path, strlen(path));
    struct strlist parts = { 0 };
    strlist_split(&parts, decoded, '/');
    for (size_t i = 0; i < parts.count; i++) {
        buf_add_char(url, '/');
        url_add_encoded(url, parts.items[i], "");
    }
    strlist_free(&parts);
    free(decoded);
}

static bool configure(struct connection *connection, struct error *err)
{
    struct buf url = { 0 };
    bool ok = find_region(connection, err);
    if (connection->address.names_transport)
        buf_add_text(&url, connection->address.origin);
    else
        ok = ok && add_bucket_url(connection, &url, err);
    add_canonical_path(&url, connection->address.path);
    connection->url = buf_take(&url);
    connection->identity = xstrdup(connection->url);
    return ok && find_keys(connection, err);
}

static bool put_object(struct connection *connection, const char *key, const char *type, const char *bytes,
                       size_t length, struct error *err)
{
    char *url = xformat("%s/%s", connection->url, key);
    bool ok =
        connection_send(connection, (struct http_request){ "PUT", url, NULL, bytes, length }, type, err);
    if (!ok)
        s3_explain(connection, err);
    free(url);
    return ok;
}

static bool put_piece(struct connection *connection, const char *key, const char *type, int fd, size_t start,
                      size_t length, struct error *err)
{
    if (!length)
        return put_object(connection, key, type, "", 0, err);
    char *bytes = mmap(NULL, length, PROT_READ, MAP_PRIVATE, fd, (off_t)start);
    if (bytes == MAP_FAILED)
        return fail(err, "cannot read the file for %s: %s", key, strerror(errno));
    bool ok = put_object(connection, key, type, bytes, length, err);
    munmap(bytes, length);
    return ok;
}

/* A file past the limit goes on in KEY.2, KEY.3 and so on. */
static bool put_file(struct connection *connection, const char *key, const char *type, int fd,
                     struct error *err)
{
    struct stat status = { 0 };
    bool ok = fstat(fd, &status) == 0 || fail(err, "cannot read the file for %s: %s", key, strerror(errno));
    size_t size = (size_t)status.st_size;
    for (size_t start = 0; ok && (start < size || start == 0); start += piece_limit) {
        char *piece_key = start ? xformat("%s.%zu", key, start / piece_limit + 1) : xstrdup(key);
        size_t length = size - start < piece_limit ? size - start : piece_limit;
        ok = put_piece(connection, piece_key, type, fd, start, length, err);
        free(piece_key);
    }
    return ok;
}

static char *run_key(const struct outgoing_run *outgoing, const char *file)
{
    char *name = xstrndup(outgoing->name, strnlen(outgoing->name, NAME_LENGTH_LIMIT));
    for (char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '-' && (*c != '.' || c == name))
            *c = '_';
    char *key = xformat("runs/%s/%s/%s", name, outgoing->id, file);
    free(name);
    return key;
}

/* Imported and pruned runs have no logs. */
static bool put_log(struct connection *connection, const struct outgoing_run *outgoing, enum tree_file log,
                    const char *file, struct error *err)
{
    char *path = tree_find_log(connection->root, outgoing->record, log);
    char *key = run_key(outgoing, file);
    FILE *copy = path ? tmpfile() : NULL;
    bool ok = !path || ((copy || fail(err, "cannot make a temporary file: %s", strerror(errno))) &&
                        masked_log_copy(connection->root, outgoing->record, log, path, fileno(copy), err) &&
                        put_file(connection, key, "text/plain; charset=utf-8", fileno(copy), err));
    if (copy)
        fclose(copy);
    free(key);
    free(path);
    return ok;
}

static bool send_run(struct connection *connection, const struct outgoing_run *outgoing, struct error *err)
{
    struct buf record = { 0 };
    record_write(&record, outgoing->record);
    buf_add_char(&record, '\n');
    char *key = run_key(outgoing, "record.json");
    bool ok = put_log(connection, outgoing, TREE_TRAIN_LOG, "train.log", err) &&
              put_log(connection, outgoing, TREE_PROFILING_LOG, "profiling.log", err) &&
              put_object(connection, key, "application/json", record.data, record.length, err);
    free(key);
    buf_free(&record);
    return ok;
}

static bool send_report(struct connection *connection, const char *path, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail(err, "%s: cannot open: %s", path, strerror(errno));
    bool ok = put_file(connection, "report.html", "text/html; charset=utf-8", fd, err);
    close(fd);
    return ok;
}

const struct upload_target s3_target = {
    .name = "s3",
    .query_keys = (const char *const[]){ "region", "endpoint", NULL },
    .idempotent = true,
    .configure = configure,
    .send = send_run,
    .send_report = send_report,
    .find_fault = s3_find_fault,
};
