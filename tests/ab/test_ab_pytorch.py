"""`ab` and `bisect` on real PyTorch jobs that print nothing. The differences are large, as in test_ab.py."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

from probe.real_jobs import QUIET, python_with, two_ranks
from support.programs import harness, json_lines, run

JOB = str(Path(__file__).with_name("probed_job.py"))


@pytest.fixture
def python():
    return python_with("TORCH_PYTHON")


def compare(command, a, b, *flags, code=0):
    sides = (f"{shlex.join(command)} {own}" for own in (a, b))
    return harness("ab", "--json", "--time", 10, *flags, *sides, env=QUIET, code=code, timeout=900)


def outcome_of(*arguments):
    (outcome,) = json_lines(compare(*arguments).stdout)
    return outcome


def test_ranks_get_slices(python):
    outcome = outcome_of(two_ranks(python, JOB), "--step 0.03", "--step 0.12")
    assert (outcome["verdict"], outcome["method"], outcome["unit"]) == ("slower", "slices", "samples/s")
    assert outcome["a"]["work_per_step"] == 64 and outcome["b"]["speed"] <= 64 / 0.12


def test_saves_count_and_evaluations_do_not(python):
    # Ten seconds hold about three saves, which can be too few for a verdict. It stops once it has one.
    outcome = outcome_of([python, JOB], "--evaluate 0.6", "--save 0.6", "--time", 30)
    assert (outcome["verdict"], outcome["method"]) == ("slower", "slices")
    assert outcome["b"]["speed"] < 1.1 * 32 / (0.02 + 0.6 / 20)


def test_workers_do_not_compute_during_a_pause(python):
    outcome = outcome_of([python, JOB], "--step 0.015", "--step 0 --workers 1 --decode 0.06")
    assert (outcome["verdict"], outcome["method"]) == ("slower", "slices")
    assert outcome["b"]["speed"] < 1.1 * 32 / 0.06


def test_workers_whose_reads_go_on_during_a_pause_call_for_rounds(python):
    outcome = outcome_of([python, JOB], "--step 0 --workers 2 --read 0.2", "--step 0.02", "--no-profiling")
    assert outcome["change_percent"] > 0 and "A waits for data" in outcome["rounds_reason"]
    assert outcome["a"]["speed"] < 1.25 * 2 * 32 / 0.2


def test_a_job_that_fails_between_holds_gives_no_verdict(python):
    done = compare([python, JOB], "", "--fails-at 70", "--time", 60, code=1)
    assert "B failed (traceback): AssertionError: a planted fault" in done.stderr


def test_bisect_finds_the_commit_that_shrinks_the_batch_although_its_steps_are_faster(python, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    run(*git, "init")
    shutil.copy(JOB, "job.py")
    for number, batch in enumerate([32, 8, 8]):
        Path("train").write_text(
            f"exec {shlex.quote(python)} job.py --step 0.04 --sample 0.001 --batch {batch}"
        )
        run(*git, "add", "job.py", "train")
        run(*git, "commit", "--allow-empty", "-m", f"change {number}")
    done = harness("bisect", "--json", "--good", "HEAD~2", "--time", 8, "sh train", env=QUIET, timeout=900)
    assert json_lines(done.stdout)[0]["subject"] == "change 1"
    assert "the work of a step differs: 32 samples" in done.stderr
