#include "net/url.h"

#include <curl/curl.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/regex.h"
#include "base/secrets.h"

#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

bool url_has_scheme(const char *text)
{
    size_t length = strspn(text, LETTERS_AND_DIGITS "+-.");
    return length && strncmp(text + length, "://", 3) == 0;
}

bool url_is_http(const char *text)
{
    return strncasecmp(text, "http://", 7) == 0 || url_is_encrypted(text);
}

bool url_is_encrypted(const char *url)
{
    return strncasecmp(url, "https://", 8) == 0;
}

bool url_is_local(const char *url)
{
    CURLU *parts = curl_url();
    char *host = NULL;
    bool local = curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
                 curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
                 regex_find("(?i)\\A(localhost|127(\\.\\d+){3}|\\[::1])\\z", host, NULL);
    curl_free(host);
    curl_url_cleanup(parts);
    return local;
}

bool url_has_credentials(const char *url)
{
    const char *query = strchrnul(url, '?');
    char *masked = secrets_masked(query);
    bool has = strcmp(masked, query) != 0 || regex_find("^[^/]*//[^/?#]*@", url, NULL);
    free(masked);
    return has;
}

bool url_is_valid(const char *text)
{
    CURLU *parts = curl_url();
    bool valid = url_is_http(text) && curl_url_set(parts, CURLUPART_URL, text, 0) == CURLUE_OK;
    curl_url_cleanup(parts);
    return valid;
}

void url_add_encoded(struct buf *out, const char *text, const char *keep)
{
    for (; *text; text++) {
        if (strchr(LETTERS_AND_DIGITS "-._~", *text) || strchr(keep, *text))
            buf_add_char(out, *text);
        else
            buf_printf(out, "%%%02X", (unsigned char)*text);
    }
}

char *url_decode(const char *text, size_t length)
{
    char *decoded = length ? curl_easy_unescape(NULL, text, (int)length, NULL) : NULL;
    char *copy = xstrdup(decoded ? decoded : "");
    curl_free(decoded);
    return copy;
}

char *url_for_display(const char *url)
{
    const char *authority = url_has_scheme(url) ? strstr(url, "://") + 3 : url;
    const char *at = memrchr(authority, '@', strcspn(authority, "/?#"));
    const char *host = at ? at + 1 : authority;
    return xformat("%.*s%.*s", (int)(authority - url), url, (int)strcspn(host, "?#"), host);
}

char *url_file_name(const char *url)
{
    char *path = xstrndup(url, strcspn(url, "?#"));
    const char *encoded = path_name(path);
    char *name = url_decode(encoded, strlen(encoded));
    free(path);
    return name;
}
