/* Credentials from a file or the environment. */
#pragma once

#include "base/strlist.h"

/* Zero-initialise it. */
struct credentials {
    struct strlist values; /* NAME=VALUE: the file's, and those looked up so far */
};

/* Lines of NAME=VALUE, as in a .env file; names in any case. Of a file with [sections], such as
 * ~/.aws/credentials, only that of $AWS_PROFILE (else "default") counts. */
bool credentials_read_file(struct credentials *credentials, const char *path, struct error *err);

/* Sets *value (borrowed) from the file, else the variable NAME, else the file that NAME_FILE names, else
 * to NULL. */
bool credentials_find(struct credentials *credentials, const char *name, const char **value,
                      struct error *err);

void credentials_free(struct credentials *credentials);
