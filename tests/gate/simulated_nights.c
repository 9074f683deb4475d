#include "tests/gate/simulated_nights.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static double draw(struct world *world)
{
    double squares = 0;
    for (int i = 0; i < world->is.tail_freedom; i++)
        squares += pow(random_normal(&world->random), 2) / world->is.tail_freedom;
    return random_normal(&world->random) / (squares > 0 ? sqrt(squares) : 1);
}

static double other_metric(struct world *world, double typical)
{
    return world->is.metric_noise ? typical * exp(world->is.metric_noise * draw(world)) : NAN;
}

static struct run_row run_of(struct world *world, size_t night, double speed)
{
    const struct unit *unit = unit_named("samples/s");
    bool slow_host = world->is.host_gap && random_normal(&world->random) > 0;
    speed *= slow_host ? 1 - world->is.host_gap : 1;
    struct run_row run = {
        .key = 1,
        .run_id = "",
        .started_at = 86400.0 * (double)night,
        .speeds = { speed, { speed, NAN, NAN }, { NAN, NAN, NAN }, unit, unit, 1 },
        .commit = "",
        .config_hash = "",
        .session = "",
        .last_step = 100,
    };
    run.memory = other_metric(world, 1e9);
    run.gpu_memory = other_metric(world, 1e9);
    run.last_loss = other_metric(world, 2);
    run.host = slow_host ? "slow" : "fast";
    run.target = "";
    run.finished = true;
    run.startup = other_metric(world, 30);
    run.cpu_cores = other_metric(world, 4);
    run.memory_growth = other_metric(world, 1e6);
    run.target_seconds = other_metric(world, 600);
    run.work_done = other_metric(world, 1e4);
    return run;
}

void world_simulate(struct world *world, size_t nights)
{
    for (size_t s = 0; s < world->is.series_count; s++) {
        double noise = s % 2 && world->is.other_noise ? world->is.other_noise : world->is.noise;
        double error = random_normal(&world->random);
        for (size_t i = 0; i < nights; i++) {
            error = world->is.correlation * error + sqrt(1 - pow(world->is.correlation, 2)) * draw(world);
            double level =
                pow(1 - world->is.decline, (double)i) * (i < world->is.history ? 1 : 1 - world->is.drop);
            world->runs[s][i] = run_of(world, i, 1000 * level * fmax(1 + noise * error, 0.01));
        }
    }
}

void world_judge(const struct world *world, struct history *history, size_t nights, struct finding *found)
{
    struct series_list list = { xcalloc(world->is.series_count, sizeof *list.items), world->is.series_count };
    for (size_t s = 0; s < list.count; s++) {
        list.items[s] = (struct series){
            .name = xformat("%03zu", s),
            .hardware = xstrdup(""),
            .branch = xstrdup(""),
            .base_branch = xstrdup(""),
            .run_count = nights,
            .newest_at = world->runs[s][nights - 1].started_at,
            .runs = memcpy(xcalloc(nights, sizeof(struct run_row)), world->runs[s],
                           nights * sizeof(struct run_row)),
        };
        series_arrange(&list.items[s], NULL);
    }
    struct gate_report report;
    struct error err;
    if (!gate_judge_list(history, list, &(struct gate_options){ 0 }, &report, &err)) {
        puts(err.message);
        abort();
    }
    for (const struct gate_result *result = report.results; result < report.results + report.count;
         result++) {
        struct finding *finding = &found[result->series - list.items];
        *finding = result->findings[METRIC_SPEED];
        finding->verdict = result->verdict;
    }
    gate_report_free(&report);
}
