/* What a live job does between its steps, judged by the words of lines that no format reads as a step. It
 * tells a job that evaluates, saves or loads from one that hangs and only repeats itself. */
#pragma once

#include <stdint.h>

#include "parsers/lines.h"

enum { REMEMBERED_WORDINGS = 64, REMEMBERED_COUNTS = 8 };

/* Zero-initialise it. */
struct activity {
    size_t signs;   /* of progress, steps among them; it only grows */
    bool interlude; /* an evaluation or a save has begun since the last step, and has not said that it is over
                     */

    bool has_stepped;
    uint64_t wordings[REMEMBERED_WORDINGS]; /* hashes of the start-up's lines, without their digits */
    struct {
        double done, total;
    } counts[REMEMBERED_COUNTS]; /* since the last step, such as 3/20 */
    size_t count_total;
};

void activity_note_step(struct activity *activity);
void activity_note_line(struct activity *activity, const struct line *line);
