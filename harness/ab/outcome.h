/* The outcome of ab, for people and for programs. */
#pragma once

#include "base/json.h"
#include "harness/ab/ab.h"

/* Such as "-4.9% (-5.6% to -4.2%)". The caller frees it. */
char *change_describe(struct change change);

/* Sets change_percent, low and high. */
void change_to_json(struct change change, cJSON *object);

/* Sets causes and unexplained_share. NULL stands for none. */
void causes_to_json(const struct causes *causes, cJSON *object);

/* To standard output, indented. */
void causes_print(const struct causes *causes);

/* The caller deletes it. */
cJSON *ab_outcome_to_json(const struct ab_outcome *outcome, const struct contender contenders[SIDES],
                          double margin);

/* To standard output, without the warnings. */
void ab_outcome_print(const struct ab_outcome *outcome, const struct contender contenders[SIDES],
                      double margin);

/* For a pull request, with the warnings. */
void ab_outcome_write_markdown(const struct ab_outcome *outcome, const struct contender contenders[SIDES],
                               double margin, struct buf *out);
