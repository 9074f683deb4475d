/* The watcher's limits, on a clock that the test moves. The job is `cat` of a pipe that the test writes to.
 */
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "harness/run/watched_job.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

static double now;
static int script;
static struct planned_run run = { .skip_steps = -1 };
static struct job_request request;
static struct watched_job job;
static struct run_result result;

static double test_clock(void)
{
    return now;
}

static void prepare(void)
{
    struct error err;
    const char *pipe = scratch_path("script");
    cr_assert_eq(mkfifo(pipe, 0600), 0);
    script = open(pipe, O_RDWR | O_CLOEXEC);
    strlist_add(&run.timed.argv, "cat");
    strlist_add(&run.timed.argv, pipe);
    request = (struct job_request){ .run = &run,
                                    .job = &run.timed,
                                    .formats = format_set_load(NULL, &err),
                                    .options = RUN_DEFAULTS,
                                    .clock = test_clock };
    result = run_result_new(&run.labels);
}

static void release(void)
{
    run_result_free(&result);
    format_set_free(request.formats);
    job_free(&run.timed);
}

TestSuite(watcher, .init = prepare, .fini = release, .timeout = 120);

static void start(double time_limit)
{
    run.timed.time_limit = time_limit;
    watched_job_start(&job, &request, &result);
}

/* Returns whether the job still goes on after that long. */
static bool pass(double seconds)
{
    bool goes_on = true;
    for (int tick = 0; goes_on && tick < lround(8 * seconds); tick++) {
        now += 0.125;
        goes_on = watched_job_poll(&job, 0);
    }
    return goes_on;
}

/* Each line comes an eighth of a second after what was before. */
static void print(const char *line)
{
    now += 0.125;
    cr_assert(write_all(script, line, strlen(line)));
    while (job.last_output != watched_job_seconds(&job) && watched_job_poll(&job, 1))
        ;
}

static void print_steps(int first, int last)
{
    for (int step = first; step <= last; step++) {
        char *line = xformat("step %d/1000 loss 2.5\n", step);
        print(line);
        free(line);
    }
}

Test(watcher, the_time_limit_is_a_normal_end)
{
    start(6);
    print_steps(1, 40);
    cr_expect(pass(0.875));
    cr_expect_not(pass(0.125));
    watched_job_finish(&job);
    cr_expect(result.stop_reason == STOP_TIME_LIMIT && !result.failure.cause);
    cr_expect_eq(result.measurement.speed.interval.value, 8);
    cr_expect_eq(result.first_step_seconds, 0.125);
}

Test(watcher, a_pause_counts_neither_in_the_limits_nor_in_the_speed)
{
    request.options.stall_timeout = 10;
    start(6);
    print_steps(1, 20);
    watched_job_pause(&job);
    now += 100;
    watched_job_resume(&job);
    print_steps(21, 40);
    cr_expect(pass(0.875));
    cr_expect_not(pass(0.125));
    watched_job_finish(&job);
    cr_expect_eq(result.stop_reason, STOP_TIME_LIMIT);
    cr_expect_eq(result.measurement.speed.interval.value, 8);
}

Test(watcher, silence_is_a_stall)
{
    request.options.stall_timeout = 10;
    start(0);
    print_steps(1, 20);
    cr_expect(pass(9.875));
    cr_expect_not(pass(0.125));
    watched_job_finish(&job);
    cr_expect(result.stop_reason == STOP_STALLED && result.failure.cause == CAUSE_STALLED &&
              result.failure.line == 20);
}

Test(watcher, a_target_is_timed_by_the_line_that_reaches_it)
{
    request.options.target = "loss=1";
    start(0);
    print_steps(1, 15);
    print("step 16/1000 loss 0.5\nstep 17/1000 loss 2.5\n");
    watched_job_finish(&job);
    cr_expect(result.target.reached && result.target.seconds == 2 && result.target.step == 16);
}

static void expect_at_time_limit(int steps, const char *then, enum stop_reason reason)
{
    start(60);
    print_steps(1, steps);
    if (then)
        print(then);
    cr_expect(pass(50), "the rule stops no job early");
    cr_expect_not(pass(10));
    watched_job_finish(&job);
    cr_expect_eq(result.stop_reason, reason);
    cr_expect_eq(result.failure.cause, reason == STOP_STALLED ? CAUSE_STALLED : CAUSE_NONE);
}

Test(watcher, a_hang_until_the_time_limit_fails)
{
    expect_at_time_limit(20, NULL, STOP_STALLED);
}

Test(watcher, so_does_a_hang_after_a_save)
{
    expect_at_time_limit(20, "Saving a checkpoint\nCheckpoint saved to out/\n", STOP_STALLED);
}

Test(watcher, so_does_a_hang_between_two_epochs)
{
    expect_at_time_limit(0,
                         "[Train][Epoch 1/3][Iter: 1/2] loss: 1, ips: 8 samples/s\n"
                         "[Train][Epoch 1/3][Iter: 2/2] loss: 1, ips: 8 samples/s\n",
                         STOP_STALLED);
}

Test(watcher, silence_after_the_last_step_is_no_hang)
{
    expect_at_time_limit(20, "step 1000/1000 loss 2.5\n", STOP_TIME_LIMIT);
}

Test(watcher, nor_is_an_evaluation)
{
    expect_at_time_limit(20, "step 21/1000 loss 2.5\nStart evaluating (total_samples: 500)...\n",
                         STOP_TIME_LIMIT);
}

Test(watcher, nor_is_silence_after_the_training_says_that_it_is_over)
{
    expect_at_time_limit(20, "Training finished\n", STOP_TIME_LIMIT);
}

Test(watcher, nor_is_a_save)
{
    expect_at_time_limit(20, "Save checkpoint: output/model\n", STOP_TIME_LIMIT);
}

Test(watcher, nor_is_a_save_that_asks_for_patience)
{
    expect_at_time_limit(20, "epoch over...saving the model, please wait\n", STOP_TIME_LIMIT);
}

Test(watcher, nor_is_an_evaluation_that_begins_as_something_else_ends)
{
    expect_at_time_limit(20, "Checkpoint saved. Running validation\n", STOP_TIME_LIMIT);
}

Test(watcher, nor_is_an_evaluation_that_scores_the_results_that_it_saved)
{
    expect_at_time_limit(20, "Eval iter: 0\nThe bbox result is saved to bbox.json.\n", STOP_TIME_LIMIT);
}

Test(watcher, a_warning_about_checkpoints_excuses_no_hang)
{
    expect_at_time_limit(20, "UserWarning: checkpoint needs use_reentrant\n", STOP_STALLED);
}

Test(watcher, nor_is_a_gap_like_an_earlier_one)
{
    start(60);
    print_steps(1, 10);
    pass(20);
    print_steps(11, 20);
    cr_expect_not(pass(60));
    watched_job_finish(&job);
    cr_expect(result.stop_reason == STOP_TIME_LIMIT && !result.failure.cause);
}

/* Prints a line a second, and returns whether the job outlived 20 of them. */
static bool outlives(const char *before, const char *after)
{
    for (int i = 0; i < 20 && pass(0.875); i++) {
        char *line = xformat("%s%d%s\n", before, i, after);
        print(line);
        free(line);
    }
    return !job.stop_reason;
}

Test(watcher, a_given_stall_timeout_counts_from_the_last_sign_of_progress)
{
    request.options.stall_timeout = 5;
    start(0);
    print("loading the model\n");
    cr_expect(outlives("reading shard ", " of 20"));
    print_steps(1, 20);
    cr_expect(outlives("Eval iter: ", ""));
    print_steps(21, 22);
    cr_expect_not(outlives("2026/01/02 waiting for the checkpoint's lock, ", " s"));
    watched_job_finish(&job);
    cr_expect_eq(result.failure.cause, CAUSE_STALLED);
}

Test(watcher, a_start_up_that_repeats_itself_makes_no_progress)
{
    request.options.stall_timeout = 5;
    start(0);
    cr_expect_not(outlives("connecting to rank 0 for ", " s"));
    watched_job_finish(&job);
    cr_expect_eq(result.stop_reason, STOP_STALLED);
}

static void print_speeds(int first, int last, double speed)
{
    for (int step = first; step <= last; step++) {
        char *line = xformat("step %d loss 2.5 %g samples/s\n", step, speed);
        print(line);
        free(line);
    }
}

Test(watcher, a_suspension_of_the_harness_is_not_the_jobs_time)
{
    request.options.stall_timeout = 10;
    start(30);
    print_speeds(1, 20, 100);
    now += 500;
    cr_expect(watched_job_poll(&job, 0));
    print_speeds(21, 21, 0.01);
    print_speeds(22, 40, 100);
    watched_job_finish(&job);
    cr_expect(job.suspended_seconds == 500 && !result.failure.cause);
    cr_expect_eq(result.measurement.speed.interval.value, 100);
}

Test(watcher, nor_does_it_speed_up_steps_that_are_timed_by_their_arrival)
{
    start(0);
    print_steps(1, 20);
    now += 500;
    cr_expect(watched_job_poll(&job, 0));
    print_steps(500, 520);
    watched_job_finish(&job);
    cr_expect_eq(result.measurement.speed.interval.value, 8);
}

Test(watcher, a_large_harness_does_not_count_in_a_small_jobs_memory)
{
    const size_t size = 200000000;
    char *volatile held = memset(xcalloc(size, 1), 1, size);
    start(6);
    print_steps(1, 40);
    cr_expect_not(pass(1));
    watched_job_finish(&job);
    cr_expect(result.cpu.peak_memory_bytes > 0 && result.cpu.peak_memory_bytes < 20e6);
    free(held);
}
