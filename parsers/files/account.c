#include "parsers/files/account.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "parsers/files/row_source.h"

/* With this many laps an account times a run as well as any other, and the kind of file decides between
 * them. */
enum { ENOUGH_LAPS = 5 };

void account_open(struct account *account, const struct source_type *type,
                  const struct source_settings *settings)
{
    if (account->source)
        account->type->close(account->source);
    account->type = type;
    account->source = type->open(settings);
}

void account_finish(struct account *account)
{
    account->evidence = account->type->finish(account->source, &account->timeline);
}

void account_close(struct account *account)
{
    if (account->source)
        account->type->close(account->source);
    for (size_t i = 0; i < account->file_count; i++) {
        free(account->files[i].path);
        free(account->files[i].name);
    }
    evidence_free(&account->evidence);
    free(account->files);
    free(account->path);
    free(account->home);
    *account = (struct account){ NULL };
}

bool account_has_loss(const struct account *account)
{
    return !isnan(account->evidence.loss) || account->evidence.failure.cause == CAUSE_NAN ||
           (account->type->decoder && ((const struct row_source *)account->source)->losses);
}

bool account_tells_of_training(const struct account *account)
{
    return account->timeline || account_has_loss(account);
}

void account_take_failure(struct account *account, struct account *other)
{
    struct evidence *mine = &account->evidence, *theirs = &other->evidence, before = *mine;
    if (!theirs->failure.cause)
        return;
    mine->failure = theirs->failure;
    mine->failure_is_doubtful = theirs->failure_is_doubtful;
    mine->output = theirs->output;
    theirs->failure = before.failure;
    theirs->output = before.output;
}

struct evidence account_take_evidence(struct account *account, struct timeline **timeline)
{
    struct evidence evidence = account->evidence;
    account->evidence = (struct evidence){ NULL };
    *timeline = account->timeline;
    return evidence;
}

/* Event files and MLflow have a fine clock on every figure. What a console log means is the least certain. */
size_t account_merit(const struct account *account, const struct timeline *timeline)
{
    const struct source_type *const kinds[] = { &event_source, &mlflow_source, &json_source, &table_source };
    size_t kind = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        kind = account->type == kinds[i] ? COUNT_OF(kinds) - i : kind;
    size_t laps = timeline ? 1 + MIN(timeline_laps(timeline)->count, ENOUGH_LAPS) : 0;
    return laps * (COUNT_OF(kinds) + 1) + kind;
}

/* A summary, such as all_results.json, belongs to whatever run is beside it. */
static bool is_summary(const struct account *account)
{
    if (!account->type->decoder)
        return !account_tells_of_training(account);
    return ((const struct row_source *)account->source)->losses < 2 &&
           !(account->timeline && timeline_laps(account->timeline)->count > 1);
}

static bool is_within(const char *path, const char *folder)
{
    return text_starts_with(path, folder) && strchr("/", path[strlen(folder)]);
}

/* As job.out and job.err, or 20260101.log and 20260101.json. */
static bool are_namesakes(const char *one, const char *other)
{
    const char *dot = strrchr(path_name(one), '.'), *other_dot = strrchr(path_name(other), '.');
    return dot && other_dot && dot - one == other_dot - other &&
           strncmp(one, other, (size_t)(dot - one)) == 0 && !strchr("0123456789", dot[1]);
}

/* A number that two accounts share only if one is a copy of the other. */
static double digest_of(const struct account *account)
{
    const struct row_source *rows = account->type->decoder ? account->source : NULL;
    if (rows && !rows->survey.has_index)
        return rows->survey.sum;
    const struct laps *laps = account->timeline ? timeline_laps(account->timeline) : NULL;
    double seconds = 0;
    for (size_t i = 0; laps && i < laps->count; i++)
        seconds += laps->seconds[i];
    return seconds;
}

/* A job writes one account of each kind, near the others. Seeded runs have the same losses, so two of a kind
 * are one run only if they also took the same time, as a copy does. */
bool accounts_are_of_two_runs(const struct account *one, const struct account *other)
{
    bool are_nested = is_within(one->home, other->home) || is_within(other->home, one->home);
    if (is_summary(one) || is_summary(other))
        return !are_nested && one->timeline && other->timeline && one->type == other->type;

    double loss = one->evidence.loss, other_loss = other->evidence.loss;
    bool are_of_a_kind = one->type == other->type &&
                         (!one->type->decoder || text_equal(one->evidence.format, other->evidence.format));
    if (are_of_a_kind)
        return !text_equal(one->home, other->home) ||
               !((loss == other_loss && digest_of(one) == digest_of(other)) ||
                 are_namesakes(one->path, other->path));
    bool end_alike =
        fabs(loss - other_loss) <= fabs(loss) / 100 ||
        (one->timeline && other->timeline && fabs(one->timeline->step - other->timeline->step) <= 1);
    return !are_nested && !end_alike;
}
