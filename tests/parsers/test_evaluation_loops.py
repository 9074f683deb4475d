"""Evaluations whose steps only a heading tells from the training's."""

import pytest

from parsers.logs import dated, parse, warns
from parsers.test_general import speed
from parsers.test_misreadings import refusal

PLAIN = "step {step} loss {loss} {rate} samples/s"
FORMS = {
    "a rate": (PLAIN, (64, "samples/s")),
    "a total": ("step {step}/{total} loss {loss} {rate} samples/s", (64, "samples/s")),
    "an epoch": ("Epoch {epoch} iter {step} loss: {loss} ips: {rate}", (64, "samples/s")),
    "a step's time": ("step {step} loss {loss} step_time {seconds}s", (2, "steps/s")),
    "stamps": ("{stamp} step {step} loss {loss}", (2, "steps/s")),
}
HEADINGS = ["Validation", "==> Evaluating on the test set...", "Testing 5000 images", "Validating epoch 1"]


def log_of(parts, form=PLAIN):
    """A part is a line, or a loop's first and last step, the seconds of each, its loss and its epoch."""
    lines, now = [], 0
    for part in parts:
        if isinstance(part, str):
            lines.append(part)
            continue
        first, last, seconds, loss, epoch = part
        for step in range(first, last + 1):
            now += seconds
            stamp = dated(now, "%Y-%m-%d %H:%M:%S.%f")
            figures = {"loss": loss, "rate": f"{32 / seconds:.3f}", "seconds": f"{seconds:.3f}"}
            lines.append(form.format(step=step, total=last, epoch=epoch, stamp=stamp, **figures))
    return "\n".join(lines) + "\n"


def training(epoch=1, seconds=0.5, first=1, last=100):
    return (first, last, seconds, 0.25, epoch)


def evaluation(epoch=1, seconds=0.125, last=40):
    return (1, last, seconds, 0.75, epoch)


@pytest.mark.parametrize("epochs", [1, 3])
@pytest.mark.parametrize("heading", HEADINGS)
@pytest.mark.parametrize("form", FORMS)
def test_the_speed_and_the_loss_are_the_trainings(form, heading, epochs):
    line, (value, unit) = FORMS[form]
    parts = [part for epoch in range(1, epochs + 1) for part in (training(epoch), heading, evaluation(epoch))]
    record = parse(log_of(parts, line))
    assert (record["steady"]["value"], record["steady"]["unit"]) == (pytest.approx(value), unit)
    assert record["last_loss"] == 0.25 and not warns(record, "launches")


@pytest.mark.parametrize(
    "parts",
    [
        [training(), "Inference", evaluation(last=100)],
        [training(), "Validation", evaluation(seconds=2)],
        [training(), "Validation", evaluation(last=300)],
        [training(), "Validation", evaluation(), "Validation done"] * 3,
        [training(), "Validation", evaluation(), "Testing", evaluation(last=60)],
        [training(), "Validation", evaluation(), training(first=101, last=200), "Validation", evaluation()],
    ],
    ids=["as long", "slower", "longer", "with a closing line", "two sets", "a count that goes on"],
)
def test_other_kinds_of_evaluation(parts):
    assert speed(log_of(parts)) == (64, "samples/s")


def test_an_evaluations_steps_may_have_another_form():
    steps = log_of([evaluation(last=300)], "batch {step} loss {loss} {rate} samples/s")
    assert speed(log_of([training(), "Testing"]) + steps) == (64, "samples/s")


def test_each_rank_prints_the_heading():
    lines = log_of([training(), "Validation", evaluation()]).splitlines()
    assert speed("".join(f"[rank{rank}]: {line}\n" for line in lines for rank in (0, 1))) == (64, "samples/s")


def test_epochs_after_a_silent_evaluation_count_however_fast():
    epochs = [training(seconds=1), training(), training(), training()]
    with_headings = [part for epoch in epochs for part in (epoch, "Validating...")]
    assert speed(log_of(with_headings)) == speed(log_of(epochs))


@pytest.mark.parametrize("between", [["accuracy: 0.91"], ["Start training"]])
def test_a_launch_after_an_evaluation_is_a_launch(between):
    log = log_of([training(), "Testing", *between, training(seconds=0.25, last=50)])
    assert speed(log) == (128, "samples/s")


def test_loops_that_take_turns_with_no_heading_give_no_speed():
    assert "take turns" in refusal(log_of([training(), evaluation()] * 3))


def test_a_sweep_that_takes_turns_is_read_as_launches():
    launches = ["Start training", training(), "Start training", training(seconds=0.25, last=50)]
    assert speed(log_of(launches * 3)) == (128, "samples/s")


@pytest.mark.parametrize(
    "opening",
    [["batch_size: 64", "validation set has 2000 samples"], ["eval:", *(f"layer{c}: 3" for c in range(20))]],
    ids=["after settings", "within a config"],
)
@pytest.mark.parametrize("form", [PLAIN, "iter {step} loss {loss} {rate} samples/s"])
def test_a_launch_that_opens_with_a_word_of_evaluation(opening, form):
    later = log_of([*opening, training(seconds=0.25, last=50)], form)
    assert speed(log_of([training()]) + later) == (128, "samples/s")


def imagenet_pass(prefix, epoch, total, seconds):
    line = "{}Epoch: [{}][{}/{}]\tTime {s:.3f} ({s:.3f})\tLoss 2.0000 (2.0000)\n"
    return "".join(line.format(prefix, epoch, step, total, s=seconds) for step in range(0, total, 10))


@pytest.mark.parametrize("word", ["EVALUATING - ", "[valid] ", "Test: "])
def test_a_word_before_a_known_formats_line_tells_an_evaluation(word):
    log = "".join(imagenet_pass("", n, 200, 0.5) + imagenet_pass(word, n, 150, 0.1) for n in range(3))
    record = parse(log)
    assert record["format"] == "pytorch-imagenet" and not warns(record, "launches")
    assert record["steady"]["value"] == pytest.approx(2)


def test_stamps_do_not_time_such_an_evaluation():
    line = "{} {}Epoch: [0]  [{}/900]  eta: 0:00:30  loss: 2.0 (2.0)  time: {}  data: 0.0010\n"
    log = ""
    for step in range(10, 900, 10):
        now = step / 2 + 60 * ((step - 10) // 300)
        log += line.format(dated(now), "", step, "0.5000")
        log += "" if step % 300 else line.format(dated(now + 60), "Inference ", 600, "0.1000")
    assert speed(log) == (2, "steps/s")


def test_a_logger_may_be_called_test():
    assert speed(imagenet_pass("INFO test - ", 0, 400, 0.5)) == (2, "steps/s")


def test_one_step_line_in_each_epoch():
    """Epochs of 137 steps of 0.2 s, logged at every hundredth, with 30 s of validation."""
    log = ""
    for epoch in range(1, 11):
        start = 57.4 * epoch
        log += f"{dated(start + 20)} - mmengine - Epoch(train) [{epoch}][100/137]  time: 0.2000\n"
        log += f"{dated(start + 57.4)} - mmengine - Epoch(val) [{epoch}][137/137]  acc: 73.3\n"
    assert parse(log)["steady"]["value"] == pytest.approx(5, rel=0.01)
