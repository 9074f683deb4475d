#include "parsers/files/saved_source.h"

#include <string.h>

#include "base/memory.h"
#include "base/terminal.h"
#include "parsers/files/row_source.h"
#include "parsers/files/run_choice.h"
#include "parsers/log_bytes.h"

struct saved {
    struct source_settings settings;
    struct account_list accounts;
    struct account *chosen;
    bool is_folder;
};

static bool read_one_file(struct saved *saved, struct account *account, size_t index, struct error *err)
{
    const struct account_file *entry = &account->files[index];
    struct log_bytes *file = log_bytes_open(entry->path, err);
    const char *start = "";
    ssize_t length = file ? log_bytes_peek(file, FILE_START_SIZE, &start, err) : -1;
    const struct source_type *type = account->type;
    if (length >= 0 && !type)
        type = source_type_of(entry->name, start, (size_t)length, &saved->settings, err);
    bool ok = length >= 0 && (type || fail_within(err, "%s", log_bytes_name(file)));
    if (ok && (!saved->is_folder || may_tell_of_training(type, start, (size_t)length))) {
        if (!account->source)
            account_open(account, type, &saved->settings);
        if (type->decoder)
            row_source_turn_to(account->source, index, entry->name);
        ok = type->read_file(account->source, file, err);
    }
    log_bytes_close(file);
    return ok;
}

static bool read_account(struct saved *saved, struct account *account, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < account->file_count; i++)
        ok = read_one_file(saved, account, i, err);
    if (ok && account->source)
        account_finish(account);
    return ok;
}

static void explain_no_run(struct saved *saved, const char *path, struct error *err)
{
    struct account unread = { .files = &(struct account_file){ saved->accounts.unread, "" } };
    if (!err->message[0] && unread.files->path)
        read_one_file(saved, &unread, 0, err);
    if (unread.source)
        unread.type->close(unread.source);
    if (!err->message[0])
        error_set(
            err,
            "%s holds no run: no event file, MLflow run, JSON, CSV, notebook or log in it has a speed or a "
            "training loss",
            path);
}

/* A file that cannot be read spoils nothing if another tells of the run, and is named if none does. */
static bool read_folder(struct saved *saved, const char *path, struct error *err)
{
    struct run_choice choice = { .count = 0 };
    struct error later;
    err->message[0] = '\0';
    for (size_t i = 0; i < saved->accounts.count && choice.count <= LISTED_RUN_LIMIT; i++) {
        struct account *account = &saved->accounts.items[i];
        bool is_wanted = !account->type || !source_wants_console(&saved->settings);
        if (!is_wanted || !read_account(saved, account, err->message[0] ? &later : err) || !account->source ||
            !run_choice_add(&choice, account))
            account_close(account);
    }
    saved->chosen = run_choice_best(&choice, path, err);
    if (saved->chosen && err->message[0])
        strlist_printf(&saved->chosen->evidence.facts.warnings,
                       "a file was left out, so check that the run does not need it: %s", err->message);
    if (!choice.count)
        explain_no_run(saved, path, err);
    run_choice_free(&choice);
    return saved->chosen != NULL;
}

bool saved_source_read(void *source, const char *path, struct error *err)
{
    struct saved *saved = source;
    if (!accounts_find(path, &saved->accounts, err))
        return false;
    saved->is_folder = saved->accounts.count != 1 || *saved->accounts.items->home;
    if (saved->is_folder && saved->settings.copy)
        return fail(err, "%s: TIPC's analyser reads one log, not a folder", path);
    if (saved->is_folder)
        return read_folder(saved, path, err);
    saved->chosen = saved->accounts.items;
    return read_account(saved, saved->chosen, err);
}

static void *open_source(const struct source_settings *settings)
{
    struct saved *saved = xcalloc(1, sizeof *saved);
    saved->settings = *settings;
    return saved;
}

static struct evidence finish(void *source, struct timeline **timeline)
{
    return account_take_evidence(((struct saved *)source)->chosen, timeline);
}

static void explain(const void *source, struct buf *out)
{
    const struct saved *saved = source;
    for (size_t i = 0; saved->is_folder && i < saved->accounts.count; i++) {
        const struct account *account = &saved->accounts.items[i];
        if (!account->source)
            continue;
        buf_add_text(out,
                     account == saved->chosen ? "  read: " : "  left out, as another account of the run: ");
        terminal_add_printable(out, account->path);
        buf_printf(out, account->type == &event_source ? " (event files: %zu)\n" : "\n", account->file_count);
    }
    saved->chosen->type->explain(saved->chosen->source, out);
}

static void show_nearest(const void *source, struct buf *out)
{
    const struct account *chosen = ((const struct saved *)source)->chosen;
    chosen->type->show_nearest(chosen->source, out);
}

static void close_source(void *source)
{
    account_list_free(&((struct saved *)source)->accounts);
    free(source);
}

const struct source_type saved_source = { .open = open_source,
                                          .finish = finish,
                                          .explain = explain,
                                          .show_nearest = show_nearest,
                                          .close = close_source };
