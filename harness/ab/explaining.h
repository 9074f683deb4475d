/* Why do the two sides differ? Once a contest has its verdict, both are profiled in turns (docs/ab.md). */
#pragma once

#include "harness/ab/contest.h"

struct explaining;

struct explaining *explaining_new(void);

/* Call it after side_run_finish of each timed run. It keeps the run's work, packages and settings. */
void explaining_note_run(struct contest *contest, int side, const struct side_run *run);

/* Profiles the two paused jobs of a contest that is over, if its verdict calls for causes. Returns whether it
 * did. A job that fails after that does not spoil the verdict. */
bool explaining_profile_jobs(struct contest *contest, struct side_run *runs[SIDES]);

/* For a finished contest. Starts the jobs anew, one at a time, if more of a profile is needed, and fills the
 * outcome's profiles and causes. */
void explaining_conclude(struct contest *contest);

void explaining_free(struct explaining *explaining);
