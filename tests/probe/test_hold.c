/* Holding all ranks at one step's edge: on messages alone, and on a real job with DDP. */
#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "harness/run/watched_job.h"
#include "parsers/probe/probe_source.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

static struct probe_position after_step(void *source, int rank, int step, bool held)
{
    char *line = xformat("%d {\"step\":%d,\"began\":%d,\"time\":%d,\"held\":%s}\n", rank, step, step,
                         step + 1, held ? "true" : "false");
    probe_source.feed(source, line, strlen(line), 0);
    free(line);
    return probe_source_position(source);
}

Test(hold, the_edge_moves_on_when_a_rank_has_passed_it)
{
    const char *ranks = "0 {\"probe\":1,\"rank\":0,\"ranks\":2}\n1 {\"probe\":1,\"rank\":1,\"ranks\":2}\n";
    void *source = probe_source.open(&(struct source_settings){ 0 });
    probe_source.feed(source, ranks, strlen(ranks), 0);
    cr_expect_eq(after_step(source, 0, 1, true).next_edge, 1);
    struct probe_position position = after_step(source, 1, 1, false);
    cr_expect(position.next_edge == 2 && !position.all_held);
    cr_expect_not(after_step(source, 1, 2, true).all_held);
    cr_expect(after_step(source, 0, 2, true).all_held);

    probe_source_note_release(source);
    cr_expect_eq(probe_source_position(source).next_edge, 3);
    probe_source.feed(source, "1\n", 2, 0);
    cr_expect_not(probe_source_position(source).hears_all);
    probe_source.close(source);
}

static void hold(struct watched_job *job)
{
    cr_assert(watched_job_hold(job));
}

static void run_for(struct watched_job *job, double seconds)
{
    for (double end = clock_monotonic() + seconds; clock_monotonic() < end;)
        cr_assert(watched_job_poll(job, end - clock_monotonic()));
}

Test(hold, real_ranks_hold_together_and_the_pauses_are_not_timed, .timeout = 600)
{
    const char *python = getenv("TORCH_PYTHON");
    if (!python || !*python || getenv("BENCHMARK_TRAIN_SANITIZED"))
        cr_skip_test("$TORCH_PYTHON names no Python with PyTorch; `make test-probe` installs one");
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
    struct planned_run run = { .skip_steps = -1, .program = "python", .timed.probed = true };
    strlist_add(&run.timed.argv, python);
    strlist_split(
        &run.timed.argv,
        "-m torch.distributed.run --nproc_per_node=2 --rdzv_backend=c10d --rdzv_endpoint=127.0.0.1:0 "
        "--local_addr=127.0.0.1 tests/probe/jobs/ranks.py ddp 5000",
        ' ');
    strlist_split(&run.timed.variables,
                  "GLOO_SOCKET_IFNAME=lo OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=", ' ');
    struct error err;
    struct job_request request = { .run = &run,
                                   .job = &run.timed,
                                   .formats = format_set_load(NULL, &err),
                                   .options = RUN_DEFAULTS,
                                   .exact_arrivals = true,
                                   .clock = clock_monotonic };
    struct run_result result = run_result_new(&run.labels);
    struct watched_job job;
    watched_job_start(&job, &request, &result);
    while (job.progress.steps_done < 3)
        cr_assert(watched_job_poll(&job, INFINITY));

    hold(&job);
    struct counted_so_far first = job.progress.counted;
    double running = 0;
    /* The requests fall on every part of a step of about 30 ms, its very edge included. */
    for (int i = 0; i < 40; i++) {
        double held_at = job.progress.steps_done;
        run_for(&job, 0.05);
        cr_assert_eq(job.progress.steps_done, held_at);
        watched_job_pause(&job);
        double resumed = clock_monotonic();
        watched_job_resume(&job);
        clock_sleep(0.001 * i);
        hold(&job);
        running += clock_monotonic() - resumed;
        cr_assert_gt(job.progress.steps_done, held_at);
    }
    struct counted_so_far last = job.progress.counted;
    cr_expect_eq(last.steps, job.progress.steps_done);
    cr_expect_eq(last.work - first.work, 16 * (last.steps - first.steps));
    cr_expect_geq(last.seconds - first.seconds, 0.03 * (last.steps - first.steps));
    cr_expect_leq(last.seconds - first.seconds, running);

    watched_job_finish(&job);
    cr_expect_eq(result.failure.cause, CAUSE_NONE);
    run_result_free(&result);
    format_set_free(request.formats);
    job_free(&run.timed);
}
