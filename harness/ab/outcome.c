#include "harness/ab/outcome.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/words.h"
#include "profile/cause_text.h"
#include "publish/escape.h"
#include "publish/table.h"

static const char *const method_names[] = { [AB_SLICES] = "slices", [AB_ROUNDS] = "rounds" };

char *change_describe(struct change change)
{
    if (isnan(change.value))
        return xstrdup("unknown");
    if (isnan(change.low))
        return xformat("%+.1f%% (too few turns for an interval)", 100 * change.value);
    return xformat("%+.1f%% (%+.1f%% to %+.1f%%)", 100 * change.value, 100 * change.low, 100 * change.high);
}

void change_to_json(struct change change, cJSON *object)
{
    json_set_rounded(object, "change_percent", 100 * change.value, 3);
    json_set_rounded(object, "low", 100 * change.low, 3);
    json_set_rounded(object, "high", 100 * change.high, 3);
}

static double speed_of(const struct ab_outcome *outcome, size_t side)
{
    return side == SIDE_A ? outcome->result.speed_a : outcome->result.speed_b;
}

double ab_step_work(const struct ab_outcome *outcome, size_t side)
{
    const struct unit *unit = outcome->step_work[side].unit;
    bool counts_work =
        unit && unit == outcome->unit && (unit->work == WORK_SAMPLES || unit->work == WORK_TOKENS);
    return counts_work ? outcome->step_work[side].amount : NAN;
}

/* B's step is derived from A's and the measured change, so that the two agree with the verdict. The ratio of
 * the two mean speeds can differ a little from that change. */
double ab_step_ms(const struct ab_outcome *outcome, size_t side)
{
    double work = outcome->unit == unit_of_rate(WORK_STEPS) ? 1 : ab_step_work(outcome, side);
    double speed = outcome->result.speed_a * (side == SIDE_A ? 1 : 1 + outcome->result.change.value);
    return outcome->metric == AB_SPEED ? 1e3 * work / speed : NAN;
}

void causes_to_json(const struct causes *causes, cJSON *object)
{
    json_set(object, "causes", causes ? causes_json(causes) : cJSON_CreateArray());
    json_set_rounded(object, "unexplained_share", causes ? causes->unexplained_share : NAN, 3);
}

static struct strlist masked_lines(const struct causes *causes)
{
    struct strlist lines = { 0 };
    causes_lines(causes, &lines);
    for (size_t i = 0; i < lines.count; i++)
        replace_string(&lines.items[i], secrets_masked(lines.items[i]));
    return lines;
}

void causes_print(const struct causes *causes)
{
    struct strlist lines = masked_lines(causes);
    for (size_t i = 0; i < lines.count; i++)
        printf("  %s\n", lines.items[i]);
    strlist_free(&lines);
}

cJSON *ab_outcome_to_json(const struct ab_outcome *outcome, const struct contender contenders[SIDES],
                          double margin)
{
    cJSON *json = cJSON_CreateObject();
    json_set_text(json, "verdict", paired_verdict_name(outcome->result.verdict));
    json_set_text(json, "metric", ab_metric_names[outcome->metric]);
    change_to_json(outcome->result.change, json);
    json_set_rounded(json, "margin_percent", 100 * margin, 6);
    causes_to_json(outcome->profiles[SIDE_A] ? &outcome->causes : NULL, json);
    change_to_json(outcome->result.typical, json_child(json, "typical"));
    change_to_json(outcome->result.total, json_child(json, "total"));
    json_set_text(json, "against", outcome->against);
    json_set_text(json, "method", method_names[outcome->method]);
    json_set_text(json, "rounds_reason", outcome->rounds_reason);
    json_set_number(json, "pairs", (double)outcome->result.pairs);
    json_set_number(json, "starts", (double)outcome->starts);
    json_set_rounded(json, "seconds", outcome->seconds, 3);
    json_set_rounded(json, "trained_seconds", outcome->trained_seconds, 3);
    json_set_bool(json, "stopped_early", outcome->stopped_early);
    json_set_text(json, "unit", outcome->unit ? outcome->unit->name : NULL);
    for (size_t i = 0; i < SIDES; i++) {
        cJSON *side = json_child(json, i == SIDE_A ? "a" : "b");
        json_set_number(side, "speed", outcome->metric == AB_SPEED ? speed_of(outcome, i) : NAN);
        json_set_number(side, "value", speed_of(outcome, i));
        json_set_rounded(side, "work_per_step", ab_step_work(outcome, i), 4);
        json_set_rounded(side, "step_ms", ab_step_ms(outcome, i), 4);
        json_set(side, "command", json_from_strlist(&contenders[i].run->command));
        json_set_text(side, "folder", contenders[i].plan.folder);
    }
    json_set(json, "warnings", json_from_strlist(&outcome->warnings));
    return secrets_mask_json(json);
}

static struct table table_of_sides(const struct ab_outcome *outcome, const struct contender contenders[SIDES])
{
    bool one_folder =
        outcome->against || text_equal(contenders[SIDE_A].plan.folder, contenders[SIDE_B].plan.folder);
    struct table table = { 0 };
    table_column(&table, "side", ALIGN_LEFT);
    table_column(&table, outcome->unit ? outcome->unit->name : ab_metric_words[outcome->metric].noun,
                 ALIGN_RIGHT);
    table_optional_column(&table, "folder", ALIGN_LEFT);
    table_column(&table, "command", ALIGN_LEFT);
    for (size_t i = 0; i < SIDES; i++) {
        struct strlist words = secrets_masked_words(&contenders[i].run->command);
        char *command = words_join(&words);
        strlist_free(&words);
        table_text(&table, contenders[i].label);
        table_figure(&table, speed_of(outcome, i));
        table_text(&table, one_folder ? NULL : contenders[i].plan.folder);
        table_text(&table, command);
        free(command);
    }
    return table;
}

static char *verdict_describe(const struct ab_outcome *outcome, double margin)
{
    enum paired_verdict verdict = outcome->result.verdict;
    const struct metric_words *words = &ab_metric_words[outcome->metric];
    if (verdict == PAIRED_SAME)
        return xformat("B is the same as A, within %g%%", 100 * margin);
    return verdict == PAIRED_INCONCLUSIVE
               ? xstrdup("inconclusive")
               : xformat("B %s than A", verdict == PAIRED_SLOWER ? words->worse : words->better);
}

/* Such as ", 11.1 ms more a step"; empty unless the speeds differ. The caller frees it. */
static char *step_change_describe(const struct ab_outcome *outcome)
{
    double more = ab_step_ms(outcome, SIDE_B) - ab_step_ms(outcome, SIDE_A);
    if (!outcome->profiles[SIDE_A] || isnan(more))
        return xstrdup("");
    int decimals = fabs(more) < 1 ? 3 : 1;
    return xformat(", %.*f ms %s a step", decimals, fabs(more), more > 0 ? "more" : "less");
}

static void print_verdict(const struct ab_outcome *outcome, double margin)
{
    static const enum style styles[] = { [PAIRED_INCONCLUSIVE] = STYLE_YELLOW,
                                         [PAIRED_SAME] = STYLE_BOLD,
                                         [PAIRED_FASTER] = STYLE_GREEN,
                                         [PAIRED_SLOWER] = STYLE_RED };
    char *verdict = verdict_describe(outcome, margin), *change = change_describe(outcome->result.change);
    char *step = step_change_describe(outcome);
    printf("\n%s%s%s: the change in %s is %s%s\n", terminal_style(stdout, styles[outcome->result.verdict]),
           verdict, terminal_style(stdout, STYLE_PLAIN), ab_metric_words[outcome->metric].noun, change, step);
    if (outcome->profiles[SIDE_A])
        causes_print(&outcome->causes);
    free(step);
    free(verdict);
    free(change);
}

void ab_outcome_print(const struct ab_outcome *outcome, const struct contender contenders[SIDES],
                      double margin)
{
    const struct paired_result *result = &outcome->result;
    if (outcome->against)
        printf("A is commit %.12s, and B the working tree\n\n", outcome->against);
    struct table sides = table_of_sides(outcome, contenders);
    table_print(&sides, stdout);
    table_free(&sides);
    print_verdict(outcome, margin);
    char *other = change_describe(result->counts_stalls ? result->typical : result->total);
    if (outcome->metric == AB_SPEED)
        printf("%s: %s\n", result->counts_stalls ? "between the stalls" : "with every delay of the machine",
               other);
    free(other);
    printf("95%% intervals from %zu %s of each job", result->pairs,
           outcome->method == AB_SLICES ? "slices" : "whole runs");
    if (outcome->method == AB_SLICES && outcome->starts > 1)
        printf(", over %zu starts,", outcome->starts);
    printf(" in %s%s\n", clock_format_duration(outcome->seconds).text,
           outcome->stopped_early ? "; stopped early" : "");
    if (outcome->unit == unit_of_rate(WORK_STEPS))
        printf("steps were compared, since nothing shows the work of a step on both sides\n");
    bool lasts = outcome->metric != AB_STARTUP && outcome->metric != AB_TARGET;
    if (lasts && (result->verdict == PAIRED_SAME || result->verdict == PAIRED_FASTER))
        printf("the jobs trained for %s; a save or an evaluation that comes later was not seen\n",
               clock_format_duration(outcome->trained_seconds).text);
    if (result->verdict == PAIRED_INCONCLUSIVE && !result->open_stalls && !outcome->doubt)
        printf("a longer --time, or a --margin wider than %g%%, may decide it\n", 100 * margin);
}

static void write_causes(const struct causes *causes, struct buf *out)
{
    for (size_t i = 0; i < causes->count; i++) {
        char *text = cause_text(&causes->items[i]);
        replace_string(&text, secrets_masked(text));
        buf_printf(out, "%zu. ", i + 1);
        escape_markdown(out, text);
        buf_add_text(out, i + 1 < causes->count ? "\n" : "\n\n");
        free(text);
    }
    if (causes->count && !isnan(causes->unexplained_share))
        buf_printf(out, "%.0f%% of the change in a step's time stays unexplained.\n\n",
                   100 * causes->unexplained_share);
}

void ab_outcome_write_markdown(const struct ab_outcome *outcome, const struct contender contenders[SIDES],
                               double margin, struct buf *out)
{
    char *verdict = verdict_describe(outcome, margin), *change = change_describe(outcome->result.change);
    char *step = step_change_describe(outcome);
    buf_printf(out, "**%s**: %s in %s%s\n\n", verdict, change, ab_metric_words[outcome->metric].noun, step);
    free(step);
    write_causes(&outcome->causes, out);
    if (outcome->against)
        buf_printf(out, "A is commit %.12s, and B the working tree.\n\n", outcome->against);
    struct table sides = table_of_sides(outcome, contenders);
    table_write_markdown(&sides, out);
    buf_printf(out, "\nThe 95%% interval is from %zu turns of each job in %s.\n", outcome->result.pairs,
               clock_format_duration(outcome->seconds).text);
    for (size_t i = 0; i < outcome->warnings.count; i++) {
        char *warning = secrets_masked(outcome->warnings.items[i]);
        buf_add_text(out, i ? "- " : "\n- ");
        escape_markdown(out, warning);
        buf_add_char(out, '\n');
        free(warning);
    }
    table_free(&sides);
    free(change);
    free(verdict);
}
