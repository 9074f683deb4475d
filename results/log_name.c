#include "results/log_name.h"

#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/regex.h"
#include "base/text.h"

const char *recorded_run_mode(const char *run_mode)
{
    bool hybrid = run_mode && regex_find("^DP.-(MP|Sharding).|(DP|Sharding)_MoE_C", run_mode, NULL);
    return hybrid ? "Collective" : run_mode;
}

long device_num_cards(const char *device_num)
{
    if (!device_num || !regex_find("\\AN[0-9]{1,6}[CX][0-9]{1,6}\\z", device_num, NULL))
        return 0;
    long cards = 1;
    const char *letter = strchr(device_num, 'C');
    return !letter || parse_long(letter + 1, &cards) ? cards : 0;
}

/* REPO ends at the first underscore, unless it is this project's own name. */
static size_t repo_length(const char *name, size_t model_end)
{
    static const char own[] = "benchmark_train_";
    size_t length = text_starts_with(name, own) ? strlen(own) : strcspn(name, "_") + 1;
    return length < model_end ? length : 0;
}

bool log_name_labels(const char *path, struct run_labels *labels)
{
    enum { MODEL = 2, BATCH, MODE = 6, STATIC = 8 };
    static const char pattern[] =
        "\\A(?<stem>(.+)_bs([0-9]{1,9})_(?<precision>[^_]+)_(?:(?<process>SingleP|MultiP)_)?"
        "(?<mode>.+)_(?<devices>N[0-9]+[CX][0-9]+)(_d2sT)?)(?:_log|_profiling|\\.|\\z)";
    const char *name = path_name(path);
    struct regex_match match;
    if (!strstr(name, "_bs") || !regex_find(pattern, name, &match))
        return false;
    const char *model = name + repo_length(name, match.length[MODEL]);
    char *mode = regex_group(&match, "mode");
    *labels = (struct run_labels){
        .name = regex_group(&match, "stem"),
        .model_name = xstrndup(model, (size_t)(match.start[MODE] - model) + match.length[MODE]),
        .batch_size = strtol(match.start[BATCH], NULL, 10),
        .fp_item = regex_group(&match, "precision"),
        .run_process_type = regex_group(&match, "process"),
        .run_mode = copy_optional(recorded_run_mode(mode)),
        .device_num = regex_group(&match, "devices"),
        .to_static = match.start[STATIC] != NULL,
    };
    free(mode);
    return true;
}
