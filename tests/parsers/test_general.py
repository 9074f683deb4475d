"""The general reader: names come from the vocabulary, and the numbers' behaviour settles what they mean."""

import random
from pathlib import Path

import pytest

from parsers.logs import clas_line, dated, parse, stamp, warns
from support.programs import harness


def lines(template, steps=range(10, 600, 10), seconds_a_step=0.5):
    """The template may use step, seconds, when (a date and time) and clock."""
    return "".join(
        template.format(
            step=n,
            seconds=n * seconds_a_step,
            when=dated(n * seconds_a_step),
            clock=stamp(n * seconds_a_step),
        )
        + "\n"
        for n in steps
    )


def speed(log, *flags):
    steady = parse(log, *flags)["steady"]
    return steady and (pytest.approx(steady["value"], rel=0.01), steady["unit"])


@pytest.mark.parametrize(
    "template",
    [
        "step {step} loss 2.0 step_time 0.5",
        "Iter: {step}/600, Loss: 2.0, 500 ms/iter",
        "{{'global_step': {step}, 'train/loss': tensor(2.0), 'time per step (ms)': '500.0'}}",
        "[{step}/600] loss=2.0 (2.1) 2.00it/s",
        "batch {step} of 600 | loss 2.0 | ms/batch 500.00",
        "step {step} loss 2.0 time {seconds}",
        "step {step} loss 2.0 elapsed {clock}",
        "step {step} loss 2.0 elapsed: 5.0s",
        "step {step} loss 2.0 dt 500.12ms",
        "[{clock}] Step{step} total_loss 2.0 cls_loss 9.0 eta 00:10:00",
        "{when} step {step} loss 2.0 time 5.0",
        "{when} step {step} loss 2.0 step_time 500",
        "{when},123\tmodel\tINFO\tstep\n{when},123\tmodel\tINFO\tstep {step} loss 2.0",
        "步数：{step}，损失：2.0，elapsed {seconds}",
    ],
)
def test_ways_to_say_two_steps_a_second(template):
    record = parse(lines(template))
    assert (record["steady"]["value"], record["steady"]["unit"]) == (pytest.approx(2, rel=0.01), "steps/s")
    assert (record["last_loss"], record["last_step"]) == (2, 590)


def test_a_time_that_may_be_a_step_or_a_window_gives_no_speed():
    record = parse(lines("step {step} loss 2.0 time 5.0"))
    assert record["steady"] is None and record["last_loss"] == 2
    assert "0.2 or 2 steps/s" in record["failure"]["text"]


def test_the_count_beats_a_printed_speed():
    record = parse(lines("{when} step {step} loss 2.0 step_time 0.25s"))
    assert record["steady"]["value"] == pytest.approx(2)
    assert warns(record, "says 4 steps/s, but the count and the clock say 2")


def test_a_wide_disagreement_gives_both_figures_and_no_speed():
    record = parse(lines("{when} step {step} loss 2.0 0.25 it/s"))
    assert record["steady"] is None
    assert "says 0.25 steps/s, but the count and the clock say 2" in record["failure"]["text"]


@pytest.mark.parametrize("gap", [300, 900, 3 * 86400])
@pytest.mark.parametrize("figure", ["", " 2.00 it/s", " 128.0 samples/s"])
def test_a_gap_of_any_length_counts(gap, figure):
    log = "".join(
        f"{dated(n / 2 + gap * (n // 500))} step {n} loss 2.0{figure}\n" for n in range(10, 4010, 10)
    )
    value = parse(log, "--skip_steps", 0)["steady"]["value"] / (64 if "samples" in figure else 1)
    assert value == pytest.approx(3990 / (1995 + 8 * gap), rel=0.01)


def test_a_known_formats_pauses_count_and_its_evaluations_do_not():
    def log(between):
        return "".join(
            between * (n % 100 == 0) + clas_line(n, 64, stamp=stamp(n + 50 * (n // 100)))
            for n in range(1, 502)
        )

    assert speed(log("saved\n"), "--skip_steps", 0) == (64 / 1.5, "samples/s")
    assert speed(log("[Eval][Epoch 1][Iter: 0/9] loss: 9\n"), "--skip_steps", 0) == (64, "samples/s")


def test_a_start_up_after_a_gap_is_a_new_launch():
    first = lines("{when} step {step} loss 2.0")
    later = "".join(f"{dated(9000 + n / 4)} step {n} loss 1.0\n" for n in range(600, 1200, 10))
    record = parse(f"{first}Resuming from checkpoint\n{later}")
    assert record["steady"]["value"] == pytest.approx(4, rel=0.01) and warns(record, "2 launches")


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %H:%M:%S", "%d/%m/%Y %H:%M:%S", "[%m/%d %H:%M:%S]",
     "I%m%d %H:%M:%S.000001", "%a %b %d %H:%M:%S %Y", "%d-%b-%y %H:%M:%S", "%y-%m-%d %H:%M:%S", "%H:%M:%S",
     "%m/%d %I:%M:%S %p", "%I:%M:%S"],
)  # fmt: skip
def test_dates_in_any_spelling_run_on_over_days_and_the_new_year(spelling):
    log = "".join(f"{dated(1000 * n, spelling)} step {n} loss 2.0\n" for n in range(1, 400))
    steady = parse(log, "--skip_steps", 0)["steady"]
    assert (steady["value"], steady["count"]) == (pytest.approx(0.001), 398)


def test_most_of_the_work_is_no_warm_up():
    seconds = [n / 20 if n <= 400 else 20 + (n - 400) / 2 for n in range(5, 465, 5)]
    log = "".join(f"step {5 * n + 5} loss 2.0 elapsed {int(now)}\n" for n, now in enumerate(seconds))
    assert parse(log)["steady"]["value"] == pytest.approx(460 / 50, rel=0.2)


def test_figures_on_lines_of_their_own_take_the_step_before():
    assert speed(lines("{when} STEP: {step}\n   | > loss: 1.5\n   | > step_time: 0.3000")) == (2, "steps/s")


def test_a_checkpoint_beside_an_evaluation_counts():
    now, log = 0, ""
    for step in range(10, 1010, 10):
        now += 5
        log += f"{dated(now)} step {step} loss 2.0\n"
        if step % 100 == 0 and step < 1000:
            log += f"{dated(now + 40)} step {step} val_loss 9.0\n"
            now += 40 + 25
    assert speed(log, "--skip_steps", 0) == (990 / (495 + 9 * 25), "steps/s")


def test_marked_evaluations_are_left_out():
    log = "".join(
        f"{dated(n / 2 + 40 * (n // 100))} step {n} val_loss 9.0\n" * (n % 100 == 0)
        + f"{dated(n / 2 + 40 * (n // 100))} step {n} loss 2.0\n"
        for n in range(10, 1000, 10)
    )
    record = parse(log)
    assert (record["steady"]["value"], record["last_loss"]) == (pytest.approx(2), 2)
    assert record["metrics"] == {"val_loss": 9}


def bar(title, total, rate, ending=""):
    return "".join(
        f"\r{title}{100 * n // total}%|##| {n}/{total} [{stamp(n / rate)[3:]}<00:01, {rate:.2f}it/s{ending}]"
        for n in range(1, total + 1)
    ) + "\n"  # fmt: skip


@pytest.mark.parametrize(
    "title", ["Loading checkpoint shards: ", "Saving: ", "Validation: ", "Embedding documents: "]
)
def test_other_bars_give_no_speed(title):
    assert speed(bar(title, 500, 5)) is None
    assert speed(bar(title, 500, 1) + bar("", 100, 2) + bar(title, 500, 1)) == (2, "steps/s")


def test_bars_that_look_alike_are_told_apart():
    epochs = (bar("", 100, 2, ", loss=1.5") + bar("", 300, 20, ", loss=9.0")) * 3
    record = parse(epochs)
    assert (record["steady"]["value"], record["last_loss"]) == (pytest.approx(2, rel=0.02), 1.5)

    record = parse(epochs + bar("", 60, 4, ", loss=0.5") * 3)
    assert (record["steady"]["value"], record["last_loss"]) == (pytest.approx(4, rel=0.03), 0.5)


def test_a_bar_over_the_epochs_counts_epochs():
    assert speed(bar("Epochs: ", 50, 0.5, ", loss=1.5")) == (0.5, "epochs/s")


@pytest.mark.parametrize("lag", [1, 4, 30])
@pytest.mark.parametrize("prefix", ["", "[default0]:"])
def test_a_node_whose_lines_arrive_late_is_no_launch(lag, prefix):
    steps = [step for n in range(1, 201 + lag) for step in (n, n - lag) if 1 <= step <= 200]
    record = parse("".join(f"{prefix}step {n} loss 1.5 100.0 samples/s\n" for n in steps))
    assert record["steady"]["count"] >= 200 - lag - 5 and not warns(record, "launches")


@pytest.mark.parametrize(
    ("settings", "flags", "expected"),
    [
        ("batch_size=16", [], (32, "samples/s")),
        ("batch_size=16", ["--base_batch_size", 32], (32, "samples/s")),
        ("batch_size=16 world_size=4", [], (2, "steps/s")),
        ("per_device_train_batch_size=16 world_size=4 eval_batch_size=64", [], (128, "samples/s")),
        ("global batch size: 256", ["--device_num", "N1C8"], (512, "samples/s")),
        ("batch_size=16 gradient_accumulation_steps=4", [], (2, "steps/s")),
        ("batch_size=16\nbatch_size=1", [], (2, "steps/s")),
        ("tokens per step: 1,000", [], (2000, "tokens/s")),
    ],
)
def test_stated_sizes_are_used_only_where_they_are_sure(settings, flags, expected):
    assert speed(f"{settings}\n" + lines("{when} step {step} loss 2.0"), *flags) == expected


def test_accumulation_multiplies_an_optimisers_step():
    settings = "micro_batch_size: 4\ngrad_accum: 8\nworld_size: 2\n"
    assert speed(settings + lines("{when} global_step {step} loss 2.0")) == (128, "samples/s")


def test_counted_tokens_beat_the_settings():
    log = "batch_size=16\n" + lines("{when} step {step} loss 2.0 tokens {step}000")
    assert speed(log) == (2000, "tokens/s")


@pytest.mark.parametrize(("printed", "total"), [(128, 128), (64, 128)])
def test_the_clock_tells_a_total_from_one_cards_speed(printed, total):
    log = lines(f"{{when}} step {{step}} loss 2.0 {printed}.0 samples/s")
    assert speed(log, "--base_batch_size", 32, "--device_num", "N1C2") == (total, "samples/s")


def test_stated_cards_do_not_multiply_a_speed_that_may_be_the_total():
    steps = lines("step {step} loss 2.0 128.0 samples/s")
    assert speed(f"world_size: 4\n{steps}") == (128, "samples/s")
    steps = lines("step {step} loss 2.0 step_time 0.500 global batch size 64 128.0 samples/s")
    assert speed(steps, "--device_num", "N1C4") == (128, "samples/s")


def test_a_threads_number_is_no_counter():
    log = "".join(f"I0404 {stamp(n)}.196270 {73400 + n} solver.cpp:332] loss = 2.5\n" for n in range(100))
    assert speed(log) is None


def test_a_file_without_a_speed_keeps_its_loss_and_is_not_called_failed():
    Path("a.log").write_text(
        "Win: 10.0%, Loss: 75.0%\n" + lines("step {step} loss 1.25 acc 0.5") + "Loss: 75.0%\n"
    )
    summary = harness("parse", "a.log", code=1).stderr
    assert "a.log: no speed found" in summary and "failed" not in summary and "time stamp" in summary
    record = parse(Path("a.log").read_text())
    assert (record["last_loss"], record["metrics"]["accuracy"]) == (1.25, 0.5)
    assert record["failure"]["cause"] == "no_readings"


def test_a_resumed_trainers_closing_speed_is_refused():
    steps = "".join(f"{{'loss': 2.0, 'epoch': 0.{n}}}\n" for n in range(6, 10))
    record = parse(
        steps + "{'train_runtime': 20.0, 'train_samples_per_second': 64.0, 'train_loss': 0.8, 'epoch': 1.0}\n"
    )
    assert record["steady"] is None and "resumed" in record["failure"]["text"]


def test_a_users_vocabulary_adds_names():
    Path("vocabulary").mkdir()
    Path("vocabulary/ours.yaml").write_text(
        "names:\n- {is: step, names: [runde]}\n- {is: loss, names: [kosten]}\n"
        "- {is: rate, unit: tokens/s, scope: global, names: [tempo]}\nwords: {evaluation: [probe]}\n"
    )
    log = lines("Runde {step} Kosten 2.5 Tempo 900") + "Probe Runde 1 Kosten 9.0 Tempo 5000\n"
    record = parse(log, "--device_num", "N1C2", env={"BENCHMARK_TRAIN_PATH": "."})
    assert (record["steady"]["value"], record["steady"]["unit"], record["last_loss"]) == (
        900,
        "tokens/s",
        2.5,
    )

    Path("vocabulary/ours.yaml").write_text("names:\n- {is: stepp, names: [runde]}\n")
    complaint = harness("parse", "train.log", code=2, env={"BENCHMARK_TRAIN_PATH": "."}).stderr
    assert "ours.yaml:2" in complaint and "did you mean 'step'" in complaint


def test_a_format_need_only_name_its_speed():
    Path("ours.yaml").write_text("steps: [{contains: pace, speed: pace, unit: tokens/s, scope: global}]\n")
    record = parse(lines("iter {step}/600 loss 2.5 pace 900"), "--format", "ours.yaml")
    assert (record["steady"]["value"], record["last_loss"], record["last_step"]) == (900, 2.5, 590)


def random_log(rng):
    """A log in a made-up style, its steps a second, and its last loss."""
    seconds_a_step, stride = rng.choice([0.05, 0.3, 4]), rng.choice([1, 10, 50])
    epoch_steps, restarts = stride * rng.randint(20, 60), rng.random() < 0.5
    sign, glue = rng.choice([": ", "=", " ", ":"]), rng.choice([", ", " | ", "  ", "\t", " - "])
    step_name, loss_name = (
        rng.choice(["step", "Iter", "batch"]),
        rng.choice(["loss", "Train Loss", "train/loss"]),
    )
    clock, ranks = rng.choice(["stamp", "elapsed", "step_time"]), rng.choice([1, 1, 3])
    out, now, loss = [f"Namespace(lr=0.1, epochs=900, seed={rng.randint(1, 99)})"], 0.0, 0.0
    for done in range(stride, 4 * epoch_steps + 1, stride):
        now += stride * seconds_a_step
        epoch, step = divmod(done - 1, epoch_steps)
        loss = round(rng.uniform(1, 3), 3)
        pairs = [
            ("Epoch", epoch),
            (step_name, step + 1 if restarts else done),
            (loss_name, loss),
            ("lr", "1e-04"),
        ]
        pairs += {"elapsed": [(clock, f"{now:.2f}s")], "step_time": [(clock, seconds_a_step)]}.get(clock, [])
        prefix = f"{dated(now + 1e-6, '%Y-%m-%d %H:%M:%S.%f')} INFO " * (clock == "stamp")
        text = prefix + glue.join(f"{name}{sign}{value}" for name, value in pairs)
        out += [f"[rank{rank}]:" * (ranks > 1) + text for rank in range(ranks)]
        if step + 1 == epoch_steps:
            now += rng.uniform(5, 50)
            out.append(f"Validation{glue}{step_name}{sign}7{glue}loss{sign}9.0{glue}900 samples/s")
    return "\n".join(out) + "\n", 1 / seconds_a_step, loss


@pytest.mark.parametrize("seed", range(40))
def test_made_up_styles_give_their_true_speed(seed):
    log, true_speed, loss = random_log(random.Random(seed))
    record = parse(log)
    assert (record["steady"]["value"], record["steady"]["unit"]) == (
        pytest.approx(true_speed, rel=0.01),
        "steps/s",
    )
    assert record["last_loss"] == loss and not warns(record, "launches")


def test_a_bar_without_a_name_counts_the_epochs_that_its_lines_number():
    log = "".join(
        f"epoch {n}\n{2 * n}%|#| {n}/50 [{n // 15:02}:{4 * n % 60:02}<00:00, 4.00s/it]\nTrain Loss: 1.5\n"
        for n in range(1, 51)
    )
    assert speed(log) == (0.25, "epochs/s")


def test_quoted_source_gives_no_batch():
    steps = lines("{when} step {step} loss 2.0")
    assert speed("loader = DataLoader(data, batch_size=8)\n" + steps) == (2, "steps/s")
    assert speed("args = Namespace(batch_size=8, lr=0.1)\n" + steps) == (16, "samples/s")


def test_a_printed_model_and_a_forecast_are_no_metrics():
    model = "".join(f"  ({n}): Conv2d(8, 8, kernel_size=(3, 3), stride=(1, 1))\n" for n in range(4))
    record = parse(model + lines("{when} step {step} xent: 2.0 lr 0.1 eta 0:08:17"))
    assert (record["metrics"], record["last_loss"]) == ({"lr": 0.1}, 2)


def test_a_last_launch_of_a_dozen_sparse_lines_is_measured():
    earlier = lines("step {step} loss 2.0 step_time 0.5")
    assert speed(earlier + lines("step {step} loss 2.0 step_time 0.25", range(10, 130, 10))) == (4, "steps/s")


def test_a_last_launch_of_a_few_long_epochs_is_measured():
    def launch(epochs, milliseconds):
        return "".join(
            f"Epoch {n}/50\n200/200 [======] - {milliseconds // 5}s {milliseconds}ms/step - loss: 1.5\n"
            for n in range(1, epochs + 1)
        )

    assert speed(launch(50, 500) + launch(6, 250)) == (4, "steps/s")


def test_a_running_mean_beats_stamps_in_whole_seconds():
    log = lines("{when} Train: [0/9][{step}/200] time 0.2370 (0.2370) loss 2.0", range(0, 200, 10), 0.237)
    steady = parse(log)["steady"]
    assert (steady["value"], steady["source"]) == (pytest.approx(1 / 0.237, rel=0.001), "running_mean")


def test_the_last_launch_may_have_the_total_of_the_first():
    def launch(total, seconds):
        template = f"step {{step}}/{total} loss 2.0 step_time {seconds}"
        return "Start training\n" + lines(template, range(10, total, 10))

    assert speed(launch(200, 1) + launch(900, 0.5) + launch(200, 0.25)) == (4, "steps/s")


def test_an_average_cost_is_a_loss():
    assert parse(lines("{when} Batch={step} AvgCost=9.25"))["last_loss"] == 9.25
