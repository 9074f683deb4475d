/* Which framework a running job has loaded, read from its memory map: no command needs to be configured,
 * and it is the copy that really runs, whatever environment the job chose. */
#pragma once

#include "harness/run/processes.h"
#include "results/run_result.h"

/* All zeros if there is none. */
struct framework framework_identify(const struct pid_list *members);
