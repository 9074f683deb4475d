#include "results/run_result.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"

void run_labels_free(struct run_labels *labels)
{
    free(labels->name);
    free(labels->model_name);
    free(labels->fp_item);
    free(labels->run_process_type);
    free(labels->run_mode);
    free(labels->device_num);
    *labels = (struct run_labels){ 0 };
}

void machine_free(struct machine *machine)
{
    free(machine->host);
    free(machine->cpu);
    free(machine->os);
    free(machine->kernel);
    free(machine->gpu);
    free(machine->driver);
}

struct run_result run_result_new(const struct run_labels *labels)
{
    struct run_result result = { .labels = labels,
                                 .started_at = NAN,
                                 .queue_seconds = NAN,
                                 .wall_seconds = NAN,
                                 .first_step_seconds = NAN,
                                 .cpu = { NAN, NAN, NAN, NAN, NAN } };
    snprintf(result.run_id, sizeof result.run_id, "%016" PRIx64 "%016" PRIx64, random_entropy(),
             random_entropy());
    return result;
}

void run_result_free(struct run_result *result)
{
    strlist_free(&result->context.variables);
    machine_free(&result->machine);
    free(result->framework.version);
    failure_set(&result->failure, CAUSE_NONE, 0, NULL);
    buf_free(&result->nearest_lines);
    strlist_free(&result->gpu.uuids);
    free(result->gpu.name);
    measurement_free(&result->measurement);
    free(result->efficiency.peak_source);
    free(result->analysis.convergence_value);
    strlist_free(&result->warnings);
}
