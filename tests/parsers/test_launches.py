"""A speed, its sizes and its loss are those of one launch."""

from pathlib import Path

import pytest

from parsers.logs import dated, parse, stamp, warns
from parsers.test_general import speed


def known(steps):
    line = "Epoch: [0]  [{}/900]  eta: 0:00:30  loss: 2.0 (2.0)  time: 0.5000  data: 0.0100\n"
    return "".join(line.format(step) for step in range(20, 20 * steps + 1, 20))


def general(steps):
    return "".join(f"step {step} loss 2.0 step_time 0.5\n" for step in range(20, 20 * steps + 1, 20))


@pytest.mark.parametrize("steps", [known, general])
@pytest.mark.parametrize(
    ("launches", "expected"),
    [
        ([(64, 40), (128, 40)], (256, "samples/s")),
        ([(64, 40), (128, 40), (512, 0)], (256, "samples/s")),
        ([(64, 40), (128, 2)], (128, "samples/s")),
        ([(32, 30), (64, 40), (128, 2)], (128, "samples/s")),
        ([(64, 40), (None, 40)], (128, "samples/s")),
        ([(64, 40), (128, 40), (None, 40)], (2, "steps/s")),
        ([(None, 40), (512, 0)], (2, "steps/s")),
    ],
)
def test_the_batch_is_that_of_the_measured_launch(steps, launches, expected):
    log = "".join((f"batch_size_per_gpu: {batch}\n" if batch else "") + steps(n) for batch, n in launches)
    assert speed(log) == expected


@pytest.mark.parametrize("name", ["stapel_je_karte", "Stapel je Karte", "STAPEL-JE-KARTE", "Z"])
def test_a_users_name_for_a_size_is_seen_between_launches(name):
    Path("vocabulary").mkdir()
    Path("vocabulary/ours.yaml").write_text("names: [{is: card_batch, names: [stapel je karte, z]}]")
    log = f"{name}: 64\n" + known(200) + f"{name}: 128\n" + known(40)
    steady = parse(log, env={"BENCHMARK_TRAIN_PATH": "."})["steady"]
    assert (steady["value"], steady["unit"]) == (256, "samples/s")


@pytest.mark.parametrize("name", ["num_devices", "Num GPUs", "NUM_PROCESSES", "worldSize", "number of gpus"])
def test_any_spelling_of_a_size_is_seen_between_launches(name):
    sizes = "batch_size_per_gpu: 64\n" + name + ": {}\n"
    log = sizes.format(2) + known(200) + sizes.format(4) + known(40)
    assert speed(log) == (512, "samples/s")


def trainer(total, rate, batch, loss, *, has_bar=True, closes=True):
    """As a terminal keeps it: the dicts, and below them the last state of the bar."""
    log = "".join(f"{{'loss': {loss}, 'learning_rate': 1e-05, 'epoch': {n / 4}}}\n" for n in range(1, 5))
    if closes:
        log += (
            f"{{'train_runtime': {total / rate}, 'train_samples_per_second': {rate * batch}, "
            f"'train_steps_per_second': {rate}, 'train_loss': {loss}, 'epoch': 1.0}}\n"
        )
    if has_bar:
        log += f"100%|##| {total}/{total} [{stamp(total / rate)[3:]}<00:00, {rate:.2f}it/s]\n"
    return log


def speed_and_loss(record):
    return pytest.approx(record["steady"]["value"], rel=0.01), record["last_loss"]


@pytest.mark.parametrize("has_bar", [True, False])
@pytest.mark.parametrize("total", [600, 1000])
def test_a_closing_summary_ends_a_launch(total, has_bar):
    record = parse(trainer(600, 2, 8, 1.5, has_bar=has_bar) + trainer(total, 5, 16, 0.5, has_bar=has_bar))
    assert speed_and_loss(record) == (80, 0.5)
    assert warns(record, "2 launches")


@pytest.mark.parametrize(("has_bar", "closes"), [(True, True), (True, False), (False, False)])
def test_a_later_launch_without_a_speed_lends_no_loss(has_bar, closes):
    log = trainer(600, 2, 8, 1.5, has_bar=has_bar) + trainer(1000, 5, 16, 0.5, has_bar=False, closes=closes)
    record = parse(log)
    assert speed_and_loss(record) == (16, 1.5)
    assert record["metrics"].get("train_runtime", 300) == 300
    assert warns(record, "the last launch")


def test_a_format_states_the_batch_of_each_launch():
    def launch(batch, steps):
        log = "***** Running training *****\n"
        log += f"Total train batch size (w. parallel) = {batch}\nTotal optimization steps = 900\n"
        return log + "".join(f"1%|#| {n}/900 [{stamp(n)[3:]}<00:01, 1.00it/s]\n" for n in range(1, steps))

    assert speed(launch(8, 300) + launch(32, 4)) == (8, "samples/s")


def test_the_last_loss_may_be_on_a_row_that_lacks_a_counter():
    rows = "".join(f"{n},{n * 10},{n * 2},3.5\n" for n in range(1, 40))
    log = "time/iterations,train/n_updates,time/time_elapsed,train/loss\n" + rows + ",400,,2.5\n"
    assert parse(log, name="progress.csv")["last_loss"] == 2.5


PASS_LINES = [
    "step {step} loss {loss:.3f} step_time {seconds}",
    "step {step}/400 {rate} steps/s",
    "{when} step {step} loss {loss:.3f}",
    "{when} epoch 1 step {step}/400 loss {loss:.3f}",
    "50%|#| {step}/400 [{clock}<00:01, {rate:.2f}it/s, loss={loss:.3f}]",
]


def passes(template, rates, *, learns_on=False, steps=range(10, 401, 10)):
    """A pass of 400 steps at each rate. The loss starts again with each, unless the model learns on."""
    log, now = "", 0
    for number, rate in enumerate(rates):
        for step in steps:
            loss = 1 + 200 / (100 + step + 400 * number * learns_on)
            when, clock = dated(now + step / rate), stamp(step / rate)[3:]
            log += (
                template.format(step=step, loss=loss, rate=rate, seconds=1 / rate, when=when, clock=clock)
                + "\n"
            )
        now += 400 / rate
    return log


@pytest.mark.parametrize("template", PASS_LINES)
@pytest.mark.parametrize("rates", [(1, 2, 4), (4, 2, 1), (2, 2, 4, 1, 5)])
def test_equally_long_launches_are_not_averaged(template, rates):
    record = parse(passes(template, rates))
    assert record["steady"]["value"] == pytest.approx(rates[-1], rel=0.02)
    assert warns(record, f"read as {len(rates)} launches")


def test_nor_are_bars_of_which_only_the_last_line_was_kept():
    record = parse(passes(PASS_LINES[-1], (4, 2, 1), steps=[400]))
    assert record["steady"]["value"] == pytest.approx(1, rel=0.02) and warns(record, "3 launches")


def test_launches_too_short_for_their_clock_have_no_speed():
    assert parse(passes(PASS_LINES[2], (4, 5, 16)))["steady"] is None


@pytest.mark.parametrize("template", PASS_LINES)
def test_passes_of_about_one_speed_are_epochs(template):
    assert not warns(parse(passes(template, (2, 2.1, 2))), "launches")


@pytest.mark.parametrize("template", [line for line in PASS_LINES if "loss" in line])
def test_passes_through_which_the_loss_falls_are_epochs(template):
    record = parse(passes(template, (2, 2, 2, 1), learns_on=True))
    assert record["steady"]["value"] > 1.2
    assert not warns(record, "launches")


@pytest.mark.parametrize("timer", ["", " step_time {:.3f}s"])
@pytest.mark.parametrize("last_steps", [0, 2])
def test_the_work_that_a_clock_implies_is_that_of_the_measured_launch(timer, last_steps):
    log, now = "", 0
    for batch, steps in [(8, 300), (32, 60), (16, last_steps)]:
        for step in range(1, steps + 1):
            now += batch / 16
            when = dated(now, "%Y-%m-%d %H:%M:%S.%f")
            log += f"{when} step {step} loss 2.0 16.0 samples/s{timer.format(batch / 16)}\n"
    record = parse(log)
    assert record["steady"]["value"] == pytest.approx(16) and not warns(record, "contradict")
