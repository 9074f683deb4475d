/* Conveniences over cJSON. A missing value is NULL or NaN in C and null in JSON.
 * A path is keys joined by dots, such as "steady.value". */
#pragma once

#include <cjson/cJSON.h>

#include "base/buffer.h"
#include "base/strlist.h"

/* NULL if object is NULL or the value is absent or null. */
cJSON *json_get(const cJSON *object, const char *path);

/* NULL or NaN if the value is absent or of another type. */
const char *json_text(const cJSON *object, const char *path);
double json_number(const cJSON *object, const char *path);
bool json_is_true(const cJSON *object, const char *path);

/* These keep the position of a key that exists. json_set takes over value (NULL means null) and returns it.
 */
cJSON *json_set(cJSON *object, const char *key, cJSON *value);
void json_set_text(cJSON *object, const char *key, const char *text);
void json_set_number(cJSON *object, const char *key, double number);
void json_set_rounded(cJSON *object, const char *key, double number, int decimals);
void json_set_bool(cJSON *object, const char *key, bool value);

/* The object under key; it is made if the key is absent or null. */
cJSON *json_child(cJSON *object, const char *key);

cJSON *json_from_strlist(const struct strlist *list);

/* Appends one line of valid UTF-8. cJSON prints the values, raw ones too; this adds what it has no setting
 * for: TIPC's separators (", " and ": "), and numbers that read back exactly. */
void json_write(struct buf *out, const cJSON *value);
void json_write_string(struct buf *out, const char *text);

/* Writes value and a newline to standard output. */
void json_print_line(const cJSON *value);
