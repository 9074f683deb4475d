#include "results/meter.h"

#include "base/clock.h"
#include "base/memory.h"
#include "parsers/files/saved_source.h"
#include "parsers/probe/probe_source.h"
#include "results/counted.h"
#include "results/log_name.h"
#include "results/record.h"

static void feed_analyser(void *analyser, const char *bytes, size_t length)
{
    analyser_feed(analyser, bytes, length);
}

struct meter meter_open(const struct source_type *type, struct source_settings settings,
                        const struct analyser_settings *analyser, struct run_knowledge known)
{
    if (analyser) {
        settings.named_field = analyser->keyword;
        settings.copy = feed_analyser;
        settings.copy_context = analyser_new(analyser);
    }
    void *source = type->open(&settings);
    return (struct meter){ type, source, settings.copy_context, known };
}

bool meter_read_file(struct meter *meter, const char *path, struct run_labels *labels, struct error *err)
{
    log_name_labels(path, labels);
    meter->known.batch_size = labels->batch_size =
        meter->known.batch_size ? meter->known.batch_size : labels->batch_size;
    meter->known.named_cards = device_num_cards(labels->device_num);
    return saved_source_read(meter->source, path, err);
}

struct training_progress meter_progress(struct meter *meter)
{
    struct training_progress log = meter->type->progress(meter->source);
    if (log.readings != meter->readings)
        meter->last_reading_at = clock_monotonic();
    meter->readings = log.readings;
    return meter->probe ? counted_progress(meter, log) : log;
}

/* With the analyser it is its readings that must suffice, and not the source's. */
static void analyse(const struct meter *meter, struct run_result *result)
{
    const struct run_knowledge *known = &meter->known;
    long cards = known->cards ? known->cards : known->named_cards ? known->named_cards : 1;
    struct error why;
    analyser_finish(meter->analyser);
    bool ok = analyser_result(meter->analyser, known->batch_size, cards, &result->analysis, &why);
    if (!result->failure.cause || result->failure.cause == CAUSE_NO_READINGS)
        failure_set(&result->failure, ok ? CAUSE_NONE : CAUSE_NO_READINGS, 0,
                    ok ? NULL : xstrdup(why.message));
}

void meter_finish(struct meter *meter, struct run_result *result)
{
    struct timeline *timeline;
    struct evidence evidence = meter->type->finish(meter->source, &timeline);
    if (evidence.failure_is_doubtful && meter->cut_off)
        failure_set(&evidence.failure, CAUSE_NONE, 0, NULL);
    result->measured = true;
    result->measurement = measurement_of(evidence, timeline, &meter->known);
    if (meter->probe)
        counted_join(meter, result);

    const struct failure *failure = &result->measurement.evidence.failure;
    failure_set(&result->failure, failure->cause, failure->line, copy_optional(failure->text));
    if (meter->analyser)
        analyse(meter, result);
    if (result->failure.cause == CAUSE_NO_READINGS)
        meter->type->show_nearest(meter->source, &result->nearest_lines);

    const struct facts *facts = &result->measurement.evidence.facts;
    result->frame_version = facts->frame_version ? facts->frame_version : result->frame_version;
    result->frame_commit = facts->frame_commit ? facts->frame_commit : result->frame_commit;
    result->device.type = facts->device_type;
    result->device.name = facts->device_name;
    result->device.count = facts->sizes.cards;
    strlist_extend(&result->warnings, &facts->warnings);
    strlist_extend(&result->warnings, &facts->speed_warnings);
}

void meter_close(struct meter *meter)
{
    meter->type->close(meter->source);
    if (meter->probe)
        probe_source.close(meter->probe);
    analyser_free(meter->analyser);
}

cJSON *record_of_file(const char *path, struct format_set *formats, struct error *err)
{
    struct meter meter =
        meter_open(&saved_source, (struct source_settings){ formats }, NULL, (struct run_knowledge){ 0 });
    struct run_labels labels = { 0 };
    struct run_result result = run_result_new(&labels);
    cJSON *record = NULL;
    if (meter_read_file(&meter, path, &labels, err)) {
        meter_finish(&meter, &result);
        record = record_of(&result);
    }
    run_result_free(&result);
    run_labels_free(&labels);
    meter_close(&meter);
    return record;
}
