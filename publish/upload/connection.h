/* One target at one address, with its credentials: what a target's code sends its requests through. */
#pragma once

#include "publish/upload/address.h"
#include "publish/upload/credentials.h"
#include "publish/upload/upload.h"

struct connection {
    const struct upload_target *target;
    struct address address;
    struct credentials credentials;

    const char *user; /* these four go with every request */
    const char *password;
    const char *s3_region;
    struct strlist headers;

    char *url;      /* where requests go, or what their addresses start with */
    char *identity; /* the same for each spelling of one destination, and whatever the credentials */
    void *state;    /* the target's own */

    const char *root; /* of the tree */
    struct history *history;
    struct http_client *client;
    struct http_response response; /* to the last request */
    bool without_retries;          /* retries have not helped, so each request gets one attempt */
};

/* Chooses the target and finds the credentials; sends nothing. Call connection_close whatever the result. */
bool connection_open(const char *url, const struct upload_options *options, struct connection *connection,
                     struct error *err);
void connection_close(struct connection *connection);

/* The name of the target that the path of a plain URL seems to be meant for, or NULL. */
const char *connection_likelier_target(const struct connection *connection);

/* Sends the request with the connection's credentials. A NULL content_type is for one without a body. */
bool connection_send(struct connection *connection, struct http_request request, const char *content_type,
                     struct error *err);

enum fault {
    FAULT_OF_RUN,    /* the target will not take this run, but may take others */
    FAULT_OF_EITHER, /* such as a 403, which a firewall gives for one body and a server for all */
    FAULT_OF_TARGET, /* nothing can be sent now */
};

/* Whose fault a failed request is, as far as its status tells. */
enum fault fault_by_status(const struct http_response *response);
