#include "parsers/matcher.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "parsers/named_fields.h"
#include "parsers/stamp.h"

enum { MATCH_LIMIT = 1000000, JIT_STACK_LIMIT = 1 << 20, PREFIX_LIMIT = 200, KEY_LIMIT = 256 };

struct span {
    size_t start, end;
};

void matcher_init(struct matcher *matcher, struct format_set *set)
{
    *matcher = (struct matcher){
        .set = set,
        .loops = fastest_byte_loops(),
        .candidates = xcalloc(rule_words(set), sizeof *matcher->candidates),
        .found = pcre2_match_data_create(PATTERN_GROUP_LIMIT + 1, NULL),
        .limits = pcre2_match_context_create(NULL),
        .stack = pcre2_jit_stack_create(32 << 10, JIT_STACK_LIMIT, NULL),
    };
    pcre2_set_match_limit(matcher->limits, MATCH_LIMIT);
    pcre2_jit_stack_assign(matcher->limits, NULL, matcher->stack);
}

void matcher_free(struct matcher *matcher)
{
    free(matcher->candidates);
    free(matcher->matches);
    free(matcher->captures);
    free(matcher->numbers);
    line_rows_free(&matcher->rows);
    pcre2_match_data_free(matcher->found);
    pcre2_match_context_free(matcher->limits);
    pcre2_jit_stack_free(matcher->stack);
}

void matcher_forget(struct matcher *matcher)
{
    matcher->match_count = matcher->capture_count = matcher->number_count = 0;
    matcher->rows.count = matcher->rows.pair_count = 0;
}

/* Looks within a span of the line, and narrows the span to what it found. */
static bool search(struct matcher *matcher, struct pattern *pattern, const char *text, struct span *span)
{
    if (!pattern_compile(pattern, NULL))
        return false;
    matcher->holds_for_shape &= !pattern->tells_digits_apart;
    int result = pcre2_match(pattern->code, (PCRE2_SPTR)text, span->end, span->start, 0, matcher->found,
                             matcher->limits);
    if (result < PCRE2_ERROR_NOMATCH) {
        matcher->gave_up++;
        matcher->holds_for_shape = false;
    }
    if (result <= 0)
        return false;
    const size_t *places = pcre2_get_ovector_pointer(matcher->found);
    *span = (struct span){ places[0], places[1] };
    return true;
}

static struct pattern *search_any(struct matcher *matcher, const struct patterns *patterns, const char *text,
                                  struct span *span)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (search(matcher, &patterns->items[i], text, span))
            return &patterns->items[i];
    return NULL;
}

static struct capture *find_capture(const struct matcher *matcher, const struct match *match,
                                    enum field field)
{
    for (size_t i = match->first_capture; i < matcher->capture_count; i++)
        if (matcher->captures[i].field == field)
            return &matcher->captures[i];
    return NULL;
}

/* A field that the match has already keeps its first value. */
static void keep_capture(struct matcher *matcher, const struct match *match, enum field field,
                         const char *name, const char *text, struct span span)
{
    if (field <= FIELD_LAYER && find_capture(matcher, match, field))
        return;
    while (span.start < span.end && text[span.start] == ' ')
        span.start++;
    while (span.start < span.end && text[span.end - 1] == ' ')
        span.end--;
    size_t length = span.end - span.start;
    struct number_layout layout = number_layout(text + span.start, length);
    if (field >= STEP_FIELD_COUNT || layout.kind != NUMBER_NONE)
        *ARRAY_ROOM(matcher->captures, matcher->capture_count, matcher->capture_capacity) =
            (struct capture){ (uint32_t)span.start, (uint32_t)length, field, layout, name };
}

/* Keeps the groups of the search just made. */
static void keep_groups(struct matcher *matcher, const struct match *match, const struct pattern *pattern,
                        const char *text)
{
    const size_t *places = pcre2_get_ovector_pointer(matcher->found);
    for (size_t i = 0; i < pattern->group_count; i++) {
        const struct group *group = &pattern->groups[i];
        struct span span = { places[2 * (size_t)group->number], places[2 * (size_t)group->number + 1] };
        if (span.start != PCRE2_UNSET)
            keep_capture(matcher, match, group->field, group->name, text, span);
    }
}

/* A pattern with a key finds all the pairs of its span; any other finds one value. */
static void keep_field(struct matcher *matcher, const struct match *match, struct pattern *pattern,
                       const char *text, struct span within)
{
    for (int i = 0; i < KEY_LIMIT; i++) {
        struct span span = within;
        if (!search(matcher, pattern, text, &span))
            return;
        keep_groups(matcher, match, pattern, text);
        if (!pattern_has_field(pattern, FIELD_KEY) || span.end <= within.start)
            return;
        within.start = span.end;
    }
}

/* For a rule that only names its speed: the vocabulary finds that and the other figures. */
static void keep_named(struct matcher *matcher, const struct match *match, const char *text,
                       struct span within)
{
    within.end = MAX(within.start, MIN(within.end, matcher->aside_start));
    struct named_field fields[NAMED_FIELD_LIMIT];
    size_t count =
        named_fields_find(matcher->set->vocabulary, &match->rule->speed_names, matcher->shape + within.start,
                          within.end - within.start, &matcher->rows, fields);
    for (size_t i = 0; i < count; i++) {
        size_t start = within.start + fields[i].text.start;
        keep_capture(matcher, match, fields[i].field, fields[i].name, text,
                     (struct span){ start, start + fields[i].text.length });
    }
}

/* Moves the step fields to the front, keeping the order within both parts. */
static void sort_captures(struct matcher *matcher, struct match *match)
{
    for (size_t i = match->first_capture; i < matcher->capture_count; i++) {
        struct capture capture = matcher->captures[i];
        if (capture.field >= STEP_FIELD_COUNT)
            continue;
        match->place[capture.field] = (uint8_t)match->step_field_count;
        size_t to = match->first_capture + match->step_field_count++;
        memmove(&matcher->captures[to + 1], &matcher->captures[to], (i - to) * sizeof capture);
        matcher->captures[to] = capture;
        match->step_fields |= 1U << capture.field;
    }
    match->capture_count = (uint32_t)matcher->capture_count - match->first_capture;
}

static void place_numbers(struct matcher *matcher, struct match *match, const char *text, size_t length)
{
    match->first_number = (uint32_t)matcher->number_count;
    for (size_t i = 0; i < match->step_field_count; i++) {
        const struct capture *capture = &matcher->captures[match->first_capture + i];
        *ARRAY_ROOM(matcher->numbers, matcher->number_count, matcher->number_capacity) =
            number_place(text, length, capture->start, capture->length);
    }
}

/* A hash of which facts the line states, without their values. 0 where a later line would not replace them.
 */
static uint64_t hash_facts(const struct matcher *matcher, const struct match *match, const char *text)
{
    uint64_t hash = 1 + match->step_fields;
    for (size_t i = match->step_field_count; i < match->capture_count; i++) {
        const struct capture *capture = &matcher->captures[match->first_capture + i];
        if (capture->field == FIELD_LAYER || capture->field == FIELD_WARNING)
            return 0;
        hash = hash * 1099511628211U + (uintptr_t)capture->name;
        for (size_t k = 0; capture->field == FIELD_KEY && k < capture->length; k++) {
            char byte = text[capture->start + k];
            if (byte >= '0' && byte <= '9')
                return 0;
            hash = hash * 1099511628211U + (unsigned char)byte;
        }
    }
    return hash;
}

static float resolution_of(const struct matcher *matcher, const struct match *match, enum field field)
{
    const struct capture *capture = find_capture(matcher, match, field);
    return capture ? (float)number_resolution(capture->layout) : 0;
}

/* Keeps the time stamp, its date and the rank that a logger or launcher put before the match. */
static void keep_prefix(struct matcher *matcher, struct match *match, const char *text)
{
    struct span prefix = { 0, match->start < PREFIX_LIMIT ? match->start : PREFIX_LIMIT };
    if (prefix.end) {
        keep_field(matcher, match, &matcher->set->stamp, text, prefix);
        keep_field(matcher, match, &matcher->set->rank, text, prefix);
    }
    const struct capture *stamp = find_capture(matcher, match, FIELD_STAMP);
    size_t start = 0, length = stamp ? stamp_date_before(text, stamp->start, &start) : 0;
    match->date = (struct extent){ (uint32_t)start, (uint32_t)length };
}

/* The unit that the line names; NULL if it names none, or an unknown one. Its capture is removed, since the
 * reader would take it for a fact to note on every redraw of a bar. */
static const struct unit *take_unit(struct matcher *matcher, const struct match *match, const char *text)
{
    struct capture *word = find_capture(matcher, match, FIELD_UNIT);
    if (!word)
        return NULL;
    const struct unit *unit = unit_of_word(text + word->start, word->length);
    size_t after = --matcher->capture_count - (size_t)(word - matcher->captures);
    memmove(word, word + 1, after * sizeof *word);
    return unit;
}

static bool follows_word_of_evaluation(const struct matcher *matcher, size_t end)
{
    const char *shape = matcher->shape;
    while (end && strchr(" \t-:|>])", shape[end - 1]))
        end--;
    size_t start = end;
    while (start && isalpha((unsigned char)shape[start - 1]))
        start--;
    bool stands_alone = start < end && (!start || strchr(" \t[(", shape[start - 1]));
    return stands_alone &&
           vocabulary_term(matcher->set->vocabulary, shape + start, end - start).phase == PHASE_EVALUATION;
}

/* Completes the match of a step rule, or returns false if the line lacks its speed or a known unit. */
static bool complete_step(struct matcher *matcher, struct match *match, const char *text)
{
    match->unit = take_unit(matcher, match, text);
    match->unit = match->unit ? match->unit : match->rule->unit;
    if (!match->unit ||
        (match->rule->kind.coverage != COVERS_COUNT && !find_capture(matcher, match, FIELD_SPEED)))
        return false;

    keep_prefix(matcher, match, text);
    match->is_called_evaluation = follows_word_of_evaluation(matcher, match->start);
    match->resolution.speed = resolution_of(matcher, match, FIELD_SPEED);
    match->resolution.mean = resolution_of(matcher, match, FIELD_MEAN);
    match->resolution.step_seconds = resolution_of(matcher, match, FIELD_STEP_TIME);
    match->resolution.time = resolution_of(matcher, match, FIELD_STAMP);
    match->resolution.elapsed =
        resolution_of(matcher, match, FIELD_ELAPSED) + resolution_of(matcher, match, FIELD_ELAPSED_MS) / 1000;
    return true;
}

static bool add_match(struct matcher *matcher, struct match *match, const char *text, struct span within)
{
    const struct rule *rule = match->rule;
    struct span rejected = within;
    bool ok = !search_any(matcher, &rule->unless, text, &rejected);
    for (size_t i = 0; ok && i < rule->fields.count; i++)
        keep_field(matcher, match, &rule->fields.items[i], text, within);
    if (ok && rule->speed_names.count)
        keep_named(matcher, match, text, within);
    if (!ok || (rule->is_step && !complete_step(matcher, match, text))) {
        matcher->capture_count = match->first_capture;
        return false;
    }
    if (rule->means & MEANS_ASIDE)
        matcher->aside_start = MIN(matcher->aside_start, match->start);
    if (rule->means & MEANS_EVALUATED && rule->format->index)
        keep_prefix(matcher, match, text);
    sort_captures(matcher, match);
    place_numbers(matcher, match, text, within.end);
    match->facts = rule->is_step && !rule->counts && !rule->kind.bar ? hash_facts(matcher, match, text) : 0;
    *ARRAY_ROOM(matcher->matches, matcher->match_count, matcher->match_capacity) = *match;
    return true;
}

/* Ranks that write at once, and bars whose CRs were lost, put several steps on one line. So a step pattern
 * that finds a step or an epoch is tried again, and its fields are looked for only up to its next find. */
static bool match_rule(struct matcher *matcher, const struct rule *rule, const struct line *line)
{
    struct span found = { 0, line->length };
    struct pattern *pattern = search_any(matcher, &rule->patterns, line->text, &found);
    if (rule->patterns.count && !pattern)
        return false;
    bool repeats = pattern && rule->is_step &&
                   (pattern_has_field(pattern, FIELD_STEP) || pattern_has_field(pattern, FIELD_EPOCH));
    bool any = false;
    for (size_t start = 0;; start = found.start) {
        struct match match = { .rule = rule,
                               .start = (uint32_t)found.start,
                               .first_capture = (uint32_t)matcher->capture_count };
        if (pattern)
            keep_groups(matcher, &match, pattern, line->text);
        bool advances = found.end > found.start;
        found = (struct span){ found.end, line->length };
        bool more = repeats && advances && search(matcher, pattern, line->text, &found);
        any |=
            add_match(matcher, &match, line->text, (struct span){ start, more ? found.start : line->length });

        /* The search for the fields has overwritten the groups of the next find. */
        found.end = line->length;
        if (!more || !search(matcher, pattern, line->text, &found))
            return any;
    }
}

static struct extent rank_before(struct matcher *matcher, const char *text, size_t end)
{
    struct pattern *pattern = &matcher->set->rank;
    struct span prefix = { 0, end < PREFIX_LIMIT ? end : PREFIX_LIMIT };
    if (!end || !search(matcher, pattern, text, &prefix))
        return (struct extent){ 0 };
    const size_t *places = pcre2_get_ovector_pointer(matcher->found);
    const struct group *group = pattern->groups;
    while (places[2 * (size_t)group->number] == PCRE2_UNSET)
        group++;
    places += 2 * (size_t)group->number;
    return (struct extent){ (uint32_t)places[0], (uint32_t)(places[1] - places[0]) };
}

static void match_rows(struct matcher *matcher, const struct line *line)
{
    size_t first = matcher->rows.count;
    pairs_find(matcher->set->vocabulary, matcher->shape, matcher->aside_start, &matcher->rows);
    for (size_t i = first; i < matcher->rows.count; i++) {
        struct line_row *row = &matcher->rows.items[i];
        line_rows_prepare(&matcher->rows, row, matcher->shape);
        row->rank = i == first ? rank_before(matcher, line->text, row->prefix_end) : row->rank;
        *ARRAY_ROOM(matcher->matches, matcher->match_count, matcher->match_capacity) =
            (struct match){ matcher->set->row_rule, .row = (uint32_t)i };
    }
}

/* Returns whether a format has claimed the line as its step. */
static bool match_rules(struct matcher *matcher, const struct line *line)
{
    const struct format_set *set = matcher->set;

    /* A step line belongs to the first format that reads it. A guess leaves the line to later ones too, and
     * so does a format that needs a signature, since the signature may never come. */
    const struct format *owner = NULL;
    bool claimed = false;
    bool failed = false;
    size_t gave_up = matcher->gave_up;
    for (size_t word = 0; word < rule_words(set); word++) {
        uint64_t bits = matcher->candidates[word] | set->always[word];
        for (matcher->candidates[word] = 0; bits && !claimed; bits &= bits - 1) {
            const struct rule *rule = set->rules[64 * word + (size_t)__builtin_ctzll(bits)];
            if ((rule->is_step && rule->format == owner) ||
                (rule->failure && failed && !(rule->means & MEANS_DOUBTFUL)) ||
                !match_rule(matcher, rule, line))
                continue;
            failed |= rule->failure && !(rule->means & MEANS_DOUBTFUL);
            owner = rule->is_step ? rule->format : owner;
            claimed = rule->is_step && !rule->format->needs_signature && !rule->format->guess;
        }
    }
    matcher->gave_up = gave_up + (matcher->gave_up > gave_up); /* a line counts once */
    return claimed;
}

/* Whether the line has a literal of size_names.h. Their owner is the row rule, which match_rules must not
 * try. */
static bool take_row_candidate(struct matcher *matcher)
{
    const struct rule *rule = matcher->set->row_rule;
    if (!rule)
        return false;
    uint64_t *word = &matcher->candidates[rule->index / 64], bit = UINT64_C(1) << rule->index % 64;
    bool found = *word & bit;
    *word &= ~bit;
    return found;
}

void matcher_match(struct matcher *matcher, const struct line *line, const char *shape)
{
    const struct format_set *set = matcher->set;
    matcher->holds_for_shape = true;
    matcher->shape = shape;
    matcher->aside_start = line->length;
    bool has_literal = needles_find(&set->needles, shape, line->length, matcher->candidates);
    bool may_state_size = has_literal && take_row_candidate(matcher);
    bool claimed = (has_literal || set->any_always) && match_rules(matcher, line);
    if (claimed || !set->row_rule)
        return;
    bool wants_only_sizes = matcher->skips_rows && *matcher->skips_rows;
    if (!wants_only_sizes || (may_state_size && size_names_occur(&set->size_names, shape, line->length)))
        match_rows(matcher, line);
}
