#include "base/memory.h"
#include "base/text.h"
#include "results/record.h"
#include "tests/support/expect.h"

static struct run_labels labels;
static struct run_result result;
static struct buf line;

static void create(void)
{
    result = run_result_new(&labels);
}

static void release(void)
{
    run_result_free(&result);
    buf_free(&line);
}

TestSuite(record, .init = create, .fini = release);

static void expect_written(const char *part)
{
    buf_free(&line);
    cJSON *record = record_of(&result);
    record_write(&line, record);
    cJSON_Delete(record);
    expect_contains(line.data, part);
}

Test(record, starts_with_the_fields_of_tipc_in_their_order)
{
    labels = (struct run_labels){ "stem", "net", 8, "fp32", "SingleP", "DP", "N1C1" };
    expect_written(
        "{\"model_branch\": null, \"model_commit\": null, \"model_name\": \"net\", \"batch_size\": 8, "
        "\"fp_item\": \"fp32\", \"run_process_type\": \"SingleP\", \"run_mode\": \"DP\", "
        "\"convergence_value\": 0, \"convergence_key\": \"loss:\", \"ips\": 0, \"speed_unit\": \"\", "
        "\"device_num\": \"N1C1\", \"model_run_time\": null, \"frame_commit\": null, "
        "\"frame_version\": null, \"schema\": 1, ");
    labels = (struct run_labels){ 0 };
    expect_written("\"model_name\": null, \"batch_size\": null,");
}

Test(record, each_has_its_own_id)
{
    cr_expect_not(text_equal(result.run_id, run_result_new(&labels).run_id));
}

Test(record, a_whole_ips_is_spelled_as_python_does)
{
    result.measurement.speed = (struct speed){ { 800 }, unit_of_rate(WORK_SAMPLES) };
    expect_written("\"ips\": 800.0,");
    result.measurement.speed = (struct speed){ { 19.333 }, unit_of_rate(WORK_SAMPLES) };
    expect_written("\"ips\": 19.333,");
    result.measurement.speed = (struct speed){ { 1e20 }, unit_of_rate(WORK_SAMPLES) };
    expect_written("\"ips\": 1e+20,");
}

Test(record, a_failure_zeroes_ips)
{
    result.measurement.speed = (struct speed){ { 800 }, unit_of_rate(WORK_SAMPLES) };
    expect_written("\"status\": \"ok\"");
    failure_set(&result.failure, CAUSE_OOM, 12, xstrdup("out of memory"));
    expect_written("\"status\": \"failed\"");
    expect_written("\"ips\": 0,");
    expect_written("\"failure\": {\"cause\": \"oom\", \"line\": 12, \"text\": \"out of memory\"");
    failure_set(&result.failure, CAUSE_EXIT, 0, xstrdup(result.failure.text));
    expect_written("\"failure\": {\"cause\": \"exit\", \"line\": null, \"text\": \"out of memory\"");
}

Test(record, warnings_are_not_repeated)
{
    strlist_split(&result.warnings, "load 1, steal, load 1", ',');
    expect_written("\"warnings\": [\"load 1\", \"steal\"]");
}
