#include "measure/unit.h"

#include <ctype.h>
#include <search.h>
#include <string.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/memory.h"

const char *const scope_names[] = { "per_card", "global", NULL };

const char *const unit_names[] = { "samples/s", "tokens/s", "steps/s", "epochs/s", "GFLOP/s",
                                   "s/step",    "ms/step",  "us/step", "s/epoch",  NULL };

/* The rates come first, in the order of enum work. */
static const struct unit units[] = {
    { "samples/s", WORK_SAMPLES, false, 1 }, { "tokens/s", WORK_TOKENS, false, 1 },
    { "steps/s", WORK_STEPS, false, 1 },     { "epochs/s", WORK_EPOCHS, false, 1 },
    { "GFLOP/s", WORK_GFLOP, false, 1 },     { "s/step", WORK_STEPS, true, 1 },
    { "ms/step", WORK_STEPS, true, 1e-3 },   { "us/step", WORK_STEPS, true, 1e-6 },
    { "s/epoch", WORK_EPOCHS, true, 1 },
};

struct word {
    const char *text;
    size_t length;
};

/* Whether the word, in the singular or the plural, is in a list of small letters joined by spaces. */
static bool is_one_of(struct word word, const char *list)
{
    int initial = word.length ? tolower((unsigned char)word.text[0]) : 0;
    for (const char *at = list; initial && (at = strchr(at, initial)); at++) {
        size_t length = at == list || at[-1] == ' ' ? strcspn(at, " ") : 0;
        bool plural = length > 1 && word.length == length + 1 && (word.text[length] | ' ') == 's';
        if ((word.length == length || plural) && strncasecmp(word.text, at, length) == 0)
            return true;
    }
    return false;
}

/* The first word of each is its usual name. */
static const char *const work_words[] = {
    [WORK_SAMPLES] = "sample image img im instance ins sequence seq example ex sentence frame video clip",
    [WORK_TOKENS] = "token tok word",
    [WORK_STEPS] = "step it iter iteration batch batche update",
    [WORK_EPOCHS] = "epoch",
    [WORK_GFLOP] = "gflop",
};

static int work_of(struct word word)
{
    for (size_t i = 0; i < COUNT_OF(work_words); i++)
        if (is_one_of(word, work_words[i]))
            return (int)i;
    return -1;
}

/* 0 for a word that is no length of time. */
static double seconds_of(struct word word)
{
    static const struct {
        const char *words;
        double seconds;
    } times[] = {
        { "s sec second 秒", 1 },
        { "ms msec millisecond 毫秒", 1e-3 },
        { "us µs μs usec microsecond", 1e-6 },
        { "ns nsec nanosecond", 1e-9 },
        { "min minute 分 分钟", 60 },
        { "h hr hour 小时", 3600 },
        { "day", 86400 },
    };
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (is_one_of(word, times[i].words))
            return times[i].seconds;
    return 0;
}

enum work work_of_word(const char *word, size_t length)
{
    int work = work_of((struct word){ word, length });
    return work < 0 ? WORK_OTHER : (enum work)work;
}

double seconds_of_word(const char *word, size_t length)
{
    return seconds_of((struct word){ word, length });
}

static struct word trimmed(const char *start, const char *end)
{
    while (start < end && *start == ' ')
        start++;
    while (end > start && end[-1] == ' ')
        end--;
    return (struct word){ start, (size_t)(end - start) };
}

const struct unit *unit_of_word(const char *word, size_t length)
{
    const char *end = word + length;
    const char *slash = memchr(word, '/', length);
    struct word above = trimmed(word, slash ? slash : end);
    struct word below = slash ? trimmed(slash + 1, end) : (struct word){ "step", 4 };
    if (work_of(above) >= 0 && seconds_of(below) == 1)
        return &units[work_of(above)];
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (units[i].is_time && units[i].scale == seconds_of(above) && (int)units[i].work == work_of(below))
            return &units[i];
    return NULL;
}

/* A length of time before the "/" or "per" makes the unit a time, and one after it a rate. The other words
 * say what is counted: a step, if there are none. */
static struct unit read_unit(const char *name)
{
    static const char separators[] = " /_-()[]";
    struct unit unit = { xstrdup(name), WORK_OTHER, false, 1 };
    struct buf noun = { 0 };
    bool divided = false;
    for (size_t length; *name; name += length + (name[length] != '\0')) {
        struct word word = { name, length = strcspn(name, separators) };
        double seconds = seconds_of(word);
        int work = is_one_of(word, "ips fps") ? WORK_SAMPLES : work_of(word);
        bool is_per = is_one_of(word, "per");
        if (seconds > 0) {
            unit.is_time = !divided;
            unit.scale = divided ? 1 / seconds : seconds;
        } else if (length && !is_per) {
            unit.work = work < 0 || noun.length ? WORK_OTHER : (enum work)work;
            word = work < 0 ? word : (struct word){ work_words[work], strcspn(work_words[work], " ") };
            buf_printf(&noun, "%s%.*s", noun.length ? " " : "", (int)word.length, word.text);
        }
        divided = divided || is_per || name[length] == '/';
    }
    if (unit.is_time && !noun.length) {
        unit.work = WORK_STEPS;
        buf_add_text(&noun, "step");
    }
    unit.noun = buf_take(&noun);
    return unit;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct unit *)left)->name, ((const struct unit *)right)->name);
}

const struct unit *unit_named(const char *name)
{
    static void *seen;
    const struct unit key = { name ? name : "" };
    const struct unit **found = tfind(&key, &seen, compare_names);
    if (found)
        return *found;
    struct unit *unit = xmalloc(sizeof *unit);
    *unit = read_unit(key.name);
    tsearch(unit, &seen, compare_names);
    return unit;
}

bool units_count_alike(const struct unit *left, const struct unit *right)
{
    return left->work == right->work &&
           (left->work != WORK_OTHER || strcasecmp(left->noun, right->noun) == 0);
}

const struct unit *unit_of_rate(enum work work)
{
    return &units[work];
}

double unit_convert(double value, const struct unit *from, const struct unit *to)
{
    if (from->is_time != to->is_time)
        return 1 / (value * from->scale * to->scale);
    return from->scale >= to->scale ? value * (from->scale / to->scale) : value / (to->scale / from->scale);
}
