"""`steady` describes the training, whatever the log repeats, averages or leaves out."""

import random

import pytest

from parsers.logs import clas_line, clas_log, parse, stamp, warns


def test_ranks_count_once_even_out_of_step():
    speeds = [100 + step % 5 for step in range(60)]
    alone = parse(clas_log(speeds))
    lines = clas_log(speeds).splitlines(keepends=True)
    labelled = "".join(
        f"[rank0]:{now}[rank1]:{before}" for before, now in zip(lines, lines[1:], strict=False)
    )
    for log in ("".join(line * 4 for line in lines), f"[rank0]:{lines[0]}{labelled}"):
        record = parse(log)
        assert record["readings"]["count"] > 100
        assert record["steady"] == alone["steady"]
        assert record["warnings"] == alone["warnings"]


def test_the_last_launch_counts():
    record = parse(clas_log([50] * 30) + clas_log([200] * 30))
    assert record["readings"]["mean"] == 125
    assert record["steady"]["value"] == pytest.approx(200)
    assert warns(record, "2 launches")


def test_a_running_mean_is_told_from_windows():
    rng = random.Random(1)
    seconds = [rng.gauss(0.5, 0.02) for _ in range(150)]
    windows = parse(clas_log([64 / time for time in seconds], first=5), "--skip_steps", 0)
    means = parse(clas_log([64 * n / sum(seconds[:n]) for n in range(1, 151)], first=5), "--skip_steps", 0)
    assert (windows["steady"]["source"], means["steady"]["source"]) == ("readings", "running_mean")
    for key in ("value", "low", "high"):
        assert means["steady"][key] == pytest.approx(windows["steady"][key], rel=1e-3)


def sampled_log(seconds_a_line):
    return "".join(
        f"{stamp(86000 + n * seconds_a_line)} iter {n * 10}: loss 3.0, time 100.00ms\n" for n in range(600)
    )


def test_time_stamps_show_the_stalls_between_sampled_steps():
    record = parse(sampled_log(2))
    assert record["steady"]["value"] == pytest.approx(5, rel=0.01)
    assert warns(record, "time stamps contradict")


def test_time_stamps_on_buffered_output_are_not_believed():
    assert parse(sampled_log(0.1))["steady"]["value"] == pytest.approx(10)


def test_time_stamps_that_contradict_the_speed():
    assert parse(clas_log([64] * 100))["warnings"] == []
    record = parse("".join(clas_line(step, 64, stamp=stamp(3 * step)) for step in range(100)))
    assert warns(record, "the steps took 3 times as long")
    assert record["steady"]["value"] == pytest.approx(64 / 3, rel=0.01)
    assert warns(parse("".join(clas_line(step, 64) for step in range(100))), "took almost no time")


def test_a_rounded_running_mean_adds_up():
    lines, total = [], 0.0
    for step in range(1, 3001):
        total += 1.03 if step % 100 == 55 else 0.03
        if step % 10 == 1:
            lines.append(f"Epoch: [0][{step}/3000]\tTime 0.030 ({total / step:.3f})\tLoss 1.0 (1.0)\n")
    assert parse("".join(lines), "--skip_steps", 0)["steady"]["value"] == pytest.approx(25, rel=0.01)


@pytest.mark.parametrize("slowness", [1.5, 4])
def test_a_slow_start_on_a_coarse_clock_is_a_warm_up(slowness):
    lines, now = ["***** Running training *****\n"], 0.0
    for step in range(1, 2001):
        seconds = 0.2 * (slowness if step <= 500 else 1)
        now += seconds
        lines.append(f"|##| {step}/2000 [{stamp(now)}<00:10, {1 / seconds:.2f}it/s]\n")
    steady = parse("".join(lines))["steady"]
    assert steady["settled"] and steady["value"] == pytest.approx(5, rel=0.01)


def test_a_guess_does_not_hide_the_stalls_between_its_lines():
    stamps = [stamp(n + 5 * (n // 10)) for n in range(301)]
    timed = parse("".join(f"{now} step {10 * n} 100 ms/step\n" for n, now in enumerate(stamps)))
    assert timed["steady"]["value"] == pytest.approx(10 / 1.5, rel=0.02)
    assert warns(parse("".join(f"step {10 * n} 640 samples/s\n" for n in range(30))), "misses any stalls")


def test_warm_up_is_no_wait_for_data():
    line = "step: {}, batch_cost: {}, reader_cost: {}, ips: {}\n"
    log = line.format(1, 9, 8, 1) + "".join(line.format(step, 1, 0.25, 9) for step in range(2, 50))
    assert parse(log, "--skip_steps", 1)["resources"]["data_wait_share"] == 0.25


@pytest.mark.parametrize(
    "rest",
    [
        "",
        "batch: 64,",
        "my trainer, loading: 0.1s,",
        "val_loss: 3, eta: 0:00:10,",
        "data 5.0 MB/s 7 tokens/s",
    ],
)
def test_any_line_with_ips_is_a_reading(rest):
    record = parse("".join(f"{rest} ips: {speed}\n" for speed in (10, 40, 10, 40)), "--skip_steps", 0)
    assert (record["format"], record["ips"]) == ("guess", pytest.approx(16))


@pytest.mark.parametrize("ranks", [2, 4])
def test_blocks_of_ranks_are_one_launch(ranks):
    lines = clas_log([100 + step // 50 * 20 for step in range(200)]).splitlines(keepends=True)
    blocks = "".join("".join(lines[start : start + 50]) * ranks for start in range(0, 200, 50))
    record = parse(blocks, "--skip_steps", 0)
    assert record["steady"] == parse("".join(lines), "--skip_steps", 0)["steady"]
    assert warns(record, "blocks of steps repeat") and not warns(record, "launches")


def test_a_resumed_run_is_no_rank():
    record = parse(clas_log([50] * 80) + clas_log([60] * 90, first=51) + clas_log([200] * 60, first=101))
    assert record["steady"]["value"] == pytest.approx(200)
    assert warns(record, "3 launches")


def log_of_epochs(line, evaluation=""):
    """Epochs of 520 steps of 0.2 s, whose data loader takes 10 s to start; evaluations take a minute."""
    lines, now = [], 0.0
    for epoch in range(1, 21):
        now += 10
        lines += [f"{stamp(now + 0.2 * step)} {line.format(epoch, step)}\n" for step in range(50, 520, 50)]
        now += 0.2 * 520 + 60 * bool(evaluation)
        lines.append(f"{stamp(now)} {evaluation}\n")
    return "".join(lines)


@pytest.mark.parametrize(
    ("evaluation", "speed"), [("", 520 / 114), ("Epoch(val) [1][9/9] acc: 1", 500 / 110)]
)
def test_stalls_between_epochs_count_and_evaluations_do_not(evaluation, speed):
    record = parse(log_of_epochs("Epoch(train) [{}][{}/520] time: 0.2000", evaluation), "--skip_steps", 0)
    assert record["steady"]["value"] == pytest.approx(speed, rel=0.006)


def test_unexplained_time_between_epochs_is_reported():
    record = parse(log_of_epochs("Epoch: [{}]  [{}/520]  eta: 0:01:00  time: 0.2000"))
    assert record["steady"]["value"] == pytest.approx(5, rel=0.001)
    assert warns(record, "the 9% of the time that passed between epochs")


@pytest.mark.parametrize("epoch_seconds", [3.9, 7.5, 12.1])
def test_a_bars_whole_seconds_lose_nothing_of_short_epochs(epoch_seconds):
    steps = round(epoch_seconds * 10)
    bars = [f"|##| {n}/{steps} [{stamp(n / 10)}<00:01, 10.00it/s, loss=1.0]\n" for n in range(1, steps + 1)]
    steady = parse("".join(bars) * 20)["steady"]
    assert (steady["source"], steady["value"]) == ("elapsed_time", pytest.approx(10, rel=0.015))


def test_an_evaluation_alone_is_no_training():
    record = parse("100%|####| 90/90 [00:09<00:00, 10.00it/s]\n***** eval metrics *****\n  eval_loss = 1.4\n")
    assert (record["format"], record["failure"]["cause"]) == ("hf-trainer", "no_readings")


def test_whole_second_stamps_time_counted_steps():
    log = "".join(f"{stamp(86390 + 0.07 * step)} step {step} loss 2.5\n" for step in range(1500))
    assert parse(log)["steady"]["value"] == pytest.approx(1 / 0.07, rel=0.003)


def test_counted_steps_without_a_clock_give_no_speed():
    record = parse("".join(f"step {step} loss 2.5\n" for step in range(100)))
    assert (record["format"], record["readings"]["count"], record["steady"]) == ("unknown", 0, None)
    assert "benchmark_train run" in record["failure"]["text"]


def test_a_named_keyword_is_no_guess():
    log = "ips: 10.0\n" * 20
    assert warns(parse(log), "guess")
    assert parse(log, "--keyword", "ips:")["warnings"] == []
