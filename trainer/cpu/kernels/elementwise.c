/* Loops over plain arrays. */
#include <math.h>

#include "trainer/cpu/kernels/vector.h"
#include "trainer/dropout.h"

void KERNEL(add_scaled)(float *sum, const float *term, float factor, size_t count)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        sum[i] += factor * term[i];
}

void KERNEL(drop)(float *values, size_t count, uint32_t position, uint32_t key, double rate)
{
    uint32_t threshold = dropout_threshold(rate);
    float scale = (float)(1 / (1 - rate));
    uvec spread = { 0 };
    for (uint32_t i = 0; i < LANES; i++)
        spread[i] = (position + i) * DROPOUT_STRIDE;
    for (size_t i = 0; i < count; i += LANES, spread += LANES * DROPOUT_STRIDE) {
        uvec bits = spread ^ key;
        store(values + i, keep(DROPOUT_MIX(bits) >= threshold, load(values + i) * scale));
    }
}

/* sums[c] = start + factor * the sum of padded[c .. c + size). */
static void sum_windows(const float *padded, size_t size, float start, float factor, float *sums,
                        size_t count)
{
#pragma omp simd
    for (size_t c = 0; c < count; c++)
        sums[c] = start;
    for (size_t i = 0; i < size; i++)
        KERNEL(add_scaled)(sums, padded + i, factor, count);
}

/* The usual exponent, 0.75, needs only square roots, which have vector instructions where powf has none. */
static void raise_to_minus(const float *bases, float exponent, float *powers, size_t count)
{
    if (exponent != 0.75F) {
        for (size_t c = 0; c < count; c++)
            powers[c] = powf(bases[c], -exponent);
        return;
    }
#pragma omp simd
    for (size_t c = 0; c < count; c++)
        powers[c] = 1 / sqrtf(bases[c] * sqrtf(bases[c]));
}

void KERNEL(normalize_response)(const struct layer *layer, float *values, float *gradients, float *work)
{
    size_t count = layer->shape.channels;
    size_t size = layer->lrn.size;
    float alpha = (float)(layer->lrn.alpha / (double)size);
    float *terms = work + size / 2; /* with zeros on both sides */
    float *sums = work + count + size;
    float *powers = sums + count;
    for (size_t i = 0; i < size / 2; i++)
        work[i] = terms[count + i] = 0;
#pragma omp simd
    for (size_t c = 0; c < count; c++)
        terms[c] = values[c] * values[c];
    sum_windows(work, size, (float)layer->lrn.k, alpha, sums, count);
    raise_to_minus(sums, (float)layer->lrn.beta, powers, count);
    if (!gradients) {
#pragma omp simd
        for (size_t c = 0; c < count; c++)
            values[c] *= powers[c];
        return;
    }
#pragma omp simd
    for (size_t c = 0; c < count; c++)
        terms[c] = gradients[c] * values[c] * powers[c] / sums[c];
    sum_windows(work, size, 0, -2 * alpha * (float)layer->lrn.beta, sums, count);
#pragma omp simd
    for (size_t c = 0; c < count; c++)
        gradients[c] = gradients[c] * powers[c] + values[c] * sums[c];
}

static void descend_sgd(struct descent d)
{
    float decay = (float)d.rule->weight_decay;
    float momentum = (float)d.rule->momentum;
    float *velocity = d.moments[0];
#pragma omp simd
    for (size_t i = 0; i < d.count; i++) {
        velocity[i] = momentum * velocity[i] + (d.gradient_scale * d.gradients[i] + decay * d.weights[i]);
        d.weights[i] -= d.rate * velocity[i];
    }
}

static void descend_adam(struct descent d)
{
    float decay = (float)d.rule->weight_decay;
    float epsilon = (float)d.rule->epsilon;
    float mean_pace = (float)(1 - d.rule->beta1);
    float variance_pace = (float)(1 - d.rule->beta2);
    float *mean = d.moments[0];
    float *variance = d.moments[1];
#pragma omp simd
    for (size_t i = 0; i < d.count; i++) {
        float gradient = d.gradient_scale * d.gradients[i] + decay * d.weights[i];
        mean[i] += mean_pace * (gradient - mean[i]);
        variance[i] += variance_pace * (gradient * gradient - variance[i]);
        d.weights[i] -= d.rate * mean[i] / (sqrtf(variance[i] * d.variance_scale) + epsilon);
    }
}

void KERNEL(descend)(const struct descent *descent)
{
    (descent->rule->type == OPTIMIZER_ADAM ? descend_adam : descend_sgd)(*descent);
}

bool KERNEL(all_finite)(const float *values, size_t count)
{
    int bad = 0;
#pragma omp simd reduction(| : bad)
    for (size_t i = 0; i < count; i++)
        bad |= !(fabsf(values[i]) < INFINITY);
    return !bad;
}

typedef double dvec __attribute__((vector_size(sizeof(vec))));

/* The volatile seed and result keep the compiler from working the sums out or dropping them. */
TEMPLATE void spin(size_t rounds, bool in_double)
{
    volatile float seed = 0.5F;
    vec half = splat(seed);
    dvec double_half = (double)seed - (dvec){ 0 };
    vec chains[TILE_ROWS][PANEL_VECTORS];
    unrolled_for (size_t i = 0; i < TILE_ROWS; i++)
        unrolled_for (size_t j = 0; j < PANEL_VECTORS; j++)
            chains[i][j] = splat(seed);
    for (size_t round = 0; round < rounds; round++)
        unrolled_for (size_t i = 0; i < TILE_ROWS; i++)
            unrolled_for (size_t j = 0; j < PANEL_VECTORS; j++)
                chains[i][j] = in_double ? (vec)((dvec)chains[i][j] * double_half + double_half)
                                         : chains[i][j] * half + half;
    unrolled_for (size_t i = 0; i < TILE_ROWS; i++)
        unrolled_for (size_t j = 0; j < PANEL_VECTORS; j++)
            half += chains[i][j];
    volatile vec result = half;
    (void)result;
}

double KERNEL(spin)(size_t rounds, bool in_double)
{
    if (in_double)
        spin(rounds, true);
    else
        spin(rounds, false);
    return (double)rounds * TILE_ROWS * PANEL * (in_double ? 1 : 2);
}
