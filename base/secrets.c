#include "base/secrets.h"

#include <ctype.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/regex.h"
#include "base/text.h"

/* A value shorter than SHORTEST_LEARNED would turn up in ordinary text by chance. The start of a value that
 * was cut off counts from SHORTEST_CUT bytes. Only the first JUDGED_BYTES of a value decide whether it is a
 * secret, which keeps the search linear. */
enum { SHORTEST_LEARNED = 4, SHORTEST_CUT = 8, BUCKET_BITS = 14, JUDGED_BYTES = 512 };

/* What a name, or a place in a text, says about its value: it is no secret, it is one if it looks random, it
 * is one unless it looks like a word, or it always is. */
enum suspicion { HARMLESS, IF_RANDOM, UNLESS_WORD, SECRET };

/* Names of flags, variables and fields. The first pattern that matches decides, and the harmless ones come
 * early, since training has many tokens and keys that are no secrets. */
static const struct {
    const char *pattern;
    enum suspicion suspicion;
} names[] = {
    { "(?i)^-*(use|no|with|ask|skip|add|has|is)[_-].*(token|password|secret|key)$", IF_RANDOM },
    { "(?i)(^|[^a-z]|\\dm)(pad|eos|bos|eot|eod|unk|mask|sep|cls|class|special|start|end|stop|image|video|"
      "audio|per|next|"
      "first|last|new|max|min|num|n|sub|blank|placeholder|initializer|instance|unexpected|total|input|output|"
      "prompt|label|target|split|bpe)[_-]?token$",
      IF_RANDOM },
    { "(?i)(passw(or)?d|passphrase|secret|token|authorization|(db|user|smtp|ssh|ftp|sql|admin|proxy)[_-]?("
      "pass|pwd)|"
      "(api|access|secret|private|account|license|auth|app|client|encryption|signing|subscription)[_.-]?key"
      "(_?id)?)[_-]?\\d*$",
      SECRET },
    { "(?<!NUM|MAX)_PASS$", SECRET },
    { "(?i)(^-*|[_.-])webhook(_url)?$|(api_?keys|secrets|(hf|api|access|auth)_tokens)$", IF_RANDOM },
    { "(?i)[_.-](file|path|dir|name|type|ids?|url|model|class|mode)$|(model|arch|ckpt|checkpoint|cache|"
      "config|tokenizer|dataset|metric|task|layer)[_.-]?key$",
      HARMLESS },
    { "(?i)^-*(pass|pwd?|auth|cred(ential)?s?)$|[_.-]pw$", UNLESS_WORD },
    { "(?i)(^|[_.-])(pat|[as]k|jwt|cookie)$", IF_RANDOM },
    { "(?i)(key|pass|pwd|auth|sig|signature|cred(ential)?s?)\\d*$|(token|secret|password|api_?key)[_.-]",
      IF_RANDOM },
};

/* Places in a text where a secret stands without a name. Group 1 of each pattern is the secret. */
static const struct {
    const char *pattern;
    enum suspicion suspicion;
} places[] = {
    /* In a URL: the password, a token in the user's place, and a signature with what changes along with it.
     */
    { ":(?:\\\\?/){2}[^\\s/:\"']*+:(?|([^\\s/\"]{1,512})@|(?!\\d+[/?])([^\\s@\"',]{1,512}+)@)", SECRET },
    { "://([^\\s/:@\"']++)@", IF_RANDOM },
    { "(?i)[?&](?:amp;)?(?:sig|signature|x-(?:amz|goog|oss)-[\\w-]++|expires|sk?[et]|key|code|auth|p|pass|"
      "pwd)="
      "([^\\s&#\"'<>\\\\)]++)",
      SECRET },
    { "(?i)\\bcookie[\"']?: *+[\"']?([\\w.-]++=[^\\r\\n\"']++)", SECRET },
    { "(?<!\\S)(?:-u ?|--(?:proxy-)?user[ =])[\"']?(?!\\d+:)[\\w.@-]++:(?!//)([^\\s\"']++)", SECRET },
    { "\\b(?:[Bb]earer|login(?: --relogin)?) ++([\\w.~+/=-]++)", IF_RANDOM },
    { "(?<![\\w-])(?:PASS|Pwd)=([^\\s;\"']++)", SECRET },
    { "\\bauth=\\([\"'][^\"'\\n]*+[\"'], *+[\"']([^\"'\\n]++)", SECRET },
    { "<(?i:password|token|secret|api_?key)>([^<\\n]++)</", SECRET },
    { "\\b(?:sshpass|(?:docker|podman|registry) login\\b[^\\n;&|]{0,200}?|"
      "mysql\\b[^\\n;&|]{0,200}?(?= -p\\S)) -p ?[\"']?([^\\s\"']++)",
      SECRET },
    /* In a sentence or a table: "API key 'X' is not valid", "hf_token ...... X". */
    { "(?i:(?<![\\w$/])(?:\\w{1,40}_)?(?:token|password|secret|(?:api|access)[ _]?key)"
      "(?: (?:is|was|provided))?)"
      "(?:[ |:(,\"']|\\.{2,}+|：){1,8}+(?=[\\w+/-]{0,99}?\\d)([\\w+/-]{12,}+=*+)(?!\\.?\\w)",
      IF_RANDOM },
    { "/(?:(?:web)?hooks?/|bot\\d++:)([\\w/-]++)", IF_RANDOM },
    /* The shapes that providers give their tokens, so that scanners can find them. */
    { "(?<![A-Za-z0-9])((?:hf_|api_org_|gh[pousr]_|npm_|gsk_|r8_|xai-|dapi)[A-Za-z0-9]{30,}+|"
      "(?:AKIA|ASIA|LTAI)[A-Za-z0-9]{16,20}+\\b|"
      "(?:github_pat_|dckr_pat_|wandb_v1_|glpat-|nvapi-|pypi-AgE|xox[abeprs]-|AIza|ya29\\.)"
      "[\\w.-]{19,}[\\w-]|"
      "eyJ[\\w-]{8,512}+\\.[\\w-]{8,}+\\.[\\w-]*+)",
      SECRET },
    { "(?<![\\w-])(sk[-_][\\w-]{20,}+)", IF_RANDOM },
    { "hooks\\.slack\\.com/services/([\\w/]++)", SECRET },
    { "-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\\s|\\\\n)*+((?:[^-]++|-(?!----)){1,64}+)", SECRET },
};

/* Every name that may be a secret's has one of these parts, so most text needs no further search. */
#define SECRET_WORD                                                                                          \
    "(?i:pass|pw|secret|token|key|auth|cred|sig|jwt|cookie|webhook|(?<![a-z])(?:pat|[as]k)\\b)"
#define COLOUR "(?:\\e\\[[\\d;]*+m)*+"
#define SCHEME "(?:(?i:bearer|basic|token|api-?key|negotiate) ++)?"

/* Matches a name and what separates it from its value. Group 1 is the name. Group 2 is set for "NAME:" and
 * "NAME =", which may be prose. Group 3 is the gap after a --flag, which is a comma where Python prints a
 * list of arguments. */
static const char name_and_gap[] =
    "(?<![\\w.-])(?=[\\w.-]*?" SECRET_WORD ")([\\w.-]++)" COLOUR "(?:=(?!=)|(?:\\\\?[\"']]?)?" COLOUR
    "( *+:(?!:)=?| ++=(?!=)>?)[ \\t]*+|(\\\\?[\"'], *+|[ \\t]++(?:\\\\\\n\\s*+)?)(?!-))" COLOUR;

/* Matches the value after such a name. Group 1 is a value in quotes, which may be escaped or left open. Group
 * 2 is a bare value, up to the punctuation that ends it. */
static const char value_here[] =
    "\\G(?|\\\\\"" SCHEME "((?:[^\\\\\\r\\n]++|\\\\(?!\"))*+)|b?\"" SCHEME
    "((?:[^\"\\\\\\r\\n]++|\\\\.)*+)|[b$]?'" SCHEME "([^'\\r\\n]*+)|" SCHEME
    "()((?:[^\\s\\0\\e\"'\\\\,;&)\\]}]++|\\\\[^\"'\\n]|[,;&)\\]}]++(?![\\s\"']|$|[\\w.-]++=))++))";

static bool matches(const char *pattern, const char *text, size_t length)
{
    return regex_search(pattern, text, length, 0, NULL);
}

/* Whether it has ten letters and digits in a row, mixed as in no word, and is not a file's name. */
static bool looks_random(const char *value, size_t length)
{
    return matches("(?<![[:alnum:]])(?=[[:alnum:]]{10})[[:alnum:]]*?(\\d[A-Za-z]|[a-z][A-Z]|[A-Za-z]\\d{4})",
                   value, length) &&
           !matches("^[/.~<]|\\.[a-z]{2,5}$|\\s", value, length);
}

/* Whether it is a value such as true, 0.5, 30s or <pad>, or a placeholder such as $TOKEN or args.token. */
static bool is_plainly_harmless(const char *value, size_t length)
{
    return matches("\\A((?i:true|false|none|null|yes|no|on|off)|\\**|\\d*\\.\\d+\\w{0,2}|\\d+[mun]?s|<[^<>]*>"
                   "|\\[[A-Z]*]?|[{[]|"
                   "\\$[A-Z_][A-Z0-9_]*|\\$[{(].*|(args|self|cfg|config|os)\\..*)\\z",
                   value, length);
}

/* What a setting might be: a word, a count or a path. */
static bool is_like_a_word(const char *value, size_t length)
{
    return matches("\\A(?:[A-Z]?[a-z_-]*|[A-Z_]*|[\\d/]{1,5}|[/.~].*)\\z", value, length);
}

static bool is_secret(enum suspicion suspicion, const char *value, size_t length)
{
    return suspicion && !is_plainly_harmless(value, length) &&
           (suspicion == SECRET || looks_random(value, length) ||
            (suspicion == UNLESS_WORD && !is_like_a_word(value, length)));
}

static enum suspicion suspicion_of(const char *name, size_t length)
{
    if (!matches(SECRET_WORD, name, length))
        return HARMLESS;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (matches(names[i].pattern, name, length))
            return names[i].suspicion;
    return HARMLESS;
}

/* The process's own secrets, by a hash of their first bytes, since whole logs are searched for them. Those of
 * a stored run last only until the next is read: a long history may have thousands. */
static struct strlist learned[1 << BUCKET_BITS], learned_of_run;
static bool has_learned;

/* How long a value that is found stays known. */
enum lifetime { NOT_LEARNED, FOR_GOOD, FOR_THIS_RUN };

static struct strlist *bucket_of(const char *bytes)
{
    uint32_t start;
    memcpy(&start, bytes, sizeof start);
    return &learned[start * 2654435761U >> (32 - BUCKET_BITS)];
}

static void add_spelling(char *owned, enum lifetime lifetime)
{
    struct strlist *list = lifetime == FOR_GOOD ? bucket_of(owned) : &learned_of_run;
    has_learned = true;
    if (strlist_contains(bucket_of(owned), owned) || strlist_contains(list, owned))
        free(owned);
    else
        strlist_add_owned(list, owned);
}

/* As a URL spells it, and as it stands between quotes in JSON or Python. */
static void add_escaped_spellings(const char *value, const char *plain_in_url, char quote,
                                  enum lifetime lifetime)
{
    struct buf in_url = { 0 }, quoted = { 0 };
    for (; *value; value++) {
        unsigned char byte = (unsigned char)*value;
        buf_printf(&in_url, isalnum(byte) || strchr(plain_in_url, byte) ? "%c" : "%%%02X", byte);
        buf_printf(&quoted, *value == quote || byte == '\\' ? "\\%c" : "%c", byte);
    }
    add_spelling(buf_take(&in_url), lifetime);
    add_spelling(buf_take(&quoted), lifetime);
}

static void learn_value(const char *value, enum lifetime lifetime)
{
    struct strlist lines = { 0 };
    strlist_split(&lines, value ? value : "", '\n');
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        if (strlen(line) < SHORTEST_LEARNED || is_plainly_harmless(line, strlen(line)) ||
            regex_find("^\\d{1,5}$|^-----", line, NULL))
            continue;
        add_spelling(xstrdup(line), lifetime);
        add_escaped_spellings(line, "-._~", '"', lifetime);
        add_escaped_spellings(line, "-._~/", '\'', lifetime);
    }
    strlist_free(&lines);
}

void secrets_add(const char *value)
{
    learn_value(value, FOR_GOOD);
}

void secrets_add_for_run(const char *value)
{
    learn_value(value, FOR_THIS_RUN);
}

static bool is_word_byte(const char *bytes, size_t length, size_t at)
{
    return at < length && (isalnum((unsigned char)bytes[at]) || bytes[at] == '_');
}

/* How many bytes at bytes[at] are the value, or its start where the text was cut. A password such as "train"
 * counts only as a whole word. */
static size_t length_found(const char *value, const char *bytes, size_t length, size_t at)
{
    size_t same = 0;
    while (value[same] && at + same < length && value[same] == bytes[at + same])
        same++;
    size_t end = at + same;
    if (value[same])
        return same >= SHORTEST_CUT &&
                       (end == length || matches("\\A ?\\.\\.\\.", bytes + end, length - end)) &&
                       looks_random(value, strlen(value))
                   ? same
                   : 0;
    bool within_word = is_word_byte(bytes, length, at - 1) || is_word_byte(bytes, length, end);
    return within_word && regex_find("^([A-Za-z]?[a-z]*|[A-Z]*|\\d*|.{1,5})$", value, NULL) ? 0 : same;
}

static size_t longest_found(const struct strlist *values, const char *bytes, size_t length, size_t at)
{
    size_t longest = 0;
    for (size_t i = 0; i < values->count; i++)
        if (*values->items[i] == bytes[at]) {
            size_t found = length_found(values->items[i], bytes, length, at);
            longest = MAX(longest, found);
        }
    return longest;
}

static void learn_environment(void);

size_t secrets_find_learned(const char *bytes, size_t length, size_t *at)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, learn_environment);
    for (; has_learned && *at + SHORTEST_LEARNED <= length; ++*at) {
        size_t own = longest_found(bucket_of(bytes + *at), bytes, length, *at);
        size_t of_run = longest_found(&learned_of_run, bytes, length, *at);
        if (own || of_run)
            return MAX(own, of_run);
    }
    return 0;
}

/* A text in which secrets are looked for, either to learn them or to hide them. */
struct search {
    const char *text;
    size_t length;
    enum lifetime learns;
    bool is_output; /* of a job, where a name may be prose: only what is beyond doubt is learned from it */
    bool *hidden;   /* for each byte; NULL while none is */
};

static bool is_wanted(const struct search *search, enum suspicion suspicion, const char *value, size_t length)
{
    return is_secret(suspicion, value, length) &&
           (!search->is_output ||
            (suspicion == SECRET && length >= SHORTEST_CUT && !is_like_a_word(value, length)));
}

static void note(struct search *search, const char *secret, size_t length)
{
    if (search->learns) {
        char *value = xstrndup(secret, length);
        learn_value(value, search->learns);
        free(value);
        return;
    }
    if (!search->hidden)
        search->hidden = xcalloc(search->length, sizeof *search->hidden);
    for (size_t i = 0; i < length; i++) /* a log keeps its line numbers */
        search->hidden[(size_t)(secret - search->text) + i] = secret[i] != '\n';
}

static size_t end_of(const struct search *search, const struct regex_match *match)
{
    return (size_t)(match->start[0] - search->text) + match->length[0];
}

/* Notes the value after a name, if it is a secret. Returns the position at which the search goes on. */
static size_t judge_value(struct search *search, const struct regex_match *lead)
{
    enum { NAME = 1, LOOSE, AFTER_FLAG, QUOTED = 1, BARE };
    const char *text = search->text;
    size_t start = end_of(search, lead);
    /* The gap may have taken the colour that begins the next name, so that is searched again. */
    size_t after_name = (size_t)(lead->start[NAME] - text) + lead->length[NAME];
    size_t judged = search->length - start > JUDGED_BYTES ? start + JUDGED_BYTES : search->length;
    enum suspicion suspicion = lead->start[AFTER_FLAG] && *lead->start[NAME] != '-'
                                   ? HARMLESS
                                   : suspicion_of(lead->start[NAME], lead->length[NAME]);
    struct regex_match value;
    if (!suspicion || !regex_search(value_here, text, judged, start, &value))
        return after_name;
    int group = value.start[BARE] ? BARE : QUOTED;
    /* Prose ("bad token: it has expired"), a count, or a line of code in a traceback. */
    bool is_prose = group == BARE && lead->start[LOOSE] &&
                    matches("\\A([A-Za-z][a-z]* [a-z]|\\d{1,5}\\b|[\\w.]+[([])", value.start[BARE],
                            judged - (size_t)(value.start[BARE] - text));
    if (is_prose || !is_wanted(search, suspicion, value.start[group], value.length[group]))
        return after_name;
    struct regex_match whole;
    if (regex_search(value_here, text, search->length, start, &whole) && whole.start[group])
        value = whole;
    note(search, value.start[group], value.length[group]);
    return end_of(search, &value);
}

/* All the patterns in one: most texts are short and harmless, and for them one search is enough. */
static char *any_sign;

static void join_patterns(void)
{
    any_sign = xstrdup(SECRET_WORD);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        replace_string(&any_sign, xformat("%s|(?:%s)", any_sign, places[i].pattern));
}

static bool has_any_sign(const struct search *search)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, join_patterns);
    return matches(any_sign, search->text, search->length);
}

static void search_patterns(struct search *search)
{
    struct regex_match match;
    for (size_t at = 0; regex_search(name_and_gap, search->text, search->length, at, &match);)
        at = judge_value(search, &match);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        for (size_t at = 0; regex_search(places[i].pattern, search->text, search->length, at, &match);
             at = end_of(search, &match))
            if (is_wanted(search, places[i].suspicion, match.start[1], match.length[1]))
                note(search, match.start[1], match.length[1]);
}

/* Returns false if the text has nothing that looks like the name or the place of a secret. */
static bool search_text(struct search *search)
{
    bool suspect = search->length > JUDGED_BYTES || has_any_sign(search);
    if (suspect)
        search_patterns(search);
    for (size_t at = 0, found;
         !search->learns && (found = secrets_find_learned(search->text, search->length, &at)); at += found)
        note(search, search->text + at, found);
    return suspect;
}

/* Appends the text from `start` on, and ends the search. */
static void add_visible(struct buf *out, struct search *search, size_t start)
{
    for (size_t at = start, end; at < search->length; at = end) {
        bool hidden = search->hidden && search->hidden[at];
        const bool *change =
            search->hidden ? memchr(search->hidden + at, hidden ? 0 : 1, search->length - at) : NULL;
        end = change ? (size_t)(change - search->hidden) : search->length;
        buf_add(out, hidden ? "***" : search->text + at, hidden ? 3 : end - at);
    }
    free(search->hidden);
}

void secrets_add_masked(struct buf *out, const char *bytes, size_t length)
{
    struct search search = { bytes, length };
    buf_reserve(out, length);
    if (length >= SHORTEST_LEARNED)
        search_text(&search);
    add_visible(out, &search, 0);
}

char *secrets_masked(const char *text)
{
    struct buf masked = { 0 };
    secrets_add_masked(&masked, text, strlen(text));
    return buf_take(&masked);
}

/* In a command, a secret runs to the end of its word, spaces and all. `word` points into search->text, and
 * ends where that does. */
static void note_whole_value(struct search *search, const char *flag, const char *word)
{
    /* A script such as 'TOKEN=x python train.py' is not one long value. */
    bool is_script =
        regex_find("^-[a-z]*c$", flag, NULL) || regex_find("\\s(-|\\S*\\.(py|sh)\\b)", word, NULL);
    struct regex_match pair;
    if (!is_script && regex_find("\\A[+~]*([\\w.-]+)=((?s).*)", word, &pair) &&
        is_secret(suspicion_of(pair.start[1], pair.length[1]), pair.start[2], pair.length[2]))
        note(search, pair.start[2], pair.length[2]);
    else if (strpbrk(flag, "-.") && !regex_find("\\A-(-|\\w\\z)", word, NULL) &&
             is_secret(suspicion_of(flag, strlen(flag)), word, strlen(word)))
        note(search, word, strlen(word));
}

/* Searches a word together with the flag before it. Returns it masked, or NULL when learning. */
static char *search_word(char *const *words, size_t index, enum lifetime learns)
{
    const char *word = words[index];
    const char *flag = index && !strpbrk(words[index - 1], " \t\n\"'=/:") ? words[index - 1] : "";
    for (size_t i = 0; text_equal(flag, "-p") && i < index; i++)
        if (text_equal(words[i], "login") || (i + 2 == index && text_ends_with(words[i], "sshpass")))
            flag = "--password";
    char *text = xformat("%s %s", flag, word);
    size_t start = strlen(flag) + 1;
    struct search search = { text, strlen(text), learns };
    if (search_text(&search))
        note_whole_value(&search, flag, text + start);

    struct buf masked = { 0 };
    if (!learns)
        add_visible(&masked, &search, start);
    free(text);
    return learns ? NULL : buf_take(&masked);
}

void secrets_learn(const struct strlist *words)
{
    for (size_t i = 0; i < words->count; i++)
        search_word(words->items, i, FOR_GOOD);
}

void secrets_learn_text(const char *bytes, size_t length)
{
    search_patterns(&(struct search){ bytes, length, FOR_GOOD, .is_output = true });
}

static void learn_environment(void)
{
    for (char **variable = environ; variable && *variable; variable++)
        search_word(variable, 0, FOR_GOOD);
}

struct strlist secrets_masked_words(const struct strlist *words)
{
    struct strlist masked = { 0 };
    for (size_t i = 0; i < words->count; i++)
        strlist_add_owned(&masked, search_word(words->items, i, NOT_LEARNED));
    return masked;
}

static void mask_command(cJSON *command)
{
    struct strlist words = { 0 };
    for (const cJSON *word = command->child; word; word = word->next)
        strlist_add(&words, cJSON_IsString(word) ? word->valuestring : "");
    for (size_t i = 0; i < words.count; i++)
        search_word(words.items, i, FOR_THIS_RUN);
    size_t index = 0;
    for (cJSON *word = command->child; word && index < words.count; word = word->next, index++)
        if (cJSON_IsString(word))
            replace_string(&word->valuestring, search_word(words.items, index, NOT_LEARNED));
    strlist_free(&words);
}

/* The fields in `kept` are spared, since a password such as "resnet" must not rename a series. That does not
 * hold where the user or the job chose the keys: a matrix may well have a "source" with a token in it. */
static void mask_tree(cJSON *json, bool has_users_keys)
{
    static const char *const keyed_by_user[] = { "matrix", "settings", "variables", NULL };
    static const char *const kept[] = {
        "name",       "model_name",  "run_id",       "session",     "rerun_of",
        "started_at", "config_hash", "model_branch", "base_branch", "model_commit",
        "commit",     "device_num",  "status",       "stop_reason", "cause",
        "verdict",    "unit",        "speed_unit",   "scope",       "source",
        "type",       NULL
    };
    cJSON *command = json_get(json, "command");
    if (cJSON_IsArray(command))
        mask_command(command);
    else if (cJSON_IsString(command))
        search_text(
            &(struct search){ command->valuestring, strlen(command->valuestring), .learns = FOR_THIS_RUN });
    for (cJSON *item = json ? json->child : NULL; item; item = item->next) {
        const char *key = item->string ? item->string : "", *text = item->valuestring;
        if (!cJSON_IsString(item) && item != command)
            mask_tree(item, has_users_keys || text_index(key, keyed_by_user) >= 0);
        else if (cJSON_IsString(item) && (has_users_keys || text_index(key, kept) < 0))
            replace_string(&item->valuestring, is_secret(suspicion_of(key, strlen(key)), text, strlen(text))
                                                   ? xstrdup("***")
                                                   : secrets_masked(text));
    }
}

cJSON *secrets_mask_json(cJSON *json)
{
    strlist_free(&learned_of_run);
    mask_tree(json, false);
    return json;
}
