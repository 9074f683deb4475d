#include "parsers/facts.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

struct text {
    const char *start;
    size_t length;
};

static struct text text_of(const char *string)
{
    return (struct text){ string, strlen(string) };
}

/* Consecutive lines of one name describe one layer, as Caffe's forward and backward lines do. A backward pass
 * that follows the whole forward pass names the layers again from the last. */
static struct named_numbers *layer_numbers(struct format_facts *facts, struct text name, bool is_backward)
{
    struct layer_times *layers = &facts->stated.layers;
    if (facts->layers_stale) {
        layer_times_free(layers);
        facts->latest_layer = 0;
        facts->layers_stale = false;
    }
    char *readable = line_excerpt(name.start, name.length);
    size_t at = facts->latest_layer;
    if (is_backward && at && strcmp(layers->items[at - 1].name, readable) == 0 &&
        strcmp(layers->items[at].name, readable) != 0)
        at--;
    struct timed_layer *layer = layers->count ? &layers->items[at] : NULL;
    if (!layer || strcmp(layer->name, readable) != 0) {
        layer = layers->count < LAYER_LIMIT ? ARRAY_PUSH(layers->items, layers->count) : NULL;
        if (layer)
            layer->name = xstrdup(readable);
    }
    free(readable);
    facts->latest_layer = layer ? (size_t)(layer - layers->items) : 0;
    return layer ? &layer->numbers : NULL;
}

static double number_of(struct text text)
{
    return number_of_text(text.start, text.length);
}

static void set_count(double *count, double value)
{
    if (value >= 1 && value < 1e15)
        *count = round(value);
}

static void set_device_type(struct format_facts *facts, struct text word)
{
    char *type = line_excerpt(word.start, word.length);
    for (char *letter = type; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (text_equal(type, "cpu") || text_equal(type, "gpu") || text_equal(type, "cuda"))
        facts->stated.device_type = text_equal(type, "cpu") ? DEVICE_CPU : DEVICE_GPU;
    free(type);
}

static void set_setting(struct format_facts *facts, struct text key, struct text value)
{
    char *name = line_excerpt(key.start, key.length);
    char *text = line_excerpt(value.start, value.length);
    if (*name && !strchr(name, '=') &&
        (facts->stated.settings.count < FACT_LIMIT || strlist_lookup(&facts->stated.settings, name)))
        strlist_assign(&facts->stated.settings, name, text);
    free(name);
    free(text);
}

static void add_warning(struct format_facts *facts, struct text words)
{
    char *warning = line_excerpt(words.start, words.length);
    if (facts->stated.warnings.count < FACT_LIMIT && !strlist_contains(&facts->stated.warnings, warning))
        strlist_add(&facts->stated.warnings, warning);
    free(warning);
}

static void set_fact(struct format_facts *facts, enum field field, struct text text)
{
    switch (field) {
    case FIELD_SUMMED_STEPS:
        set_count(&facts->summed_steps, number_of(text));
        break;
    case FIELD_DEVICE_TYPE:
        set_device_type(facts, text);
        break;
    case FIELD_DEVICE_NAME:
        replace_string(&facts->stated.device_name, line_excerpt(text.start, text.length));
        break;
    case FIELD_FRAME_VERSION:
        replace_string(&facts->stated.frame_version, line_excerpt(text.start, text.length));
        break;
    case FIELD_FRAME_COMMIT:
        replace_string(&facts->stated.frame_commit, line_excerpt(text.start, text.length));
        break;
    case FIELD_WARNING:
        add_warning(facts, text);
        break;
    default:
        break;
    }
}

static void note_rule(struct format_facts *facts, const struct rule *rule)
{
    for (size_t i = 0; rule->sets && i < rule->sets->count; i++)
        set_fact(facts, field_of_name(rule->sets->keys[i]->text), text_of(rule->sets->items[i]->text));
    if (rule->counts)
        named_numbers_set(&facts->counts, rule->counts, strlen(rule->counts),
                          fmax(named_numbers_get(&facts->counts, rule->counts), 0) + 1);
}

double facts_steps_in(const struct format_facts *facts, const struct rule *rule)
{
    if (!(rule->means & MEANS_SUM))
        return 1;
    return facts->summed_steps ? facts->summed_steps : NAN;
}

void facts_note(struct format_facts *facts, const struct match *match, const struct capture *captures,
                const char *text)
{
    note_rule(facts, match->rule);
    struct named_numbers *numbers = &facts->stated.metrics;
    struct text key = text_of("");
    for (size_t i = match->step_field_count; i < match->capture_count; i++) {
        const struct capture *capture = &captures[i];
        struct text found = { text + capture->start, capture->length };
        struct text name = capture->field == FIELD_VALUE ? key : text_of(capture->name);
        bool is_number = capture->field == FIELD_VALUE || capture->field == FIELD_METRIC;
        if (capture->field == FIELD_LAYER)
            numbers = layer_numbers(facts, found,
                                    i + 1 < match->capture_count &&
                                        text_equal(captures[i + 1].name, "backward_ms"));
        else if (capture->field == FIELD_KEY)
            key = found;
        else if (capture->field == FIELD_SETTING)
            set_setting(facts, key, found);
        else if (is_number && numbers)
            named_numbers_set(numbers, name.start, name.length,
                              number_read(found.start, found.length, capture->layout) /
                                  facts_steps_in(facts, match->rule));
        else
            set_fact(facts, capture->field, found);
    }
}

/* SIZE_KINDS if the field is no size. */
static enum size_kind size_kind_of(enum field field)
{
    switch (field) {
    case FIELD_CARDS:
    case FIELD_CARD_FACTOR:
        return SIZE_CARDS;
    case FIELD_CARD_BATCH:
        return SIZE_CARD_BATCH;
    case FIELD_GLOBAL_BATCH:
    case FIELD_SAMPLES_DONE:
        return SIZE_GLOBAL_BATCH;
    case FIELD_STEP_TOKENS:
        return SIZE_STEP_TOKENS;
    case FIELD_EPOCH_SAMPLES:
        return SIZE_EPOCH_SAMPLES;
    default:
        return SIZE_KINDS;
    }
}

static void note_size(struct format_facts *facts, enum size_kind kind, double value, double order,
                      bool on_step)
{
    if (kind == SIZE_KINDS || !(value >= 1 && value < 1e15))
        return;
    struct sizes *latest = &facts->stated.sizes;
    double *size = kind == SIZE_CARDS          ? &latest->cards
                   : kind == SIZE_CARD_BATCH   ? &latest->card_batch
                   : kind == SIZE_GLOBAL_BATCH ? &latest->global_batch
                   : kind == SIZE_STEP_TOKENS  ? &latest->step_tokens
                                               : &latest->epoch_samples;
    *size = round(value);
    size_history_add(&facts->sizes, kind, *size, order, on_step);
}

void facts_note_sizes(struct format_facts *facts, const struct match *match, const struct capture *captures,
                      const char *text, double step, double order)
{
    const struct rule *rule = match->rule;
    for (size_t i = 0; rule->sets && i < rule->sets->count; i++) {
        enum size_kind kind = size_kind_of(field_of_name(rule->sets->keys[i]->text));
        if (kind != SIZE_KINDS)
            note_size(facts, kind, number_of(text_of(rule->sets->items[i]->text)), order, rule->is_step);
    }
    double cards = 0;
    for (size_t i = match->step_field_count; i < match->capture_count; i++) {
        enum field field = captures[i].field;
        if (size_kind_of(field) == SIZE_KINDS)
            continue;
        double value = number_of((struct text){ text + captures[i].start, captures[i].length });
        if (field == FIELD_SAMPLES_DONE)
            value = step > 0 ? value / step : NAN;
        if (field == FIELD_CARD_FACTOR)
            cards = cards ? cards * value : value;
        else
            note_size(facts, size_kind_of(field), value, order, rule->is_step);
    }
    note_size(facts, SIZE_CARDS, cards, order, rule->is_step);
}

struct sizes facts_sizes_of(const struct format_facts *facts, struct launch_span launch)
{
    struct statement said[SIZE_KINDS];
    size_history_of(&facts->sizes, launch, said);
    return (struct sizes){ .cards = said[SIZE_CARDS].value,
                           .card_batch = said[SIZE_CARD_BATCH].value,
                           .global_batch = said[SIZE_GLOBAL_BATCH].value,
                           .step_tokens = said[SIZE_STEP_TOKENS].value,
                           .epoch_samples = said[SIZE_EPOCH_SAMPLES].value };
}

void facts_start_launch(struct format_facts *facts)
{
    named_numbers_free(&facts->stated.metrics);
    facts->layers_stale = true;
}
