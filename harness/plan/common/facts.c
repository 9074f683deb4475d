#include "harness/plan/common/facts.h"

#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

const char *facts_require(const struct strlist *facts, const char *name, struct error *err)
{
    const char *value = strlist_lookup(facts, name);
    if (value)
        return value;
    struct strlist names = { 0 };
    for (size_t i = 0; i < facts->count; i++)
        strlist_add_owned(&names, xstrndup(facts->items[i], strcspn(facts->items[i], "=")));
    error_set(err, "there is no placeholder '%s'; %s", name,
              text_hint(name, (const char *const *)names.items).text);
    strlist_free(&names);
    return NULL;
}

/* 0 is stored as "none". */
static void set_count(struct strlist *facts, const char *name, long count)
{
    char text[32] = "";
    if (count)
        snprintf(text, sizeof text, "%ld", count);
    strlist_assign(facts, name, text);
}

static void set_bool(struct strlist *facts, const char *name, bool value)
{
    strlist_assign(facts, name, value ? "true" : "false");
}

void facts_set_spec(struct strlist *facts, const struct spec *spec)
{
    strlist_assign(facts, "type", spec_type(spec));
    set_bool(facts, "to_static", spec->to_static);
    set_count(facts, "batch_size", spec->batch_size);
    strlist_assign(facts, "precision", spec->precision);
    strlist_assign(facts, "mode", spec->mode);
    set_count(facts, "machines", spec->machines);
    set_count(facts, "cards", spec->cards);
    set_count(facts, "cards_per_machine", spec_cards_per_machine(spec));
    set_bool(facts, "single", spec->cards == 1);
}

void facts_set_place(struct strlist *facts, const struct plan *plan, const struct planned_run *run,
                     const char *config, const char *dataset)
{
    /* Where the device is not known, these are the ids that it would have as a GPU. */
    struct buf ids = { 0 };
    for (long i = 0; i < spec_cards_per_machine(&run->spec); i++)
        if (run->gpus.count)
            buf_printf(&ids, "%s%s", i ? "," : "", run->gpus.items[i]);
        else
            buf_printf(&ids, "%s%ld", i ? "," : "", i);
    strlist_assign(facts, "gpus", buf_text(&ids));

    buf_truncate(&ids, 0);
    const struct strlist *hosts = &plan->hosts;
    for (size_t i = 0; i < hosts->count && i < (size_t)run->spec.machines; i++)
        buf_printf(&ids, "%s%s", i ? "," : "", hosts->items[i]);
    strlist_assign(facts, "hosts", buf_text(&ids));
    buf_free(&ids);

    char *config_folder = path_folder(config);
    replace_string(&config_folder, path_absolute(config_folder));
    strlist_assign(facts, "config_folder", config_folder);
    free(config_folder);
    strlist_assign(facts, "folder", plan->folder);
    strlist_assign(facts, "dataset", dataset ? dataset : "");
    strlist_assign(facts, "device", run->device_type ? run->device_type : "auto");
}

void facts_forget_place(struct strlist *facts)
{
    static const char *const names[] = { "gpus", "hosts", "config_folder", "folder", "dataset" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (*strlist_lookup(facts, names[i]))
            strlist_assign(facts, names[i], names[i]);
}
