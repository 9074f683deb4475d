"""`ab` on stand-in jobs. The differences are large, so that the verdicts hold on a loaded machine."""

import os
import shlex
import signal
import sys
import time
from pathlib import Path

import pytest

from support.jobs import job, start
from support.programs import ROOT, harness, json_lines, wait_until

JOB = f"{shlex.quote(sys.executable)} -S {shlex.quote(str(ROOT / 'tests/support/paced_job.py'))}"


def jobs(a, b):
    return f"{JOB} --name a {a}", f"{JOB} --name b {b}"


def ab(*argv, time=8, code=0):
    (outcome,) = json_lines(harness("ab", "--json", "--time", time, "--warmup", 0.2, *argv, code=code).stdout)
    return outcome


def pids(name):
    path = Path(f"{name}.starts")
    return [int(word) for word in path.read_text().split()] if path.exists() else []


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def test_slices_go_by_the_harness_clock_and_start_each_job_once():
    outcome = ab("--fail-if-slower", *jobs("0.01", "0.03 --claims 0.01"), time=12, code=3)
    assert (outcome["verdict"], outcome["method"], outcome["unit"]) == ("slower", "slices", "samples/s")
    assert outcome["low"] <= outcome["change_percent"] <= outcome["high"] < -30
    assert outcome["stopped_early"] and outcome["a"]["speed"] > outcome["b"]["speed"]
    assert [state(pid) for pid in pids("a") + pids("b")] == [None, None]
    assert not Path("benchmark_log").exists()


def test_sleep_that_passes_during_a_freeze_is_not_counted():
    # The warm-up has enough steps that one delay does not make a job look slow when alone.
    outcome = ab("--warmup", 2, *jobs("0.2", "0.1"), time=8)
    assert (outcome["verdict"], outcome["method"]) == ("faster", "slices")
    assert outcome["a"]["speed"] <= 8 / 0.2 * 1.15 and outcome["b"]["speed"] <= 8 / 0.1 * 1.15


def test_work_is_compared_whatever_the_batch_and_the_lines():
    outcome = ab("--margin", "30%", *jobs("0.02", "0.04 --batch_size 16 --every 3"))
    assert outcome["verdict"] == "same" and outcome["margin_percent"] == 30


def test_a_progress_bar_is_timed_by_each_redraw_and_not_by_the_next():
    # As tqdm does, it starts each redraw with the carriage return. It redraws after 1 step, then after 9.
    bar = job(r"""
        for number in range(1, 10**6):
            time.sleep(0.02)
            if number % 10 < 2:
                sys.stderr.write(f"\r 0%|    | {number}/1000000 [00:01<59:00, 50.00it/s]")
    """)
    # The warm-up has enough redraws that one delay does not make the job look slow when alone.
    outcome = ab("--slices", "--slice", "1ms", "--warmup", 1.2, "--seed", 1, *[shlex.join(bar)] * 2, time=5)
    assert outcome["pairs"] >= 3 and outcome["unit"] == "steps/s"
    assert all(20 < outcome[side]["speed"] < 60 for side in "ab")
    assert -45 < outcome["change_percent"] < 80


@pytest.mark.parametrize("method", [["--slices"], ["--rounds", "--round-time", "0.05"]])
def test_lines_without_a_speed_count_the_batch_of_their_spec(method):
    command = job("""
        for number in range(1, 10**6):
            time.sleep(0.02)
            print(f"step {number} loss 2.5")
    """)
    Path("bench.yaml").write_text(f"name: m\ncommand: {shlex.join(command)} {{batch_size}}\n")
    outcome = ab(*method, "bench.yaml", *(f"dynamic_bs{size}_fp32_DP_N1C1" for size in (8, 64)), time=2)
    assert outcome["unit"] == "samples/s" and outcome["change_percent"] > 300


def test_a_line_that_the_end_of_a_round_cuts_short_is_no_reading():
    # As a full buffer does, each write ends in the middle of a line.
    command = job(r"""
        while True:
            sys.stdout.write("25\nips: 1")
            time.sleep(0.01)
    """)
    outcome = ab("--rounds", "--round-time", 0.01, "--skip_steps", 0, *[shlex.join(command)] * 2)
    assert outcome["a"]["speed"] == pytest.approx(125)


@pytest.mark.parametrize("stall", ["--stall 0.4", "--nap 0.4", "--nap 0.04 --stall-every 4"])
def test_stalls_of_one_job_count_although_its_log_leaves_them_out(stall):
    outcome = ab("--fail-if-slower", *jobs("0.005", f"0.005 {stall}"), time=24, code=3)
    assert outcome["method"] == "slices" and -95 < outcome["change_percent"] < -35


def test_rounds_are_long_enough_to_reach_the_first_stall():
    # It comes after 2 s of training, which is all that a job without stalls is given after the first round.
    outcome = ab("--rounds", *jobs("0.02", "0.02 --nap 1.5 --stall-every 110"), time=14)
    assert outcome["verdict"] != "same" and outcome["change_percent"] < -20


def pairs_around_a_suspension():
    Path("b.starts").unlink(missing_ok=True)
    with start("ab", "--json", "--time", 4, "--warmup", 0.1, *jobs("0.02", "0.02")) as process:
        wait_until(lambda: [state(pid) for pid in pids("b")] == ["T"])
        process.send_signal(signal.SIGSTOP)
        time.sleep(6)
        process.send_signal(signal.SIGCONT)
        (outcome,) = json_lines(process.communicate()[0])
    assert all((outcome[side]["speed"] or 0) < 1.15 * 8 / 0.02 for side in "ab")
    return outcome["pairs"]


def test_a_turn_in_which_the_harness_was_suspended_is_not_timed():
    # On a loaded machine the signal may fall between two turns, and then it uses up the comparison's time.
    assert any(pairs_around_a_suspension() > 10 for _ in range(3))


def test_same_waits_for_the_long_start():
    outcome = ab("--margin", "50%", *jobs("0.01", "0.01"), time=4)
    assert outcome["verdict"] == "same" and outcome["seconds"] >= 2 and outcome["trained_seconds"] > 0.5


def noting(prelude):
    """A job that runs `prelude` at each start, and then takes steps of `seconds`."""
    script = f"""
import os, time
seconds = lambda number: 0.005
{prelude}
for number in range(1, 10**6):
    time.sleep(seconds(number))
    print("step", number, "loss 2.5")
"""
    return shlex.join([sys.executable, "-Su", "-c", script])


@pytest.mark.parametrize("method", [["--slices"], ["--rounds", "--round-time", "0.05"]])
def test_each_start_has_a_new_hash_seed_that_both_sides_share(method, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    sides = [noting(f"open('{name}', 'a').write(f'{{hash(\"x\")}}\\n')") for name in "ab"]
    outcome = ab(*method, "--margin", 0, *sides, time=4)
    a, b = (Path(name).read_text().split() for name in "ab")
    assert a == b and len(set(a)) == outcome["starts"] > 1


def test_the_users_hash_seed_is_kept(monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "7")
    ab(*[noting("open('seeds', 'a').write(os.environ['PYTHONHASHSEED'])")] * 2, time=1)
    assert set(Path("seeds").read_text()) == {"7"}


def test_a_job_that_will_not_start_twice_keeps_its_first_start():
    outcome = ab("--margin", 0, noting("os.mkdir('a')"), noting("os.mkdir('b')"), time=4)
    assert outcome["starts"] == 1 and "did not start again" in outcome["warnings"][0]


def test_brief_starts_wait_out_a_warmup_that_the_long_one_showed():
    slow_at_first = noting("seconds = lambda number: 0.05 if number < 20 else 0.005")
    outcome = ab("--margin", 0, noting(""), slow_at_first, time=12)
    assert outcome["starts"] > 1 and outcome["typical"]["change_percent"] > -50


def test_jobs_that_end_are_started_again():
    outcome = ab("--margin", "0", "--slice", "20ms", *jobs("0.01 --steps 100", "0.01 --steps 100"), time=10)
    assert outcome["method"] == "slices" and len(pids("a")) == outcome["starts"] > 1


@pytest.mark.parametrize(
    ("flags", "both", "reason"),
    [
        (["--rounds"], "--steps 8", None),
        (["--rounds", "--round-time", "0.05"], "", None),
        ([], "--steps 8", "A ends too soon"),
        ([], "--steps 30 --device gpu", "A runs on a GPU"),
        ([], "--steps 8 --name mpirun", "A has several ranks"),
    ],
)
def test_rounds(flags, both, reason):
    outcome = ab(*flags, *jobs(f"0.01 {both}", f"0.0125 {both}"), time=20)
    assert (outcome["verdict"], outcome["method"]) == ("slower", "rounds")
    assert outcome["change_percent"] == pytest.approx(-20)
    assert reason in outcome["rounds_reason"] if reason else outcome["rounds_reason"] is None


def test_work_that_goes_on_during_a_freeze_calls_for_rounds():
    # Steps much longer than a busy machine's delays, or catching up would be no faster than keeping time.
    paced = jobs("0.04 --by-the-clock", "0.05 --by-the-clock")
    outcome = ab("--round-time", "0.05", "--slice", "100ms", "--warmup", "0.8", *paced, time=20)
    assert (outcome["verdict"], outcome["method"]) == ("slower", "rounds")
    assert outcome["change_percent"] == pytest.approx(-20)
    assert "goes on while it is frozen" in outcome["rounds_reason"]


def test_a_speed_per_card_of_several_ranks_is_not_passed_off_as_their_total():
    one = "sh -c 'yes ips: 100 | head -30'"
    (warning,) = ab(one, f"{one} torchrun")["warnings"]
    assert "B's speed is that of one card" in warning


def test_steps_of_unlike_size_are_not_compared_where_the_printed_speeds_show_it():
    def side(samples, seconds):
        return shlex.join(
            job(
                f"""
            for number in range(1, 10**6):
                time.sleep({seconds})
                print(f"step {{number}} loss 2.5 {samples / seconds} samples/s")
        """,
                f"job{samples}.py",
            )
        )

    outcome = ab("--round-time", 0.1, side(32, 0.03), side(8, 0.02), time=2)
    assert "times the work" in outcome["rounds_reason"] and outcome["verdict"] == "slower"


def counted(a, b):
    return (
        f"{shlex.quote(sys.executable)} -S {shlex.quote(str(ROOT / 'tests/ab/counted_job.py'))} {flags}"
        for flags in (a, b)
    )


def test_counted_work_is_compared_and_a_smaller_step_is_reported():
    outcome = ab(*counted("0.03 --samples 32", "0.02 --samples 16"), time=2)
    assert (outcome["verdict"], outcome["method"], outcome["unit"]) == ("slower", "slices", "samples/s")
    assert outcome["change_percent"] == pytest.approx(-25, abs=0.1)
    assert [outcome[side]["work_per_step"] for side in "ab"] == [32, 16]
    assert outcome["warnings"] == [
        "the work of a step differs: 32 samples for A and 16 for B; the change is in samples/s"
    ]


def test_work_that_changes_after_the_warm_up_is_counted_as_it_comes():
    outcome = ab(*counted("0.02", "0.02 --halves-at 16"), time=4)
    assert -51 < outcome["change_percent"] < -30


def test_a_gpu_job_gets_slices_only_on_request_and_is_timed_from_hold_to_hold():
    sides = list(counted("0.01 --queue 4", "0.02 --queue 4"))
    assert ab("--round-time", 0.3, *sides, time=1)["rounds_reason"] == "A runs on a GPU"
    outcome = ab("--slices", *sides, time=3)
    assert [outcome[side]["speed"] for side in "ab"] == pytest.approx([800, 400], rel=0.001)
    assert not outcome["warnings"]


def test_ranks_that_cannot_start_side_by_side_get_rounds():
    outcome = ab("--round-time", 0.1, *counted(*["0.02 --lock torchrun"] * 2), time=1)
    assert outcome["verdict"] == "same" and "cannot start side by side" in outcome["rounds_reason"]


def test_two_specs_and_two_checkouts():
    for folder, seconds in (("old", 0.01), ("new", 0.02)):
        Path(folder).mkdir()
        Path(folder, "bench.yaml").write_text(
            f"name: m\ncommand: {JOB} {seconds} --steps 8 --batch_size {{batch_size}}\n"
        )
    small, large = (f"dynamic_bs{size}_fp32_DP_N1C1" for size in (8, 32))
    assert ab("--rounds", "old/bench.yaml", small, large)["change_percent"] == pytest.approx(300)
    outcome = ab("--rounds", "--config", "bench.yaml", small, "--checkout-a", "old", "--checkout-b", "new")
    assert outcome["change_percent"] == pytest.approx(-50)
    assert outcome["b"]["folder"] == os.path.abspath("new")


def test_the_time_limit_holds_in_slices():
    done = harness("ab", "--slices", "--timeout", 5, "--warmup", 0.1, f"{JOB} 0.01", "sleep 300", code=1)
    assert "B failed (no_readings): the time limit" in done.stderr


def test_the_verdict_in_words():
    done = harness("ab", "--rounds", *jobs("0.001 --steps 8", "0.001 --steps 8"))
    assert "B is the same as A, within 2%: the change in speed is +0.0%" in done.stdout


@pytest.mark.parametrize(
    ("b", "flags", "message"),
    [
        (f"{JOB} 0.01 --steps 40 --exit 7", [], "status 7; its last line: giving up"),
        (f"{JOB} 0.01 --steps 4 --exit 7", ["--rounds", "--round-time", "0.05"], "B failed (exit)"),
        ("echo hello", [], "B failed (no_readings)"),
        ("sleep 300", ["--stall-timeout", "3"], "showed no progress for 3"),
    ],
)
def test_a_job_that_fails_gives_no_verdict(b, flags, message):
    done = harness("ab", "--json", "--warmup", 0.1, *flags, f"{JOB} 0.01", b, code=1)
    assert "B failed" in done.stderr and message in done.stderr and not done.stdout
    assert not any(map(state, pids("job")))


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["true"], "expected two commands"),
        (["true", ""], "the command is empty"),
        (["true", "no-such-program"], "B: cannot start 'no-such-program'"),
        (["true", "cd x && true"], "use sh -c"),
        (["true", "N=1"], "only variables"),
        (["--rounds", "--slices", "true", "true"], "exclude each other"),
    ],
)
def test_bad_input_starts_nothing(argv, message):
    assert message in harness("ab", *argv, code=2).stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_whole_trees_are_frozen_and_nothing_outlives_the_harness(ending):
    with start("ab", "--json", "--time", 600, "--warmup", 0.1, *jobs(*["0.01 --worker"] * 2)) as process:
        try:
            for name in "ab":
                wait_until(lambda name=name: [state(pid) for pid in pids(name)] == ["T", "T"])
        finally:
            process.send_signal(ending)
        output, _ = process.communicate()
    wait_until(lambda: all(state(pid) in (None, "Z") for pid in pids("a") + pids("b")))
    if ending == signal.SIGINT:
        assert process.returncode == 130 and not json_lines(output)[0]["stopped_early"]
