/* What a Python process tells the profiler, from lines to a profile's summary. */
#include <string.h>

#include "profile/sampled_rank.h"
#include "profile/summary.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sampled_process *process = sampled_process_new();
    for (const char *line = (const char *)data, *end = line + size, *stop; line < end; line = stop + 1) {
        stop = memchr(line, '\n', (size_t)(end - line));
        stop = stop ? stop : end;
        sampled_process_read(process, line, (size_t)(stop - line), 1);
    }
    if (process->step_count) {
        const struct sampled_process *workers[] = { process };
        struct sampled_rank rank = { process, workers, 1, process->steps, process->step_count };
        struct error trouble;
        struct profile *profile = sampled_rank_profile(&rank, &trouble);
        require_no(profile_step_seconds(profile) >= 0 ? NULL : "a step takes no known time");
        cJSON_Delete(profile_summary(profile));
        profile_free(profile);
    }
    sampled_process_free(process);
    return 0;
}
