/* AWS Signature Version 4, for S3. libcurl has its own, but that of 7.81, as in Ubuntu 22.04, leaves out the
 * port and the session token, and servers refuse it. */
#pragma once

#include "net/http.h"

/* Adds Host, X-Amz-Date, X-Amz-Content-Sha256 and Authorization to `headers`, and signs all of them. The
 * request's address must have no user or query, and a path that is percent-encoded as S3 spells it. */
void s3_sign(const struct http_request *request, struct strlist *headers);
