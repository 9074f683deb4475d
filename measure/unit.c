#include "measure/unit.h"

#include <string.h>
#include <strings.h>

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

/* Whether the word, in the singular or the plural, is in a list joined by spaces. */
static bool is_one_of(struct word word, const char *list)
{
    for (size_t length; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        bool plural = length > 1 && word.length == length + 1 && (word.text[length] | ' ') == 's';
        if ((word.length == length || plural) && strncasecmp(word.text, list, length) == 0)
            return true;
    }
    return false;
}

static int work_of(struct word word)
{
    static const char *const words[] = {
        [WORK_SAMPLES] = "sample image img im instance ins sequence seq example ex sentence frame video clip",
        [WORK_TOKENS] = "token tok word",
        [WORK_STEPS] = "step it iter iteration batch batche update",
        [WORK_EPOCHS] = "epoch",
        [WORK_GFLOP] = "gflop",
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (is_one_of(word, words[i]))
            return (int)i;
    return -1;
}

static double seconds_of(struct word word)
{
    if (is_one_of(word, "s sec second"))
        return 1;
    if (is_one_of(word, "ms msec millisecond"))
        return 1e-3;
    return is_one_of(word, "us µs μs microsecond") ? 1e-6 : 0;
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
