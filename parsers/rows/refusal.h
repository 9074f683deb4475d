/* Why rows that look like a training's give no speed, in words that say what would give one. */
#pragma once

#include "parsers/rows/replay.h"

/* For a speed that was found, but may not be the last training's; NULL if there is no such doubt. `losses` is
 * the series with the training's loss, or NULL. The caller frees the text. */
char *refusal_of_speed(const struct ledger *ledger, const struct replay *replay, const struct series *losses);

/* For a replay that timed no step. The caller frees the text. */
char *refusal_of_steps(const struct replay *replay);
