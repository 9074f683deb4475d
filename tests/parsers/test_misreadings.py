"""Logs that invite a wrong number. Each gives the right one, or none and the reason."""

from pathlib import Path

import pytest

from parsers.logs import assert_holds, dated, parse, stamp, warns
from parsers.test_general import bar, lines, speed

EPOCHS = range(1, 31)


def refusal(log):
    record = parse(log)
    assert record["steady"] is None
    return record["failure"]["text"]


@pytest.mark.parametrize(
    ("figure", "expected"),
    [
        ("time: 1 minute and 15 seconds", (1 / 75, "epochs/s")),
        ("time: 1.25 (min)", (1 / 75, "epochs/s")),
        ("耗时: 1.25分钟", (1 / 75, "epochs/s")),
        ("time: 500.0[ms]", (2, "epochs/s")),
        ("time: 0.500s per batch", (2, "steps/s")),
        ("k_tokens_per_sec 16.0", (16000, "tokens/s")),
        ("16.0 ktok/s", (16000, "tokens/s")),
        ("time: 7.5 ms/img", None),
        ("time: 0.0075s per sample", None),
        ("throughput 16.0 MB/s", None),
        ("forward time 0.20s backward time 0.30s", None),
    ],
)
def test_every_word_of_a_unit_counts(figure, expected):
    assert speed(lines("epoch {step} loss 2.0 " + figure, EPOCHS)) == expected


@pytest.mark.parametrize(
    ("figure", "expected"),
    [
        ("80.5 samples/s (80.5)", (80.5, "samples/s")),
        ("speed 80.5 samples/s (80.5) lr 0.1", (80.5, "samples/s")),
        ("0.500 s/it (0.500)", (2, "steps/s")),
    ],
)
def test_a_mean_in_brackets_after_a_unit(figure, expected):
    log = lines("step {step} loss 2.0 " + figure, EPOCHS)
    assert_holds(parse(log, timeout=20)["steady"], {"value": expected[0], "unit": expected[1]})


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_line_at_which_the_loss_became_nan(end):
    log = "".join(f"step {n} loss {2.0 if n < 12 else 'nan'} step_time 0.500 s{end}" for n in EPOCHS)
    assert_holds(parse(log)["failure"], {"cause": "nan", "line": 12})


def test_redraws_of_the_first_line_are_no_further_lines():
    log = "".join(f"\rstep {n} loss {2.0 if n < 12 else 'nan'} step_time 0.500 s" for n in EPOCHS)
    assert_holds(parse(log + "\nbye\n")["failure"], {"cause": "nan", "line": 1})


@pytest.mark.parametrize("ballast", ["x" * 70_000, "norm 1.5 " * 600], ids=["bytes", "numbers"])
def test_a_line_past_a_limit_is_named_if_no_speed_is_found(ballast):
    steps = lines("step {step} loss 2.0 " + ballast + " step_time 0.5", EPOCHS)
    assert "Line 2 was not read whole" in refusal("hello\n" + steps)
    assert not warns(parse(ballast + "\n" + lines("step {step} loss 2.0 step_time 0.5")), "whole")


@pytest.mark.parametrize("figure", ["time per 10 iters: 5.00s", "5.00s/10 steps"])
def test_the_time_of_several_steps(figure):
    assert speed(lines("iter {step} loss 2.0 " + figure)) == (2, "steps/s")


@pytest.mark.parametrize("epochs", [4, 30])
@pytest.mark.parametrize("spell", [stamp, "{:.1f}s".format])
def test_a_time_that_grows_evenly_is_a_clock_wherever_it_starts(epochs, spell):
    log = "".join(f"epoch {n} loss 2.0 time {spell(36000 + 75 * n)}\n" for n in range(epochs))
    assert speed(log) == (1 / 75, "epochs/s")


def test_stamps_without_seconds():
    log = "".join(f"{dated(600 * n, '%Y-%m-%d %H:%M')} epoch {n} loss 2.0\n" for n in EPOCHS)
    assert speed(log) == (1 / 600, "epochs/s")


def test_a_time_that_counts_down_is_no_speed():
    assert speed("".join(f"step {n} loss 2.0 time {300 - n}.5s\n" for n in range(300))) is None


def test_a_time_without_digits_or_without_a_likely_unit():
    assert "too few digits" in refusal(lines("step {step} loss 2.0 time 1s", EPOCHS))
    assert "0.002 or 2 steps/s" in refusal(lines("step {step} loss 2.0 step_time 500.0"))


def test_a_step_that_is_shorter_than_its_wait_for_data_does_not_include_it():
    assert speed(lines("step {step} loss 2.0 data_time 0.400 step_time 0.100")) == (2, "steps/s")


def passes(line):
    """Epochs of 100 steps of 0.5 s, each with an evaluation of 50 quick steps that prints the same line."""
    log, now = "", 0
    for epoch in range(8):
        for total, seconds in ((100, 5), (50, 1)):
            for step in range(10, total + 1, 10):
                now += seconds
                log += f"{dated(now)} Epoch {epoch} {line.format(step, total)} loss 2.0\n"
    return log


def test_an_evaluation_that_prints_the_trainings_line():
    assert speed(passes("[{}/{}]")) == (2, "steps/s")
    assert "take turns" in refusal(passes("batch {}"))
    assert "take turns" in refusal((bar("", 100, 2) + bar("", 100, 8)) * 4)
    assert "take turns" in refusal((bar("", 100, 2, ", loss=1.0") + bar("", 150, 1, ", loss=3.0")) * 4)


def test_the_only_bar_may_be_the_evaluations():
    def log(epoch):
        return "".join(epoch.replace("#N", str(n)) for n in range(5))

    steps = lines("epoch #N step {step}/600 loss 2.0")
    assert speed(log(steps + bar("", 50, 9))) is None
    assert speed(log(bar("", 600, 9) + steps)) == (9, "steps/s")
    assert speed(log("epoch #N loss 2.0\nEvaluating\n" + bar("", 50, 9))) is None
    assert speed(log(bar("", 500, 9) + "epoch #N loss 2.0\nEvaluating\n")) == (9, "steps/s")


def test_bars_of_which_only_the_ends_were_kept_and_a_last_one_that_was_cut():
    ends = ["100%|#| 600/600 [01:00<00:00, 10.00it/s]\n", "100%|#| 600/600 [02:00<00:00, 5.00it/s]\n"]
    log = "".join(ends) * 2 + "  1%|#| 6/600 [00:01<01:40, 6.00it/s]\n"
    assert speed(log, "--skip_steps", 0) == (2400 / 360, "steps/s")


def test_a_bar_that_is_drawn_only_after_pauses_is_timed_by_its_clock():
    log = "".join(f"9%|#| {n}/900 [{stamp(n)[3:]}<09:00, 3.00s/it, loss=2.0]\n" for n in range(100, 901, 100))
    assert speed(log, "--skip_steps", 1) == (1, "steps/s")


def test_a_count_of_samples_may_have_a_bar_or_a_time_beside_it():
    line = "Train Epoch: 1 [{step}/60000 (1%)] Loss: 2.0"
    assert speed(lines(line + " elapsed {seconds}", range(640, 60000, 640), 0.01)) == (100, "samples/s")
    assert speed(lines(line + ": {step}it [{clock}, 2.00it/s]")) == (2, "steps/s")


def test_a_count_to_a_round_data_set_is_of_samples():
    log = "".join(f"{dated(n)} Epoch {n // 50} [{1000 * (n % 50)}/50000] loss 2.0\n" for n in range(150))
    assert speed(log) == (1000, "samples/s")


def launch(epochs, seconds, figure="loss 2.0"):
    return lines(f"epoch {{step}} {figure} epoch_time {seconds:.1f}", range(1, epochs + 1))


def test_the_latest_launch_that_got_past_its_warm_up_is_measured():
    assert speed(launch(40, 10) + launch(5, 20)) == (1 / 20, "epochs/s")
    assert speed(launch(40, 10) + launch(5, 20) + launch(1, 90)) == (1 / 20, "epochs/s")


def test_a_last_launch_without_the_loss_only_evaluates():
    assert speed(launch(20, 50) + launch(20, 5, "auc 0.9")) == (1 / 50, "epochs/s")


def test_epochs_that_show_only_an_evaluation():
    results = "".join(f"{dated(9000 + 4 * n)} Epoch {n} Dev Loss: 1.3\n" for n in EPOCHS)
    assert speed(results) == (0.25, "epochs/s")
    assert "30 rows" in refusal(lines("{when} Epoch {step} Train Loss: 1.2", EPOCHS, 10) + results)


@pytest.mark.parametrize("settings", ["Namespace(lr=0.1)\n", "max_steps: 1200\n"])
def test_a_scripts_settings_after_a_gap_start_a_launch(settings):
    later = "".join(f"{dated(9000 + n / 4)} step {n} loss 1.0\n" for n in range(600, 1200, 10))
    assert speed(lines("{when} step {step} loss 2.0") + settings + later) == (4, "steps/s")


def test_evaluations_in_every_other_stretch_are_left_out():
    log = "".join(
        f"{dated(n / 2 + 60 * (n // 20))} val_loss 9.0\n" * (n % 20 == 0)
        + f"{dated(n / 2 + 60 * (n // 20))} step {n} loss 2.0\n"
        for n in range(10, 410, 10)
    )
    assert speed(log) == (2, "steps/s")


def test_a_trackers_warnings_are_no_steps():
    assert speed(lines("wandb: WARNING step: {step} is dropped: {{'loss': 2.0, 'time': {seconds}}}")) is None


def test_a_users_format_may_mark_an_aside():
    Path("formats").mkdir()
    Path("formats/ours.yaml").write_text("lines: [{contains: 'so far', pattern: 'so far', means: aside}]")
    log = lines("{when} step {step} loss 2.0 so far: acc 0.9")
    log += lines("so far: step {step} loss 7.0 step_time 9", range(1, 200))
    assert parse(log)["last_loss"] == 7
    record = parse(log, env={"BENCHMARK_TRAIN_PATH": "."})
    assert (record["steady"]["value"], record["last_loss"], record["metrics"]) == (2, 2, {})


def test_settings_paths_and_progress_are_no_metrics():
    log = "eval_interval: 10\ntest_conf: 0.01\n" + lines(
        "{when} step {step} loss 2.0 Training: 45% a/b.py:12"
    )
    assert parse(log + "val_batches: 7\nval loss is 1.5\n")["metrics"] == {"val_loss": 1.5}


@pytest.mark.parametrize("result", ["Val PER: 0.01", "Val F1 0.91"])
def test_an_epochs_time_may_follow_an_evaluations_result(result):
    assert speed(lines(f"Epoch {{step}} Train Loss 2.0 {result} Time: 5.0s", EPOCHS)) == (0.2, "epochs/s")


def test_steps_weigh_as_many_tokens_as_they_have():
    figures = ["step_time 1.000 tokens_per_sec 100.0", "step_time 1.000 tokens_per_sec 900.0"]
    log = "".join(f"step {n} loss 2.0 {figures[n % 2]}\n" for n in range(40))
    assert speed(log, "--skip_steps", 0) == (500, "tokens/s")


def test_a_quick_third_of_a_short_log_is_no_warm_up():
    log = "".join(f"epoch {n} loss 2.0 epoch_time {40.0 if n < 8 else 50.0}\n" for n in range(24))
    assert speed(log) == (24 / 1120, "epochs/s")


def test_a_count_with_a_total_does_not_hide_one_without():
    assert speed(lines("{when} [{step}] loss=2.0 steps_per_sec=2.0\n{when} note ({step}/9000)")) == (
        2,
        "steps/s",
    )


def test_a_numbered_stage_is_no_evaluation():
    assert speed(lines("{when} stage 2 step {step} loss 2.0")) == (2, "steps/s")


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("epoch_time,train_time,val_time", "100.0,75.0,25.0", (1 / 75, "epochs/s")),
        ("val_acc,fps,time", "0.5,83.1,75.0", (1 / 75, "epochs/s")),
        ("dataset,time", "val,9.0\n{step},2.0,train,75.0", (1 / 75, "epochs/s")),
        ("client,time", "0,30.0\n{step},2.0,1,75.0", None),
        ("time", "0.50" + "\n{step},2.0,0.50" * 20, None),
    ],
    ids=["parts", "inference", "phases", "clients", "steps"],
)
def test_which_time_of_a_table_is_the_epochs(header, row, expected):
    assert speed(f"epoch,loss,{header}\n" + lines("{step},2.0," + row, EPOCHS)) == expected


def test_a_date_in_one_number():
    rows = "".join(f"{dated(75 * n, '%Y%m%d%H%M%S')},{n},2.0\n" for n in EPOCHS)
    assert speed("timestamp,epoch,loss\n" + rows) == (1 / 75, "epochs/s")


def test_a_quick_first_row_shows_that_the_others_time_many_steps():
    times = [0.5] + [4.9, 5.1] * 15
    log = "".join(f"step {10 * n + 1} loss 2.0 iter_time {time}\n" for n, time in enumerate(times))
    assert speed(log) == (2, "steps/s")


@pytest.mark.parametrize("closing", ["Training complete in 10m 0s", "Total training time: 10.00 min"])
@pytest.mark.parametrize(
    "line", ["Epoch {step} loss 2.0", "Epoch {step}/30\n---\ntrain Loss: 2.0\nval Loss: 3.0"]
)
def test_a_closing_time_is_of_the_epochs_of_one_launch(line, closing):
    epochs = lines(line, EPOCHS)
    record = parse(f"{epochs}{closing}\n")
    assert (record["steady"]["value"], record["steady"]["unit"], record["last_loss"]) == (0.05, "epochs/s", 2)
    assert warns(record, "includes any warm-up")
    assert speed(f"{epochs}{epochs}{closing}\n") is None
    assert speed(f"{closing}\n{epochs}") is None
    assert speed(f"{epochs}training time: 10.00\n") is None


def deepspeed_log(rate, step_seconds, batch=None, count=30):
    stated = f"[INFO] [config.py:1:print]   train_batch_size ............. {batch}\n" if batch else ""
    return stated + "".join(
        f"[{dated(step * step_seconds)},000] [INFO] [timer.py:1:stop] epoch=0/micro_step={step}/"
        f"global_step={step}, RunningAvgSamplesPerSec={rate:.6f}, CurrSamplesPerSec={rate:.6f}\n"
        for step in range(10, 10 * count + 1, 10)
    )


@pytest.mark.parametrize("count", [30, 400])
@pytest.mark.parametrize(
    ("rate", "batch", "expected"),
    [(20, 32, 16), (16.2, 32, 16.2), (20, None, 20), (0.7, None, 0.5)],
    ids=["a timer that stops", "agreement", "no batch", "one sample a step"],
)
def test_a_running_mean_is_checked_against_the_count_and_the_clock(rate, batch, expected, count):
    steady = parse(deepspeed_log(rate, 2, batch, count))["steady"]
    assert (steady["value"], steady["unit"]) == (pytest.approx(expected), "samples/s")


def test_a_running_mean_far_from_the_clock_gives_no_speed():
    assert "says 400 samples/s, but its batch, count and clock say 16" in refusal(deepspeed_log(400, 2, 32))


def test_a_bar_before_the_training_starts_is_not_the_trainings():
    log = "100%|##########| 90/90 [00:00<00:00, 9000.00it/s]\n***** Running training *****\n"
    log += "".join(f"{dated(step / 2)} step {step} loss 2.0\n" for step in range(20, 620, 20))
    assert speed(log) == (2, "steps/s")


def test_a_time_with_one_colon_is_a_timer_only_if_it_starts_near_zero():
    def log(start):
        return "".join(f"epoch {n} loss 2.0 time {start + n // 6}:{n % 6}0\n" for n in EPOCHS)

    assert speed(log(0)) == (0.1, "epochs/s")
    assert "hours and minutes" in refusal(log(14))


def test_sps_gives_way_to_a_count_and_a_clock():
    log = "".join(f"{dated(step / 4)} step {step} loss 2.0 sps 4.00\n" for step in range(20, 620, 20))
    assert speed(log) == (4, "steps/s")


def test_a_bar_of_bytes_with_no_unit_is_no_training():
    line = "\r{0}%|#| {0}000000/100000000 [00:{0:02}<00:01, 1000000.00it/s]"
    assert speed("".join(line.format(n) for n in range(1, 60)) + "\n") is None


def home_made_bar(total, seconds, as_shown):
    """Its count is written last, into its middle. Its last step is twice as quick as the others."""
    redraws = []
    for step in range(1, total + 1):
        whole, rest = divmod(round(1000 * seconds * step), 1000)
        own = round(1000 * seconds / (1 + (step == total)))
        figures = f"  Step: {own}ms | Tot: {whole}s{rest}ms | Loss: 1.500 | Acc: 32.240% ({step}/{8 * step})"
        count = f" {step}/{total} "
        shown = f" [{'=' * 28}{count}{'=' * 27}>]{figures}"
        redraws.append(shown if as_shown else f" [{'=' * 64}>]{figures}" + "\b" * 50 + count)
    return (redraws[-1] if as_shown else "\r".join(redraws)) + "\n"


@pytest.mark.parametrize("as_shown", [True, False])
def test_home_made_bars_of_a_training_and_its_test(as_shown):
    bars = home_made_bar(391, 0.1, as_shown) + home_made_bar(100, 0.03, as_shown)
    assert speed("".join(f"Epoch: {epoch}\n{bars}" for epoch in range(8))) == (10, "steps/s")


@pytest.mark.parametrize("set_back", [100, 3600, 86400 * 400])
def test_a_clock_that_is_set_back_leaves_the_speed_alone(set_back):
    log = ""
    for step in range(10, 400, 10):
        when = dated(step / 4 - (set_back if step > 10 else 0), "%Y-%m-%d %H:%M:%S.%f")
        log += f"DLL {when} - (0, {step}) total_ips : 16.0 \n"
    assert speed(log) == (16, "samples/s")
