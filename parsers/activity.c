#include "parsers/activity.h"

#include <ctype.h>

#include "base/regex.h"
#include "parsers/number.h"

/* What a line is about shows at its start, and a flood of long lines must stay cheap. */
enum { EXAMINED_BYTES = 400 };

/* A verb such as "saving" says what the job does. The other words count only where they are not part of a
 * name or a path. */
#define DOING                                                                                                \
    "(?<![a-z])(?:evaluating|validating|saving|exporting|predicting|(?:save|writing)[ "                      \
    "_](?:model|checkpoint))(?![a-z_/])"
static const char doing_words[] = "(?i)" DOING;
static const char interlude_words[] =
    "(?i)" DOING "|(?<![\\w/.-])(?:eval(?:uat[a-z]+)?|val(?:id(?:at[a-z]+)?)?|test(?:ing)?|"
    "predict[a-z]*|infer[a-z]*|sav(?:e|es|ed)|checkpoint(?:ing)?|ckpt|"
    "snapshot(?:ting)?|export(?:ing)?)(?![a-z_])|评估|验证|保存";
static const char ended_words[] =
    "(?i)\\b(?:saved|already|done|finished|completed?|took|successfully)\\b|成功|完成|已保存";

/* An evaluation goes on after it has loaded its data, or has saved its predictions in order to score them. */
static const char part_words[] = "(?i)\\bload|\\b(?:result|prediction)s? (?:is |are )?saved";
static const char waiting_words[] = "(?i)\\b(?:wait|retry|still|heartbeat|alive|reconnect|attempt \\d)";
static const char no_news_words[] = "\\wWarning: |(?i:\\bretry)";

/* Not a part of a date or a path. The letters are a bar's k, M or G. */
static const char count_pattern[] =
    "(?<![\\w/.])(\\d+(?:\\.\\d+)?)[kMG]?i?B? ?(?:/|of) ?(\\d+(?:\\.\\d+)?)(?![\\d/])";

void activity_note_step(struct activity *activity)
{
    activity->signs++;
    activity->interlude = false;
    activity->has_stepped = true;
    activity->count_total = 0;
}

/* Whether the line takes a count further than it has been, or starts one again after it was full. */
static bool advances_a_count(struct activity *activity, const char *text, size_t length)
{
    struct regex_match match;
    bool advances = false;
    for (size_t from = 0; regex_search(count_pattern, text, length, from, &match);
         from = (size_t)(match.start[0] - text) + match.length[0]) {
        double done = number_of_text(match.start[1], match.length[1]);
        double total = number_of_text(match.start[2], match.length[2]);
        size_t known = 0;
        while (known < REMEMBERED_COUNTS &&
               (known >= activity->count_total || activity->counts[known].total != total))
            known++;
        if (known == REMEMBERED_COUNTS)
            known = activity->count_total++ % REMEMBERED_COUNTS;
        else if (done > activity->counts[known].done ||
                 (activity->counts[known].done == total && done < total))
            advances = true;
        else
            continue;
        activity->counts[known].done = done;
        activity->counts[known].total = total;
    }
    return advances;
}

static bool is_new_wording(struct activity *activity, const char *text, size_t length)
{
    uint64_t hash = 1;
    for (size_t i = 0; i < length; i++)
        if (isalpha((unsigned char)text[i]) || text[i] & 0x80)
            hash = hash * 1099511628211U + (unsigned char)text[i];
    for (size_t i = 0; i < REMEMBERED_WORDINGS; i++)
        if (activity->wordings[i] == hash)
            return false;
    activity->wordings[activity->signs % REMEMBERED_WORDINGS] = hash;
    return true;
}

/* Whether the line says that an evaluation or a save is over. Only the last clause that names one counts,
 * so "Epoch finished, starting evaluation" does not. */
static bool ends_interlude(const char *text, size_t length)
{
    struct regex_match match;
    size_t last = 0, clause = 0;
    for (size_t from = 0; regex_search(interlude_words, text, length, from, &match);
         from = last + match.length[0])
        last = (size_t)(match.start[0] - text);
    while (regex_search("[,;.!] ", text, last, clause, &match))
        clause = (size_t)(match.start[0] - text) + match.length[0];
    return regex_search(ended_words, text, length, clause, NULL) &&
           !regex_search(part_words, text, length, clause, NULL);
}

void activity_note_line(struct activity *activity, const struct line *line)
{
    size_t length = line->length < EXAMINED_BYTES ? line->length : EXAMINED_BYTES;
    bool is_new = !activity->has_stepped && is_new_wording(activity, line->text, length);
    bool waits = regex_search(no_news_words, line->text, length, 0, NULL) ||
                 (regex_search(waiting_words, line->text, length, 0, NULL) &&
                  !regex_search(doing_words, line->text, length, 0, NULL));
    bool of_interlude = !waits && regex_search(interlude_words, line->text, length, 0, NULL);
    if (of_interlude)
        activity->interlude = !ends_interlude(line->text, length);
    activity->signs += (!waits && advances_a_count(activity, line->text, length)) || of_interlude || is_new;
}
