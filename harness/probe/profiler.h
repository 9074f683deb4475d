/* The harness's end of profiling in one job (docs/why.md). Every Python process of the job connects to
 * it and sleeps until it is asked. Nothing here blocks. */
#pragma once

#include "profile/known_stacks.h"
#include "profile/turns.h"

struct profiler;

/* Returns NULL on failure. */
struct profiler *profiler_open(bool over_network, struct error *err);

/* The value of BENCHMARK_TRAIN_PROFILE. Borrowed. */
const char *profiler_setting(const struct profiler *profiler);

/* Takes what has come. Returns whether there was anything. */
bool profiler_read(struct profiler *profiler);

bool profiler_has_heard_python(const struct profiler *profiler);

/* A request drops the last one's answers, and holds for later processes too. Of many ranks only the first few
 * and `slow_rank` (or -1) are profiled. */
void profiler_ask_for_profile(struct profiler *profiler, int slow_rank);
void profiler_ask_for_flops(struct profiler *profiler, bool may_uncompile);

/* Ends the request. The answers are complete once profiler_is_answered says so. */
void profiler_ask_no_more(struct profiler *profiler);
bool profiler_is_answered(const struct profiler *profiler);

/* For a job whose steps the probe does not see: they lay between these two times of clock_monotonic. */
void profiler_note_steps(struct profiler *profiler, double from, double to, double steps);

/* Adds each rank's profile. It leaves out the first `warmup_seconds`, but at most a third of the steps. Where
 * a part is missing, `trouble` says why; otherwise it stays as it is. */
void profiler_take_profiles(struct profiler *profiler, double warmup_seconds, struct script_alias script,
                            struct profile_turns *turns, struct error *trouble);

/* Writes each rank's trace into the folder, compressed. The folder is made only if there is one. */
bool profiler_save_traces(struct profiler *profiler, const char *folder, struct error *err);

/* The FLOPs of a mean step, over all ranks. Where they are unknown, `trouble` says why, unless the framework
 * cannot count them at all. */
struct step_flops profiler_flops(const struct profiler *profiler, struct error *trouble);

/* NULL is allowed. */
void profiler_close(struct profiler *profiler);
