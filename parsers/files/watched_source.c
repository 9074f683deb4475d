#include "parsers/files/watched_source.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "parsers/files/followed_file.h"
#include "parsers/files/row_source.h"
#include "parsers/files/run_choice.h"

/* A look comes this often, and a search for new files; less often where that would take over a hundredth of a
 * core. Polling works on network file systems, where the kernel tells of no change. */
static const double look_seconds = 0.02, search_seconds = 0.1, longest_pause_seconds = 5, cost_factor = 100;

struct followed_account {
    struct account account;
    struct followed_file *files; /* one for each of the account's */
    bool has_changed;
    bool is_gone; /* deleted, or a checkpoint's copy that a later one has replaced */
};

struct watch {
    struct source_settings settings; /* for the accounts */
    char *path;
    struct account console;
    struct followed_account *accounts;
    size_t count;
    struct account *best; /* so far, or NULL */
    struct error trouble;
    char *unread;
    double next_look, next_search, searched_at;
    size_t changes;
    bool was_away;
};

static struct following following_of(const struct watch *watch, struct followed_account *followed,
                                     size_t index)
{
    return (struct following){ &followed->files[index], &followed->account, index, &watch->settings };
}

/* Two searches find most accounts in the same order, so the one after the last match is tried first. */
static struct followed_account *adopt_account(struct watch *watch, const struct account *found,
                                              size_t *expected)
{
    for (size_t i = 0; i < watch->count; i++) {
        struct followed_account *followed = &watch->accounts[(*expected + i) % watch->count];
        if (text_equal(followed->account.path, found->path) && !*followed->account.home == !*found->home) {
            *expected += i + 1;
            replace_string(&followed->account.home, xstrdup(found->home));
            return followed;
        }
    }
    struct followed_account *followed = ARRAY_PUSH(watch->accounts, watch->count);
    followed->account = (struct account){ xstrdup(found->path), xstrdup(found->home), .type = found->type };
    return followed;
}

static void adopt_file(struct watch *watch, struct followed_account *followed,
                       const struct account_file *found, size_t expected, bool is_earlier)
{
    struct account *account = &followed->account;
    for (size_t i = 0; i < account->file_count; i++)
        if (text_equal(account->files[(expected + i) % account->file_count].path, found->path))
            return;
    size_t index = account->file_count;
    followed->files = array_grow(followed->files, index, sizeof *followed->files);
    followed->files[index].looked_at = watch->searched_at;
    *ARRAY_PUSH(account->files, account->file_count) =
        (struct account_file){ xstrdup(found->path), xstrdup(found->name) };
    struct following it = following_of(watch, followed, index);
    if (is_earlier)
        followed_file_note_earlier(&it);
}

static void search(struct watch *watch, bool is_earlier)
{
    struct account_list found = { NULL };
    if (!watch->trouble.message[0] && path_exists(watch->path) &&
        accounts_find(watch->path, &found, &watch->trouble)) {
        for (size_t i = 0; i < watch->count; i++)
            watch->accounts[i].is_gone = true;
        for (size_t i = 0, expected = 0; i < found.count; i++) {
            struct followed_account *followed = adopt_account(watch, &found.items[i], &expected);
            followed->is_gone = false;
            for (size_t k = 0; k < found.items[i].file_count; k++)
                adopt_file(watch, followed, &found.items[i].files[k], k, is_earlier);
        }
        replace_string(&watch->unread, copy_optional(found.unread));
    }
    account_list_free(&found);
}

static bool is_the_jobs(const struct followed_account *followed)
{
    return followed->has_changed && !followed->is_gone && followed->account.source;
}

static void find_best(struct watch *watch)
{
    size_t most = 0;
    watch->best = NULL;
    for (size_t i = 0; i < watch->count; i++) {
        struct account *account = &watch->accounts[i].account;
        if (!is_the_jobs(&watch->accounts[i]))
            continue;
        struct training_progress progress = account->type->progress(account->source);
        size_t merit = 1 + account_merit(account, progress.timeline);
        merit = progress.timeline || !isnan(progress.loss) ? merit : 0;
        watch->best = merit > most ? account : watch->best;
        most = merit > most ? merit : most;
    }
}

/* What earlier runs left is looked at only as often as new files are looked for. */
static bool look_at_files(struct watch *watch, double now, bool at_all)
{
    bool has_news = false;
    for (struct followed_account *followed = watch->accounts; followed < watch->accounts + watch->count;
         followed++) {
        for (size_t i = 0; (at_all || followed->has_changed) && i < followed->account.file_count; i++) {
            struct following it = following_of(watch, followed, i);
            if (followed_file_look(&it, watch->was_away ? NAN : now))
                has_news = followed->has_changed = true;
        }
    }
    watch->was_away = false;
    watch->changes += has_news;
    if (has_news || at_all)
        find_best(watch);
    return has_news;
}

static double after_pause(double now, double least, double began)
{
    return now + fmin(fmax(least, cost_factor * (clock_monotonic() - began)), longest_pause_seconds);
}

bool watched_source_look(void *source, double now)
{
    struct watch *watch = source;
    if (now < watch->next_look)
        return false;
    bool searches = now >= watch->next_search;
    double began = clock_monotonic();
    if (searches)
        search(watch, false);
    bool has_news = look_at_files(watch, now, searches);
    if (searches) {
        watch->searched_at = now;
        watch->next_search = after_pause(now, watch->best ? 5 * search_seconds : search_seconds, began);
    }
    watch->next_look = searches ? now + look_seconds : after_pause(now, look_seconds, began);
    return has_news;
}

double watched_source_due(const void *source)
{
    return ((const struct watch *)source)->next_look;
}

void watched_source_look_last(void *source, double now, bool has_finished)
{
    struct watch *watch = source;
    search(watch, false);
    /* A file that is found rewritten is read by the look after. */
    look_at_files(watch, now, true);
    look_at_files(watch, now, false);
    watch->next_look = INFINITY;
    for (size_t i = 0; i < watch->count; i++) {
        const struct account *account = &watch->accounts[i].account;
        if (account->source && account->type->decoder)
            ((struct row_source *)account->source)->cut_off = !has_finished;
    }
}

static void *open_source(const struct source_settings *settings)
{
    struct watch *watch = xcalloc(1, sizeof *watch);
    watch->path = xstrdup(settings->watched_path);
    watch->settings = (struct source_settings){ settings->formats, settings->keeps_steps, .live = true };
    account_open(&watch->console, &text_source, settings);
    search(watch, true);
    return watch;
}

static void feed(void *source, const char *bytes, size_t length, double arrival)
{
    struct watch *watch = source;
    watch->was_away |= isnan(arrival);
    text_source.feed(watch->console.source, bytes, length, arrival);
}

static struct training_progress progress(const void *source)
{
    const struct watch *watch = source;
    struct training_progress console = text_source.progress(watch->console.source);
    struct training_progress out =
        watch->best ? watch->best->type->progress(watch->best->source) : training_progress_blank();
    out.signs = console.signs + watch->changes;
    out.interlude |= console.interlude;
    out.device_type = out.device_type ? out.device_type : console.device_type;
    return out;
}

static double metric(const void *source, const char *name)
{
    const struct watch *watch = source;
    double value = watch->best ? watch->best->type->metric(watch->best->source, name) : NAN;
    return isnan(value) ? text_source.metric(watch->console.source, name) : value;
}

static char *explain_no_run(const struct watch *watch)
{
    if (watch->trouble.message[0]) /* a list of runs, which has to fit one line here */
        return text_replace(watch->trouble.message, "\n ", "");
    if (!path_exists(watch->path))
        return xformat("--watch: the job did not make %s", watch->path);
    if (watch->count == 1 && watch->accounts->files && watch->accounts->files->refusal)
        return xformat("--watch: %s: %s", watch->accounts->account.path, watch->accounts->files->refusal);
    char *text =
        xformat("--watch: the job wrote %s to %s; a writer that buffers its rows has to flush them",
                watch->changes ? "no new row with a speed or a loss" : "nothing readable", watch->path);
    if (watch->unread)
        replace_string(&text, xformat("%s, and %s is a binary file that is not read", text, watch->unread));
    return text;
}

/* The account that the job's steps come from, finished; or NULL. */
static struct account *choose(struct watch *watch)
{
    struct run_choice choice = { .count = 0 };
    struct account *single = NULL;
    for (size_t i = 0; i < watch->count; i++) {
        struct account *account = &watch->accounts[i].account;
        if (!is_the_jobs(&watch->accounts[i]))
            continue;
        account_finish(account);
        run_choice_add(&choice, account);
        if (!*account->home && account->type->decoder &&
            ((struct row_source *)account->source)->refusal.message[0])
            single = account;
    }
    struct account *best = run_choice_best(&choice, watch->path, &watch->trouble);
    run_choice_free(&choice);
    return best ? best : single;
}

/* The console's warnings and sizes are about its own steps, which may not be the file's. */
static void join_console(struct evidence *steps, struct evidence *console)
{
    struct evidence own = *steps;
    struct facts *facts = &console->facts;
    named_numbers_set_all(&facts->metrics, &own.facts.metrics);
    steps->facts = *facts;
    steps->facts.warnings = own.facts.warnings;
    steps->facts.speed_warnings = own.facts.speed_warnings;
    steps->facts.sizes = own.facts.sizes;
    steps->facts.sizes.cards = own.facts.sizes.cards ? own.facts.sizes.cards : facts->sizes.cards;
    own.facts.warnings = facts->warnings;
    own.facts.speed_warnings = facts->speed_warnings;
    *facts = own.facts;
    steps->output = console->output;
    console->output = own.output;
}

static struct evidence finish(void *source, struct timeline **timeline)
{
    struct watch *watch = source;
    account_finish(&watch->console);
    watch->best = choose(watch);
    if (!watch->best) {
        struct evidence evidence = account_take_evidence(&watch->console, timeline);
        *timeline = NULL;
        free(evidence.readings.field);
        evidence.readings = (struct readings){ .count = 0 };
        strlist_free(&evidence.facts.warnings);
        strlist_free(&evidence.facts.speed_warnings);
        replace_string(&evidence.why_no_steps, explain_no_run(watch));
        return evidence;
    }
    struct evidence evidence = account_take_evidence(watch->best, timeline),
                    *console = &watch->console.evidence;
    if (evidence.why_no_steps)
        replace_string(&evidence.why_no_steps, xformat("%s: %s", watch->best->path, evidence.why_no_steps));
    /* A failure's line is one of the console log's. */
    evidence.failure.line = 0;
    if (console->failure.cause && !(console->failure_is_doubtful && evidence.failure.cause)) {
        failure_set(&evidence.failure, console->failure.cause, console->failure.line,
                    copy_optional(console->failure.text));
        evidence.failure_is_doubtful = console->failure_is_doubtful;
    }
    join_console(&evidence, console);
    return evidence;
}

static void show_nearest(const void *source, struct buf *out)
{
    const struct account *best = ((const struct watch *)source)->best;
    if (best)
        best->type->show_nearest(best->source, out);
}

static void close_source(void *source)
{
    struct watch *watch = source;
    for (struct followed_account *followed = watch->accounts; watch->count--; followed++) {
        for (size_t i = 0; i < followed->account.file_count; i++)
            followed_file_free(&followed->files[i]);
        free(followed->files);
        account_close(&followed->account);
    }
    account_close(&watch->console);
    free(watch->accounts);
    free(watch->unread);
    free(watch->path);
    free(watch);
}

const struct source_type watched_source = { .open = open_source,
                                            .feed = feed,
                                            .progress = progress,
                                            .metric = metric,
                                            .finish = finish,
                                            .show_nearest = show_nearest,
                                            .close = close_source };
