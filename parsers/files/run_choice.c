#include "parsers/files/run_choice.h"

#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/terminal.h"
#include "parsers/files/row_source.h"

/* One run has a few accounts; thousands of files that fit it are something else, such as predictions. */
enum { ACCOUNT_LIMIT = 64 };

static bool fits(const struct chosen_run *run, const struct account *account)
{
    for (size_t i = 0; i < run->count; i++)
        if (accounts_are_of_two_runs(run->accounts[i], account))
            return false;
    return true;
}

static size_t losses_in(const struct account *account)
{
    return account->type->decoder ? ((const struct row_source *)account->source)->losses
                                  : account_has_loss(account);
}

static bool is_better(const struct account *account, const struct account *other)
{
    if (!account->timeline && !other->timeline)
        return losses_in(account) > losses_in(other);
    return account_merit(account, account->timeline) > account_merit(other, other->timeline);
}

bool run_choice_add(struct run_choice *choice, struct account *account)
{
    const struct evidence *evidence = &account->evidence;
    if (!account_tells_of_training(account) && !(evidence->failure.cause && !evidence->failure_is_doubtful))
        return false;
    struct chosen_run *run = choice->runs;
    while (run < choice->runs + choice->count && !fits(run, account))
        run++;
    if (run == choice->runs + COUNT_OF(choice->runs) ||
        (run->count >= ACCOUNT_LIMIT && !is_better(account, run->accounts[0])))
        return false;
    choice->count += run == choice->runs + choice->count;
    run->accounts = array_grow((void *)run->accounts, run->count, sizeof(struct account *));
    run->accounts[run->count++] = account;
    if (is_better(account, run->accounts[0])) {
        run->accounts[run->count - 1] = run->accounts[0];
        run->accounts[0] = account;
    }
    return true;
}

/* What to give `parse` for this account alone. */
static const char *name_of(const struct account *account)
{
    return account->type == &event_source ? account->home : account->path;
}

static void list_runs(const struct run_choice *choice, const char *folder, struct error *err)
{
    struct buf text = { 0 };
    bool has_more = choice->count > LISTED_RUN_LIMIT;
    buf_printf(&text, "%s holds %s%zu runs; give one of these:", folder, has_more ? "more than " : "",
               choice->count - has_more);
    for (size_t i = 0; i < choice->count && i < LISTED_RUN_LIMIT; i++) {
        struct buf line = { 0 };
        terminal_add_printable(&line, name_of(choice->runs[i].accounts[0]));
        has_more |= text.length + line.length + strlen("\n  \n  ...") >= sizeof err->message;
        if (text.length + line.length + strlen("\n  \n  ...") < sizeof err->message)
            buf_printf(&text, "\n  %s", line.data);
        buf_free(&line);
    }
    error_set(err, "%s%s", text.data, has_more ? "\n  ..." : "");
    buf_free(&text);
}

struct account *run_choice_best(struct run_choice *choice, const char *folder, struct error *err)
{
    if (choice->count > 1)
        list_runs(choice, folder, err);
    if (choice->count != 1)
        return NULL;
    const struct chosen_run *run = choice->runs;
    struct account *best = run->accounts[0];
    /* A log with a failure and no steps may be that of an earlier attempt. */
    for (size_t i = 1; i < run->count && !best->evidence.failure.cause; i++) {
        struct account *other = run->accounts[i];
        if (!other->evidence.failure.cause || !account_tells_of_training(other))
            continue;
        account_take_failure(best, other);
        struct failure *failure = &best->evidence.failure;
        replace_string(&failure->text, xformat("%s: %s", path_name(other->path), failure->text));
    }
    return best;
}

void run_choice_free(struct run_choice *choice)
{
    for (size_t i = 0; i < choice->count; i++)
        free((void *)choice->runs[i].accounts);
}
