#include "net/s3_signature.h"

#include <ctype.h>
#include <nettle/base16.h>
#include <nettle/hmac.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "base/sha256.h"
#include "base/text.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

/* `digest` may be the key. */
static void hmac(const void *key, size_t key_length, const char *text, uint8_t digest[SHA256_DIGEST_SIZE])
{
    struct hmac_sha256_ctx state;
    hmac_sha256_set_key(&state, key_length, key);
    hmac_sha256_update(&state, strlen(text), (const uint8_t *)text);
    hmac_sha256_digest(&state, SHA256_DIGEST_SIZE, digest);
}

/* The secret is narrowed by each part of the scope in turn, and the last key signs the text. */
static struct sha256_hex signature_of(const char *secret, const char *scope, const char *text)
{
    struct strlist parts = { 0 };
    strlist_split(&parts, scope, '/');
    strlist_add(&parts, text);
    char *first_key = xformat("AWS4%s", secret);
    uint8_t digest[SHA256_DIGEST_SIZE];
    hmac(first_key, strlen(first_key), parts.items[0], digest);
    for (size_t i = 1; i < parts.count; i++)
        hmac(digest, sizeof digest, parts.items[i], digest);
    struct sha256_hex signature = { "" };
    base16_encode_update(signature.text, sizeof digest, digest);
    free(first_key);
    strlist_free(&parts);
    return signature;
}

/* Appends a "name:value" line for each header, sorted by lower-case name, and gives the names joined by ';'.
 */
static char *add_canonical_headers(struct buf *out, const struct strlist *headers)
{
    struct strlist names = { 0 };
    struct strlist values = { 0 };
    for (size_t i = 0; i < headers->count; i++) {
        char *name = xstrdup(headers->items[i]);
        char *value = name;
        strsep(&value, ":");
        for (char *c = name; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        strlist_assign(&values, name, text_trim(value));
        strlist_add_owned(&names, name);
    }
    strlist_sort(&names);
    for (size_t i = 0; i < names.count; i++)
        buf_printf(out, "%s:%s\n", names.items[i], strlist_lookup(&values, names.items[i]));
    char *joined = strlist_join(&names, ";");
    strlist_free(&values);
    strlist_free(&names);
    return joined;
}

void s3_sign(const struct http_request *request, struct strlist *headers)
{
    char moment[sizeof "20260301T021507Z"];
    time_t now = time(NULL);
    strftime(moment, sizeof moment, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &(struct tm){ 0 }));
    const char *host = strstr(request->url, "://") + strlen("://");
    const char *path = strchrnul(host, '/');
    struct sha256_hex body = sha256_of(request->body ? request->body : "", request->body_length);
    strlist_printf(headers, "Host: %.*s", (int)(path - host), host);
    strlist_printf(headers, "X-Amz-Date: %s", moment);
    strlist_printf(headers, "X-Amz-Content-Sha256: %s", body.text);

    struct buf canonical = { 0 };
    buf_printf(&canonical, "%s\n%s\n\n", request->method, *path ? path : "/");
    char *names = add_canonical_headers(&canonical, headers);
    buf_printf(&canonical, "\n%s\n%s", names, body.text);
    char *scope = xformat("%.8s/%s/s3/aws4_request", moment, request->s3_region);
    char *text =
        xformat(ALGORITHM "\n%s\n%s\n%s", moment, scope, sha256_of(canonical.data, canonical.length).text);
    strlist_printf(headers, "Authorization: " ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                   request->user, scope, names, signature_of(request->password, scope, text).text);
    free(text);
    free(scope);
    free(names);
    buf_free(&canonical);
}
