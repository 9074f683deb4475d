#include "base/json.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"

static cJSON *member(const cJSON *object, const char *key, size_t length)
{
    for (cJSON *item = cJSON_IsObject(object) ? object->child : NULL; item; item = item->next)
        if (strncmp(item->string, key, length) == 0 && !item->string[length])
            return item;
    return NULL;
}

cJSON *json_get(const cJSON *object, const char *path)
{
    size_t length = strcspn(path, ".");
    cJSON *value = member(object, path, length);
    if (path[length])
        return json_get(value, path + length + 1);
    return cJSON_IsNull(value) ? NULL : value;
}

const char *json_text(const cJSON *object, const char *path)
{
    return cJSON_GetStringValue(json_get(object, path));
}

double json_number(const cJSON *object, const char *path)
{
    const cJSON *value = json_get(object, path);
    return value && cJSON_IsNumber(value) && isfinite(value->valuedouble) ? value->valuedouble : NAN;
}

bool json_is_true(const cJSON *object, const char *path)
{
    return cJSON_IsTrue(json_get(object, path));
}

cJSON *json_set(cJSON *object, const char *key, cJSON *value)
{
    if (!value)
        value = cJSON_CreateNull();
    if (member(object, key, strlen(key)))
        cJSON_ReplaceItemInObjectCaseSensitive(object, key, value);
    else
        cJSON_AddItemToObject(object, key, value);
    return value;
}

void json_set_text(cJSON *object, const char *key, const char *text)
{
    json_set(object, key, text ? cJSON_CreateString(text) : NULL);
}

void json_set_number(cJSON *object, const char *key, double number)
{
    json_set(object, key, isfinite(number) ? cJSON_CreateNumber(number) : NULL);
}

void json_set_rounded(cJSON *object, const char *key, double number, int decimals)
{
    double scale = pow(10, decimals);
    json_set_number(object, key, round(number * scale) / scale);
}

void json_set_bool(cJSON *object, const char *key, bool value)
{
    json_set(object, key, cJSON_CreateBool(value));
}

cJSON *json_child(cJSON *object, const char *key)
{
    cJSON *child = member(object, key, strlen(key));
    return cJSON_IsObject(child) ? child : json_set(object, key, cJSON_CreateObject());
}

cJSON *json_from_strlist(const struct strlist *list)
{
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < list->count; i++)
        cJSON_AddItemToArray(array, cJSON_CreateString(list->items[i]));
    return array;
}

void json_write_string(struct buf *out, const char *text)
{
    json_write(out, &(cJSON){ .type = cJSON_String, .valuestring = (char *)text });
}

void json_write(struct buf *out, const cJSON *value)
{
    bool keyed = cJSON_IsObject(value);
    if (keyed || cJSON_IsArray(value)) {
        buf_add_char(out, keyed ? '{' : '[');
        for (const cJSON *item = value->child; item; item = item->next) {
            if (keyed)
                json_write_string(out, item->string);
            buf_add_text(out, keyed ? ": " : "");
            json_write(out, item);
            buf_add_text(out, item->next ? ", " : "");
        }
        buf_add_char(out, keyed ? '}' : ']');
    } else if (cJSON_IsNumber(value) && isfinite(value->valuedouble)) {
        buf_add_double(out, value->valuedouble); /* cJSON would print 0.1 + 0.2 as 0.3 */
    } else {
        char *text = value ? cJSON_PrintUnformatted(value) : xstrdup("null");
        utf8_add_repaired(out, text, strlen(text));
        free(text);
    }
}

void json_print_line(const cJSON *value)
{
    struct buf line = { 0 };
    json_write(&line, value);
    puts(buf_text(&line));
    fflush(stdout);
    buf_free(&line);
}
