#include "publish/upload/s3_errors.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

/* From the list of error codes in S3's API reference. */
static const char *const codes_for_one_run[] = { "EntityTooLarge", "KeyTooLongError", NULL };
static const char *const codes_for_all_runs[] = {
    "AuthorizationHeaderMalformed",
    "ExpiredToken",
    "IllegalLocationConstraintException",
    "InvalidAccessKeyId",
    "InvalidBucketName",
    "InvalidToken",
    "NoSuchBucket",
    "RequestTimeTooSkewed",
    "SignatureDoesNotMatch",
    "TokenRefreshRequired",
    NULL,
};

/* The text of an element of the answer's XML, which the caller frees; NULL if there is none. */
static char *element(const struct http_response *response, const char *tag)
{
    const char *start = strstr(buf_text(&response->body), tag);
    return start ? xstrndup(start + strlen(tag), strcspn(start + strlen(tag), "<\r\n")) : NULL;
}

enum fault s3_find_fault(const struct http_response *response)
{
    char *code = element(response, "<Code>");
    enum fault fault = fault_by_status(response);
    if (response->status == 400)
        fault = code && text_index(code, codes_for_one_run) >= 0 ? FAULT_OF_RUN : FAULT_OF_EITHER;
    if (response->status >= 400 && code && text_index(code, codes_for_all_runs) >= 0)
        fault = FAULT_OF_TARGET;
    free(code);
    return fault;
}

void s3_explain(const struct connection *connection, struct error *err)
{
    const struct http_response *response = &connection->response;
    if (response->status < 300)
        return;
    char *code = element(response, "<Code>");
    char *message = element(response, "<Message>");
    char *endpoint = element(response, "<Endpoint>");
    char *region = *response->s3_region ? xstrdup(response->s3_region) : element(response, "<Region>");
    /* The other elements quote the request, with its session token. */
    if (code)
        error_set(err, "HTTP %ld: %s: %s", response->status, code, message ? message : "no reason given");
    if (region && *region && !text_equal(region, connection->s3_region))
        error_prefix(err, "the bucket is in the region %s, not %s, so give ?region=%s in the URL", region,
                     connection->s3_region, region);
    else if (response->status == 301 || text_equal(code, "IllegalLocationConstraintException"))
        error_prefix(err, "the bucket is not in the region %s%s%s, so give its own as ?region= in the URL",
                     connection->s3_region, endpoint ? " but at " : "", endpoint ? endpoint : "");
    free(region);
    free(endpoint);
    free(message);
    free(code);
}
