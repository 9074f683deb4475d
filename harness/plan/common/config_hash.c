#include "harness/plan/common/config_hash.h"

#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/sha256.h"
#include "harness/launch/launcher.h"

enum { HASH_DIGITS = 16 };

static void add_hashed_list(struct buf *text, const struct strlist *list)
{
    buf_printf(text, "%zu\n", list->count);
    for (size_t i = 0; i < list->count; i++)
        buf_add(text, list->items[i], strlen(list->items[i]) + 1);
}

char *config_hash(const struct planned_run *run, const struct job *portable)
{
    struct strlist variables = { 0 };
    strlist_extend(&variables, &portable->variables);
    strlist_sort(&variables);
    struct buf text = { 0 };
    add_hashed_list(&text, &portable->argv);
    add_hashed_list(&text, &variables);
    for (size_t i = 0; i < run->edit_count; i++)
        buf_printf(&text, "edit %s:%zu %s\n", run->edits[i].file, run->edits[i].line, run->edits[i].text);
    for (size_t i = 0; i < run->dataset_count; i++)
        buf_printf(&text, "dataset %s\n", path_name(run->datasets[i].name));
    buf_printf(&text, "skip %ld %ld %ld\n", run->skip_steps, run->analysis.skip_steps,
               run->analysis.skip_per_epoch);
    if (run->launcher)
        buf_printf(&text, "launcher %s\n", run->launcher->name);
    if (run->format || run->pattern)
        buf_printf(&text, "log %s\n", run->format ? path_name(run->format) : run->pattern);
    if (run->pattern_unit)
        buf_printf(&text, "unit %s\n", run->pattern_unit);
    char *hash = xstrndup(sha256_of(text.data, text.length).text, HASH_DIGITS);
    buf_free(&text);
    strlist_free(&variables);
    return hash;
}
