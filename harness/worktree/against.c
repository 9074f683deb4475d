#include "harness/worktree/against.h"

#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/words.h"
#include "harness/worktree/own_code.h"

struct contender_source against_source(const struct old_checkout *old, struct contender_source source,
                                       char **config)
{
    *config = source.config ? old_checkout_counterpart(old, source.config) : NULL;
    source.config = *config ? *config : source.config;
    source.checkout = old->worktree.folder;
    return source;
}

/* Whether the old side's command has an output option, such as --save-dir, with an absolute path outside its
 * worktree. Both sides would then write to that place at once. */
static bool writes_to_one_place(const struct old_checkout *old, const struct job *job)
{
    static const char output_option[] =
        "(?i)(?:out|save|ckpt|checkpoint|work|log|result)[\\w.-]*[= ]'?(?<path>/[^ ']+)";
    char *command = words_join(&job->argv);
    struct regex_match match;
    bool found = false;
    for (size_t from = 0; !found && regex_search(output_option, command, strlen(command), from, &match);
         from = (size_t)(match.start[0] - command) + match.length[0])
        found = !text_starts_with(match.start[1], old->worktree.top);
    free(command);
    return found;
}

bool against_run(const struct old_checkout *old, struct contender contenders[SIDES],
                 const struct ab_options *options, struct ab_outcome *outcome, struct error *err)
{
    *outcome = (struct ab_outcome){ .failed_side = SIDE_A };
    char *doubt;
    if (own_code_ensure(old, contenders, options, &doubt, err) != OWN_CODE_ENSURED)
        return false;

    struct ab_options own = *options;
    bool may_choose = !options->rounds && !options->slices;
    const char *reason = may_choose && writes_to_one_place(old, &contenders[SIDE_A].run->timed)
                             ? "both sides write to one place"
                             : NULL;
    own.rounds |= reason != NULL;
    bool ok = ab_run(contenders, &own, 0, outcome, err);
    /* A ran alone a moment ago, so the two may be in each other's way, as on a port. */
    if (!ok && may_choose && !own.rounds && outcome->method == AB_SLICES && !outcome->too_slow &&
        !interrupt_signal()) {
        reason = "a side failed while both were alive";
        own.rounds = true;
        ab_outcome_free(outcome);
        ok = ab_run(contenders, &own, 0, outcome, err);
    }
    if (reason)
        replace_string(&outcome->rounds_reason, xstrdup(reason));
    outcome->against = old->commit;
    outcome->doubt = doubt;
    if (doubt)
        strlist_printf(&outcome->warnings, "equal speeds would prove nothing: %s", doubt);
    if (doubt && outcome->result.verdict == PAIRED_SAME)
        outcome->result.verdict = PAIRED_INCONCLUSIVE;
    return ok;
}
