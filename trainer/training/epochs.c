#include "trainer/training/epochs.h"

#include <stdio.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "trainer/log.h"

static const char *const part_names[] = {
    [PART_TRAIN] = "train", [PART_VALIDATION] = "validation", [PART_TEST] = "test"
};

static void add_outcome(struct score *score, struct outcome outcome, size_t count)
{
    score->loss += outcome.loss * (double)count;
    score->correct += (double)outcome.correct;
    score->count += (double)count;
}

void epoch_add_step(struct epoch *epoch, const struct training *training, const struct step_report *report)
{
    add_outcome(&epoch->train, report->outcome,
                training->options.batch_size * (size_t)training->job.ranks.count);
    epoch->seconds += report->batch_s;
}

/* The ranks take batches in turn. */
static bool score_own_batches(struct training *training, struct samples samples, struct score *score,
                              struct error *err)
{
    struct backend *backend = training->backend;
    size_t size = training->options.batch_size;
    size_t stride = size * (size_t)training->job.ranks.count;
    for (size_t at = size * (size_t)training->job.ranks.rank; at < samples.count; at += stride) {
        struct samples piece = { samples.dataset, samples.first + at,
                                 samples.count - at < size ? samples.count - at : size };
        const struct batch *batch = loader_read(&training->loader, piece, err);
        struct outcome outcome;
        if (!batch || !backend->ops->evaluate(backend, batch, err) ||
            !backend->ops->finish(backend, &outcome, err))
            return false;
        add_outcome(score, outcome, piece.count);
    }
    return true;
}

static bool evaluate(struct training *training, struct samples samples, struct score *score,
                     struct error *err)
{
    const struct ranks *ranks = &training->job.ranks;
    struct score mine = { 0 };
    struct score *all = xcalloc((size_t)ranks->count, sizeof *all);
    bool ok = score_own_batches(training, samples, &mine, err) && ranks->gather(&mine, sizeof mine, all, err);
    for (int i = 0; i < ranks->count; i++) {
        score->loss += all[i].loss;
        score->correct += all[i].correct;
        score->count += all[i].count;
    }
    free(all);
    return ok;
}

static void print_scores(const struct epoch *epoch, const struct score *scores)
{
    struct buf line = { 0 };
    buf_printf(&line, "[Eval][Epoch %ld/%ld] time: %.3fs", epoch->number, epoch->total, epoch->seconds);
    for (size_t part = 0; part < PART_COUNT; part++) {
        const struct score *score = &scores[part];
        if (score->count > 0)
            buf_printf(&line, ", %s_loss: %.6f, %s_accuracy: %.6f", part_names[part],
                       score->loss / score->count, part_names[part], score->correct / score->count);
    }
    puts(line.data);

    log_metric("epoch_seconds", epoch->seconds);
    for (size_t part = 0; part < PART_COUNT; part++) {
        const struct score *score = &scores[part];
        if (score->count == 0)
            continue;
        char name[32];
        snprintf(name, sizeof name, "%s_loss", part_names[part]);
        log_metric(name, score->loss / score->count);
        snprintf(name, sizeof name, "%s_accuracy", part_names[part]);
        log_metric(name, score->correct / score->count);
    }
    buf_free(&line);
}

bool epoch_finish(struct epoch *epoch, struct training *training, struct error *err)
{
    struct score scores[PART_COUNT] = { [PART_TRAIN] = epoch->train };
    for (size_t part = PART_VALIDATION; part < PART_COUNT; part++)
        if (!evaluate(training, training->data.parts[part], &scores[part], err))
            return false;
    print_scores(epoch, scores);
    *epoch = (struct epoch){ epoch->number + 1, epoch->total };
    return true;
}
