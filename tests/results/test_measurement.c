/* Samples that come from no log, as any source may give them. */
#include <math.h>

#include "measure/measurement.h"
#include "tests/support/expect.h"

/* Four steps a second, from a date on. Each rank reports each step. */
static struct measurement measure_counted_steps(struct sizes stated, struct run_knowledge known)
{
    static const struct sample_kind kind = { .coverage = COVERS_COUNT, .scope = SCOPE_GLOBAL };
    struct timeline timeline = { &kind, WORK_STEPS, .keeps_steps = true };
    for (int step = 1; step <= 100; step++) {
        for (int rank = 0; rank < 2; rank++) {
            struct sample sample = sample_blank(&kind, unit_of_rate(WORK_STEPS));
            sample.time = 1798761590 + 0.25 * step;
            sample.step = step;
            sample.total_steps = 100;
            sample.rank = rank;
            sample.loss = 1.0 / step;
            timeline_add(&timeline, &sample);
        }
    }
    timeline_finish(&timeline);
    struct measurement measurement =
        measurement_of((struct evidence){ .facts.sizes = stated }, &timeline, &known);
    timeline_free(&timeline);
    return measurement;
}

Test(measurement, outlives_its_timeline)
{
    struct measurement found = measure_counted_steps((struct sizes){ 0 }, (struct run_knowledge){ 0 });
    cr_expect(found.speed.interval.value == 4 && found.speed.unit == unit_of_rate(WORK_STEPS));
    cr_expect(found.last_step == 100 && found.timing == TIMED_BY_STAMPS && !found.evidence.failure.cause);
    cr_assert_eq(found.steps.count, found.laps);
    cr_expect_eq(found.steps.points[0].loss, 1 / found.steps.points[0].step);
    measurement_free(&found);
}

Test(measurement, a_batch_without_cards_gives_the_speed_of_one_card)
{
    struct measurement found =
        measure_counted_steps((struct sizes){ 0 }, (struct run_knowledge){ .batch_size = 8 });
    cr_expect(found.speed.interval.value == 32 && found.speed.scope == SCOPE_PER_CARD &&
              isnan(found.speed.cards));
    measurement_free(&found);
}

Test(measurement, the_batch_that_the_job_states_beats_the_claimed_one)
{
    struct measurement found = measure_counted_steps((struct sizes){ .global_batch = 64 },
                                                     (struct run_knowledge){ .batch_size = 8, .cards = 2 });
    cr_expect(found.speed.interval.value == 256 && found.speed.scope == SCOPE_GLOBAL &&
              found.speed.cards == 2);
    cr_assert_eq(found.evidence.facts.speed_warnings.count, 1);
    expect_contains(found.evidence.facts.speed_warnings.items[0],
                    "a step has 64 samples over all cards, not 16");
    measurement_free(&found);
}
