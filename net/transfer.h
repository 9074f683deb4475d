/* What requests and downloads share: one attempt with a libcurl handle. Private to this folder. */
#pragma once

#include <curl/curl.h>

#include "net/http.h"

struct http_client {
    CURL *curl;
    struct http_options options; /* with the defaults filled in */
    char message[CURL_ERROR_SIZE];
};

/* Resets the handle and sets it up for url. */
CURL *transfer_begin(struct http_client *client, const char *url);

/* For a request with credentials to this machine: a proxy, which may be elsewhere, must not see them. */
void transfer_bypass_proxy(struct http_client *client, const char *url);

/* Runs the transfer, and fills everything in *response but its body. Succeeds on a whole 2xx answer. */
bool transfer_run(struct http_client *client, struct http_response *response, struct error *err);
