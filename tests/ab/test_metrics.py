"""`ab --metric`. The differences are large, so that the verdicts hold on a loaded machine."""

import shlex

import pytest

from support.jobs import job
from support.programs import harness, json_lines

TRAINER = """
    settings = dict(megabytes=0, leak=0, startup=0, spin=0, pause=0.005, rate=1, steps=10**6)
    settings.update((name, float(value)) for name, value in (word.split("=") for word in sys.argv[1:]))
    globals().update(settings)
    held = [b"x" * int(megabytes * 1e6)]
    time.sleep(startup)
    for number in range(1, int(steps) + 1):
        held.append(b"x" * int(leak * 1e6))
        until = time.process_time() + spin
        while time.process_time() < until:
            pass
        time.sleep(pause)
        print(f"step {number} loss {10 / (1 + rate * number):.4f} batch_size 8")
"""


def ab(metric, a, b, *flags, code=0):
    command = shlex.join(job(TRAINER))
    flags = ("--metric", metric, "--time", 8, "--round-time", 0.5, *flags)
    return harness("ab", *flags, f"{command} {a}", f"{command} {b}", code=code)


def outcome(*argv, code=0):
    (found,) = json_lines(ab(*argv, "--json", code=code).stdout)
    return found


def test_more_memory_is_worse_and_its_change_is_positive():
    found = outcome("memory", "megabytes=50", "megabytes=150", "--fail-if-slower", code=3)
    assert (found["verdict"], found["metric"], found["unit"]) == ("slower", "memory", "MB")
    assert found["b"]["value"] - found["a"]["value"] == pytest.approx(100, abs=3)
    assert found["change_percent"] == pytest.approx(
        100 * (found["b"]["value"] / found["a"]["value"] - 1), abs=3
    )
    assert found["a"]["speed"] is None


def test_less_memory_passes_and_is_said_in_its_own_words():
    output = ab("memory", "megabytes=150", "megabytes=50", "--fail-if-slower").stdout
    assert "B needs less memory than A: the change in peak memory is -" in output


def test_a_faster_job_with_the_same_leak_needs_no_more_memory():
    found = outcome("memory", "leak=2 pause=0.04", "leak=2 pause=0.02")
    assert abs(found["change_percent"]) < 25


def test_start_up_leaves_the_speed_out():
    found = outcome("startup", "startup=0.2 pause=0.05", "startup=1.5")
    assert found["change_percent"] > 30 and found["b"]["value"] > 1.5 and found["unit"] == "s"


def test_cpu_time_leaves_waiting_out():
    found = outcome("cpu", "spin=0.005 pause=0.02", "spin=0.015 pause=0")
    assert found["verdict"] == "slower" and 100 < found["change_percent"] < 300


def test_slower_steps_may_reach_the_target_sooner():
    found = outcome("target", "rate=0.05", "rate=2 pause=0.02", "--target", "loss=0.5")
    assert found["change_percent"] < -30 and found["a"]["value"] > 380 * 0.005


@pytest.mark.parametrize(
    ("b", "flags", "message"),
    [
        ("steps=5", ["--target", "loss=0.5"], "B did not reach loss=0.5"),
        ("rate=0", ["--target", "loss=0.5", "--time", 2], "all that --time gives a run"),
        ("", ["--target", "accuracy=0.5", "--time", 0.2], "never gave 'accuracy'"),
    ],
)
def test_a_target_that_is_not_reached_gives_no_verdict(b, flags, message):
    assert message in ab("target", "", b, *flags, code=1).stderr


@pytest.mark.parametrize(
    ("metric", "flags", "message"),
    [
        ("target", [], "need each other"),
        ("speed", ["--target", "loss=1"], "need each other"),
        ("target", ["--target", "loss"], "a metric and a number"),
        ("cpu", ["--slices"], "only compare the speed"),
        ("power", [], "memory"),
    ],
)
def test_bad_input(metric, flags, message):
    assert message in ab(metric, "", "", *flags, code=2).stderr
