#include "publish/profile_view.h"

#include <math.h>

#include "base/memory.h"
#include "profile/cause_text.h"
#include "profile/limit.h"
#include "publish/table.h"
#include "stats/describe.h"

enum { MOST_ROWS = 10, MOST_RANKS = 16 };

/* A mean step of this many times the median one. */
#define UNEVEN 1.25

/* NaN and 0 are shown as nothing. All times of a profile have the decimals that suit its step. */
static void add_ms(struct table *table, const struct breakdown *breakdown, double seconds)
{
    int decimals = breakdown->step >= 0.1 ? 1 : breakdown->step >= 0.01 ? 2 : 3;
    table_number(table, seconds > 0 ? 1e3 * seconds : NAN, "%.*f", decimals, 1e3 * seconds);
}

static void add_share(struct table *table, const struct breakdown *breakdown, double seconds)
{
    double percent = 100 * seconds / breakdown->step;
    table_number(table, percent, "%.0f%%", percent);
}

static void add_frame(struct table *table, const struct frame *frame)
{
    if (!frame) {
        table_text(table, NULL);
        return;
    }
    char *text = frame_text(frame);
    struct buf shown = { 0 };
    add_shortened(&shown, text);
    table_text(table, buf_text(&shown));
    buf_free(&shown);
    free(text);
}

static void print_and_free(struct table *table, FILE *out)
{
    if (table->cell_count) {
        fputc('\n', out);
        table_print(table, out);
    }
    table_free(table);
}

static void print_card(const struct breakdown *breakdown, FILE *out)
{
    static const char *const names[] = { "compute", "exposed communication", "exposed copies", "idle" };
    const struct gpu_split *gpu = &breakdown->gpu;
    const double seconds[] = { gpu->compute, gpu->exposed_communication, gpu->exposed_copy, gpu->idle };
    struct table table = { 0 };
    table_column(&table, "GPU", ALIGN_LEFT);
    table_column(&table, "ms", ALIGN_RIGHT);
    table_column(&table, "share", ALIGN_RIGHT);
    for (size_t i = 0; i < COUNT_OF(names) && gpu->total > 0; i++) {
        table_text(&table, names[i]);
        add_ms(&table, breakdown, seconds[i]);
        add_share(&table, breakdown, seconds[i]);
    }
    print_and_free(&table, out);
}

static void print_phases(const struct breakdown *breakdown, FILE *out)
{
    struct table table = { 0 };
    table_column(&table, "phase", ALIGN_LEFT);
    table_column(&table, "host ms", ALIGN_RIGHT);
    table_column(&table, "share", ALIGN_RIGHT);
    table_optional_column(&table, "of it waiting for the GPU", ALIGN_RIGHT);
    table_optional_column(&table, "GPU ms", ALIGN_RIGHT);
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        if (!(breakdown->phases[phase] + breakdown->gpu_phases[phase] > 0))
            continue;
        table_text(&table, phase_names[phase]);
        add_ms(&table, breakdown, breakdown->phases[phase]);
        add_share(&table, breakdown, breakdown->phases[phase]);
        add_ms(&table, breakdown, breakdown->phase_waits[phase]);
        add_ms(&table, breakdown, breakdown->gpu_phases[phase]);
    }
    print_and_free(&table, out);
}

static void print_ranks(const struct breakdown *breakdown, FILE *out)
{
    const struct profile *profile = breakdown->profile;
    struct table table = { 0 };
    table_column(&table, "rank", ALIGN_LEFT);
    table_column(&table, "step ms", ALIGN_RIGHT);
    table_column(&table, "in communication", ALIGN_RIGHT);
    size_t left_out = 0;
    for (size_t i = 0; i < profile->rank_count && profile->rank_count > 1; i++) {
        const struct rank_profile *rank = &profile->ranks[i];
        bool is_slow = rank->rank == profile->slow_rank;
        left_out += i >= MOST_RANKS && !is_slow;
        if (i >= MOST_RANKS && !is_slow)
            continue;
        table_printf(&table, "%d%s", rank->rank, is_slow ? " (slow)" : "");
        add_ms(&table, breakdown, rank->step_seconds);
        add_ms(&table, breakdown, rank->waiting_seconds);
    }
    print_and_free(&table, out);
    if (left_out)
        fprintf(out, "and %zu more ranks\n", left_out);
}

static void print_items(const struct breakdown *breakdown, const struct items *items, enum lane lane,
                        const char *title, FILE *out)
{
    struct table table = { 0 };
    table_column(&table, title, ALIGN_LEFT);
    table_column(&table, "phase", ALIGN_LEFT);
    table_optional_column(&table, "calls", ALIGN_RIGHT);
    table_optional_column(&table, "host ms", ALIGN_RIGHT);
    table_optional_column(&table, "GPU ms", ALIGN_RIGHT);
    table_optional_column(&table, "mostly from", ALIGN_LEFT);
    for (size_t i = 0, rows = 0; i < items->count && rows < MOST_ROWS; i++) {
        const struct item *item = &items->items[i];
        if (item->lane != lane || fmax(item->seconds, item->gpu_seconds) < breakdown->step / 1000)
            continue;
        rows++;
        add_frame(&table, item->frame);
        table_text(&table, phase_names[item->phase]);
        table_number(&table, item->calls > 0 ? item->calls : NAN, item->calls >= 10 ? "%.0f" : "%.2g",
                     item->calls);
        add_ms(&table, breakdown, item->seconds);
        add_ms(&table, breakdown, item->gpu_seconds);
        add_frame(&table, item->site);
    }
    print_and_free(&table, out);
}

/* One stall, or a first step that compiles, can make up most of the means. */
static void print_unevenness(const struct breakdown *breakdown, FILE *out)
{
    const struct profile *profile = breakdown->profile;
    double *ms = xcalloc(profile->stretch_count, sizeof *ms);
    size_t count = 0;
    for (size_t i = 0; i < profile->stretch_count; i++)
        if (profile->stretches[i].steps > 0)
            ms[count++] = 1e3 * profile->stretches[i].seconds / profile->stretches[i].steps;
    double median = stats_median(ms, count);
    if (1e3 * breakdown->step > UNEVEN * median)
        fprintf(out, "A few long steps weigh on these means: a typical one takes %.*f ms.\n",
                ms_decimals(median), median);
    free(ms);
}

static void print_heading(const struct breakdown *breakdown, FILE *out)
{
    const struct profile *profile = breakdown->profile;
    double ms = 1e3 * breakdown->step, steps = profile_steps(profile);
    struct buf line = { 0 };
    char *limit = limit_sentence(breakdown);
    terminal_add_printable(&line, limit);
    fprintf(out, "%s%s%s\n", terminal_style(out, STYLE_BOLD), buf_text(&line),
            terminal_style(out, STYLE_PLAIN));
    free(limit);
    buf_free(&line);
    if (profile->unmarked)
        fprintf(out, "The trace has no step marks, so times are for all of its %.*f ms", ms_decimals(ms), ms);
    else
        fprintf(out, "%.0f step%s of %.*f ms; times are for a step", steps, steps == 1 ? "" : "s",
                ms_decimals(ms), ms);
    if (profile->rank_count > 1)
        fprintf(out, " of rank %d", profile->rank);
    fputs(".\n", out);
    print_unevenness(breakdown, out);
    double pace = ms + 1e3 * profile->card_lag / steps;
    if (steps > 0 && profile->card_lag > 0)
        fprintf(out, "The host ran ahead of the GPU; at the GPU's pace a step takes %.*f ms.\n",
                ms_decimals(pace), pace);
    if (profile->stretches[profile->stretch_count - 1].is_stub)
        fputs("The profiler was stopped just after the last step began, which lowers these means. A "
              "comparison leaves that step out.\n",
              out);
}

void profile_view_print(const struct profile *profile, FILE *out)
{
    struct breakdown breakdown = breakdown_of(profile);
    if (breakdown.step > 0) {
        print_heading(&breakdown, out);
        print_card(&breakdown, out);
        print_phases(&breakdown, out);
        print_ranks(&breakdown, out);
        print_items(&breakdown, &breakdown.operators, LANE_OPERATORS, "operator", out);
        print_items(&breakdown, &breakdown.functions, LANE_PYTHON, "function", out);
        print_items(&breakdown, &breakdown.functions, LANE_WORKERS, "function in the loader's workers", out);
    } else {
        fputs("The profile has no step.\n", out);
    }
    breakdown_free(&breakdown);
}

void profile_view_print_phases(const struct profile *before, const struct profile *after, FILE *out)
{
    struct breakdown sides[] = { breakdown_of(before), breakdown_of(after) };
    struct table table = { 0 };
    table_column(&table, "phase", ALIGN_LEFT);
    table_column(&table, "host ms before", ALIGN_RIGHT);
    table_column(&table, "after", ALIGN_RIGHT);
    table_optional_column(&table, "GPU ms before", ALIGN_RIGHT);
    table_optional_column(&table, "after", ALIGN_RIGHT);
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        const double seconds[] = { sides[0].phases[phase], sides[1].phases[phase], sides[0].gpu_phases[phase],
                                   sides[1].gpu_phases[phase] };
        if (!(seconds[0] + seconds[1] + seconds[2] + seconds[3] > 0))
            continue;
        table_text(&table, phase_names[phase]);
        for (size_t i = 0; i < COUNT_OF(seconds); i++)
            add_ms(&table, &sides[0], seconds[i]);
    }
    print_and_free(&table, out);
    breakdown_free(&sides[0]);
    breakdown_free(&sides[1]);
}
