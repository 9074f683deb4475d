#include "parsers/rows/vocabulary.h"

#include <ctype.h>
#include <string.h>

#include "base/catalog.h"
#include "base/memory.h"
#include "base/text.h"
#include "parsers/rows/name_index.h"

enum { WORD_LIMIT = 16, NAME_BYTES = 160 };

enum word_class {
    WORD_TRAINING,
    WORD_EVALUATION,
    WORD_CHORE,
    WORD_MEAN,
    WORD_CARD,
    WORD_ALL_CARDS,
    WORD_FILLER,
    WORD_OTHER,
    WORD_SAMPLES,
    WORD_TOKENS,
    WORD_UNKNOWN
};

/* Each in the order of its enum. */
static const char *const class_names[] = { "training", "evaluation", "chore",   "mean",   "card", "all_cards",
                                           "filler",   "other",      "samples", "tokens", NULL };
/* clang-format off */
static const char *const role_names[] = {
    "metric", "step", "epoch", "loss", "rate", "step_time", "epoch_time", "time", "elapsed", "clock", "data_time",
    "samples_done", "tokens_done", "rank", "total_steps", "total_epochs", "batch", "card_batch", "global_batch",
    "accumulation", "step_tokens", "cards", "accuracy", "tflops", "mfu", "ignored", "phase", NULL,
};
/* clang-format on */

/* What the files say of one word, or of several joined by spaces. */
struct entry {
    struct term term;
    bool is_name;
    bool anywhere; /* the word gives its role to any name that has it */
    enum word_class class;
};

struct vocabulary {
    struct name_index index;
    struct entry *entries;
    size_t entry_count;
};

struct word {
    const char *text;
    size_t length;
    bool after_per; /* or after a slash */
    bool after_space;
    const struct entry *entry;
};

struct words {
    struct word items[WORD_LIMIT];
    size_t count;
    char letters[NAME_BYTES];
};

static const struct term no_term = { .work = WORK_OTHER, .scope = -1, .coverage = -1 };

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte & 0x80;
}

/* "globalStep" has two words, and "TFLOPs" and "mIoU" have one. */
static bool starts_word(const char *at, const char *start, const char *end)
{
    return at - start > 1 && end - at > 1 && isupper((unsigned char)*at) && islower((unsigned char)at[-1]) &&
           islower((unsigned char)at[1]);
}

/* Returns false for a name that is too long to be one. */
static bool split(const char *name, size_t length, struct words *words)
{
    words->count = 0;
    if (length > NAME_BYTES)
        return false;
    struct word next = { 0 };
    for (const char *at = name, *end = name + length; at < end;) {
        if (!is_word_byte(*at)) {
            next.after_per |= *at == '/';
            next.after_space |= *at++ == ' ';
            continue;
        }
        const char *start = at;
        for (; at < end && is_word_byte(*at) && !starts_word(at, start, end); at++)
            words->letters[at - name] = (char)tolower((unsigned char)*at);
        next.text = words->letters + (start - name);
        next.length = (size_t)(at - start);
        bool is_per = next.length == 3 && memcmp(next.text, "per", 3) == 0 && at < end; /* not "val PER" */
        if (!is_per && words->count == WORD_LIMIT)
            return false;
        if (!is_per)
            words->items[words->count++] = next;
        next = (struct word){ .after_per = is_per };
    }
    return true;
}

static size_t join(const struct word *words, size_t count, char key[NAME_BYTES + WORD_LIMIT])
{
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        if (i)
            key[length++] = ' ';
        memcpy(key + length, words[i].text, words[i].length);
        length += words[i].length;
    }
    return length;
}

static const struct entry *find(const struct vocabulary *vocabulary, const struct word *words, size_t count)
{
    char key[NAME_BYTES + WORD_LIMIT];
    long found = count ? name_index_find(&vocabulary->index, key, join(words, count, key)) : -1;
    return found < 0 ? NULL : &vocabulary->entries[found];
}

static enum word_class class_of(const struct word *word)
{
    return word->entry ? word->entry->class : WORD_UNKNOWN;
}

static void remove_word(struct words *words, size_t at)
{
    memmove(words->items + at, words->items + at + 1, (--words->count - at) * sizeof *words->items);
}

/* Takes what is said of the phase and the scope out of the words, wherever it stands. */
static void take_qualifiers(struct words *words, struct term *term)
{
    for (size_t i = words->count; i-- > 0;) {
        enum word_class class = class_of(&words->items[i]);
        bool is_card = class == WORD_CARD && words->items[i].after_per;
        if (is_card)
            term->scope = SCOPE_PER_CARD;
        else if (class == WORD_EVALUATION || (class == WORD_CHORE && term->phase != PHASE_EVALUATION))
            term->phase = class == WORD_CHORE ? PHASE_CHORE : PHASE_EVALUATION;
        else if (class == WORD_TRAINING && !term->phase)
            term->phase = PHASE_TRAINING;
        if (is_card || class <= WORD_CHORE)
            remove_word(words, i);
    }
}

static enum work work_of(const struct word *word)
{
    enum word_class class = class_of(word);
    if (class == WORD_SAMPLES || class == WORD_TOKENS)
        return class == WORD_SAMPLES ? WORK_SAMPLES : WORK_TOKENS;
    return work_of_word(word->text, word->length);
}

static enum role role_of_time_for(enum work work)
{
    return work == WORK_STEPS ? ROLE_STEP_TIME : work == WORK_EPOCHS ? ROLE_EPOCH_TIME : ROLE_NONE;
}

/* 1000 for the "k" of "ktok/s" or "k tokens/s", and so on; 0 for any other letter. */
static double multiple_of(char letter)
{
    return letter == 'k' ? 1e3 : letter == 'm' ? 1e6 : 0;
}

/* Takes the work off the end of a rate's words, and returns a role only if they do end in work. */
static struct term take_work(struct words *words, enum work last_allowed)
{
    const struct word *last = &words->items[words->count - 1];
    struct term rate = { ROLE_RATE, .work = work_of(last), .scale = 1 };
    size_t taken = 1;
    if (rate.work == WORK_OTHER) {
        rate.work = work_of_word(last->text + 1, last->length - 1);
        rate.scale = multiple_of(*last->text);
    } else if (words->count > 1 && last[-1].length == 1 && multiple_of(*last[-1].text) > 0) {
        rate.scale = multiple_of(*last[-1].text);
        taken = 2;
    }
    if (rate.work > last_allowed || !(rate.scale > 0))
        return no_term;
    words->count -= taken;
    return rate;
}

/* Takes a unit off the end of the words: "tokens/s", "ms/step", "in s", or the "per step" of a time. */
static struct term take_unit(struct words *words)
{
    struct term unit = no_term;
    if (!words->count)
        return unit;
    const struct word *last = &words->items[words->count - 1], *before = words->count > 1 ? last - 1 : NULL;
    double seconds = seconds_of_word(last->text, last->length);
    if (seconds > 0 && before) {
        words->count--;
        struct term rate = take_work(words, last->after_per ? WORK_EPOCHS : WORK_TOKENS);
        rate.scale /= seconds;
        if (rate.role)
            return rate;
        words->count++;
    }
    if (seconds > 0 && !last->after_per) {
        unit.scale = seconds;
        words->count--;
        if (!before)
            return unit;
        last = before;
        before = words->count > 1 ? last - 1 : NULL;
    }
    if (!before || !last->after_per || !role_of_time_for(work_of(last)))
        return unit;
    seconds = seconds_of_word(before->text, before->length);
    if (seconds > 0 || (before->entry && role_is_time(before->entry->term.role))) {
        unit.role = role_of_time_for(work_of(last));
        unit.scale = seconds > 0 ? seconds : unit.scale;
        words->count -= seconds > 0 ? 2 : 1;
    }
    return unit;
}

static bool is_dispensable(const struct word *word, struct term *term)
{
    enum word_class class = class_of(word);
    term->averaged |= class == WORD_MEAN;
    if (class == WORD_ALL_CARDS && term->scope < 0)
        term->scope = SCOPE_GLOBAL;
    return class == WORD_MEAN || class == WORD_ALL_CARDS || class == WORD_FILLER;
}

static void take_entry(struct term *term, const struct entry *entry)
{
    struct term found = entry->term;
    found.phase = term->phase;
    found.averaged = term->averaged;
    found.scope = term->scope < 0 ? found.scope : term->scope;
    *term = found;
}

/* The words are no name as they stand. One of them may still tell: "cls_loss", "Finished my epoch". */
static void find_within(const struct vocabulary *vocabulary, const struct word *words, size_t count,
                        struct term *term)
{
    term->doubt = DOUBT_UNKNOWN;
    for (size_t i = 0; i < count; i++)
        if (class_of(&words[i]) == WORD_OTHER)
            term->doubt = DOUBT_RULED_OUT;
    for (size_t i = 0; term->doubt == DOUBT_UNKNOWN && i < count; i++) {
        const struct entry *rest = i ? find(vocabulary, words + i, count - i) : NULL;
        enum role role = rest && rest->is_name ? rest->term.role : ROLE_NONE;
        if (words[i].entry && words[i].entry->anywhere) {
            take_entry(term, words[i].entry);
            term->doubt = words[i].after_per && i + 1 == count ? DOUBT_PART - 1 : DOUBT_PART;
        } else if (role_is_counter(role) && words[i].after_space && !words[i].after_per) {
            take_entry(term, rest);
        } else if (role == ROLE_RATE || (words[i].after_per && role > ROLE_RATE && role != ROLE_TIME)) {
            take_entry(term, rest);
            term->doubt += DOUBT_UNNAMED;
        }
    }
}

/* Looks the words up, with ever fewer of the dispensable ones at their ends. */
static void find_core(const struct vocabulary *vocabulary, const struct word *words, size_t count,
                      struct term *term)
{
    for (; count; count--) {
        const struct entry *entry = find(vocabulary, words, count);
        if (entry && entry->is_name) {
            take_entry(term, entry);
            return;
        }
        if (is_dispensable(words, term)) {
            words++;
        } else if (!is_dispensable(words + count - 1, term)) {
            find_within(vocabulary, words, count, term);
            return;
        }
    }
}

/* `term` is what the words before the unit say. */
static void apply_unit(struct term *term, struct term unit)
{
    bool is_bare = term->role == ROLE_NONE && !term->doubt;
    bool names_speed = term->role == ROLE_RATE || role_is_time(term->role);
    if (unit.role && (is_bare || names_speed || term->doubt == DOUBT_UNKNOWN)) {
        term->doubt = term->doubt > DOUBT_UNNAMED + 1 ? DOUBT_UNNAMED : 0;
        term->role = unit.role;
        term->work = unit.work;
    } else if (unit.role && role_is_counter(term->role)) {
        *term = (struct term){ unit.role, term->phase, unit.work, .scope = term->scope, .coverage = -1 };
    } else if (!unit.role && unit.scale > 0 && (is_bare || role_is_counter(term->role))) {
        term->role = is_bare ? ROLE_TIME : term->role == ROLE_STEP ? ROLE_STEP_TIME : ROLE_EPOCH_TIME;
    }
    if (unit.scale > 0 && (unit.role || term->role != ROLE_RATE))
        term->scale = unit.scale;
}

struct term vocabulary_term(const struct vocabulary *vocabulary, const char *name, size_t length)
{
    struct words words;
    struct term term = no_term;
    if (!split(name, length, &words)) {
        term.doubt = DOUBT_UNKNOWN;
        return term;
    }
    for (size_t i = 0; i < words.count; i++)
        words.items[i].entry = find(vocabulary, &words.items[i], 1);
    const struct entry *whole =
        words.count == 1 ? words.items[0].entry : find(vocabulary, words.items, words.count);
    take_qualifiers(&words, &term);
    if (whole && whole->is_name) {
        term.phase = term.phase == PHASE_CHORE ? PHASE_UNSAID : term.phase;
        take_entry(&term, whole);
    } else {
        const struct entry *rest = words.count > 1 ? find(vocabulary, words.items, words.count) : NULL;
        struct term unit = rest && rest->is_name ? no_term : take_unit(&words);
        find_core(vocabulary, words.items, words.count, &term);
        apply_unit(&term, unit);
    }
    if (term.role == ROLE_BATCH && term.scope >= 0)
        term.role = term.scope == SCOPE_GLOBAL ? ROLE_GLOBAL_BATCH : ROLE_CARD_BATCH;
    return term;
}

const char *vocabulary_entry(const struct vocabulary *vocabulary, size_t number, enum role *role)
{
    if (number >= vocabulary->entry_count)
        return NULL;
    *role = vocabulary->entries[number].term.role;
    return vocabulary->index.names.items[number];
}

const char *term_metric_name(const struct term *term)
{
    if (term->role == ROLE_TFLOPS)
        return term->scope == SCOPE_PER_CARD ? "tflops_per_card" : "tflops";
    if (term->role == ROLE_ACCURACY && term->phase <= PHASE_TRAINING)
        return "accuracy";
    return term->role == ROLE_MFU ? "mfu_percent" : NULL;
}

static struct entry *entry_for(struct vocabulary *vocabulary, const struct node *node, const char *name,
                               bool one_word, struct error *err)
{
    struct words words;
    if (!split(name, strlen(name), &words) || !words.count || (one_word && words.count > 1)) {
        node_error(node, err, "'%s': expected %s", name, one_word ? "one word" : "a name of a few words");
        return NULL;
    }
    char key[NAME_BYTES + WORD_LIMIT];
    size_t length = join(words.items, words.count, key);
    long found = name_index_find(&vocabulary->index, key, length);
    if (found >= 0)
        return &vocabulary->entries[found];
    name_index_add(&vocabulary->index, key, length);
    struct entry *entry = ARRAY_PUSH(vocabulary->entries, vocabulary->entry_count);
    entry->class = WORD_UNKNOWN;
    return entry;
}

static bool read_unit(const struct node *node, struct term *term, struct error *err)
{
    const char *word = NULL;
    if (!node_read_text(node, "unit", &word, err))
        return false;
    const struct unit *rate = word && term->role == ROLE_RATE ? unit_of_word(word, strlen(word)) : NULL;
    if (rate && !rate->is_time && rate->work <= WORK_EPOCHS) {
        term->work = rate->work;
        term->scale = rate->scale;
    } else if (word && (role_is_time(term->role) || term->role == ROLE_DATA_TIME)) {
        term->scale = seconds_of_word(word, strlen(word));
    }
    return !word || term->scale > 0 ||
           node_fail(node_get(node, "unit"), err,
                     "unit '%s' does not fit: a rate takes one such as tokens/s, and a time one such as ms",
                     word);
}

static bool read_names(struct vocabulary *vocabulary, const struct node *node, struct error *err)
{
    static const char *const keys[] = { "is",    "names",    "unit",     "scope", "reading",
                                        "doubt", "anywhere", "of_epoch", NULL };
    static const char *const required[] = { "is", "names", NULL };
    struct term term = no_term;
    struct strlist names = { 0 };
    int role = 0;
    long doubt = 0;
    bool anywhere = false;
    bool ok = node_check_keys(node, keys, required, err) &&
              node_read_choice(node, "is", role_names, &role, err) &&
              node_read_choice(node, "scope", scope_names, &term.scope, err) &&
              node_read_choice(node, "reading", coverage_names, &term.coverage, err) &&
              node_read_long(node, "doubt", 0, DOUBT_PART - 1, &doubt, err) &&
              node_read_bool(node, "anywhere", &anywhere, err) &&
              node_read_bool(node, "of_epoch", &term.of_epoch, err) &&
              node_read_strings(node, "names", &names, err);
    term.role = (enum role)role;
    term.doubt = role ? (int)doubt : DOUBT_RULED_OUT;
    ok = ok && read_unit(node, &term, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        struct entry *entry = entry_for(vocabulary, node, names.items[i], false, err);
        if ((ok = entry != NULL))
            *entry = (struct entry){ term, true, anywhere, entry->class };
    }
    strlist_free(&names);
    return ok;
}

static bool read_words(struct vocabulary *vocabulary, const struct node *map, struct error *err)
{
    bool ok = node_check_keys(map, class_names, NULL, err);
    for (size_t class = 0; ok && class_names[class]; class ++) {
        struct strlist words = { 0 };
        ok = node_read_strings(map, class_names[class], &words, err);
        for (size_t i = 0; ok && i < words.count; i++) {
            struct entry *entry =
                entry_for(vocabulary, node_get(map, class_names[class]), words.items[i], true, err);
            if ((ok = entry != NULL))
                entry->class = (enum word_class) class;
        }
        strlist_free(&words);
    }
    return ok;
}

static bool read_file(struct vocabulary *vocabulary, const char *name, struct error *err)
{
    static const char *const keys[] = { "names", "words", NULL };
    struct yaml_tree *tree = catalog_load("vocabulary", name, err);
    if (!tree)
        return false;
    const struct node *root = yaml_tree_root(tree), *names = NULL, *words = NULL;
    bool ok = node_check_keys(root, keys, NULL, err) &&
              node_read_nested(root, "names", NODE_LIST, &names, err) &&
              node_read_nested(root, "words", NODE_MAP, &words, err) && read_words(vocabulary, words, err);
    for (size_t i = 0; ok && i < names->count; i++)
        ok = read_names(vocabulary, names->items[i], err);
    yaml_tree_free(tree);
    return ok;
}

struct vocabulary *vocabulary_load(struct error *err)
{
    struct vocabulary *vocabulary = xcalloc(1, sizeof *vocabulary);
    struct strlist files = { 0 };
    catalog_names("vocabulary", &files);

    /* The shipped file comes first, so that the user's have the last word. */
    bool ok = read_file(vocabulary, "common", err);
    for (size_t i = 0; ok && i < files.count; i++)
        ok = text_equal(files.items[i], "common") || read_file(vocabulary, files.items[i], err);
    strlist_free(&files);
    if (ok)
        return vocabulary;
    vocabulary_free(vocabulary);
    return NULL;
}

void vocabulary_free(struct vocabulary *vocabulary)
{
    if (!vocabulary)
        return;
    name_index_free(&vocabulary->index);
    free(vocabulary->entries);
    free(vocabulary);
}
