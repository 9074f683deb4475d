#include "parsers/phrases.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "base/regex.h"
#include "parsers/stamp.h"

enum { PHRASE_BYTES = 80, BRACKET_BYTES = 32, UNIX_TIME_DIGITS = 10 };

void line_rows_add_pair(struct line_rows *rows, struct pair pair)
{
    struct line_row *row = &rows->items[rows->count - 1];
    if (row->pair_count == PAIR_LIMIT)
        return;
    *ARRAY_ROOM(rows->pairs, rows->pair_count, rows->pair_capacity) = pair;
    row->pair_count++;
}

static struct line_row *row_of(const struct phrase_walk *walk)
{
    return &walk->rows->items[walk->rows->count - 1];
}

static struct extent between(size_t from, size_t to)
{
    return (struct extent){ (uint32_t)from, (uint32_t)(to - from) };
}

static struct term term_of(const struct phrase_walk *walk, struct extent words)
{
    return vocabulary_term(walk->vocabulary, walk->text + words.start, words.length);
}

static bool is_one_of(const char *text, size_t at, size_t end, const char *bytes)
{
    return at < end && text[at] && strchr(bytes, text[at]);
}

static size_t skip_any(const char *text, size_t at, size_t end, const char *bytes)
{
    while (is_one_of(text, at, end, bytes))
        at++;
    return at;
}

/* The bytes of the letter at text[at], or 0. Chinese characters are letters; bars and symbols are not. */
static size_t letter_length(const char *text, size_t at, size_t end)
{
    unsigned char byte = at < end ? (unsigned char)text[at] : 0;
    return isalpha(byte) || byte == '_' ? 1 : byte >= 0xe4 && byte <= 0xe9 && at + 3 <= end ? 3 : 0;
}

/* A word may be a whole name, such as train/loss or Acc@1. */
static size_t word_end(const char *text, size_t at, size_t end)
{
    for (size_t length = 1; length; at += length) {
        length = is_one_of(text, at, end, "0") ? 1 : letter_length(text, at, end);
        if (!length && is_one_of(text, at, end, "./-@"))
            length =
                letter_length(text, at + 1, end) || (text[at] == '@' && is_one_of(text, at + 1, end, "0"));
    }
    return at;
}

/* Words that name no number may still say what the job is doing. A path or an experiment's name does not. */
static void take_free_words(struct phrase_walk *walk, struct extent words)
{
    for (size_t at = words.start, end = at + words.length, stop; at < end; at = stop + 1) {
        const char *space = memchr(walk->text + at, ' ', end - at);
        stop = space ? (size_t)(space - walk->text) : end;
        struct term term = term_of(walk, between(at, stop));
        bool is_path = memchr(walk->text + at, '.', stop - at) || (at && walk->text[at - 1] == '/');
        bool is_known = term.role || term.doubt != DOUBT_UNKNOWN;
        if (term.phase && is_known && !is_path && !(walk->has_figure && term.phase == PHASE_CHORE))
            walk->phase = term.phase;
        walk->has_unknown_word |= !is_known && stop - at > 2 && !memchr(walk->text + at, '0', stop - at);
        walk->has_epoch_word |= term.role == ROLE_EPOCH || term.role == ROLE_TOTAL_EPOCHS;
    }
}

static void drop_phrase(struct phrase_walk *walk)
{
    size_t end = walk->phrase.start + walk->phrase.length;
    if (walk->text[end] != '=') /* an option's name */
        take_free_words(walk, walk->phrase);
    walk->phrase = (struct extent){ 0 };
    walk->is_closed = false;
}

/* "time (ms):" is one name, and "Epoch (3/10)" is not. */
static size_t skip_bracketed_unit(const char *text, size_t at, size_t end)
{
    size_t open = at + is_one_of(text, at, end, " ");
    if (!is_one_of(text, open, end, "([") || !letter_length(text, open + 1, end))
        return at;
    const char *close = memchr(text + open, text[open] == '(' ? ')' : ']',
                               end - open < BRACKET_BYTES ? end - open : BRACKET_BYTES);
    if (!close || memchr(text + open, '0', (size_t)(close - text) - open))
        return at;
    size_t after = (size_t)(close - text) + 1, next = skip_any(text, after, end, "'\" ");
    return is_one_of(text, next, end, text[open] == '(' ? ":=0" : ":=") ? after : at;
}

static size_t take_word(struct phrase_walk *walk, size_t at, size_t end)
{
    const char *text = walk->text;
    size_t stop = word_end(text, at, end), letters = stop;
    while (letters > at && text[letters - 1] == '0')
        letters--;
    if (letters < stop && role_is_counter(term_of(walk, between(at, letters)).role)) /* "Epoch3" */
        stop = letters;
    stop = skip_bracketed_unit(text, stop, end);
    size_t phrase_end = walk->phrase.start + walk->phrase.length;
    if (!walk->phrase.length || walk->is_closed || at != phrase_end + 1 || text[phrase_end] != ' ' ||
        stop - walk->phrase.start > PHRASE_BYTES) {
        drop_phrase(walk);
        walk->phrase.start = (uint32_t)at;
    }
    walk->phrase.length = (uint32_t)stop - walk->phrase.start;
    walk->in_count_list = false;
    return stop;
}

/* A time of day, with or without a date before it. Returns where it ends, or 0. */
static size_t take_stamp(struct phrase_walk *walk, size_t at, size_t end, const struct term *name)
{
    struct regex_match match;
    if (!memchr(walk->text + at, ':', end - at < DATE_BYTES ? end - at : DATE_BYTES) ||
        !regex_search("\\G(?:(?:0{1,4}[-/.]00?[-/.]0{1,4}|00[-/]00(?=.{1,3}00:)|0{8})[] T_,|:[-]{1,3})?"
                      "(00?:00:00(?:[.,]0+)?|(?<=00[-/]00[ T_]|0000 )00:00(?![0.]))(?!:0)(?:Z|[-+]00:?00)?",
                      walk->text, end, at, &match))
        return 0;
    struct extent time = { (uint32_t)(match.start[1] - walk->text), (uint32_t)match.length[1] };
    size_t date_start = 0, date_length = stamp_date_before(walk->text, time.start, &date_start);
    struct line_row *row = row_of(walk);
    bool is_named = role_is_time(name->role) || name->doubt == DOUBT_RULED_OUT;
    if (role_is_counter(name->role) && date_length <= strlen("00/00"))
        return 0;
    bool looks_like_duration = walk->text[time.start + 1] == ':' || time.length == strlen("00:00");
    if (!date_length && (is_named || walk->has_known || looks_like_duration))
        return 0;

    /* The last stamp of a prefix is the trainer's own; one before it was added by Docker or a CI. */
    if (name->doubt != DOUBT_RULED_OUT && (!walk->has_known || !row->stamp.length)) {
        row->stamp = time;
        row->date = between(date_start, date_start + date_length);
    }
    drop_phrase(walk);
    return at + match.length[0];
}

/* The unit after a number, such as "samples/s", unless it is the next number's name. */
static struct extent unit_after(const struct phrase_walk *walk, size_t at, size_t end,
                                const struct term *name)
{
    const char *text = walk->text;
    size_t start = at + is_one_of(text, at, end, " "), stop = start;
    bool is_ratio = false;
    while (letter_length(text, stop, end)) {
        size_t word = stop;
        stop = word_end(text, stop, end);
        is_ratio |= memchr(text + word, '/', stop - word) != NULL;
        size_t slash = stop + is_one_of(text, stop, end, " ");
        size_t link = is_one_of(text, slash, end, "/")                      ? 1
                      : end - slash > 4 && !memcmp(text + slash, "per ", 4) ? 3
                                                                            : 0;
        size_t next = skip_any(text, slash + link, end, " ");
        if (!link || !letter_length(text, next, end))
            break;
        is_ratio = true;
        stop = next;
    }
    bool is_free = !name->role && (!walk->is_closed || !name->doubt);
    bool names_speed = name->role == ROLE_RATE || role_is_time(name->role);
    size_t next = skip_any(text, stop, end, "'\" ");
    if (stop == start || !(is_ratio || is_free) || (is_one_of(text, next, end, ":=") && start > at) ||
        (is_one_of(text, next, end, "0") && start > at && !names_speed && (walk->phrase.length || !is_ratio)))
        return (struct extent){ 0 };
    enum role role = term_of(walk, between(start, stop)).role;
    bool fits = role == ROLE_RATE || role == ROLE_TFLOPS || role == ROLE_MFU ||
                (is_ratio ? role == ROLE_STEP_TIME || role == ROLE_EPOCH_TIME || role == ROLE_STEP_TOKENS
                          : role == ROLE_LOSS || (role_is_counter(role) && start == at));
    return fits ? between(start, stop) : (struct extent){ 0 };
}

static char byte_before(const struct phrase_walk *walk, size_t at)
{
    while (at && walk->text[at - 1] == ' ')
        at--;
    return (char)(at ? walk->text[at - 1] : '\0');
}

/* A number without a name may be a count, a time or the mean of the figure before. Its behaviour will tell.
 */
static void name_by_place(struct phrase_walk *walk, struct pair *pair, const struct cell *cell, size_t end)
{
    static const char *const counts[] = { "count", "second count", "third count" };
    const char *value = walk->text + pair->value.start;
    size_t stop = pair->value.start + pair->value.length;
    char before = byte_before(walk, pair->value.start);
    size_t digits = skip_any(walk->text, pair->value.start, stop, "0") - pair->value.start;
    bool is_fraction = memchr(value, '/', pair->value.length) || memmem(value, pair->value.length, " of ", 4);
    bool is_listed = before == '[' || before == '(' || (walk->in_count_list && before == ',');
    size_t next = skip_any(walk->text, stop, end, " ");
    bool is_thread = memchr(walk->text + next, '.', word_end(walk->text, next, end) - next) &&
                     letter_length(walk->text, next, end); /* "4711 solver.cpp" */
    bool is_first = !row_of(walk)->pair_count && !walk->phrase.length && !is_thread;
    const struct pair *last =
        row_of(walk)->pair_count ? &walk->rows->pairs[walk->rows->pair_count - 1] : NULL;

    walk->in_count_list = false;
    if (last && before == '(' && !walk->phrase.length && is_one_of(walk->text, stop, end, ")") &&
        !last->given_name && (last->role == ROLE_RATE || role_is_time(last->role)) && !is_fraction &&
        !cell->is_percent) {
        *pair = (struct pair){ last->name, last->unit, pair->value, .role = last->role, .is_mean = true };
    } else if (!walk->has_known && digits == UNIX_TIME_DIGITS && !is_fraction) {
        *pair = (struct pair){ .value = pair->value, .given_name = "timestamp", .role = ROLE_CLOCK };
    } else if (cell->scale > 0 && !walk->has_time) {
        *pair = (struct pair){ .value = pair->value, .given_name = "time", .role = ROLE_TIME };
    } else if (walk->counts < COUNT_OF(counts) && !memchr(value, '.', pair->value.length) &&
               (is_fraction ||
                (digits == pair->value.length && !walk->has_figure && (is_listed || is_first)))) {
        *pair =
            (struct pair){ .value = pair->value, .given_name = counts[walk->counts++], .role = ROLE_STEP };
        walk->in_count_list = is_listed;
    }
}

/* The number after it is a line's, as in "utils/loss.py:120". */
static bool is_source_file(const struct phrase_walk *walk, struct extent name)
{
    return regex_search("\\.(?:py|cpp|cc|cu|h)\\z", walk->text + name.start, name.length, 0, NULL);
}

static void add_pair(struct phrase_walk *walk, struct pair pair, enum row_phase own_phase, bool is_percent)
{
    struct line_row *row = row_of(walk);
    if (pair.role == ROLE_IGNORED || is_source_file(walk, pair.name))
        return;
    if (role_is_counter(pair.role) && own_phase && !walk->has_figure)
        walk->phase = own_phase;
    bool is_figure =
        pair.role >= ROLE_LOSS && pair.role <= ROLE_EPOCH_TIME && own_phase <= PHASE_TRAINING && !is_percent;
    if (is_figure && (!walk->has_figure || walk->phase == PHASE_TRAINING))
        row->phase = walk->phase;
    if (pair.role && !walk->has_known)
        row->prefix_end = pair.name.length ? pair.name.start : pair.value.start;
    pair.evaluated = walk->phase == PHASE_EVALUATION && own_phase == PHASE_UNSAID &&
                     !role_is_counter(pair.role) && !role_is_work_done(pair.role);
    walk->has_known |= pair.role && !(pair.given_name && pair.role == ROLE_STEP && !walk->in_count_list &&
                                      pair.value.length < 3);
    walk->has_figure |= is_figure && !pair.given_name;
    walk->has_time |= pair.role == ROLE_TIME;

    /* What comes before the first known name is most often the logger's: "main.py:120". */
    bool is_quoted = pair.name.start && is_one_of(walk->text, pair.name.start - 1, SIZE_MAX, "'\"");
    if (pair.role || (pair.name.length && (walk->has_known || own_phase || is_quoted)))
        line_rows_add_pair(walk->rows, pair);
}

/* The shortest ending of the phrase that means the same: "step" of "finished step". The words before a
 * counter's name may differ from line to line. */
static struct extent own_name(const struct phrase_walk *walk, const struct term *name)
{
    struct extent words = walk->phrase;
    for (const char *space; (space = memchr(walk->text + words.start, ' ', words.length));) {
        struct extent rest = between((size_t)(space - walk->text) + 1, words.start + words.length);
        struct term shorter = term_of(walk, rest);
        if (shorter.role != name->role || shorter.doubt != name->doubt)
            break;
        words = rest;
    }
    return words;
}

/* What a time or a speed is "per" decides what it is, where that is no unit that unit_after knows. The time
 * of "5 s/100 steps" is that since the row before, and "3 ms/image" or "16 MB/s" say nothing of the steps.
 * Returns where those words end. */
static size_t take_divisor(const struct phrase_walk *walk, struct pair *pair, size_t at, size_t end)
{
    struct regex_match match;
    if (!regex_search("\\G ?[A-Za-z]{0,8}?(?: ?/ ?| per )(0++ ?)?([A-Za-z]++)(?! ?[:=])", walk->text, end, at,
                      &match))
        return at;
    enum work work = work_of_word(match.start[2], match.length[2]);
    bool is_spaced = memmem(match.start[0], match.length[0], " / ", 3) != NULL;
    if (work == WORK_OTHER && (is_spaced || match.start[1]))
        return at;
    bool is_time = role_is_time(pair->role) && (work == WORK_STEPS || work == WORK_EPOCHS);
    if (is_time && match.start[1])
        *pair = (struct pair){ .value = pair->value, .given_name = "elapsed", .role = ROLE_ELAPSED };
    else if (is_time && work == WORK_STEPS)
        *pair = (struct pair){ .value = pair->value, .given_name = "step time", .role = ROLE_STEP_TIME };
    else if (is_time)
        *pair = (struct pair){ .value = pair->value, .given_name = "epoch time", .role = ROLE_EPOCH_TIME };
    else
        pair->role = ROLE_IGNORED;
    return at + match.length[0];
}

/* In "time for 100 steps: 5 s" the 100 is no figure, and the 5 s are the time since the row before. Returns
 * where that ends, or 0. */
static size_t take_time_of_amount(struct phrase_walk *walk, size_t at, size_t end)
{
    struct regex_match match;
    if (!walk->phrase.length ||
        !regex_search("(?i)\\G(?<=per |for |last |every |of )0++ ([a-z]++)[ :=]++(?:is )?(?=0)", walk->text,
                      end, at, &match))
        return 0;
    enum work work = work_of_word(match.start[1], match.length[1]);
    struct cell cell = { 0 };
    size_t start = at + match.length[0],
           stop = start + cell_read(walk->text + start, walk->text + end, true, &cell);
    drop_phrase(walk);
    if (cell.scale > 0 && (work == WORK_STEPS || work == WORK_EPOCHS))
        add_pair(
            walk,
            (struct pair){ .value = between(start, stop), .given_name = "elapsed", .role = ROLE_ELAPSED },
            PHASE_UNSAID, false);
    return stop;
}

/* Returns where the number ends, or 0 if there is none. */
static size_t take_number(struct phrase_walk *walk, size_t at, size_t end)
{
    struct term name = term_of(walk, walk->phrase);
    size_t stop = take_stamp(walk, at, end, &name);
    if (stop || (stop = take_time_of_amount(walk, at, end)))
        return stop;
    struct cell cell = { 0 };
    bool takes_unit = name.role == ROLE_NONE || role_is_time(name.role) || name.role == ROLE_DATA_TIME;
    stop = at + cell_read(walk->text + at, walk->text + end, takes_unit, &cell);
    if (stop == at)
        return 0;
    struct pair pair = { walk->phrase, unit_after(walk, stop, end, &name), between(at, stop),
                         .role = name.role };
    if (!pair.unit.length && letter_length(walk->text, stop, end) == 1 && name.role != ROLE_LOSS) {
        if (!walk->phrase.length && stop == at + 1) /* "3D loss" */
            return take_word(walk, at, end);
        drop_phrase(walk); /* "40GiB" */
        return word_end(walk->text, stop, end);
    }
    bool is_bare = !name.role && (!name.doubt || (name.doubt == DOUBT_UNKNOWN && !walk->is_closed));
    bool times_chore = cell.scale > 0 && name.phase > PHASE_TRAINING && walk->has_known;
    bool is_progress = cell.is_percent && name.role != ROLE_ACCURACY && name.role != ROLE_LOSS;
    bool names_result = walk->has_figure && name.doubt == DOUBT_UNKNOWN && !cell.scale && cell.resolution < 1;
    bool names_chore = cell.scale > 0 && name.phase == PHASE_CHORE && walk->is_closed;
    if ((is_bare || is_progress) && !times_chore && !names_result && !names_chore)
        take_free_words(walk, walk->phrase);
    if (pair.unit.length) {
        pair.name.length = is_bare ? 0 : pair.name.length;
        pair.role = term_of(walk, pair.unit).role;
        stop = pair.unit.start + pair.unit.length;
    } else if (is_bare && !times_chore) {
        name_by_place(walk, &pair, &cell, end);
    } else if (role_is_counter(name.role) && cell.scale > 0) { /* "Step: 500ms" */
        pair.role = name.role == ROLE_STEP ? ROLE_STEP_TIME : ROLE_EPOCH_TIME;
        pair.given_name = name.role == ROLE_STEP ? "step time" : "epoch time";
    } else if (role_is_counter(name.role)) {
        if (!walk->has_figure)
            take_free_words(walk, walk->phrase);
        pair.name = name.phase > PHASE_TRAINING ? pair.name : own_name(walk, &name);
    }
    if (!pair.unit.length && name.phase <= PHASE_TRAINING &&
        (pair.role == ROLE_RATE || role_is_time(pair.role)))
        stop = take_divisor(walk, &pair, stop, end);
    add_pair(walk, pair, pair.name.length ? name.phase : PHASE_UNSAID, cell.is_percent);
    walk->phrase = (struct extent){ 0 };
    walk->is_closed = false;
    return stop;
}

static bool starts_number(const struct phrase_walk *walk, size_t at, size_t end)
{
    const char *text = walk->text;
    bool stands_apart = !at || !(isalnum((unsigned char)text[at - 1]) || text[at - 1] == '.');
    size_t digit = at + (stands_apart && is_one_of(text, at, end, "-+"));
    digit += stands_apart && is_one_of(text, digit, end, ".");
    if (is_one_of(text, digit, end, "0"))
        return true;
    struct cell cell = { 0 };
    return walk->phrase.length && is_one_of(text, digit, end, "nNiI") &&
           cell_read(text + at, text + end, false, &cell);
}

/* As in "batch_size ..... 8" and "loss, 0.5". */
static bool leads_to_number(const struct phrase_walk *walk, size_t at, size_t end)
{
    if (!walk->phrase.length || !is_one_of(walk->text, skip_any(walk->text, at, end, ".,: "), end, "0"))
        return false;
    if (walk->text[at] == ',')
        return is_one_of(walk->text, at + 1, end, " ") && byte_before(walk, walk->phrase.start) == ',' &&
               term_of(walk, walk->phrase).role == ROLE_LOSS;
    return walk->text[at] == '.' && is_one_of(walk->text, at + 1, end, ".: ");
}

/* Quotes and opening brackets may stand between a name and its number. Any other sign parts them. */
static size_t take_sign(struct phrase_walk *walk, size_t at, size_t end)
{
    static const char *const wrappers[] = { "tensor(", "np.float00(", "array(", "Array(", "\xef\xbc\x9a" };
    for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
        size_t length = walk->text[at] == wrappers[i][0] ? strlen(wrappers[i]) : SIZE_MAX;
        if (length <= end - at && memcmp(walk->text + at, wrappers[i], length) == 0) {
            walk->is_closed = walk->phrase.length > 0;
            return at + length;
        }
    }
    if (letter_length(walk->text, at, end))
        return take_word(walk, at, end);
    if (is_one_of(walk->text, at, end, ":=#"))
        walk->is_closed = walk->phrase.length > 0;
    else if (!is_one_of(walk->text, at, end, " \t'\"[(") && !leads_to_number(walk, at, end))
        drop_phrase(walk);
    return at + 1;
}

void phrases_walk(struct phrase_walk *walk, size_t from, size_t to)
{
    for (size_t at = from; at < to;) {
        if (!starts_number(walk, at, to)) {
            at = take_sign(walk, at, to);
            continue;
        }
        size_t stop = take_number(walk, at, to);
        if (!stop)
            drop_phrase(walk);
        at = stop ? stop : skip_any(walk->text, at + 1, to, "0.,");
    }
    drop_phrase(walk);
}
