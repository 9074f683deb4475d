/* A download that survives cut connections and the death of the process. */
#pragma once

#include "net/http.h"

struct download {
    const char *url;
    const char *path; /* appears when the file is whole; until then there are PATH.part and PATH.version */
    bool will_verify; /* the caller checks a sum, so resuming is safe even if the server names no version */

    /* As bytes arrive (a total of 0 is unknown), and when an attempt ends. */
    void (*on_progress)(void *context, double done, double total);
    void (*on_pause)(void *context);
    void *context;

    bool resumed; /* set if the file holds bytes from more than one answer */
};

/* Follows redirects, but never from https to http, and sends credentials only where http_check_private
 * allows. Attempts that make headway do not count as failures. */
bool download_file(struct http_client *client, struct download *download, struct error *err);
