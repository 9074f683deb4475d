#include "parsers/files/run_folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/regex.h"
#include "base/text.h"
#include "parsers/files/event_record.h"

enum { FIRST_TAG_BYTES = 4096, NO_ACCOUNT = -1 };

static const char log_name[] =
    "(?i)(?:\\.(?:log|out|err|txt|jsonl?|ndjson|[ct]sv|ipynb)|(?:\\A|_)log|\\Astd(?:out|err)"
    "|log\\.(?:rank)?0)(?:\\.(?:gz|xz|zst|bz2))?\\z";
static const char other_rank_name[] = "(?i)(?:rank|worker|node)[-_.]?0*[1-9]\\d*\\b";
static const char evaluation_name[] = "(?i)\\A(?:val|valid|validation|eval|evaluation|test|dev)(?:[-_.]|\\z)";
static const char training_name[] = "\\Atrain(?:ing|_inner)?\\z";

struct search {
    struct account_list *accounts;
    size_t entries;
    struct error *err;
};

struct listing {
    struct strlist files, folders; /* sorted */
};

/* Links to folders are not followed: they lead to data sets, or to a run that is here already. */
static bool list_folder(struct search *search, const char *path, struct listing *listing)
{
    DIR *folder = opendir(path);
    for (struct dirent *entry;
         folder && search->entries <= FOLDER_ENTRY_LIMIT && (entry = readdir(folder));) {
        struct stat status;
        unsigned type = entry->d_type;
        if ((type == DT_UNKNOWN || type == DT_LNK) && fstatat(dirfd(folder), entry->d_name, &status, 0) == 0)
            type = type == DT_LNK && S_ISDIR(status.st_mode) ? DT_LNK : IFTODT(status.st_mode);
        if (entry->d_name[0] != '.' && (type == DT_REG || type == DT_DIR))
            strlist_add(type == DT_DIR ? &listing->folders : &listing->files, entry->d_name);
        search->entries++;
    }
    if (folder)
        closedir(folder);
    strlist_sort(&listing->files);
    strlist_sort(&listing->folders);
    return search->entries <= FOLDER_ENTRY_LIMIT ||
           fail(search->err, "%s: the search is past the limit of %d files; give the run's own folder", path,
                FOLDER_ENTRY_LIMIT);
}

static void listing_free(struct listing *listing)
{
    strlist_free(&listing->files);
    strlist_free(&listing->folders);
}

static long add_account(struct account_list *accounts, const char *path, const char *home,
                        const struct source_type *type)
{
    *ARRAY_PUSH(accounts->items, accounts->count) =
        (struct account){ xstrdup(path), xstrdup(home), .type = type };
    return (long)accounts->count - 1;
}

/* Takes over the two texts. */
static void add_file(struct account *account, char *path, char *name)
{
    *ARRAY_PUSH(account->files, account->file_count) = (struct account_file){ path, name };
}

static char *join_names(const char *folder, const char *name)
{
    return *folder ? xformat("%s/%s", folder, name) : xstrdup(name);
}

static bool is_mlflow_run(const struct listing *listing)
{
    return strlist_contains(&listing->folders, "metrics") &&
           (strlist_contains(&listing->files, "meta.yaml") || strlist_contains(&listing->folders, "params"));
}

/* A slash in a metric's name makes a folder. The machine's own metrics have steps of their own. */
static bool add_mlflow_files(struct search *search, struct account *account, const char *name, int depth)
{
    char *path = path_join(account->path, name);
    struct listing listing = { { NULL } };
    bool ok = text_equal(name, "metrics/system") || depth > FOLDER_DEPTH_LIMIT ||
              list_folder(search, path, &listing);
    for (size_t i = 0; ok && i < listing.files.count; i++)
        add_file(account, path_join(path, listing.files.items[i]), join_names(name, listing.files.items[i]));
    for (size_t i = 0; ok && i < listing.folders.count; i++) {
        char *inner = join_names(name, listing.folders.items[i]);
        ok = add_mlflow_files(search, account, inner, depth + 1);
        free(inner);
    }
    listing_free(&listing);
    free(path);
    return ok;
}

static bool add_mlflow_run(struct search *search, const char *path, const struct listing *listing)
{
    long index = add_account(search->accounts, path, path, &mlflow_source);
    struct account *account = &search->accounts->items[index];
    if (strlist_contains(&listing->files, "meta.yaml"))
        add_file(account, path_join(path, "meta.yaml"), xstrdup("meta.yaml"));
    return add_mlflow_files(search, account, "params", 0) && add_mlflow_files(search, account, "metrics", 0);
}

static bool is_event_file(const char *name)
{
    return strstr(name, "tfevents") && !text_ends_with(name, ".profile-empty");
}

/* A folder on the way down. */
struct visit {
    const char *path, *home;
    struct visit *parent;
    int depth;
    bool has_training_folder;
    long events; /* the account of the event files that this folder gathers */
};

/* Whether add_scalars made the folder for the run above it. Until a new file has its first scalar nothing can
 * tell, and *is_unknown is set. */
static bool is_made_for_a_tag(const char *file, const char *folder, bool *is_unknown)
{
    char start[FIRST_TAG_BYTES];
    FILE *stream = fopen(file, "re");
    size_t length = stream ? fread(start, 1, sizeof start, stream) : 0;
    if (stream)
        fclose(stream);
    char *tag = event_first_tag(start, length);
    bool is_made = tag && folder_extends_tag(folder, tag, strlen(tag));
    *is_unknown = !tag && length < sizeof start;
    free(tag);
    return is_made;
}

/* The folder above that gathers these event files: Keras and others write to train/ and validation/, and
 * add_scalars makes a folder for each curve. NULL if they cannot be placed yet. */
static struct visit *find_gatherer(struct visit *visit, const char *file)
{
    struct visit *above = visit->parent;
    const char *name = path_name(visit->path);
    if (above && (regex_find(training_name, name, NULL) ||
                  ((above->has_training_folder || above->events != NO_ACCOUNT) &&
                   regex_find(evaluation_name, name, NULL))))
        return above;
    while (above && above->events == NO_ACCOUNT)
        above = above->parent;
    bool is_unknown = false;
    if (above && is_made_for_a_tag(file, visit->path + strlen(above->path) + 1, &is_unknown))
        return above;
    return is_unknown ? NULL : visit;
}

static void add_event_file(struct account_list *accounts, struct visit *visit, const char *name)
{
    char *path = path_join(visit->path, name);
    struct visit *gatherer = find_gatherer(visit, path);
    if (!gatherer) {
        free(path);
        return;
    }
    if (gatherer->events == NO_ACCOUNT)
        gatherer->events = add_account(accounts, gatherer->path, visit->home, &event_source);
    struct account *account = &accounts->items[gatherer->events];
    if (!text_equal(account->home, visit->home))
        replace_string(&account->home, xstrdup(gatherer->home));
    add_file(account, path, xstrdup(path + strlen(gatherer->path) + 1));
}

static void add_files(struct account_list *accounts, struct visit *visit, const struct strlist *names)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        if (is_event_file(name)) {
            add_event_file(accounts, visit, name);
        } else if (regex_find(log_name, name, NULL) && !regex_find(other_rank_name, name, NULL) &&
                   !regex_find(evaluation_name, name, NULL)) {
            char *path = path_join(visit->path, name);
            long index = add_account(accounts, path, visit->home, NULL);
            add_file(&accounts->items[index], path, xstrdup(name));
        } else if (!accounts->unread && (text_ends_with(name, ".wandb") || text_equal(name, "mlflow.db"))) {
            accounts->unread = path_join(visit->path, name);
        }
    }
}

/* Each checkpoint of the Transformers Trainer has a copy of the history so far. Returns its step, or -1. */
static long checkpoint_step(const char *name)
{
    long step;
    return text_starts_with(name, "checkpoint-") && parse_long(name + strlen("checkpoint-"), &step) ? step
                                                                                                    : -1;
}

static bool search_folder(struct search *search, struct visit *visit);

static bool search_below(struct search *search, struct visit *visit, const struct listing *listing)
{
    long last_checkpoint = -1;
    for (size_t i = 0; i < listing->folders.count; i++) {
        long step = checkpoint_step(listing->folders.items[i]);
        last_checkpoint = step > last_checkpoint ? step : last_checkpoint;
        visit->has_training_folder |= regex_find(training_name, listing->folders.items[i], NULL);
    }
    bool ok = true, has_final_state = strlist_contains(&listing->files, "trainer_state.json");
    for (size_t i = 0; ok && i < listing->folders.count; i++) {
        long step = checkpoint_step(listing->folders.items[i]);
        if (step >= 0 && (has_final_state || step < last_checkpoint))
            continue;
        char *path = path_join(visit->path, listing->folders.items[i]);
        ok = search_folder(search, &(struct visit){ path, step >= 0 ? visit->home : path, visit,
                                                    visit->depth + 1, .events = NO_ACCOUNT });
        free(path);
    }
    return ok;
}

static bool search_folder(struct search *search, struct visit *visit)
{
    struct listing listing = { { NULL } };
    bool ok = list_folder(search, visit->path, &listing);
    /* A Python environment, or the harness's own output tree, lies in many a working folder. */
    bool is_foreign = visit->parent && (strlist_contains(&listing.files, "pyvenv.cfg") ||
                                        strlist_contains(&listing.files, "history.sqlite"));
    if (ok && is_mlflow_run(&listing)) {
        ok = add_mlflow_run(search, visit->path, &listing);
    } else if (ok && !is_foreign) {
        add_files(search->accounts, visit, &listing.files);
        ok = visit->depth == FOLDER_DEPTH_LIMIT || search_below(search, visit, &listing);
    }
    listing_free(&listing);
    return ok;
}

/* An event file's name starts with the time at which it was opened. */
static int by_file_name(const void *left, const void *right)
{
    const struct account_file *one = left, *other = right;
    int order = strverscmp(path_name(one->path), path_name(other->path));
    return order ? order : strcmp(one->path, other->path);
}

/* A file of an MLflow run is named from the run's folder, since its path is its metric's name. */
static char *name_of_single(const char *path)
{
    const char *within = strstr(path, "metrics/");
    return xstrdup(within && !is_event_file(path) && !strchr(path_name(path), '.') ? within
                                                                                   : path_name(path));
}

bool accounts_find(const char *path, struct account_list *accounts, struct error *err)
{
    if (text_equal(path, "-") || !path_is_folder(path)) {
        long index = add_account(accounts, path, "", NULL);
        add_file(&accounts->items[index], xstrdup(path), name_of_single(path));
        return true;
    }
    DIR *readable = opendir(path);
    if (!readable)
        return fail(err, "%s: cannot read the folder: %s", path, strerror(errno));
    closedir(readable);

    char *top = xstrdup(path);
    for (size_t length = strlen(top); length > 1 && top[length - 1] == '/';)
        top[--length] = '\0';
    bool ok = search_folder(&(struct search){ accounts, .err = err },
                            &(struct visit){ top, top, .events = NO_ACCOUNT });
    for (struct account *account = accounts->items; account < accounts->items + accounts->count; account++)
        if (account->type == &event_source)
            qsort(account->files, account->file_count, sizeof *account->files, by_file_name);
    free(top);
    return ok;
}

void account_list_free(struct account_list *accounts)
{
    for (size_t i = 0; i < accounts->count; i++)
        account_close(&accounts->items[i]);
    free(accounts->items);
    free(accounts->unread);
    *accounts = (struct account_list){ NULL };
}

/* A console log may print its whole config first, so only a short one can be judged. */
bool may_tell_of_training(const struct source_type *type, const char *start, size_t length)
{
    static const char key[] = "(?i)(?:loss|step|iter|epoch|time)[^\"\\n]{0,40}\"\\s*:\\s*\"?[-\\d\\[{N]";
    static const char heading[] = "(?i)\\A(?:.*\\n){0,30}?.*(?:loss|step|iter|epoch)";
    if (type == &json_source || type == &table_source)
        return regex_search(type == &json_source ? key : heading, start, length, 0, NULL);
    return type != &text_source || length == FILE_START_SIZE ||
           regex_search("(?i)loss|step|it\\b|iter|epoch|/s|error", start, length, 0, NULL);
}
