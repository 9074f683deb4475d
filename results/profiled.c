#include "results/profiled.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"
#include "profile/peaks.h"
#include "results/summary.h"

static double cards_of(const struct run_result *run)
{
    double cards = run->measurement.speed.unit ? run->measurement.speed.cards : NAN;
    return cards > 0 ? cards : run->device.count > 0 ? run->device.count : 1;
}

/* Of one card, by the spec or the log. */
static double stated_batch(const struct run_result *run)
{
    double logged = run->measurement.evidence.facts.sizes.card_batch;
    return logged > 0 ? logged : run->labels->batch_size ? (double)run->labels->batch_size : NAN;
}

static double steps_per_second(const struct run_result *run)
{
    const struct speed *speed = &run->measurement.speed;
    if (run->measurement.count.steps)
        return run->measurement.count.steps_per_second;
    if (speed->unit == unit_of_rate(WORK_STEPS))
        return speed->interval.value;
    if (speed->unit != unit_of_rate(WORK_SAMPLES))
        return NAN;
    return speed->interval.value / stated_batch(run) / (speed->scope == SCOPE_PER_CARD ? 1 : cards_of(run));
}

static const struct {
    enum phase phase;
    const char *ms, *gflops;
} passes[] = { { PHASE_FORWARD, "forward_ms", "forward_gflops" },
               { PHASE_BACKWARD, "backward_ms", "backward_gflops" } };

static double layer_seconds(const struct timed_layer *layer, size_t pass)
{
    return fmax(named_numbers_get(&layer->numbers, passes[pass].ms), 0) / 1e3;
}

struct profile *profile_of_layers(const struct run_result *run)
{
    const struct layer_times *layers = &run->measurement.evidence.facts.layers;
    double in_layers = 0, step = 1 / steps_per_second(run);
    for (size_t i = 0; i < layers->count; i++)
        for (size_t pass = 0; pass < COUNT_OF(passes); pass++)
            in_layers += layer_seconds(&layers->items[i], pass);
    if (!(in_layers > 0 && isfinite(in_layers)))
        return NULL;

    struct profile *profile = profile_new();
    profile->rank = 0;
    profile_add_stretch(profile, 1, fmax(in_layers, step));
    for (const struct timed_layer *layer = layers->items; layer < layers->items + layers->count; layer++) {
        for (size_t pass = 0; pass < COUNT_OF(passes); pass++) {
            double seconds = layer_seconds(layer, pass);
            profile_add_phase(profile, 0, passes[pass].phase, seconds);
            if (seconds > 0)
                profile_add_stack(profile, 0, LANE_OPERATORS, passes[pass].phase,
                                  &(struct frame){ FRAME_OPERATOR, layer->name }, 1, seconds, 0);
        }
    }
    profile_add_phase(profile, 0, PHASE_DATA, fmax(step * run->measurement.data_wait_share, 0));
    return profile;
}

struct step_flops flops_of_layers(const struct run_result *run)
{
    const struct layer_times *layers = &run->measurement.evidence.facts.layers;
    double flops = 0;
    for (const struct timed_layer *layer = layers->items; layer != layers->items + layers->count; layer++)
        for (size_t pass = 0; pass < COUNT_OF(passes); pass++)
            flops += 1e9 * fmax(named_numbers_get(&layer->numbers, passes[pass].gflops), 0) *
                     layer_seconds(layer, pass);
    return (struct step_flops){ flops > 0 ? flops * cards_of(run) : NAN, NAN, cards_of(run) };
}

static void add_settings(struct strlist *settings, const struct strlist *more)
{
    struct strlist masked = secrets_masked_words(more);
    for (size_t i = 0; i < masked.count; i++) {
        char *value = strchr(masked.items[i], '=');
        if (!value)
            continue;
        *value = '\0';
        strlist_assign(settings, masked.items[i], value + 1);
    }
    strlist_free(&masked);
}

void profile_add_facts(struct profile *profile, const struct run_result *timed,
                       const struct strlist *variables)
{
    const struct count *count = &timed->measurement.count;
    profile->samples_per_step =
        count->steps ? count->samples_per_step : stated_batch(timed) * cards_of(timed);
    profile->tokens_per_step = count->steps ? count->tokens_per_step : NAN;
    if (!profile->packages.count)
        strlist_extend(&profile->packages, &count->packages);
    add_settings(&profile->settings, variables);
    add_settings(&profile->settings, &timed->measurement.evidence.facts.settings);
    if (count->precision)
        strlist_assign(&profile->settings, "precision", count->precision);
    if (timed->device.type)
        strlist_assign(&profile->settings, "device", device_type_names[timed->device.type]);
    char *cards = xformat("%.0f", cards_of(timed));
    strlist_assign(&profile->settings, "cards", cards);
    free(cards);
}

/* The profiling run counts the FLOPs of a few steps, so they are scaled to the work of the timed run's mean
 * step. In model parallelism several ranks each report the same batch; `sharing` is how many do. */
static double flops_of_mean_step(const struct count *count, const struct step_flops *counted)
{
    double work = isnan(count->tokens_per_step) ? count->samples_per_step : count->tokens_per_step;
    double sharing = fmin(fmax(round(counted->work / work), 1), counted->ranks);
    double scale = count->steps ? work * sharing / counted->work : NAN;
    return counted->flops * (isfinite(scale) ? scale : 1);
}

/* The precision that reference_train prints, with TF32 told apart from fp32. A spec's "fp32" is not used: it
 * may have run in TF32, which has eight times the peak. */
static const char *stated_precision(const struct run_result *run)
{
    const struct strlist *settings = &run->measurement.evidence.facts.settings;
    const char *precision = strlist_lookup(settings, "precision");
    return text_equal(precision, "fp32") && text_equal(strlist_lookup(settings, "tf32"), "on") ? "tf32"
                                                                                               : precision;
}

static struct peak peak_of(struct run_result *timed, const char *precision, double given)
{
    struct peak peak = { NAN };
    struct error err;
    if (given > 0)
        peak = (struct peak){ given, xstrdup("--peak-tflops") };
    else if (!peak_find(timed->device.name, precision, &peak, &err))
        strlist_printf(&timed->warnings, "the card's peak is unknown: %s; give it with --peak-tflops",
                       err.message);
    return peak;
}

void efficiency_find(struct run_result *timed, const struct step_flops *flops, double peak_tflops)
{
    struct efficiency *efficiency = &timed->efficiency;
    struct peak peak =
        peak_of(timed, *flops->precision ? flops->precision : stated_precision(timed), peak_tflops);
    efficiency->is_known = true;
    efficiency->flops_per_step = flops_of_mean_step(&timed->measurement.count, flops);
    efficiency->tflops_per_card =
        timed->failure.cause ? NAN
                             : efficiency->flops_per_step * steps_per_second(timed) / cards_of(timed) / 1e12;
    efficiency->peak_tflops = peak.tflops;
    replace_string(&efficiency->peak_source, peak.source);
    efficiency->mfu = efficiency->tflops_per_card / peak.tflops;
    if (efficiency->mfu > 1) {
        strlist_printf(&timed->warnings,
                       "there is no MFU, since %s TFLOP/s a card are above the peak of %g (%s); give the "
                       "right one with --peak-tflops",
                       figure_text(efficiency->tflops_per_card).text, peak.tflops, peak.source);
        efficiency->mfu = NAN;
    }
}
