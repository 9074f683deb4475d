#include "results/log_excerpt.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/secrets.h"
#include "parsers/lines.h"
#include "results/masked_log.h"

enum { LINES_BEFORE = 16, LINES_AFTER = 8, WINDOW_BYTES = 256 << 10 };

static void read_window(int fd, off_t offset, struct buf *window)
{
    buf_truncate(window, 0);
    buf_reserve(window, WINDOW_BYTES);
    ssize_t got = pread(fd, window->data, WINDOW_BYTES, offset);
    window->length = got > 0 ? (size_t)got : 0;
    window->data[window->length] = '\0';
}

/* Where a line starts, or -1 if the log is shorter. Lines count from 1. */
static off_t find_line(int fd, double line, struct buf *window)
{
    off_t offset = 0;
    for (size_t passed = 1; (double)passed < line;) {
        read_window(fd, offset, window);
        if (!window->length)
            return -1;
        const char *at = window->data;
        const char *end = at + window->length;
        while (at < end && (double)passed < line) {
            const char *feed = memchr(at, '\n', (size_t)(end - at));
            passed += feed != NULL;
            at = feed ? feed + 1 : end;
        }
        offset += at - window->data;
    }
    return offset;
}

/* Keeps the last few lines up to `last_number` (NaN: to the end). Of a redrawn line it keeps what a terminal
 * would show last. */
static void add_lines(cJSON *lines, const struct buf *window, double first_number, double last_number)
{
    struct buf cleaned = { 0 };
    struct line_walk walk = line_walk_start(window->data, window->length, &cleaned);
    cJSON *entry = NULL;
    size_t feeds = 0;
    for (struct line line; line_walk_next(&walk, &line); feeds = line.position.feeds) {
        double number = first_number + (double)line.position.feeds;
        if (number > last_number)
            break;
        if (!entry || line.position.feeds != feeds)
            cJSON_AddItemToArray(lines, entry = cJSON_CreateObject());
        if (cJSON_GetArraySize(lines) > LINES_BEFORE + 1 + LINES_AFTER)
            cJSON_DeleteItemFromArray(lines, 0);
        char *text = line_excerpt(line.text, line.length);
        json_set_number(entry, "line", number);
        json_set_text(entry, "text", text);
        free(text);
    }
    buf_free(&cleaned);
}

cJSON *log_excerpt(const char *root, const cJSON *record)
{
    cJSON *lines = cJSON_CreateArray();
    char *path = tree_find_log(root, record, TREE_TRAIN_LOG);
    struct error unread;
    int fd = path ? tree_open_log(path, &unread) : -1;
    free(path);
    if (fd < 0)
        return lines;
    masked_log_recall_secrets(root, record, TREE_TRAIN_LOG, fd);

    struct buf window = { 0 };
    double blamed = json_number(record, "failure.line");
    double first = fmax(blamed - LINES_BEFORE, 1);
    off_t start = blamed >= 1 ? find_line(fd, first, &window) : -1;
    if (start < 0) {
        off_t size = lseek(fd, 0, SEEK_END);
        start = size > WINDOW_BYTES ? size - WINDOW_BYTES : 0;
        first = blamed = NAN;
    }
    read_window(fd, start, &window);
    /* Each line is masked as it is shown, but a private key is recognised only whole. */
    if (memmem(window.data, window.length, "PRIVATE KEY", strlen("PRIVATE KEY"))) {
        struct buf raw = window;
        window = (struct buf){ 0 };
        secrets_add_masked(&window, raw.data, raw.length);
        buf_free(&raw);
    }
    add_lines(lines, &window, first, blamed + LINES_AFTER);
    buf_free(&window);
    close(fd);
    return lines;
}
