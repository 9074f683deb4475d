/* What ab and bisect can compare, and the words for it (docs/ab.md). */
#pragma once

/* All but the speed are costs: less is better. */
enum ab_metric { AB_SPEED, AB_MEMORY, AB_STARTUP, AB_CPU, AB_TARGET };

/* As --metric spells them; ends with NULL. */
extern const char *const ab_metric_names[];

struct metric_words {
    const char *noun;           /* "the change in ..." */
    const char *worse, *better; /* "B ... than A" */
    const char *bad;            /* for bisect: "the first ... commit" */
};

extern const struct metric_words ab_metric_words[];
