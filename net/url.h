/* Addresses: building them, and showing them without their secrets. Functions that return char * allocate. */
#pragma once

#include "base/buffer.h"

/* Whether text starts with a scheme and "://". */
bool url_has_scheme(const char *text);
bool url_is_http(const char *text);
bool url_is_encrypted(const char *url);

/* Whether the host is this machine's loopback, by its spelling. */
bool url_is_local(const char *url);

/* A user, or a secret in the query. */
bool url_has_credentials(const char *url);

/* A well-formed http or https address. Never show one that is not: where its password ends is unknown. */
bool url_is_valid(const char *text);

/* Appends text with every byte but A-Za-z0-9-._~ and those of `keep` as upper-case %XX. */
void url_add_encoded(struct buf *out, const char *text, const char *keep);

/* The first `length` bytes of text, with each %XX decoded. */
char *url_decode(const char *text, size_t length);

/* The address without its user, password, query and fragment, any of which may be a credential. */
char *url_for_display(const char *url);

/* The last part of the path, decoded. */
char *url_file_name(const char *url);
