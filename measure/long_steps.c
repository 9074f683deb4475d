#include "measure/long_steps.h"

/* Noise seldom makes a step so many times as long as the one before. */
static const double long_factor = 3;

/* People save or evaluate at round steps, which they also log. A stall by chance falls on a multiple of five
 * strides only one time in five, and is as likely in the steps that were not timed. */
static const double round_strides = 5;

enum excess long_steps_judge(struct long_steps *seen, const struct sample *sample, double steps,
                             double rate_before)
{
    /* A word such as "test" on every line marks nothing. */
    bool follows_evaluation = sample->after_evaluation && !seen->followed_evaluation;
    seen->followed_evaluation = sample->after_evaluation;
    if (!(long_factor * sample->rate < rate_before) || sample->data_seconds > sample->step_seconds / 2)
        return EXCESS_IN_EVERY_STEP;
    if (follows_evaluation)
        return EXCESS_OF_EVALUATION;
    bool is_round = fmod(sample->step, round_strides * steps) == 0;
    seen->at_round_steps += is_round;
    seen->elsewhere += !is_round;
    bool is_one_step = sample->kind->coverage == COVERS_SAMPLE && sample->kind->sample_steps <= 1;
    return is_one_step && is_round && seen->at_round_steps > seen->elsewhere ? EXCESS_ONCE
                                                                             : EXCESS_IN_EVERY_STEP;
}
