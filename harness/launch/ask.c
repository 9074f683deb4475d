#include "harness/launch/ask.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/words.h"
#include "harness/run/capture.h"

/* A busy cluster's controller can take many seconds to answer. */
static const double patience_seconds = 30;

static struct answer {
    char *question;
    char *text;
} * answers;
static size_t answer_count;

const char *launch_ask(const struct job *job, const struct strlist *argv)
{
    const char *path = strlist_lookup(&job->variables, "PATH");
    char *question = words_join(argv);
    replace_string(&question, xformat("%s\n%s", question, path ? path : ""));
    for (size_t i = 0; i < answer_count; i++) {
        if (text_equal(answers[i].question, question)) {
            free(question);
            return answers[i].text;
        }
    }
    struct buf output = { 0 };
    struct error ignored;
    struct process_request request = { argv, &job->variables, &job->unset };
    char *text = process_capture(&request, patience_seconds, &output, &ignored) ? buf_take(&output) : NULL;
    buf_free(&output);
    *ARRAY_PUSH(answers, answer_count) = (struct answer){ question, text };
    return text;
}

bool launch_answer_has(const struct job *job, const char *command, const char *text)
{
    struct strlist argv = { 0 };
    strlist_split(&argv, command, ' ');
    const char *answer = launch_ask(job, &argv);
    strlist_free(&argv);
    return answer && strstr(answer, text);
}

bool launch_mpi_is_hydra(const struct job *job)
{
    return launch_answer_has(job, "mpirun --version", "HYDRA") ||
           launch_answer_has(job, "mpirun --version", "Intel(R) MPI");
}
