/* What an S3 server's refusal means. Its status says little: 400 stands for an expired token and a wrong
 * region as well as for a bad object. */
#pragma once

#include "publish/upload/target.h"

enum fault s3_find_fault(const struct http_response *response);

/* Rewrites the message of the connection's last failure, if the server said more than a status. */
void s3_explain(const struct connection *connection, struct error *err);
