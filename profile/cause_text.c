#include "profile/cause_text.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/terminal.h"
#include "base/utf8.h"

enum { MOST_LINES = 12, LONGEST_SHOWN = 70 };

static const char *const kind_names[] = { "phase", "operator", "function", "work", "package", "setting" };

int ms_decimals(double ms)
{
    return fabs(ms) >= 100 ? 0 : fabs(ms) >= 1 || ms == 0 ? 1 : fabs(ms) >= 0.1 ? 2 : 3;
}

void add_shortened(struct buf *out, const char *name)
{
    bool is_long = strlen(name) > LONGEST_SHOWN && (strchr(name, '<') || !strstr(name, " ("));
    buf_add(out, name, is_long ? utf8_char_start(name, LONGEST_SHOWN - 3) : strlen(name));
    buf_add_text(out, is_long ? "..." : "");
}

static void add_count(struct buf *out, double count)
{
    if (count >= 10)
        buf_printf(out, "%.0f", count);
    else
        buf_printf(out, "%.2g", count);
}

static void add_change_of_fact(struct buf *out, const struct change_cause *cause)
{
    buf_printf(out, "%s ", cause->name);
    if (cause->kind == CAUSE_WORK) {
        add_count(out, cause->before);
        buf_add_text(out, " -> ");
        add_count(out, cause->after);
    } else {
        const char *absent = cause->kind == CAUSE_PACKAGE ? "(not imported)" : "(not set)";
        buf_printf(out, "%s -> %s", cause->before_text ? cause->before_text : absent,
                   cause->after_text ? cause->after_text : absent);
    }
}

static void add_whole_phase(struct buf *out, const struct change_cause *cause)
{
    const char *what = cause->is_rest ? "the rest of the phase" : "the phase as a whole";
    buf_printf(out, "%s, %.*f -> %.*f ms", what, ms_decimals(cause->before), cause->before,
               ms_decimals(cause->after), cause->after);
}

/* All but the time and the phase. */
static void add_description(struct buf *out, const struct change_cause *cause)
{
    if (cause->kind == CAUSE_PHASE)
        add_whole_phase(out, cause);
    else if (cause->kind == CAUSE_OPERATOR || cause->kind == CAUSE_FUNCTION)
        add_shortened(out, cause->name);
    else
        add_change_of_fact(out, cause);
    if (cause->lane == LANE_GPU)
        buf_add_text(out, ", on the GPU");
    if (cause->inside) {
        buf_add_text(out, ", in ");
        add_shortened(out, cause->inside);
    }
    if (fabs(cause->calls_after - cause->calls_before) >
        0.02 * fmax(cause->calls_before, cause->calls_after)) {
        buf_add_text(out, ", ");
        add_count(out, cause->calls_after);
        buf_add_text(out, cause->calls_after == 1 ? " call a step, was " : " calls a step, was ");
        add_count(out, cause->calls_before);
    }
    if (cause->site)
        buf_printf(out, ", from %s", cause->site);
    if (cause->lane == LANE_WORKERS)
        buf_add_text(out, ", in the loader's workers");
    if (cause->rank >= 0)
        buf_printf(out, ", on rank %d", cause->rank);
}

static char *time_text(const struct change_cause *cause)
{
    double ms = cause->ms_per_step;
    return isnan(ms) ? xstrdup("changed") : xformat("%+.*f ms", ms_decimals(ms), ms);
}

char *cause_text(const struct change_cause *cause)
{
    struct buf text = { 0 };
    char *time = time_text(cause);
    buf_printf(&text, "%s ", time);
    if (!isnan(cause->ms_per_step))
        buf_printf(&text, "%s: ", phase_names[cause->phase]);
    add_description(&text, cause);
    free(time);
    return buf_take(&text);
}

static void add_unexplained(const struct causes *causes, struct strlist *lines)
{
    double share = causes->unexplained_share, gain = causes->after_ms - causes->before_ms;
    if (isnan(share))
        return;
    struct buf line = { 0 };
    buf_printf(&line, "%.0f%% of the change is unexplained", 100 * share);
    /* Mention the common slowdown if it accounts for most of the change. */
    if (share > 0.5 && (causes->common_factor - 1) * causes->before_ms / gain > 0.5)
        buf_printf(&line,
                   "; most of the host's work takes %.2f times as long, as with another machine, load or "
                   "number of threads",
                   causes->common_factor);
    strlist_add_owned(lines, buf_take(&line));
}

void causes_lines(const struct causes *causes, struct strlist *lines)
{
    size_t shown = causes->count > MOST_LINES ? MOST_LINES - 1 : causes->count;
    int time_width = 0, phase_width = 0;
    for (size_t i = 0; i < shown; i++) {
        char *time = time_text(&causes->items[i]);
        time_width = (int)fmax(time_width, (double)strlen(time));
        if (!isnan(causes->items[i].ms_per_step))
            phase_width = (int)fmax(phase_width, (double)strlen(phase_names[causes->items[i].phase]));
        free(time);
    }
    for (size_t i = 0; i < shown; i++) {
        const struct change_cause *cause = &causes->items[i];
        struct buf line = { 0 }, description = { 0 };
        char *time = time_text(cause);
        buf_printf(&line, "%*s  ", time_width, time);
        if (!isnan(cause->ms_per_step))
            buf_printf(&line, "%-*s  ", phase_width, phase_names[cause->phase]);
        add_description(&description, cause);
        terminal_add_printable(&line, buf_text(&description));
        strlist_add_owned(lines, buf_take(&line));
        buf_free(&description);
        free(time);
    }
    if (shown < causes->count)
        strlist_printf(lines, "and %zu more", causes->count - shown);
    add_unexplained(causes, lines);
}

static cJSON *cause_json(const struct change_cause *cause)
{
    cJSON *json = cJSON_CreateObject();
    json_set_text(json, "kind", kind_names[cause->kind]);
    json_set_text(json, "name", cause->name);
    if (cause->kind == CAUSE_PACKAGE || cause->kind == CAUSE_SETTING) {
        json_set_text(json, "before", cause->before_text);
        json_set_text(json, "after", cause->after_text);
    } else {
        json_set_rounded(json, "before", cause->before, 4);
        json_set_rounded(json, "after", cause->after, 4);
    }
    json_set_rounded(json, "ms_per_step", cause->ms_per_step, 4);
    json_set_text(json, "phase", isnan(cause->ms_per_step) ? NULL : phase_names[cause->phase]);
    json_set_text(json, "lane", isnan(cause->ms_per_step) ? NULL : lane_names[cause->lane]);
    json_set_text(json, "inside", cause->inside);
    json_set_text(json, "site", cause->site);
    json_set_rounded(json, "calls_before", cause->calls_before, 3);
    json_set_rounded(json, "calls_after", cause->calls_after, 3);
    json_set_number(json, "rank", cause->rank < 0 ? NAN : (double)cause->rank);
    char *text = cause_text(cause);
    json_set_text(json, "text", text);
    free(text);
    return json;
}

cJSON *causes_json(const struct causes *causes)
{
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < causes->count; i++)
        cJSON_AddItemToArray(array, cause_json(&causes->items[i]));
    return array;
}
