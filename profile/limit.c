#include "profile/limit.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "profile/cause_text.h"

/* Idling, communication or loading is named first once it takes this share of the time, even if
 * computing takes more, since it is the easier one to mend. */
#define LARGE_LOSS 0.2

static void add_share(struct buf *out, const struct breakdown *breakdown, double seconds)
{
    buf_printf(out, "%.0f%% of %s", 100 * seconds / breakdown->step,
               breakdown->profile->unmarked ? "the trace" : "a step");
}

/* The longest operator is looked for among this many items, which bounds the work for a huge trace. */
enum { MOST_CANDIDATES = 200 };

/* In all phases together. */
static double operator_seconds(const struct items *operators, const char *name, bool on_card)
{
    double seconds = 0;
    for (const struct item *item = operators->items; item < operators->items + operators->count; item++)
        if (strcmp(item->frame->name, name) == 0)
            seconds += on_card ? item->gpu_seconds : item->seconds;
    return seconds;
}

static void add_top_operator(struct buf *out, const struct breakdown *breakdown, bool on_card)
{
    const struct item *top = NULL;
    double most = 0, all = 0;
    for (size_t i = 0; i < breakdown->operators.count; i++) {
        const struct item *item = &breakdown->operators.items[i];
        all += on_card ? item->gpu_seconds : item->seconds;
        double seconds =
            i < MOST_CANDIDATES ? operator_seconds(&breakdown->operators, item->frame->name, on_card) : 0;
        if (seconds > most && item->phase != PHASE_COMMUNICATION) {
            most = seconds;
            top = item;
        }
    }
    if (!top)
        return;
    buf_add_text(out, ", and ");
    add_shortened(out, top->frame->name);
    /* Threads and streams run side by side, so the sum may be more than a step. */
    buf_printf(out, " alone takes %.0f%%", 100 * most / fmax(all, breakdown->step));
}

static void add_limit_with_card(struct buf *out, const struct breakdown *breakdown)
{
    const struct gpu_split *gpu = &breakdown->gpu;
    double loss = fmax(gpu->idle, fmax(gpu->exposed_communication, gpu->exposed_copy));
    if (loss < LARGE_LOSS * gpu->total) {
        buf_add_text(out, "the GPU's computing limits the job: kernels run for ");
        add_share(out, breakdown, gpu->compute);
        add_top_operator(out, breakdown, true);
        return;
    }
    buf_add_text(out, loss == gpu->exposed_communication
                          ? "communication limits the job: the GPU does nothing else for "
                      : loss == gpu->exposed_copy ? "copies limit the job: the GPU does nothing else for "
                      : breakdown->gpu_idle_for_data > loss / 2
                          ? "loading data limits the job: the GPU is idle for "
                          : "the host limits the job: the GPU is idle for ");
    add_share(out, breakdown, loss);
}

static bool is_longest_phase(const struct breakdown *breakdown, double seconds)
{
    for (size_t i = 0; i < COUNT_OF(breakdown->phases); i++)
        if (breakdown->phases[i] > seconds)
            return false;
    return true;
}

static void add_limit_of_host(struct buf *out, const struct breakdown *breakdown)
{
    double data = breakdown->phases[PHASE_DATA], communication = breakdown->phases[PHASE_COMMUNICATION];
    double in_operators = 0;
    for (size_t i = 0; i < breakdown->operators.count; i++)
        in_operators += breakdown->operators.items[i].seconds;
    const struct item *function = breakdown->functions.items;
    const struct item *functions_end = function ? function + breakdown->functions.count : NULL;
    while (function != functions_end && function->lane != LANE_PYTHON)
        function++;

    if (fmax(data, communication) >= LARGE_LOSS * breakdown->step) {
        buf_printf(out, "%s %s the job: it takes ", data >= communication ? "loading data" : "communication",
                   is_longest_phase(breakdown, fmax(data, communication)) ? "limits" : "slows");
        add_share(out, breakdown, fmax(data, communication));
    } else if (in_operators >= breakdown->step / 2) {
        buf_add_text(out, "the processor's computing limits the job: operators run for ");
        add_share(out, breakdown, fmin(in_operators, breakdown->step));
        add_top_operator(out, breakdown, false);
    } else if (breakdown->operators.count || function == functions_end) {
        buf_add_text(out, "work outside the framework's operators limits the job: it takes ");
        add_share(out, breakdown, breakdown->step - in_operators);
    } else {
        char *name = frame_text(function->frame);
        buf_printf(out, "the most time goes to %s in the %s phase: ", name, phase_names[function->phase]);
        add_share(out, breakdown, function->seconds);
        free(name);
    }
}

char *limit_sentence(const struct breakdown *breakdown)
{
    if (!(breakdown->step > 0))
        return xstrdup("The profile has no step.");
    struct buf text = { 0 };
    if (breakdown->profile->slow_rank >= 0)
        buf_printf(&text, "the other ranks wait for rank %d, where ", breakdown->profile->slow_rank);
    if (breakdown->gpu.total > 0)
        add_limit_with_card(&text, breakdown);
    else if (breakdown->profile->card_unseen)
        buf_add_text(
            &text,
            "the job runs on an accelerator whose work is missing from the trace, so its limit is unknown");
    else
        add_limit_of_host(&text, breakdown);
    buf_add_char(&text, '.');
    text.data[0] = (char)toupper((unsigned char)text.data[0]);
    return buf_take(&text);
}
