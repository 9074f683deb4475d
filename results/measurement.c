#include "results/measurement.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "results/log_view.h"

/* A loss that ends as nan explains a later exception or kill, but not a lack of memory or a crash. */
enum { NAN_WEIGHT = 7 };

static void write_readings(const struct log_view *view, cJSON *record)
{
    const struct rule *rule = view->selection.current ? view->selection.current->rule : NULL;
    struct readings found = { .first = NAN, .last = NAN, .mean = NAN };
    if (rule)
        found = tallies_combine(view->selection.tallies, view->selection.count);
    cJSON *readings = json_set(record, "readings", cJSON_CreateObject());
    json_set_number(readings, "count", (double)found.count);
    json_set_number(readings, "first", found.first);
    json_set_number(readings, "last", found.last);
    json_set_number(readings, "mean", found.mean);
    json_set_text(readings, "unit", rule ? found.unit->name : NULL);
    json_set_text(readings, "field", rule ? rule->field : NULL);
    json_set_text(readings, "scope", rule ? scope_names[rule->scope] : NULL);
    json_set_text(readings, "kind", rule ? coverage_names[rule->coverage] : NULL);
}

static struct steady_input input_of(const struct log_view *view)
{
    struct steady_input input = { .fixed_warmup = view->known->fixed_warmup, .warmup = view->known->warmup };
    if (view->series) {
        input.seconds = view->series->seconds;
        input.work = view->series->work;
        input.count = view->series->count;
    }
    return input;
}

struct steady_input measurement_steady_input(struct reader *reader, const struct run_knowledge *known)
{
    struct log_view view = log_view_of(reader, known);
    return input_of(&view);
}

void measurement_steps(struct reader *finished, const struct run_knowledge *known, struct step_series *series)
{
    struct log_view view = log_view_of(finished, known);
    const struct series *steps = view.series;
    for (size_t i = 0; steps && !steps->bare && i < steps->count; i++)
        step_series_add(series, steps->steps[i], view.factor * steps->work[i] / steps->seconds[i],
                        isfinite(steps->losses[i]) ? steps->losses[i] : NAN);
}

static const char *source_of(const struct log_view *view)
{
    static const char *const sources[] = { [STOPWATCH_OFF] = "readings",
                                           [STOPWATCH_MEAN] = "running_mean",
                                           [STOPWATCH_ELAPSED] = "elapsed_time",
                                           [STOPWATCH_STAMPS] = "time_stamps",
                                           [STOPWATCH_ARRIVALS] = "arrival_times" };
    const struct timeline *timeline = &view->selection.current->timeline;
    return sources[view->series == &timeline->printed ? STOPWATCH_OFF : timeline->watch.source];
}

static void write_stalls(cJSON *steady, const struct stalls *found, bool timed)
{
    cJSON *stalls = json_child(steady, "stalls");
    json_set_number(stalls, "count", (double)found->count);
    json_set_number(stalls, "period", found->period);
    json_set_number(stalls, "seconds", timed ? found->seconds : NAN);
    json_set_number(stalls, "share", found->share);
}

/* Twelve digits keep all that was measured, and spare the reader a speed of 45.199999999999996. */
static double tidy(double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.12g", value);
    return strtod(text, NULL);
}

static void write_steady(const struct log_view *view, cJSON *record)
{
    struct steady_input input = input_of(view);
    struct steady found = input.count ? steady_estimate(&input) : (struct steady){ .value = NAN };
    json_set(record, "steady", NULL);
    if (!input.count || !isfinite(found.value * view->factor))
        return;

    const struct timeline *timeline = &view->selection.current->timeline;
    cJSON *steady = json_child(record, "steady");
    json_set_number(steady, "value", tidy(found.value * view->factor));
    json_set_number(steady, "low", tidy(found.low * view->factor));
    json_set_number(steady, "high", tidy(found.high * view->factor));
    json_set_text(steady, "unit", unit_of_rate(view->work)->name);
    json_set_number(steady, "warmup", (double)found.warmup);
    json_set(steady, "settled", found.shape == STEADY_TOO_FEW ? NULL : cJSON_CreateBool(found.settled));
    json_set_text(steady, "scope", scope_names[view->per_card ? SCOPE_PER_CARD : SCOPE_GLOBAL]);
    json_set_number(steady, "cards", view->cards ? view->cards : NAN);
    json_set_number(steady, "count", (double)input.count);
    json_set_text(steady, "source", source_of(view));
    if (found.stalls.count)
        write_stalls(steady, &found.stalls, timeline->timed);

    if (found.stalls.count && !timeline->timed) {
        record_warn(
            record,
            "periodic stalls, one every %.0f readings, take %.1f%% of the time and count in the speed",
            found.stalls.period, 100 * found.stalls.share);
        found.stalls.count = 0; /* the usual sentence would give their seconds, which are not known */
    }

    struct strlist warnings = { 0 };
    steady_warnings(&found, &warnings);
    for (size_t i = 0; i < warnings.count; i++)
        record_warn(record, "%s", warnings.items[i]);
    strlist_free(&warnings);

    double wait = timeline_data_wait(timeline, found.warmup * timeline->steps / input.count);
    if (!isnan(wait))
        json_set_number(json_child(record, "resources"), "data_wait_share", tidy(wait));
}

static void write_last_step(const struct log_view *view, cJSON *record)
{
    const struct loss *loss = view->findings ? findings_loss(view->findings) : NULL;
    json_set_number(record, "last_loss", loss && loss->order ? loss->value : NAN);
    if (loss && loss->order && *loss->text)
        json_set_text(record, "convergence_value", loss->text);
    const struct tally *tally = view->selection.current;
    json_set_number(record, "last_step", tally && tally->timeline.steps ? tally->timeline.step : NAN);
}

static bool explain_no_steady(const struct log_view *view, struct error *err)
{
    const struct reader *reader = view->reader;
    if (view->series && view->series->count)
        return fail(err, "the warm-up takes all %zu steps of the log; lower --skip_steps",
                    view->series->count);
    if (view->series)
        return fail(err, "none of the log's %zu speeds is above zero", view->selection.readings);
    if (view->untimed && view->untimed->timeline.watch.lines.by_arrival)
        return fail(err, "the step lines have no speed, and came too briefly or all at once to be timed; "
                         "train for longer, flush each line, or print a field such as 123.4 samples/s");
    if (view->untimed)
        return fail(err,
                    "no line has a speed in a known format, and no time stamps time the steps; start the job "
                    "with `benchmark_train run`, which times its lines, or describe a speed with --pattern");
    if (!reader->opening.length)
        return fail(err, "the log is empty");
    if (view->findings && reader->set->forced)
        return fail(err, "no line has a speed as format %s describes it", view->findings->format->name);
    if (view->findings)
        return fail(err, "the log is in format %s, but no training step with a speed was printed",
                    view->findings->format->name);
    return fail(err, "no line has a speed in a known format; print lines such as 'step 12 loss 2.3' or "
                     "'123.4 samples/s', or describe yours with --pattern");
}

static bool write_steady_ips(const struct log_view *view, cJSON *record, struct error *err)
{
    double value = json_number(record, "steady.value");
    if (isnan(value))
        return explain_no_steady(view, err);
    json_set_number(record, "ips", value);
    json_set_text(record, "speed_unit", unit_of_rate(view->work)->name);
    json_set_text(record, "ips_method",
                  view->per_card
                      ? "steady.value: work / time after warm-up, per card (their number is unknown)"
                      : "steady.value: work / time after warm-up");
    return true;
}

static bool write_analysed_ips(const struct log_view *view, cJSON *record, struct error *err)
{
    const struct run_knowledge *known = view->known;
    long cards = known->cards ? known->cards : known->named_cards ? known->named_cards : 1;
    struct analysis analysis;
    bool ok = analyser_result(known->analyser, known->batch_size, cards, &analysis, err);
    json_set_number(record, "ips", analysis.ips);
    json_set_text(record, "speed_unit", analysis.unit);
    json_set_text(record, "ips_method", ok ? analysis.method : NULL);
    json_set_text(record, "convergence_key", analysis.convergence_key);
    if (analysis.convergence_value)
        json_set_text(record, "convergence_value", analysis.convergence_value);
    else
        json_set_number(record, "convergence_value", 0);
    return ok;
}

static bool write_failure(const struct log_view *view, cJSON *record)
{
    const struct reader *reader = view->reader;
    const struct failure *failure = &reader->failure;
    const struct loss *loss = view->findings ? findings_loss(view->findings) : NULL;
    bool diverged = loss && loss->order && loss->order >= reader->launch_order && !isfinite(loss->value);
    char *text = NULL;
    if (diverged && (!failure->cause || failure->weight <= NAN_WEIGHT)) {
        text = xformat("the loss is %s from this line to the end", isnan(loss->value) ? "nan" : "infinite");
        record_fail(record, "nan", reader_line_number(reader, loss->bad_since), text);
    } else if (failure->cause) {
        text = line_excerpt(failure->quote.text.data, failure->quote.text.length);
        record_fail(record, failure->cause, reader_line_number(reader, failure->quote.position), text);
    }
    bool failed = text != NULL;
    free(text);
    return failed;
}

void measurement_fill(cJSON *record, struct reader *finished, const struct run_knowledge *known)
{
    struct log_view view = log_view_of(finished, known);
    json_set_text(record, "format", view.findings ? view.findings->format->name : "unknown");
    write_readings(&view, record);
    write_last_step(&view, record);
    log_view_write_facts(&view, record);
    log_view_write_doubts(&view, record);
    write_steady(&view, record);

    struct error why;
    bool measured =
        known->analyser ? write_analysed_ips(&view, record, &why) : write_steady_ips(&view, record, &why);
    if (!write_failure(&view, record) && !measured)
        record_fail(record, "no_readings", 0, why.message);
    if (record_failed(record))
        json_set_number(record, "ips", 0);
}

size_t measurement_fill_layers(cJSON *record, const struct reader *finished)
{
    return log_view_write_layers(finished, record);
}
