"""How often a step counts whose printed time is far longer than the others'."""

from parsers.test_general import speed


def nanogpt(is_long):
    """Every tenth step of 0.5 s is timed, and some take 25 s more."""
    line = "iter {}: loss 2.0000, time {:.2f}ms\n"
    return "".join(line.format(n, 25_500 if is_long(n) else 500) for n in range(10, 5001, 10))


def test_a_pause_at_round_steps_happened_once_each():
    assert speed(nanogpt(lambda step: step % 250 == 0)) == (250 / 150, "steps/s")


def test_a_stall_at_any_step_stands_for_those_that_were_not_timed():
    assert speed(nanogpt(lambda step: step % 250 == 130)) == (250 / 375, "steps/s")


def nanochat(before_long_steps, prefix=""):
    """Steps of a second, of which each hundredth takes ten more."""
    log = ""
    for step in range(1, 2001):
        seconds = 1 if step % 100 else 11
        log += before_long_steps if seconds > 1 else ""
        log += (
            f"{prefix}step {step} | loss: 2.0 | dt: {1000 * seconds}.00ms | tok/sec: {1100 / seconds:.2f}\n"
        )
    return log


def test_an_evaluation_within_a_steps_timer_is_left_out():
    assert speed(nanochat("validation loss: 2.1\n")) == (1100, "tokens/s")


def test_other_pauses_count():
    assert speed(nanochat("saving a checkpoint\n")) == (1000, "tokens/s")
    assert speed(nanochat("", prefix="test: ")) == (1000, "tokens/s")
