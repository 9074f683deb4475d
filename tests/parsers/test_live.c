/* A reader that is fed while the job runs. */
#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "parsers/format_set.h"
#include "results/meter.h"
#include "results/record.h"
#include "tests/support/expect.h"

static struct format_set *formats;
static struct meter meter;

static void start(void)
{
    struct error err;
    formats = format_set_load(NULL, &err);
    meter = meter_open(&text_source, (struct source_settings){ formats }, NULL, (struct run_knowledge){ 0 });
}

static void stop(void)
{
    meter_close(&meter);
    format_set_free(formats);
}

TestSuite(live, .init = start, .fini = stop);

static cJSON *finish(void)
{
    const struct run_labels labels = { 0 };
    struct run_result result = run_result_new(&labels);
    meter_finish(&meter, &result);
    cJSON *record = record_of(&result);
    run_result_free(&result);
    return record;
}

static void feed_step(int step, double arrival)
{
    char *line = xformat(
        "[Train][Epoch 2/9][Iter: %d/500]top1: 0.25, loss: 1.5, batch_cost: 0.1s, ips: 80.0 samples/s\n",
        step);
    text_source.feed(meter.source, line, strlen(line), arrival);
    free(line);
}

static char *warnings_after_steps(double seconds_a_step)
{
    for (int step = 10; step <= 500; step += 10)
        feed_step(step, step * seconds_a_step + (step > 250 ? 60 : 0));
    cJSON *record = finish();
    cr_expect_float_eq(json_number(record, "ips"), 80, 1e-9);
    struct buf text = { 0 };
    json_write(&text, json_get(record, "warnings"));
    cJSON_Delete(record);
    return buf_take(&text);
}

Test(live, progress_follows_each_line)
{
    cr_expect_eq(text_source.progress(meter.source).readings, 0);
    feed_step(10, 1);
    cr_expect_eq(text_source.progress(meter.source).readings, 1);
    feed_step(20, 2);
    feed_step(20, 2);
    struct training_progress progress = text_source.progress(meter.source);
    cr_expect(progress.readings == 3 && progress.timeline->steps == 2 && progress.steps_done == 20);
    cr_expect(progress.step == 20 && progress.total_steps == 500);
    cr_expect(progress.speed == 80 && progress.loss == 1.5);
    cr_expect_eq(text_source.metric(meter.source, "accuracy"), 0.25);

    struct steady_input input = measurement_laps(&progress, &(struct run_knowledge){ 0 });
    cr_assert_eq(input.count, 2);
    cr_expect_float_eq(input.seconds[1], 1, 1e-12);
    cr_expect_float_eq(input.work[1], 80, 1e-12);
}

Test(live, one_pause_is_no_contradiction)
{
    expect_owned(warnings_after_steps(0.1), "[]");
}

Test(live, slow_arrivals_contradict_the_speed)
{
    char *warnings = warnings_after_steps(0.3);
    expect_contains(warnings, "arrived contradict the printed speed: by them the steps took 3 times");
    free(warnings);
}

/* A script that prints 100 steps a second and no speed. Its output arrives every `lines_at_once` lines, and
 * the rest at its exit, 3 s later. */
static cJSON *record_of_counted_steps(int steps, int lines_at_once)
{
    for (int step = 1; step <= steps; step++) {
        int flushed_at = (step + lines_at_once - 1) / lines_at_once * lines_at_once;
        char *line = xformat("step %d loss 2.5\n", step);
        text_source.feed(meter.source, line, strlen(line),
                         flushed_at > steps ? 0.01 * steps + 3 : 0.01 * flushed_at);
        free(line);
    }
    cr_expect_eq(text_source.progress(meter.source).steps_done, steps);
    return finish();
}

Test(live, arrivals_time_the_steps_of_a_log_without_a_speed)
{
    cJSON *record = record_of_counted_steps(500, 1);
    cr_expect_float_eq(json_number(record, "ips"), 100, 1e-6);
    cr_expect_str_eq(json_text(record, "steady.source"), "arrival_times");
    cJSON_Delete(record);
}

Test(live, buffered_output_gives_the_same_speed)
{
    cJSON *record = record_of_counted_steps(1000, 230);
    cr_expect_float_eq(json_number(record, "ips"), 100, 1e-6);
    cJSON_Delete(record);
}

Test(live, output_that_comes_at_once_gives_no_speed)
{
    cJSON *record = record_of_counted_steps(200, 230);
    cr_expect_str_eq(json_text(record, "failure.cause"), "no_readings");
    expect_contains(json_text(record, "failure.text"), "all at once");
    cJSON_Delete(record);
}

/* 60 lines span 1.18 s. How the windows fall differs with the smallest delay. */
Test(live, a_job_that_is_just_long_enough_is_measured_every_time)
{
    struct random jitter = { 14 };
    for (int trial = 0; trial < 50; trial++) {
        for (int step = 1; step <= 60; step++) {
            char *line = xformat("step %d loss 2.5\n", step);
            text_source.feed(meter.source, line, strlen(line), 0.02 * step + 0.001 * random_uniform(&jitter));
            free(line);
        }
        cJSON *record = finish();
        cr_expect_float_eq(json_number(record, "ips"), 50, 0.5);
        cJSON_Delete(record);
        meter_close(&meter);
        meter =
            meter_open(&text_source, (struct source_settings){ formats }, NULL, (struct run_knowledge){ 0 });
    }
}

/* nanoGPT prints the time of every tenth step, here 10 ms, and evaluates for 5 s before each 200th. */
static cJSON *record_of_sampled_steps(double seconds_a_line)
{
    double arrival = 0;
    for (int step = 10; step <= 1000; step += 10) {
        bool evaluates = step % 200 == 0;
        char *line = xformat("%siter %d: loss 1.5000, time %.2fms, mfu 10.00%%\n",
                             evaluates ? "step 200: train loss 1.5000, val loss 1.6000\n" : "", step,
                             evaluates ? 5010.0 : 10.0);
        text_source.feed(meter.source, line, strlen(line), arrival += seconds_a_line + 5 * evaluates);
        free(line);
    }
    return finish();
}

Test(live, arrivals_show_the_stalls_between_sampled_steps_and_leave_out_marked_evaluations)
{
    cJSON *record = record_of_sampled_steps(0.2);
    cr_expect_float_eq(json_number(record, "ips"), 50, 1e-6);
    cr_expect_str_eq(json_text(record, "steady.source"), "arrival_times");
    cJSON_Delete(record);
}

Test(live, a_replay_of_sampled_steps_keeps_the_printed_speed)
{
    cJSON *record = record_of_sampled_steps(0.02);
    cr_expect_str_eq(json_text(record, "steady.source"), "readings");
    cJSON_Delete(record);
}
