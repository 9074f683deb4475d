#include "publish/upload/connection.h"

#include <nettle/base64.h>
#include <string.h>

#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"
#include "publish/upload/target.h"

static const char plain_url_target[] = "json";

static bool choose_target(struct connection *connection, const char *by_option, struct error *err)
{
    const char *by_scheme = connection->address.target;
    if (by_scheme && by_option && strcmp(by_scheme, by_option) != 0)
        return fail(err, "the URL names the target '%s', but --target names '%s'", by_scheme, by_option);
    const char *name = by_scheme ? by_scheme : by_option;
    connection->target = upload_target_named(name ? name : plain_url_target, err);
    return connection->target != NULL;
}

static bool read_query(struct connection *connection, struct error *err)
{
    const struct strlist *values = &connection->address.values;
    const char *const *keys = connection->target->query_keys;
    bool ok = true;
    for (size_t i = 0; ok && i < values->count; i++) {
        const char *equals = strchr(values->items[i], '=');
        char *key = xstrndup(values->items[i], strcspn(values->items[i], "="));
        if (equals && query_value_is_secret(values->items[i]))
            secrets_add(equals + 1);
        if (keys && !equals)
            ok = fail(err, "each part of the URL's query must be NAME=VALUE");
        else if (keys && text_index(key, keys) < 0)
            ok = fail(err, "%s takes no '%s' in the URL's query; %s", connection->target->name, key,
                      text_hint(key, keys).text);
        free(key);
    }
    return ok;
}

static bool find_credential(struct connection *connection, const char *suffix, const char **value,
                            struct error *err)
{
    char *name = xformat("%s_%s", connection->target->variable_prefix, suffix);
    bool ok = credentials_find(&connection->credentials, name, value, err);
    free(name);
    return ok;
}

static bool add_own_header(struct connection *connection, const char *header, struct error *err)
{
    size_t name_length = strcspn(header, ": ");
    if (!name_length || header[name_length] != ':')
        return fail(err, "%s_HEADER must be 'Name: value'", connection->target->variable_prefix);
    const char *value = header + name_length + 1;
    const char *last_word = strrchr(value, ' ');
    secrets_add(value + strspn(value, " "));
    secrets_add(last_word ? last_word + 1 : NULL);
    strlist_add(&connection->headers, header);
    return true;
}

/* A user in the URL comes first, then a user from the variables, then a token. */
static bool find_credentials(struct connection *connection, struct error *err)
{
    const char *user, *password, *token, *header;
    if (!find_credential(connection, "USERNAME", &user, err) ||
        !find_credential(connection, "PASSWORD", &password, err) ||
        !find_credential(connection, "TOKEN", &token, err) ||
        !find_credential(connection, "HEADER", &header, err))
        return false;
    const struct address *address = &connection->address;
    connection->user = address->user ? address->user : user;
    connection->password = address->password ? address->password : password;
    secrets_add(token);
    if (token && !connection->user)
        strlist_printf(&connection->headers, "Authorization: %s %s", connection->target->token_scheme, token);
    return !header || add_own_header(connection, header, err);
}

/* A server that echoes a request shows the password as Basic authentication spells it. A user with no
 * password is a token in disguise. */
static void hide_login(struct connection *connection)
{
    if (!connection->user)
        return;
    const char *password = connection->password ? connection->password : "";
    char *login = xformat("%s:%s", connection->user, password);
    char *encoded = xcalloc(BASE64_ENCODE_RAW_LENGTH(strlen(login)) + 1, 1);
    base64_encode_raw(encoded, strlen(login), (const uint8_t *)login);
    secrets_add(encoded);
    secrets_add(*password ? password : connection->user);
    free(encoded);
    free(login);
}

static bool has_credentials(const struct connection *connection)
{
    bool in_query = false;
    for (size_t i = 0; i < connection->address.values.count; i++)
        in_query = in_query || query_value_is_secret(connection->address.values.items[i]);
    return in_query || connection->user || connection->headers.count;
}

bool connection_open(const char *url, const struct upload_options *options, struct connection *connection,
                     struct error *err)
{
    *connection = (struct connection){ 0 };
    if (!address_parse(url, &connection->address, err) || !choose_target(connection, options->target, err) ||
        !read_query(connection, err) ||
        (options->credentials &&
         !credentials_read_file(&connection->credentials, options->credentials, err)) ||
        (connection->target->variable_prefix && !find_credentials(connection, err)) ||
        !connection->target->configure(connection, err))
        return false;
    hide_login(connection);
    return !has_credentials(connection) || http_check_private(&options->http, connection->url, err);
}

void connection_close(struct connection *connection)
{
    if (connection->state)
        connection->target->free_state(connection->state);
    history_close(connection->history);
    http_client_free(connection->client);
    buf_free(&connection->response.body);
    free(connection->identity);
    free(connection->url);
    strlist_free(&connection->headers);
    credentials_free(&connection->credentials);
    address_free(&connection->address);
}

const char *connection_likelier_target(const struct connection *connection)
{
    const struct upload_target *likelier = upload_target_of_path(connection->address.path);
    return likelier && text_equal(connection->target->name, plain_url_target) ? likelier->name : NULL;
}

bool connection_send(struct connection *connection, struct http_request request, const char *content_type,
                     struct error *err)
{
    struct strlist headers = { 0 };
    strlist_extend(&headers, &connection->headers);
    if (request.headers)
        strlist_extend(&headers, request.headers);
    if (content_type)
        strlist_printf(&headers, "Content-Type: %s", content_type);
    request.headers = &headers;
    request.user = connection->user;
    request.password = connection->password;
    request.s3_region = connection->s3_region;
    request.has_credentials = has_credentials(connection);
    request.once = request.once || connection->without_retries;
    bool ok = http_send(connection->client, &request, &connection->response, err);
    strlist_free(&headers);
    const char *prefix = connection->target->variable_prefix;
    if (connection->response.status == 401 && prefix && !connection->user && !connection->headers.count)
        error_prefix(err, "neither %s_TOKEN nor %s_USERNAME is set", prefix, prefix);
    return ok;
}

enum fault fault_by_status(const struct http_response *response)
{
    long status = response->status;
    if (status == 401 || status == 407 || status / 100 == 3 || (response->transient && status != 500))
        return FAULT_OF_TARGET;
    if (status == 403 || status == 404 || status == 405 || status / 100 != 4)
        return status ? FAULT_OF_EITHER : FAULT_OF_TARGET;
    return FAULT_OF_RUN;
}
