#include "net/http.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/version.h"
#include "net/s3_signature.h"
#include "net/transfer.h"
#include "net/url.h"

enum { DEFAULT_ATTEMPTS = 4, DEFAULT_TIMEOUT = 30, LONGEST_BACK_OFF = 30, LONGEST_RETRY_AFTER = 120 };
static const double first_back_off = 0.5;

const struct option_row http_option_rows[] = {
    { "net-attempts", OPTION_LONG, offsetof(struct http_options, attempts), "N",
      "tries for each request (default: 4)", .min = 1, .max = 1000 },
    { "net-timeout", OPTION_SECONDS, offsetof(struct http_options, timeout), "SECONDS",
      "give up a connection on which nothing moves for this long (default: 30)", .min = 1, .max = 86400 },
    { "insecure-http", OPTION_FLAG, offsetof(struct http_options, insecure), NULL,
      "let credentials go to another host over plain HTTP (or set BENCHMARK_TRAIN_INSECURE_HTTP=1)" },
    { 0 },
};

static bool is_allowed_in_clear(const struct http_options *options)
{
    const char *variable = variable_text("BENCHMARK_TRAIN_INSECURE_HTTP");
    bool allowed = false;
    return options->insecure || (variable && parse_bool(variable, &allowed) && allowed);
}

bool http_check_private(const struct http_options *options, const char *url, struct error *err)
{
    return url_is_encrypted(url) || url_is_local(url) || is_allowed_in_clear(options) ||
           fail(err, "credentials would go to another host unencrypted; use https, or allow it with "
                     "--insecure-http or BENCHMARK_TRAIN_INSECURE_HTTP=1");
}

void transfer_bypass_proxy(struct http_client *client, const char *url)
{
    if (!url_is_encrypted(url) && !is_allowed_in_clear(&client->options))
        curl_easy_setopt(client->curl, CURLOPT_NOPROXY, "*");
}

struct http_client *http_client_new(const struct http_options *options)
{
    struct http_client *client = xcalloc(1, sizeof *client);
    client->options.insecure = options->insecure;
    client->options.attempts = options->attempts ? options->attempts : DEFAULT_ATTEMPTS;
    client->options.timeout = options->timeout > 0 ? options->timeout : DEFAULT_TIMEOUT;
    /* Should this fail, every call on the NULL handle returns an error, which transfer_run reports. */
    client->curl = curl_easy_init();
    return client;
}

void http_client_free(struct http_client *client)
{
    if (client)
        curl_easy_cleanup(client->curl);
    free(client);
}

static int stop_if_interrupted(void *unused, curl_off_t expected, curl_off_t received, curl_off_t to_send,
                               curl_off_t sent)
{
    (void)unused, (void)expected, (void)received, (void)to_send, (void)sent;
    return interrupt_signal() != 0;
}

static void set_from_variable(CURL *curl, CURLoption option, const char *variable)
{
    if (variable_text(variable))
        curl_easy_setopt(curl, option, variable_text(variable));
}

CURL *transfer_begin(struct http_client *client, const char *url)
{
    CURL *curl = client->curl;
    long timeout = (long)ceil(client->options.timeout);
    if (curl)
        curl_easy_reset(curl);
    client->message[0] = '\0';
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->message);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "benchmark_train/" PROJECT_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, timeout);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, timeout);
    curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, stop_if_interrupted);
    set_from_variable(curl, CURLOPT_CAINFO, "CURL_CA_BUNDLE");
    set_from_variable(curl, CURLOPT_CAINFO, "SSL_CERT_FILE");
    set_from_variable(curl, CURLOPT_CAPATH, "SSL_CERT_DIR");
    return curl;
}

static bool status_is_transient(long status)
{
    return status == 408 || status == 425 || status == 429 ||
           (status >= 500 && status != 501 && status != 505);
}

static bool code_is_transient(CURLcode code)
{
    switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
        return true;
    default:
        return false;
    }
}

static void explain_code(const struct http_client *client, CURLcode code, struct error *err)
{
    /* libcurl quotes a malformed proxy address, password and all. */
    bool usable = client->message[0] && !strchr(client->message, '@');
    error_set(err, "%s%s", usable ? client->message : curl_easy_strerror(code),
              code == CURLE_PEER_FAILED_VERIFICATION
                  ? " (to trust a private authority, name its certificate in SSL_CERT_FILE)"
                  : "");
}

static void explain_status(CURL *curl, long status, struct error *err)
{
    char *location = NULL;
    curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &location);
    char *shown = location ? url_for_display(location) : NULL;
    error_set(err, "HTTP %ld%s%s", status, shown ? ", a redirect to " : "", shown ? shown : "");
    free(shown);
}

bool transfer_run(struct http_client *client, struct http_response *response, struct error *err)
{
    CURLcode code = curl_easy_perform(client->curl);
    long status = 0;
    curl_off_t retry_after = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(client->curl, CURLINFO_RETRY_AFTER, &retry_after);
    bool answered = code == CURLE_OK || status >= 400;
    response->status = answered ? status : 0;
    response->retry_after = retry_after > 0 ? (double)retry_after : 0;
    response->transient = answered ? status_is_transient(status) : code_is_transient(code);

    if (answered && status / 100 == 2)
        return true;
    if (answered)
        explain_status(client->curl, status, err);
    else if (interrupt_signal())
        error_set(err, "interrupted");
    else
        explain_code(client, code, err);
    return false;
}

/* Doubles with each failure. The jitter keeps the machines of one cluster from returning together. */
static double back_off(long failures)
{
    struct random random = { random_entropy() };
    double longest = fmin(ldexp(first_back_off, (int)failures - 1), LONGEST_BACK_OFF);
    return longest * (0.5 + 0.5 * random_uniform(&random));
}

bool http_wait_to_retry(const struct http_client *client, const struct http_response *response, long failures,
                        struct error *err)
{
    if (!response->transient || failures >= client->options.attempts || interrupt_signal())
        return false;
    if (response->retry_after > LONGEST_RETRY_AFTER)
        return fail(err, "%s (the server asks for a pause of %s)", err->message,
                    clock_format_duration(response->retry_after).text);

    double pause = fmax(response->retry_after, back_off(failures));
    double end = clock_monotonic() + pause;
    /* Only the status is safe to show here: the server's reason may quote a credential. */
    if (response->status)
        print_warning("HTTP %ld; trying again in %s", response->status, clock_format_duration(pause).text);
    else
        print_warning("%s; trying again in %s", err->message, clock_format_duration(pause).text);
    while (!interrupt_signal() && clock_monotonic() < end)
        clock_sleep(fmin(end - clock_monotonic(), 1));
    return !interrupt_signal();
}

static size_t keep_body(const char *bytes, size_t size, size_t count, void *context)
{
    struct buf *body = context;
    size_t length = size * count;
    if (body->length + length > HTTP_BODY_LIMIT)
        return 0;
    buf_add(body, bytes, length);
    return length;
}

/* One line of plain words from text that may be HTML or XML. */
static void add_plain_words(struct buf *out, const char *text)
{
    bool markup = text[strspn(text, " \t\r\n")] == '<';
    bool in_tag = false;
    bool gap = false;
    for (; *text; text++) {
        in_tag = in_tag || (markup && *text == '<');
        if (in_tag || (unsigned char)*text <= ' ') {
            gap = out->length > 0;
            in_tag = in_tag && *text != '>';
            continue;
        }
        if (gap)
            buf_add_char(out, ' ');
        buf_add_char(out, *text);
        gap = false;
    }
}

static void add_server_reason(const struct buf *body, struct error *err)
{
    cJSON *json = cJSON_Parse(buf_text(body));
    const char *text = json_text(json, "message");
    if (!text)
        text = json_text(json, "error");
    struct buf reason = { 0 };
    add_plain_words(&reason, text ? text : buf_text(body));
    if (reason.length)
        error_set(err, "%s: %s", err->message, reason.data);
    buf_free(&reason);
    cJSON_Delete(json);
}

static size_t keep_region(const char *line, size_t size, size_t count, void *context)
{
    static const char name[] = "x-amz-bucket-region:";
    struct http_response *response = context;
    char *text = xstrndup(line, size * count);
    if (strncasecmp(text, name, strlen(name)) == 0)
        sscanf(text + strlen(name), " %63[a-zA-Z0-9_-]", response->s3_region);
    free(text);
    return size * count;
}

/* Made for each attempt, because a signature soon expires. */
static struct curl_slist *headers_of(const struct http_request *request)
{
    struct strlist lines = { 0 };
    if (request->headers)
        strlist_extend(&lines, request->headers);
    if (request->s3_region)
        s3_sign(request, &lines);
    struct curl_slist *headers = NULL;
    for (size_t i = 0; i < lines.count; i++)
        headers = curl_slist_append(headers, lines.items[i]);
    strlist_free(&lines);
    return headers;
}

static bool attempt(struct http_client *client, const struct http_request *request,
                    struct http_response *response, struct error *err)
{
    struct curl_slist *headers = headers_of(request);
    CURL *curl = transfer_begin(client, request->url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response->body);
    /* When a kept connection dies without an answer, libcurl sends the request again by itself. */
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, (long)request->once);
    if (request->body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_length);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
    }
    if (request->s3_region) {
        curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, keep_region);
        curl_easy_setopt(curl, CURLOPT_HEADERDATA, response);
        /* The path that was signed is the one to send. */
        curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    } else if (request->user) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, request->user);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, request->password ? request->password : "");
    }
    if (request->has_credentials)
        transfer_bypass_proxy(client, request->url);

    response->s3_region[0] = '\0';
    buf_truncate(&response->body, 0);
    bool ok = transfer_run(client, response, err);
    if (!ok && response->status >= 400)
        add_server_reason(&response->body, err);
    curl_slist_free_all(headers);
    return ok;
}

bool http_send(struct http_client *client, const struct http_request *request, struct http_response *response,
               struct error *err)
{
    for (long failures = 1; !attempt(client, request, response, err); failures++)
        if (request->once || !http_wait_to_retry(client, response, failures, err))
            return false;
    return true;
}
