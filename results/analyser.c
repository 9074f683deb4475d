#include "results/analyser.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "parsers/splitter.h"
#include "stats/describe.h"

enum { LEAST_TRIMMED = 5 };

const char *const analyser_variant_names[] = { "current", "2022", NULL };

struct word {
    const char *text;
    size_t length;
};

struct slice {
    long start, end;
};

struct analyser {
    struct analyser_settings settings;
    struct slice slice;
    struct splitter splitter;
    double *readings;
    size_t count;
    size_t keyword_lines;
    struct buf convergence;
    bool has_convergence;
    struct buf edited;
    struct buf epoch;
    long lines_in_epoch;
};

static bool parse_slice(const char *range, struct slice *slice)
{
    *slice = (struct slice){ 0, LINE_LIMIT };
    const char *colon = range ? strchr(range, ':') : NULL;
    if (!colon)
        return !range || !*range || parse_long(range, &slice->end);
    char *start = xstrndup(range, (size_t)(colon - range));
    bool ok = parse_long(start, &slice->start) && parse_long(colon + 1, &slice->end);
    free(start);
    return ok;
}

bool analyser_check_settings(const struct analyser_settings *settings, struct error *err)
{
    struct slice slice;
    if (!settings->keyword || !*settings->keyword)
        return fail(err, "the analyser needs a keyword, such as 'ips:'");
    if (!parse_slice(settings->range, &slice))
        return fail(err, "range '%s': expected N or A:B, with whole numbers", settings->range);
    if (settings->model_mode < ANALYSER_MODE_AS_PRINTED || settings->model_mode > 4)
        return fail(err, "model_mode %ld: expected -1 to 4", settings->model_mode);
    return settings->skip_steps >= 0 || fail(err, "skip_steps %ld: expected 0 or more", settings->skip_steps);
}

/* The length of the character at `at` if Python's str.split takes it for white space, else 0. */
static size_t space_length(const char *at, const char *end)
{
    static const char *const wide[] = { "\xc2\x85",     "\xc2\xa0",     "\xe2\x80\x82", "\xe2\x80\x83",
                                        "\xe2\x80\x89", "\xe2\x80\xaf", "\xe3\x80\x80" };
    unsigned char byte = (unsigned char)*at;
    if (byte < 0x80)
        return (byte >= '\t' && byte <= '\r') || (byte >= 0x1c && byte <= ' ');
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        if ((size_t)(end - at) >= strlen(wide[i]) && memcmp(at, wide[i], strlen(wide[i])) == 0)
            return strlen(wide[i]);
    return 0;
}

static struct word stripped(struct word word)
{
    const char *end = word.text + word.length;
    for (size_t space; word.text < end && (space = space_length(word.text, end));)
        word.text += space;
    while (end > word.text && space_length(end - 1, end))
        end--;
    return (struct word){ word.text, (size_t)(end - word.text) };
}

/* Takes the next word off the stripped line `rest`, whose text becomes NULL after the last. */
static bool take_word(struct word *rest, const char *separator, struct word *word)
{
    if (!rest->text)
        return false;
    const char *end = rest->text + rest->length;
    const char *stop = rest->text;
    if (separator)
        stop = memmem(rest->text, rest->length, separator, strlen(separator));
    while (!separator && stop < end && !space_length(stop, end))
        stop++;
    if (!stop || stop == end) {
        *word = *rest;
        rest->text = NULL;
        return true;
    }
    *word = (struct word){ rest->text, (size_t)(stop - rest->text) };
    stop += separator ? strlen(separator) : 0;
    for (size_t space; !separator && stop < end && (space = space_length(stop, end));)
        stop += space;
    *rest = (struct word){ stop, (size_t)(end - stop) };
    return true;
}

static bool word_after(struct word line, const char *key, const char *separator, struct word *word)
{
    size_t length = strlen(key);
    while (take_word(&line, separator, word))
        if (word->length == length && memcmp(word->text, key, length) == 0)
            return take_word(&line, separator, word);
    return false;
}

static bool word_at(struct word line, long position, const char *separator, struct word *word)
{
    if (position < 0)
        for (struct word rest = line; take_word(&rest, separator, word);)
            position++;
    for (; position >= 0 && take_word(&line, separator, word); position--)
        if (position == 0)
            return true;
    return false;
}

/* Python's index of a slice, which counts characters and may count from the end, as an offset in bytes. */
static size_t byte_offset(struct word word, long index)
{
    size_t at = index < 0 ? word.length : 0;
    for (; index < 0 && at > 0; index += (word.text[at] & 0xc0) != 0x80)
        at--;
    for (; index > 0 && at < word.length; index--)
        for (at++; at < word.length && (word.text[at] & 0xc0) == 0x80;)
            at++;
    return at;
}

/* Python's float(), less nan and inf, which would poison the mean. */
static bool parse_reading(struct word word, double *reading)
{
    char text[400];
    size_t length = 0;
    word = stripped(word);
    if (word.length >= sizeof text || memchr(word.text, '\0', word.length))
        return false;
    for (size_t i = 0; i < word.length; i++) {
        bool groups_digits = word.text[i] == '_' && i > 0 && i + 1 < word.length &&
                             strchr("0123456789", word.text[i - 1]) && strchr("0123456789", word.text[i + 1]);
        if (!groups_digits)
            text[length++] = word.text[i];
    }
    text[length] = '\0';
    return parse_double(text, reading);
}

static void take_reading(struct analyser *analyser, struct word line)
{
    const struct analyser_settings *settings = &analyser->settings;
    struct word word;
    analyser->keyword_lines++;
    if (settings->position ? !word_at(line, settings->position, settings->separator, &word)
                           : !word_after(line, settings->keyword, settings->separator, &word))
        return;
    size_t start = byte_offset(word, analyser->slice.start);
    size_t end = byte_offset(word, analyser->slice.end);
    double reading = 0;
    if (start < end && parse_reading((struct word){ word.text + start, end - start }, &reading))
        *ARRAY_PUSH(analyser->readings, analyser->count) = reading;
}

/* Upstream splits this line at white space, whatever the separator. */
static void read_convergence(struct analyser *analyser, struct word line)
{
    struct word word;
    if (!word_after(line, analyser->settings.convergence_key, NULL, &word))
        return;
    analyser->has_convergence = true;
    buf_truncate(&analyser->convergence, 0);
    for (size_t i = 0; i < word.length; i++)
        if (word.text[i] != ',')
            buf_add_char(&analyser->convergence, word.text[i]);
}

static struct word with_colons(struct analyser *analyser, struct word line)
{
    buf_truncate(&analyser->edited, 0);
    for (size_t i = 0; i < line.length; i++)
        buf_add(&analyser->edited, line.text[i] == '=' ? ": " : &line.text[i], line.text[i] == '=' ? 2 : 1);
    return (struct word){ buf_text(&analyser->edited), analyser->edited.length };
}

static const char *find(struct word line, const char *text)
{
    return text && *text ? memmem(line.text, line.length, text, strlen(text)) : NULL;
}

static bool is_early_in_epoch(struct analyser *analyser, struct word line)
{
    static const char key[] = "epoch: ";
    const char *end = line.text + line.length;
    for (const char *at; (at = find(line, key)); line = (struct word){ at + 1, (size_t)(end - at - 1) }) {
        const char *digits = at + strlen(key);
        size_t length = 0;
        while (digits + length < end && digits[length] >= '0' && digits[length] <= '9')
            length++;
        if (!length)
            continue;
        if (length != analyser->epoch.length || memcmp(digits, analyser->epoch.data, length) != 0) {
            buf_truncate(&analyser->epoch, 0);
            buf_add(&analyser->epoch, digits, length);
            analyser->lines_in_epoch = 0;
        }
        return analyser->lines_in_epoch++ < analyser->settings.skip_per_epoch;
    }
    return false;
}

static void read_line(struct analyser *analyser, struct word line)
{
    const struct analyser_settings *settings = &analyser->settings;
    if (settings->equals_as_colon)
        line = with_colons(analyser, line);
    if (settings->skip_per_epoch && is_early_in_epoch(analyser, line))
        return;
    if (find(line, settings->keyword))
        take_reading(analyser, stripped(line));
    if (find(line, settings->convergence_key))
        read_convergence(analyser, stripped(line));
}

static void read_lines(void *context, const char *text, size_t length)
{
    while (length) {
        size_t line = through_first_line_end(text, length);
        line = line ? line : length;
        read_line(context, (struct word){ text, line });
        text += line;
        length -= line;
    }
}

struct analyser *analyser_new(const struct analyser_settings *settings)
{
    struct analyser *analyser = xcalloc(1, sizeof *analyser);
    analyser->settings = *settings;
    if (text_equal(settings->separator, "") || text_equal(settings->separator, "None"))
        analyser->settings.separator = NULL;
    parse_slice(settings->range, &analyser->slice);
    analyser->splitter = (struct splitter){ .deliver = read_lines, .context = analyser };
    return analyser;
}

void analyser_feed(struct analyser *analyser, const char *bytes, size_t length)
{
    splitter_feed(&analyser->splitter, bytes, length);
}

void analyser_finish(struct analyser *analyser)
{
    splitter_finish(&analyser->splitter);
}

void analyser_free(struct analyser *analyser)
{
    if (!analyser)
        return;
    splitter_free(&analyser->splitter);
    free(analyser->readings);
    buf_free(&analyser->convergence);
    buf_free(&analyser->edited);
    buf_free(&analyser->epoch);
    free(analyser);
}

static size_t readings_needed(const struct analyser_settings *settings)
{
    return (size_t)settings->skip_steps + 1 + (settings->variant == ANALYSER_CURRENT ? 2 * LEAST_TRIMMED : 0);
}

bool analyser_has_enough(const struct analyser *analyser)
{
    return analyser->count >= readings_needed(&analyser->settings);
}

static double plain_sum(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

/* The order in which NumPy adds: halves, down to blocks of at most 128 that are summed in eight lanes. */
static double numpy_sum(const double *values, size_t count)
{
    enum { LANES = 8, BLOCK = 128 };
    if (count < LANES)
        return plain_sum(values, count);
    if (count > BLOCK) {
        size_t half = count / 2 / LANES * LANES;
        return numpy_sum(values, half) + numpy_sum(values + half, count - half);
    }
    double lane[LANES] = { 0 };
    size_t whole = count / LANES * LANES;
    for (size_t i = 0; i < whole; i++)
        lane[i % LANES] += values[i];
    double sum = ((lane[0] + lane[1]) + (lane[2] + lane[3])) + ((lane[4] + lane[5]) + (lane[6] + lane[7]));
    for (size_t i = whole; i < count; i++)
        sum += values[i];
    return sum;
}

static double trimmed_mean(const double *values, size_t count, size_t trimmed)
{
    double *sorted = xmalloc(count * sizeof *sorted);
    memcpy(sorted, values, count * sizeof *sorted);
    stats_sort(sorted, count);
    size_t kept = count - 2 * trimmed;
    double mean = numpy_sum(sorted + trimmed, kept) / (double)kept;
    free(sorted);
    return mean;
}

/* NumPy scales, rounds and scales back; Python rounds the exact value. They differ near a half. */
static double round_to_three(double value, int variant)
{
    if (variant == ANALYSER_CURRENT)
        return nearbyint(value * 1000) / 1000;
    char *text = xformat("%.3f", value);
    value = strtod(text, NULL);
    free(text);
    return value;
}

static double apply_mode(const struct analyser_settings *settings, double mean, double batch, double cards,
                         const char **unit)
{
    static const char *const units[] = { "samples/s", "steps/s", "steps/s", "samples/s", "s/epoch" };
    const double results[] = { batch * cards / mean, mean, 1 / mean, batch * cards * mean, mean };
    bool as_printed = settings->model_mode == ANALYSER_MODE_AS_PRINTED;
    *unit = as_printed ? settings->speed_unit : units[settings->model_mode];
    return as_printed ? cards * mean : results[settings->model_mode];
}

static bool check_enough(const struct analyser *analyser, struct error *err)
{
    const struct analyser_settings *settings = &analyser->settings;
    if (analyser_has_enough(analyser))
        return true;
    error_set(err, "TIPC's analyser needs at least %zu readings of '%s' and the log has %zu",
              readings_needed(settings), settings->keyword, analyser->count);
    if (analyser->keyword_lines > 0 && !analyser->count)
        return fail(err, "%s: %zu lines have the keyword, but not as a word of its own before a plain number",
                    err->message, analyser->keyword_lines);
    return fail(err, "%s: it skips %ld (--skip_steps)%s", err->message, settings->skip_steps,
                settings->variant == ANALYSER_CURRENT ? " and drops the 5 slowest and the 5 fastest" : "");
}

bool analyser_result(struct analyser *analyser, long batch_size, long cards, struct analysis *out,
                     struct error *err)
{
    const struct analyser_settings *settings = &analyser->settings;
    *out = (struct analysis){
        .unit = "",
        .convergence_key = settings->convergence_key ? settings->convergence_key : "",
        .convergence_value = analyser->has_convergence ? xstrdup(buf_text(&analyser->convergence)) : NULL,
    };
    if (!check_enough(analyser, err))
        return false;
    if (batch_size <= 0 && (settings->model_mode == 0 || settings->model_mode == 3))
        return fail(err, "model_mode %ld needs the batch size (--base_batch_size)", settings->model_mode);

    const double *readings = analyser->readings + settings->skip_steps;
    size_t count = analyser->count - (size_t)settings->skip_steps;
    size_t trimmed =
        settings->variant == ANALYSER_CURRENT ? (size_t)fmax(floor((double)count * 0.05), LEAST_TRIMMED) : 0;
    double mean =
        trimmed ? trimmed_mean(readings, count, trimmed) : plain_sum(readings, count) / (double)count;
    const char *unit = NULL;
    double ips = round_to_three(apply_mode(settings, mean, (double)batch_size, (double)cards, &unit),
                                settings->variant);
    if (!(ips > 0 && isfinite(ips)))
        return fail(err, "TIPC's analyser gives no speed: the readings of '%s' average %g", settings->keyword,
                    mean);
    out->ips = ips;
    out->unit = unit ? unit : "";
    snprintf(out->method, sizeof out->method,
             "TIPC's %s analyser: skip %ld, drop %zu from each end, mean of %zu, mode %ld, %ld card%s",
             analyser_variant_names[settings->variant], settings->skip_steps, trimmed, count - 2 * trimmed,
             settings->model_mode, cards, cards == 1 ? "" : "s");
    return true;
}
