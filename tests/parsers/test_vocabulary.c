#include <criterion/criterion.h>
#include <string.h>

#include "base/memory.h"
#include "parsers/rows/row.h"
#include "parsers/size_names.h"

static struct vocabulary *vocabulary;

static void load(void)
{
    struct error err;
    vocabulary = vocabulary_load(&err);
    cr_assert_not_null(vocabulary, "%s", err.message);
}

static void unload(void)
{
    vocabulary_free(vocabulary);
}

TestSuite(vocabulary, .init = load, .fini = unload);

static struct term term_of(const char *name)
{
    return vocabulary_term(vocabulary, name, strlen(name));
}

Test(vocabulary, gives_names_their_roles)
{
    static const struct {
        enum role role;
        const char *names[12];
    } cases[] = {
        { ROLE_STEP,
          { "globalStep", "trainer/global_step", "completed step", "Training Iteration",
            "time/iterations" } },
        { ROLE_LOSS,
          { "Loss/train", "train_loss_step", "reduced_train_loss", "data/train.loss", "lm loss",
            "Avg Loss" } },
        { ROLE_RATE,
          { "tokens_per_sec", "Tokens/s/device", "speed (img/s)", "perf/samples_sec", "steps/min", "it/s" } },
        { ROLE_STEP_TIME,
          { "train_step_timing in s", "elapsed time per iteration (ms)", "sec/batch", "step_ms",
            "time/step" } },
        { ROLE_EPOCH_TIME, { "train_epoch_time_sec", "This epoch took", "s/epoch", "epoch_seconds" } },
        { ROLE_CARD_BATCH, { "per_device_train_batch_size", "batch size per GPU", "micro_batch_size" } },
        { ROLE_GLOBAL_BATCH, { "Total train batch size", "global_batch_size", "effective batch size" } },
        { ROLE_TFLOPS, { "throughput per GPU (TFLOP/s/GPU)", "TFLOPs" } },
        { ROLE_NONE,
          { "loss_scale", "best loss", "remaining_time", "warmup_steps", "steps per epoch", "accuracy/epoch",
            "eta_seconds", "timing_s/gen", "learning rate decay", "MB/s", "forward_time" } },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (const char *const *name = cases[i].names; *name; name++)
            cr_expect_eq(term_of(*name).role, cases[i].role, "%s has role %d", *name, term_of(*name).role);
}

static bool may_state_size(const struct size_names *names, const char *text)
{
    return size_names_have_literal(names, text, strlen(text)) && size_names_occur(names, text, strlen(text));
}

Test(vocabulary, no_name_of_a_size_is_passed_over)
{
    struct size_names names = size_names_of(vocabulary);
    enum role role;
    const char *name;
    for (size_t i = 0; (name = vocabulary_entry(vocabulary, i, &role)); i++)
        cr_expect(!role_is_size(role) || may_state_size(&names, name), "%s", name);
    static const char *const spellings[] = { "globalBatchSize", "Num GPUs", "nGPUs", "WORLD_SIZE",
                                             "Tokens/step" };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        cr_expect(may_state_size(&names, spellings[i]), "%s", spellings[i]);
    cr_expect(!may_state_size(&names, "step 5 loss 2.0 grad_norm 1.0 batch_cost 0.5 samples/s 64"));
    size_names_free(&names);
}

Test(vocabulary, reads_units_scopes_and_phases)
{
    struct term rate = term_of("eval/tokens_per_gpu_per_min");
    cr_expect(rate.work == WORK_TOKENS && rate.scale == 1.0 / 60 && rate.scope == SCOPE_PER_CARD);
    cr_expect_eq(rate.phase, PHASE_EVALUATION);
    cr_expect_eq(term_of("iter time (ms)").scale, 1e-3);
    cr_expect_eq(term_of("iter time").scale, 0);
    cr_expect_eq(term_of("train/box_loss").doubt, DOUBT_PART);
}

Test(vocabulary, values_in_their_usual_spellings)
{
    static const struct {
        const char *text;
        double value, total;
    } cases[] = {
        { "1,200", 1200 }, { "12.5k", 12500 },   { "5 of 100", 5, 100 },      { "5/ 100", 5, 100 },
        { "250ms", 0.25 }, { "1h 2m 3s", 3723 }, { "1 day, 2:03:04", 93784 }, { "-1.5e-3", -0.0015 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cell cell = { 0 };
        size_t length = strlen(cases[i].text);
        cr_expect_eq(cell_read(cases[i].text, cases[i].text + length, true, &cell), length, "%s",
                     cases[i].text);
        cr_expect(cell.value == cases[i].value && cell.total == cases[i].total, "%s", cases[i].text);
    }
    static const char *const others[] = { "127.0.0.1", "12,5", "info", "-" };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        cr_expect_eq(cell_read(others[i], strchr(others[i], '\0'), true, &(struct cell){ 0 }), 0, "%s",
                     others[i]);
}
