#include "parsers/facts.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum { NAME_LIMIT = 200 };

struct text {
    const char *start;
    size_t length;
};

static struct text text_of(const char *string)
{
    return (struct text){ string, strlen(string) };
}

static bool is_named(const char *name, struct text text)
{
    return strncmp(name, text.start, text.length) == 0 && !name[text.length];
}

static struct figure *figure_find(const struct figures *figures, struct text name)
{
    for (size_t i = 0; i < figures->count; i++)
        if (is_named(figures->items[i].name, name))
            return &figures->items[i];
    return NULL;
}

double figures_get(const struct figures *figures, const char *name)
{
    const struct figure *figure = figure_find(figures, text_of(name));
    return figure ? figure->value : NAN;
}

static void figures_set(struct figures *figures, struct text name, double value)
{
    struct figure *figure = figure_find(figures, name);
    if (!figure && figures->count < FACT_LIMIT && name.length && name.length <= NAME_LIMIT) {
        figure = ARRAY_PUSH(figures->items, figures->count);
        figure->name = xstrndup(name.start, name.length);
    }
    if (figure)
        figure->value = value;
}

static void figures_free(struct figures *figures)
{
    for (size_t i = 0; i < figures->count; i++)
        free(figures->items[i].name);
    free(figures->items);
    *figures = (struct figures){ 0 };
}

static void free_layers(struct facts *facts)
{
    for (size_t i = 0; i < facts->layer_count; i++) {
        free(facts->layers[i].name);
        figures_free(&facts->layers[i].figures);
    }
    free(facts->layers);
    facts->layers = NULL;
    facts->layer_count = facts->latest_layer = 0;
    facts->layers_stale = false;
}

/* Consecutive lines of one name describe one layer, as Caffe's forward and backward lines do. A backward pass
 * that follows the whole forward pass names the layers again from the last. */
static struct figures *layer_figures(struct facts *facts, struct text name, bool is_backward)
{
    if (facts->layers_stale)
        free_layers(facts);
    char *readable = line_excerpt(name.start, name.length);
    size_t at = facts->latest_layer;
    if (is_backward && at && strcmp(facts->layers[at - 1].name, readable) == 0 &&
        strcmp(facts->layers[at].name, readable) != 0)
        at--;
    struct layer *layer = facts->layer_count ? &facts->layers[at] : NULL;
    if (!layer || strcmp(layer->name, readable) != 0) {
        layer = facts->layer_count < LAYER_LIMIT ? ARRAY_PUSH(facts->layers, facts->layer_count) : NULL;
        if (layer)
            layer->name = xstrdup(readable);
    }
    free(readable);
    facts->latest_layer = layer ? (size_t)(layer - facts->layers) : 0;
    return layer ? &layer->figures : NULL;
}

static double number_of(struct text text)
{
    return number_read(text.start, text.length, number_layout(text.start, text.length));
}

static void set_count(double *count, double value)
{
    if (value >= 1 && value < 1e15)
        *count = round(value);
}

static void set_device_type(struct facts *facts, struct text word)
{
    char *type = line_excerpt(word.start, word.length);
    for (char *letter = type; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (text_equal(type, "cpu") || text_equal(type, "gpu") || text_equal(type, "cuda"))
        replace_string(&facts->device_type, xstrdup(text_equal(type, "cpu") ? "cpu" : "gpu"));
    free(type);
}

static void set_setting(struct facts *facts, struct text key, struct text value)
{
    char *name = line_excerpt(key.start, key.length);
    char *text = line_excerpt(value.start, value.length);
    if (*name && !strchr(name, '=') &&
        (facts->settings.count < FACT_LIMIT || strlist_lookup(&facts->settings, name)))
        strlist_assign(&facts->settings, name, text);
    free(name);
    free(text);
}

static void add_warning(struct facts *facts, struct text words)
{
    char *warning = line_excerpt(words.start, words.length);
    if (facts->warnings.count < FACT_LIMIT && !strlist_contains(&facts->warnings, warning))
        strlist_add(&facts->warnings, warning);
    free(warning);
}

static void set_fact(struct facts *facts, enum field field, struct text text, double step)
{
    switch (field) {
    case FIELD_CARDS:
        set_count(&facts->cards, number_of(text));
        break;
    case FIELD_CARD_BATCH:
        set_count(&facts->card_batch, number_of(text));
        break;
    case FIELD_GLOBAL_BATCH:
        set_count(&facts->global_batch, number_of(text));
        break;
    case FIELD_SAMPLES_DONE:
        set_count(&facts->global_batch, step > 0 ? number_of(text) / step : NAN);
        break;
    case FIELD_STEP_TOKENS:
        set_count(&facts->step_tokens, number_of(text));
        break;
    case FIELD_EPOCH_SAMPLES:
        set_count(&facts->epoch_samples, number_of(text));
        break;
    case FIELD_SUMMED_STEPS:
        set_count(&facts->summed_steps, number_of(text));
        break;
    case FIELD_DEVICE_TYPE:
        set_device_type(facts, text);
        break;
    case FIELD_DEVICE_NAME:
        replace_string(&facts->device_name, line_excerpt(text.start, text.length));
        break;
    case FIELD_FRAME_VERSION:
        replace_string(&facts->frame_version, line_excerpt(text.start, text.length));
        break;
    case FIELD_FRAME_COMMIT:
        replace_string(&facts->frame_commit, line_excerpt(text.start, text.length));
        break;
    case FIELD_WARNING:
        add_warning(facts, text);
        break;
    default:
        break;
    }
}

static void note_rule(struct facts *facts, const struct rule *rule)
{
    for (size_t i = 0; rule->sets && i < rule->sets->count; i++)
        set_fact(facts, field_of_name(rule->sets->keys[i]->text), text_of(rule->sets->items[i]->text), NAN);
    if (rule->counts)
        figures_set(&facts->counts, text_of(rule->counts),
                    fmax(figures_get(&facts->counts, rule->counts), 0) + 1);
}

double facts_steps_in(const struct facts *facts, const struct rule *rule)
{
    if (!(rule->means & MEANS_SUM))
        return 1;
    return facts->summed_steps ? facts->summed_steps : NAN;
}

void facts_note(struct facts *facts, const struct match *match, const struct capture *captures,
                const char *text, double step)
{
    note_rule(facts, match->rule);
    struct figures *figures = &facts->metrics;
    struct text key = text_of("");
    for (size_t i = match->step_field_count; i < match->capture_count; i++) {
        const struct capture *capture = &captures[i];
        struct text found = { text + capture->start, capture->length };
        bool is_figure = capture->field == FIELD_VALUE || capture->field == FIELD_METRIC;
        if (capture->field == FIELD_LAYER)
            figures = layer_figures(facts, found,
                                    i + 1 < match->capture_count &&
                                        text_equal(captures[i + 1].name, "backward_ms"));
        else if (capture->field == FIELD_KEY)
            key = found;
        else if (capture->field == FIELD_SETTING)
            set_setting(facts, key, found);
        else if (is_figure && figures)
            figures_set(figures, capture->field == FIELD_VALUE ? key : text_of(capture->name),
                        number_read(found.start, found.length, capture->layout) /
                            facts_steps_in(facts, match->rule));
        else
            set_fact(facts, capture->field, found, step);
    }
}

void facts_start_launch(struct facts *facts)
{
    figures_free(&facts->metrics);
    facts->layers_stale = true;
}

void facts_free(struct facts *facts)
{
    free(facts->device_type);
    free(facts->device_name);
    free(facts->frame_version);
    free(facts->frame_commit);
    strlist_free(&facts->settings);
    strlist_free(&facts->warnings);
    figures_free(&facts->metrics);
    figures_free(&facts->counts);
    free_layers(facts);
}
