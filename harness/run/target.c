#include "harness/run/target.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static bool lower_is_better(const char *metric)
{
    static const char *const words[] = { "loss", "err", "perplexity", "ppl" };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(metric, words[i]))
            return true;
    return false;
}

bool target_parse(const char *text, struct target *target, struct error *err)
{
    *target = (struct target){ .seconds = NAN, .step = NAN };
    const char *sign = text + strcspn(text, "<>=:");
    char *name = xstrndup(text, (size_t)(sign - text));
    const char *metric = text_trim(name);
    bool ok = *metric && strlen(metric) < sizeof target->metric &&
              parse_double(sign + strspn(sign, "<>=: "), &target->value);
    snprintf(target->metric, sizeof target->metric, "%s", metric);
    free(name);
    target->falls = *sign == '<' || (*sign != '>' && lower_is_better(target->metric));
    return ok ||
           fail(err, "--target takes a metric and a number, such as loss=0.5 or 'accuracy>=0.9', not '%s'",
                text);
}

void target_look(struct target *target, const struct meter *meter, double seconds)
{
    double value = *target->metric ? meter->type->metric(meter->source, target->metric) : NAN;
    target->seen |= !isnan(value);
    if (target->reached || !(target->falls ? value <= target->value : value >= target->value))
        return;
    target->reached = true;
    target->seconds = seconds;
    target->step = meter->type->progress(meter->source).step;
}
