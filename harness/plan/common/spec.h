/* The run spec, TYPE_bsBATCH_PRECISION_MODE_NnCc, which says which point of a benchmark to run; and the
 * sweep: the specs that a config's lists multiply out to. */
#pragma once

#include "base/strlist.h"

enum { SPEC_WORD_SIZE = 64, PLAN_RUN_LIMIT = 100000, CARD_LIMIT = 1000000 };

/* Data parallel: the mode of a config that names none. */
#define USUAL_MODE "DP"

struct spec {
    bool to_static;
    long batch_size; /* per card */
    char precision[SPEC_WORD_SIZE];
    char mode[SPEC_WORD_SIZE];
    long machines;
    long cards; /* over all machines */
};

bool spec_parse(const char *text, struct spec *spec, struct error *err);

/* Sets the cards and machines, if each machine would get the same number of cards. */
bool spec_set_cards(struct spec *spec, long cards, long machines, struct error *err);

/* The spec's last field, such as N1C8. The caller frees it. */
char *spec_devices(const struct spec *spec);

long spec_cards_per_machine(const struct spec *spec);

/* "dynamic" or "dynamicTostatic". */
const char *spec_type(const struct spec *spec);

/* The text that spec_parse reads. The caller frees it. */
char *spec_format(const struct spec *spec);

/* In the order of the loops: the batch size changes slowest from run to run. */
enum sweep_axis { AXIS_BATCH_SIZE, AXIS_PRECISION, AXIS_MODE, AXIS_DEVICES, AXIS_TYPE, AXIS_COUNT };

/* An empty list gives DP, N1C1 and dynamic, and leaves the batch size or precision unknown. */
struct sweep {
    struct strlist values[AXIS_COUNT];
    const char *file;
    size_t lines[AXIS_COUNT];          /* 0 for a list that is not from the file */
    struct strlist chosen[AXIS_COUNT]; /* by --set, in place of the config's values */

    struct spec *specs; /* filled by sweep_expand */
    size_t count;
};

/* Takes "--set key=a|b" for that axis, which makes sense only without a spec. */
bool sweep_choose(struct sweep *sweep, enum sweep_axis axis, const char *key, const char *list,
                  const char *spec, struct error *err);

/* Takes --cards and --machines in place of the config's own. */
bool sweep_choose_cards(struct sweep *sweep, const struct spec *asked, const char *spec, struct error *err);

/* Fills specs with the one spec, or with the sweep that is asked for. */
bool sweep_expand(struct sweep *sweep, const char *spec, struct error *err);

/* Whether the config's list holds that value and no other. */
bool sweep_lists_only(const struct sweep *sweep, enum sweep_axis axis, const char *value);

/* `runs` is a double, since a product of many lists can overflow any integer. */
bool sweep_check_size(double runs, const char *file, struct error *err);
void sweep_free(struct sweep *sweep);
