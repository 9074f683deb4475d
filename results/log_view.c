#include "results/log_view.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

/* A second framework in the log, such as the trainer that prints Caffe's lines, lends its facts too. */
static void find_sources(struct log_view *view)
{
    const struct reader *reader = view->reader;
    view->sources[view->source_count++] = &reader->findings[0].facts;
    for (size_t i = 1; i < reader->set->format_count && view->source_count + 1 < COUNT_OF(view->sources); i++)
        if (&reader->findings[i] != view->findings && quote_is_set(&reader->findings[i].signature))
            view->sources[view->source_count++] = &reader->findings[i].facts;
    if (view->findings)
        view->sources[view->source_count++] = &view->findings->facts;
}

static double stated(const struct log_view *view, size_t offset)
{
    double value = 0;
    for (size_t i = view->source_count; !value && i--;)
        memcpy(&value, (const char *)view->sources[i] + offset, sizeof value);
    return value;
}

#define STATED(view, fact) stated(view, offsetof(struct facts, fact))

static void count_in(struct log_view *view, enum work work, double factor, bool per_card)
{
    view->work = work;
    view->per_card = per_card && !view->cards;
    view->factor = per_card && view->cards ? factor * view->cards : factor;
}

/* A batch that the log states for all cards comes first: it includes gradient accumulation. */
static void choose_unit(struct log_view *view, struct tally *tally)
{
    enum work work = tally->unit->work;
    bool per_card = tally->rule->scope == SCOPE_PER_CARD;
    double card_batch = view->known->batch_size ? (double)view->known->batch_size : STATED(view, card_batch);
    double epoch_samples =
        view->known->samples_per_epoch ? view->known->samples_per_epoch : STATED(view, epoch_samples);
    count_in(view, work, 1, per_card && (work == WORK_SAMPLES || work == WORK_TOKENS));
    if (work == WORK_SAMPLES && per_card)
        timeline_set_batch(&tally->timeline, card_batch);
    else if (work == WORK_SAMPLES)
        timeline_set_batch(&tally->timeline,
                           view->stated_batch ? view->stated_batch : card_batch * view->cards);
    else if (work == WORK_TOKENS && !per_card)
        timeline_set_batch(&tally->timeline, STATED(view, step_tokens));
    else if (work == WORK_EPOCHS && epoch_samples)
        count_in(view, WORK_SAMPLES, epoch_samples, false);
    else if (work == WORK_STEPS && view->stated_batch)
        count_in(view, WORK_SAMPLES, view->stated_batch, false);
    else if (work == WORK_STEPS && card_batch)
        count_in(view, WORK_SAMPLES, card_batch, true);
    else if (work == WORK_STEPS && epoch_samples && tally->rule->per_epoch && tally->total_steps > 0)
        count_in(view, WORK_SAMPLES, epoch_samples / tally->total_steps, false);
    else if (work == WORK_STEPS && STATED(view, step_tokens))
        count_in(view, WORK_TOKENS, STATED(view, step_tokens), false);
}

/* Counted lines that no clock timed are no readings, and as a guess they are no format either. */
static void choose_findings(struct log_view *view)
{
    view->findings = reader_choice(view->reader);
    if (view->findings)
        view->selection = findings_select(view->findings);
    const struct tally *tally = view->selection.current;
    if (!tally || tally->rule->coverage != COVERS_COUNT ||
        timeline_series(&tally->timeline, tally->rule)->count)
        return;
    view->untimed = tally;
    view->selection = (struct selection){ .count = 0 };
    if (view->findings->format->guess)
        view->findings = NULL;
}

struct log_view log_view_of(struct reader *reader, const struct run_knowledge *known)
{
    struct log_view view = { .reader = reader, .known = known };
    choose_findings(&view);
    find_sources(&view);
    view.stated_cards = STATED(&view, cards);
    view.stated_batch = STATED(&view, global_batch);
    view.cards = known->cards        ? (double)known->cards
                 : view.stated_cards ? view.stated_cards
                                     : (double)known->named_cards;

    struct tally *tally = view.selection.current;
    if (tally) {
        choose_unit(&view, tally);
        view.series = timeline_series(&tally->timeline, tally->rule);
    }
    return view;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct figure *)left)->name, ((const struct figure *)right)->name);
}

/* By name, since the order in which they were first noted depends on where the stream was split. */
static void write_figures(cJSON *object, const struct figures *figures)
{
    struct figure sorted[FACT_LIMIT] = { { 0 } };
    for (size_t i = 0; i < figures->count; i++)
        sorted[i] = figures->items[i];
    qsort(sorted, figures->count, sizeof *sorted, by_name);
    for (size_t i = 0; i < figures->count; i++)
        if (strcmp(sorted[i].name, "name") != 0)
            json_set_number(object, sorted[i].name, sorted[i].value);
}

static void write_counts(cJSON *metrics, const struct findings *findings)
{
    for (size_t i = 0; i < findings->format->rule_count; i++) {
        const char *name = findings->format->rules[i].counts;
        if (name)
            json_set_number(metrics, name, fmax(figures_get(&findings->facts.counts, name), 0));
    }
}

size_t log_view_write_layers(const struct reader *reader, cJSON *record)
{
    const struct findings *chosen = reader_choice(reader);
    const struct facts *facts = chosen ? &chosen->facts : NULL;
    for (size_t i = 0; (!facts || !facts->layer_count) && i < reader->set->format_count; i++)
        facts = &reader->findings[i].facts;
    cJSON *layers = json_set(record, "layers", cJSON_CreateArray());
    size_t count = facts ? facts->layer_count : 0;
    for (size_t i = 0; i < count; i++) {
        cJSON *layer = cJSON_CreateObject();
        json_set_text(layer, "name", facts->layers[i].name);
        json_set_number(layer, "forward_ms", NAN);
        json_set_number(layer, "backward_ms", NAN);
        write_figures(layer, &facts->layers[i].figures);
        cJSON_AddItemToArray(layers, layer);
    }
    return count;
}

static cJSON *device_of(cJSON *record)
{
    static const char *const members[] = { "type", "name", "count" };
    cJSON *device = json_child(record, "device");
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (!json_get(device, members[i]))
            json_set(device, members[i], NULL);
    return device;
}

static void write_source(const struct facts *facts, cJSON *record)
{
    if (facts->device_type)
        json_set_text(device_of(record), "type", facts->device_type);
    if (facts->device_name)
        json_set_text(device_of(record), "name", facts->device_name);
    if (facts->cards)
        json_set_number(device_of(record), "count", facts->cards);
    if (facts->frame_version)
        json_set_text(record, "frame_version", facts->frame_version);
    if (facts->frame_commit)
        json_set_text(record, "frame_commit", facts->frame_commit);
    for (size_t i = 0; i < facts->settings.count; i++) {
        const char *pair = facts->settings.items[i];
        char *name = xstrndup(pair, strcspn(pair, "="));
        json_set_text(json_child(json_child(record, "environment"), "settings"), name,
                      pair + strlen(name) + 1);
        free(name);
    }
    for (size_t i = 0; i < facts->warnings.count; i++)
        record_warn(record, "%s", facts->warnings.items[i]);
    write_figures(json_child(record, "metrics"), &facts->metrics);
}

void log_view_write_facts(const struct log_view *view, cJSON *record)
{
    for (size_t i = 0; i < view->source_count; i++)
        write_source(view->sources[i], record);
    if (view->findings)
        write_counts(json_child(record, "metrics"), view->findings);
    if (!cJSON_GetArraySize(json_get(record, "layers")))
        log_view_write_layers(view->reader, record);
}
