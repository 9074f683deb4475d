/* HTTP requests with time-outs and retries. Certificates are always checked: against $SSL_CERT_FILE,
 * $CURL_CA_BUNDLE or $SSL_CERT_DIR, else the system's. libcurl reads the proxy variables itself.
 * A request or a wait ends early when interrupt_signal() is set. */
#pragma once

#include "base/buffer.h"
#include "base/options.h"

/* All zeros are the defaults. */
struct http_options {
    long attempts;
    double timeout; /* for connecting, and for a transfer in which nothing moves */
    bool insecure;  /* credentials may go to another host over plain HTTP */
};

/* --net-attempts, --net-timeout and --insecure-http, for a struct http_options. */
extern const struct option_row http_option_rows[];

/* Fails if credentials sent to url would cross a network unencrypted, and the user has not allowed that. */
bool http_check_private(const struct http_options *options, const char *url, struct error *err);

struct http_request {
    const char *method;
    const char *url;
    const struct strlist *headers; /* "Name: value"; may be NULL */
    const char *body;              /* may be NULL */
    size_t body_length;
    const char *user; /* with password: Basic authentication, or the keys of an S3 signature */
    const char *password;
    const char *s3_region; /* signs the request with AWS's version 4 */
    bool once;             /* not safe to repeat blindly: the caller looks before it tries again */
    bool has_credentials;  /* anywhere in it; the caller has asked http_check_private */
};

struct http_response {
    long status;        /* 0 if there was no answer */
    struct buf body;    /* at most the first HTTP_BODY_LIMIT bytes */
    bool transient;     /* of a failure: the same request may succeed later */
    double retry_after; /* the seconds that the server asked us to wait, or 0 */
    char s3_region[64]; /* where an S3 server says that the bucket is, or empty */
};

enum { HTTP_BODY_LIMIT = 16 << 20 };

/* Keeps connections open from one request to the next. */
struct http_client;

struct http_client *http_client_new(const struct http_options *options);
void http_client_free(struct http_client *client);

/* Succeeds on a 2xx status. Otherwise err has the status and the server's reason, which may quote the
 * request. Redirects are not followed, so neither body nor credentials go elsewhere.
 * Zero-initialise *response, reuse it at will, and free its body at the end. */
bool http_send(struct http_client *client, const struct http_request *request, struct http_response *response,
               struct error *err);

/* After a request has failed `failures` times in a row: waits and returns true if it is worth another try. */
bool http_wait_to_retry(const struct http_client *client, const struct http_response *response, long failures,
                        struct error *err);
