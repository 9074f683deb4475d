#include "tests/trainer/conformance.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

enum { STEPS = 3, LOSS_SCALE = 64 };

struct trial {
    struct fixture fixture;
    struct backend *backend;
    double tolerance;
    float *values;  /* the vector last read */
    size_t pending; /* gradients that the hook has not yet announced */
    bool ranges_adjoin;
    struct error *err;
};

static struct span whole(const struct trial *trial, enum vector vector)
{
    const struct graph *graph = &trial->fixture.graph;
    return (struct span){ 0,
                          vector == VECTOR_STATISTICS ? graph->statistics_length : graph->parameter_length };
}

static bool fetch(struct trial *trial, enum vector vector)
{
    return trial->backend->ops->read(trial->backend, vector, whole(trial, vector), trial->values, trial->err);
}

static bool send(struct trial *trial, enum vector vector)
{
    struct span range = whole(trial, vector);
    for (size_t i = 0; i < range.count; i++)
        trial->values[i] = (float)trial->fixture.reference.vectors[vector][i];
    return trial->backend->ops->write(trial->backend, vector, range, trial->values, trial->err);
}

static void note_range(void *context, struct span range)
{
    struct trial *trial = context;
    trial->ranges_adjoin &= range.offset + range.count == trial->pending;
    trial->pending = range.offset;
}

static bool trial_open(struct trial *trial, const struct subject *subject, const struct network_case *network,
                       struct error *err)
{
    *trial = (struct trial){ .tolerance = subject->tolerance, .ranges_adjoin = true, .err = err };
    fixture_open(&trial->fixture, network);
    const struct graph *graph = &trial->fixture.graph;
    struct backend_options options = subject->options;
    options.batch_size = network->batch_size;
    options.seed = CASE_SEED;
    options.hook = (struct gradient_hook){ note_range, trial };
    trial->values = xcalloc(graph->parameter_length, sizeof(float));
    trial->backend = subject->ops->create(graph, &options, err);
    return trial->backend && send(trial, VECTOR_PARAMETERS) && send(trial, VECTOR_STATISTICS);
}

static bool trial_close(struct trial *trial, bool ok)
{
    if (trial->backend)
        trial->backend->ops->destroy(trial->backend);
    free(trial->values);
    fixture_close(&trial->fixture);
    return ok || fail_within(trial->err, "case '%s'", trial->fixture.name);
}

static double mean_square(const double *values, struct span span)
{
    double sum = 0;
    for (size_t i = span.offset; i < span.offset + span.count; i++)
        sum += values[i] * values[i];
    return span.count ? sum / (double)span.count : 0;
}

/* A tensor that is zero in exact arithmetic (the bias before a batch norm) is judged on its vector's scale.
 */
static bool compare_span(const struct trial *trial, enum vector vector, struct span span, double scale)
{
    const double *expected = trial->fixture.reference.vectors[vector];
    double error = 0;
    for (size_t i = span.offset; i < span.offset + span.count; i++)
        error += pow(trial->values[i] / scale - expected[i], 2) / (double)span.count;
    double size = mean_square(expected, span);
    double relative = sqrt(error / (size > 1e-20 ? size : mean_square(expected, whole(trial, vector))));
    return !span.count || relative <= trial->tolerance ||
           fail(trial->err, "off by %.3g of its norm", relative);
}

static bool compare(struct trial *trial, enum vector vector, double scale)
{
    static const char *const names[] = { "parameters", "gradients", "statistics" };
    if (!fetch(trial, vector))
        return false;
    bool running = vector == VECTOR_STATISTICS;
    for (size_t i = trial->fixture.graph.layer_count; i-- > 0;) {
        const struct layer *layer = &trial->fixture.graph.layers[i];
        if (!compare_span(trial, vector, running ? layer->running_mean : layer->weights, scale) ||
            !compare_span(trial, vector, running ? layer->running_variance : layer->bias, scale))
            return fail_within(trial->err, "%s of %s", names[vector], layer->name);
    }
    return true;
}

static bool compare_outcome(struct trial *trial)
{
    struct outcome got;
    struct outcome expected = trial->fixture.reference.outcome;
    if (!trial->backend->ops->finish(trial->backend, &got, trial->err))
        return false;
    return (fabs(got.loss - expected.loss) <= trial->tolerance * fmax(1, expected.loss) &&
            got.correct == expected.correct && !got.skipped) ||
           fail(trial->err, "loss %.7g with %zu correct%s, expected %.7g with %zu", got.loss, got.correct,
                got.skipped ? " and no update" : "", expected.loss, expected.correct);
}

static bool take_step(struct trial *trial)
{
    struct backend *backend = trial->backend;
    struct update update = { trial->fixture.graph.optimizer.learning_rate, 1.0 / LOSS_SCALE, true };
    trial->pending = trial->fixture.graph.parameter_length;
    return backend->ops->compute_gradients(backend, &trial->fixture.batch, LOSS_SCALE, trial->err) &&
           backend->ops->update(backend, &update, trial->err);
}

/* The reference updates from the back end's gradients, which isolates the optimiser for a tight comparison.
 */
static bool check_update(struct trial *trial)
{
    struct reference *reference = &trial->fixture.reference;
    size_t length = trial->fixture.graph.parameter_length;
    for (size_t i = 0; i < length; i++)
        reference->vectors[VECTOR_GRADIENTS][i] = (double)trial->values[i] / LOSS_SCALE;
    reference_update(reference);
    if (!fetch(trial, VECTOR_PARAMETERS))
        return false;
    for (size_t i = 0; i < length; i++) {
        double *expected = &reference->vectors[VECTOR_PARAMETERS][i];
        if (!(fabs(trial->values[i] - *expected) <= 3e-7 * (0.1 + fabs(*expected))))
            return fail(trial->err, "parameter %zu became %.9g, expected %.9g", i, trial->values[i],
                        *expected);
        *expected = trial->values[i];
    }
    return true;
}

static bool check_step(struct trial *trial)
{
    struct fixture *fixture = &trial->fixture;
    reference_forward(&fixture->reference, &fixture->batch, true);
    reference_backward(&fixture->reference, &fixture->batch);
    if (!take_step(trial) || !compare_outcome(trial))
        return false;
    if (!trial->ranges_adjoin || trial->pending)
        return fail(trial->err, "the hook's ranges do not cover the gradients from the end down");
    return compare(trial, VECTOR_STATISTICS, 1) && compare(trial, VECTOR_GRADIENTS, LOSS_SCALE) &&
           check_update(trial);
}

static bool check_evaluation(struct trial *trial, size_t count)
{
    struct batch batch = trial->fixture.batch;
    batch.count = count;
    reference_forward(&trial->fixture.reference, &batch, false);
    return (trial->backend->ops->evaluate(trial->backend, &batch, trial->err) && compare_outcome(trial) &&
            compare(trial, VECTOR_STATISTICS, 1)) ||
           fail_within(trial->err, "evaluating %zu samples", count);
}

bool conforms_on_case(const struct subject *subject, const struct network_case *network, struct error *err)
{
    struct trial trial;
    bool ok = trial_open(&trial, subject, network, err);
    for (int step = 1; ok && step <= STEPS; step++) {
        ok = check_step(&trial) || fail_within(err, "step %d", step);
        if (step < STEPS)
            ok = ok && check_evaluation(&trial, (network->batch_size + step - 1) / step);
    }
    return trial_close(&trial, ok);
}

static bool check_overflow(struct trial *trial)
{
    struct backend *backend = trial->backend;
    struct update update = { 1, 1, true };
    struct outcome outcome;
    trial->tolerance = 0;
    return backend->ops->compute_gradients(backend, &trial->fixture.batch, INFINITY, trial->err) &&
           backend->ops->update(backend, &update, trial->err) &&
           backend->ops->finish(backend, &outcome, trial->err) &&
           (outcome.skipped || fail(trial->err, "an update with infinite gradients was not skipped")) &&
           compare(trial, VECTOR_PARAMETERS, 1);
}

static bool check_timing(struct trial *trial)
{
    const struct graph *graph = &trial->fixture.graph;
    struct layer_time *times = xcalloc(graph->layer_count, sizeof *times);
    struct outcome outcome;
    trial->backend->ops->time_layers(trial->backend, times);
    bool ok = take_step(trial) && trial->backend->ops->finish(trial->backend, &outcome, trial->err);
    trial->backend->ops->time_layers(trial->backend, NULL);
    for (size_t i = 0; ok && i < graph->layer_count; i++)
        if (graph->layers[i].type == LAYER_CONV || graph->layers[i].type == LAYER_LINEAR)
            ok = (times[i].forward_s > 0 && times[i].backward_s > 0 && !times[i].fused) ||
                 fail(trial->err, "%s has no time", graph->layers[i].name);
    ok = ok && (times[0].fused || fail(trial->err, "the input has a time that nothing measured"));
    free(times);
    return ok;
}

static bool train(struct trial *trial)
{
    struct outcome outcome;
    for (int step = 0; step < STEPS; step++)
        if (!take_step(trial) || !trial->backend->ops->finish(trial->backend, &outcome, trial->err))
            return false;
    return fetch(trial, VECTOR_PARAMETERS);
}

static bool check_repetition(const struct subject *subject, const struct network_case *network,
                             struct error *err)
{
    struct trial first;
    struct trial second;
    bool ok = trial_open(&first, subject, network, err) && train(&first);
    if (ok) {
        size_t bytes = first.fixture.graph.parameter_length * sizeof(float);
        ok = trial_open(&second, subject, network, err) && train(&second) &&
             (memcmp(first.values, second.values, bytes) == 0 || fail(err, "two runs differ"));
        trial_close(&second, true);
    }
    return trial_close(&first, ok);
}

static bool check_services(const struct subject *subject, const struct network_case *network,
                           struct error *err)
{
    struct trial trial;
    bool ok = trial_open(&trial, subject, network, err) && check_overflow(&trial) && check_timing(&trial);
    return trial_close(&trial, ok) && check_repetition(subject, network, err);
}

bool conforms(const struct subject *subject, struct error *err)
{
    for (const struct network_case *network = network_cases; network->name; network++)
        if (!conforms_on_case(subject, network, err) || !check_services(subject, network, err))
            return false;
    return true;
}
