#include "profile/trace.h"

#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "profile/ranks.h"
#include "profile/trace/one_trace.h"

enum { DEEPEST_FOLDER = 3 };

struct traces {
    struct one_trace *items;
    size_t count;
};

struct profile *trace_read_with_sites(const char *path, const struct site_finder *sites, struct error *err)
{
    struct one_trace trace;
    one_trace_read(&trace, path, sites, err);
    return trace.profile;
}

/* Finds the JSON files of a folder, or those of the folders in it if it has none. */
static bool find_files(const char *folder, int depth, struct strlist *paths, struct error *err)
{
    struct strlist names = { 0 }, folders = { 0 };
    size_t found_before = paths->count;
    bool ok = folder_list(folder, &names, err);
    for (size_t i = 0; i < names.count; i++) {
        char *path = path_join(folder, names.items[i]);
        bool is_folder = path_is_folder(path);
        if (names.items[i][0] != '.' && (is_folder || strcasestr(names.items[i], ".json")))
            strlist_add(is_folder ? &folders : paths, path);
        free(path);
    }
    bool descends = paths->count == found_before && depth < DEEPEST_FOLDER;
    for (size_t i = 0; ok && descends && i < folders.count; i++)
        ok = find_files(folders.items[i], depth + 1, paths, err);
    strlist_free(&names);
    strlist_free(&folders);
    return ok;
}

/* The number in "rank-3.json", "rank3/trace.json" or "worker3.162.pt.trace.json"; -1 if there is none. */
static int rank_in_path(const char *path)
{
    static const char *const words[] = { "rank", "worker" };
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        for (const char *at = path; (at = strcasestr(at, words[i]));) {
            at += strlen(words[i]);
            at += *at == '-' || *at == '_';
            size_t digits = strspn(at, "0123456789");
            if (digits && digits < 7)
                return (int)strtol(at, NULL, 10);
        }
    }
    return -1;
}

/* Other JSON may lie among the traces, but a cut trace is never passed over: its rank may be the slow one. */
static bool read_files(const char *folder, const struct strlist *paths, struct traces *traces,
                       struct error *err)
{
    for (size_t i = 0; i < paths->count; i++) {
        struct one_trace trace;
        enum trace_outcome outcome = one_trace_read(&trace, paths->items[i], NULL, err);
        if (outcome == TRACE_FAILED)
            return false;
        if (outcome == TRACE_FOREIGN)
            continue;
        if (trace.profile->rank < 0)
            trace.profile->rank = rank_in_path(trace.path + strlen(folder));
        *ARRAY_PUSH(traces->items, traces->count) = trace;
    }
    if (!traces->count)
        return paths->count
                   ? fail_within(err, "%s: the folder has no trace", folder)
                   : fail(err, "%s: the folder has no trace: no file is named *.json or *.json.gz", folder);
    *err->message = '\0';
    return true;
}

static int by_rank_and_time(const void *left, const void *right)
{
    const struct one_trace *one = left, *other = right;
    if (one->profile->rank != other->profile->rank)
        return one->profile->rank < other->profile->rank ? -1 : 1;
    return (one->start > other->start) - (one->start < other->start);
}

/* One process may have written several traces in turn. Two processes of one rank are two runs. */
static bool check_one_job(const struct traces *traces, struct error *err)
{
    for (size_t i = 1; i < traces->count; i++) {
        const struct one_trace *one = &traces->items[i - 1], *other = &traces->items[i];
        int rank = one->profile->rank;
        bool same_rank = rank == other->profile->rank;
        if (rank < 0 && !(same_rank && text_equal(one->process, other->process)))
            return fail(err,
                        "%s and %s are of different processes, and the first does not tell its rank; name "
                        "one trace, or name the files rank-0.json, rank-1.json and so on",
                        one->path, other->path);
        if (same_rank && !text_equal(one->process, other->process))
            return fail(err, "%s and %s are two runs of rank %d; name one trace, or give each run a folder",
                        one->path, other->path, rank);
        if (one->profile->unmarked != other->profile->unmarked)
            return fail(err, "of %s and %s, only one has step marks; name one trace", one->path, other->path);
    }
    return true;
}

/* Takes the profiles out of the traces. A file that is there both packed and unpacked counts once. */
static struct profile *join(struct traces *traces)
{
    struct profile **ranks = xcalloc(traces->count, sizeof(struct profile *));
    size_t count = 0;
    for (size_t i = 0; i < traces->count; i++) {
        struct one_trace *trace = &traces->items[i];
        if (!count || ranks[count - 1]->rank != trace->profile->rank) {
            ranks[count++] = trace->profile;
            trace->profile = NULL;
        } else if (trace->start != trace[-1].start) {
            profile_append(ranks[count - 1], trace->profile);
        }
    }
    struct profile *profile = count == 1 ? ranks[0] : profile_of_ranks(ranks, count);
    free(ranks);
    return profile;
}

static struct profile *read_folder(const char *folder, struct error *err)
{
    struct strlist paths = { 0 };
    struct traces traces = { 0 };
    struct profile *profile = NULL;
    if (find_files(folder, 1, &paths, err) && read_files(folder, &paths, &traces, err)) {
        qsort(traces.items, traces.count, sizeof *traces.items, by_rank_and_time);
        profile = check_one_job(&traces, err) ? join(&traces) : NULL;
    }
    for (size_t i = 0; i < traces.count; i++)
        profile_free(traces.items[i].profile);
    free(traces.items);
    strlist_free(&paths);
    return profile;
}

struct profile *trace_read(const char *path, struct error *err)
{
    return path_is_folder(path) ? read_folder(path, err) : trace_read_with_sites(path, NULL, err);
}
