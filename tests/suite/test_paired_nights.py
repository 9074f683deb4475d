"""Nights on which the last good commit runs beside the new one. The jobs sleep, so that they cost little."""

import json
import math
import shlex
import sqlite3
import sys
from pathlib import Path

import pytest

from support.programs import harness, json_lines
from support.repositories import commit, git, new_repository

# The file `machine` scales its printed speed, so a test can give the history any night it likes.
TRAINER = """
import time
from pace import SECONDS
speed = float(open("MACHINE").read()) * 0.01 / SECONDS
for step in range(1, 301):
    time.sleep(SECONDS)
    print(f"step {step} loss 2.5 {speed * (1 + step % 3 / 1000)} samples/s")
"""


@pytest.fixture(autouse=True)
def project(monkeypatch):
    machine = Path("machine").resolve()
    new_repository(monkeypatch)
    suite = (
        f"timeout: 3s\nbenchmarks:\n  - {{name: net, command: {shlex.quote(sys.executable)} -S train.py}}\n"
    )
    commit({"train.py": TRAINER.replace("MACHINE", str(machine)), "night.yaml": suite, "pace.py": pace(0.01)})


def pace(seconds):
    return f"SECONDS = {seconds}\n"


def night(speed=100, *flags, code=0, **options):
    Path("../machine").write_text(str(speed))
    done = harness(
        "suite", "night.yaml", "--json", "--pair-time", 3, "--min-change", "25%", *flags, code=code, **options
    )
    (verdict,) = json_lines(done.stdout)
    return verdict | {"said": done.stderr}


def earlier_nights(speeds, packages=None):
    """Copies of the newest record, on the days before it."""
    (record,) = json_lines(harness("history", "export", "--format", "jsonl").stdout)[-1:]
    lines = []
    for day, speed in enumerate(speeds):
        record |= {
            "run_id": f"{day:032}",
            "session": str(day),
            "started_at": f"2020-01-{day + 1:02}",
            "ips": speed,
        }
        record["steady"] |= {"value": speed, "low": None, "high": None}
        record["environment"]["packages"] = packages
        lines.append(json.dumps(record))
    Path("../earlier.jsonl").write_text("\n".join(lines))
    Path("benchmark_log/history.sqlite").unlink()
    Path(next(Path("benchmark_log/index").iterdir())).unlink()
    harness("history", "import", "../earlier.jsonl")


def test_a_slower_commit_fails_until_it_is_mended_although_the_history_sees_nothing():
    good = git("rev-parse", "HEAD")
    assert night()["verdict"] == "too_few"
    slow = commit({"pace.py": pace(0.04)})
    verdict = night(400, code=3)
    assert (verdict["verdict"], verdict["blame"], verdict["paired"]["commit"]) == ("regression", "code", good)
    assert verdict["paired"]["high"] < -20 and f"{good[:10]}..{slow[:10]}" in verdict["reason"]
    assert json_lines(harness("check", "--json", code=3).stdout)[0]["reason"] == verdict["reason"]

    assert ", beside" not in night(code=3)["said"]
    commit({"notes": "unrelated"})
    assert f"{good[:10]}..{slow[:10]}" in night(code=3)["reason"]
    commit({"pace.py": pace(0.01)})
    assert night()["verdict"] == "unchanged"
    assert len(git("worktree", "list").splitlines()) == 1


def test_an_accepted_loss_is_the_new_good_commit():
    night()
    slow = commit({"pace.py": pace(0.04)})
    night(code=3)
    harness("history", "accept", "*net*", "--reason", "intended")
    harness("check")
    commit({"notes": "unrelated"})
    assert night()["paired"]["commit"] == slow


@pytest.mark.parametrize("detour", [("checkout", "HEAD~1", "pace.py"), ("reset", "--hard", "HEAD~2")])
def test_a_night_with_uncommitted_changes_or_an_old_commit_leaves_the_good_commit(detour):
    night()
    good = commit({"notes": "good"})
    night()
    slow = commit({"pace.py": pace(0.04)})
    night(100, "--pair-budget", 0)
    git(*detour)
    assert night()["verdict"] == "unchanged"
    git("reset", "--hard", slow)
    commit({"notes": "unrelated"})
    assert night(code=3)["paired"]["commit"] == good


def test_a_quiet_series_pays_nothing():
    night()
    earlier_nights([100 + day % 3 / 10 for day in range(25)])
    commit({"notes": "unrelated"})
    verdict = night()
    assert (verdict["verdict"], verdict["paired"], verdict["blame"]) == ("unchanged", None, None)


@pytest.mark.parametrize(("noise", "code", "expected"), [(16, 0, "inconclusive"), (0.1, 3, "regression")])
def test_without_a_list_of_packages_a_pair_excuses_only_a_noisy_series(noise, code, expected):
    night()
    earlier_nights([100 + noise * (day * 7 % 5 - 2) for day in range(25)])
    commit({"notes": "unrelated"})
    verdict = night(0.5, code=code)
    assert (verdict["verdict"], verdict["blame"]) == (expected, None) and verdict["paired"]["low"] > -50


def test_a_pull_request_needs_no_history():
    base = git("rev-parse", "HEAD")
    git("checkout", "-q", "-b", "work")
    commit({"pace.py": pace(0.04)})
    verdict = night(code=3, env={"BENCHMARK_BASE_BRANCH": "main"})
    assert (verdict["blame"], verdict["paired"]["commit"]) == ("code", base)


def test_a_pair_that_cannot_run_leaves_it_to_the_history_and_says_so():
    commit({"pace.py": "from generated import SECONDS\n"})
    Path("generated.py").write_text(pace(0.01))
    night()
    commit({"notes": "unrelated"})
    verdict = night()
    assert (verdict["verdict"], verdict["paired"]) == ("too_few", None) and "--share" in str(verdict["notes"])

    Path("generated.py").unlink()
    commit({"notes": "built"})
    assert night(100, "--build", "sh -c 'echo SECONDS=0.01 > generated.py'")["verdict"] == "unchanged"
    assert "does not build" in night(100, "--build", "false", code=1)["reason"]


def test_no_budget_means_no_pair():
    night()
    commit({"pace.py": pace(0.04)})
    assert night(100, "--pair-budget", 0)["paired"] is None


def test_a_faster_machine_does_not_hide_a_slower_commit():
    good = git("rev-parse", "HEAD")
    night()
    earlier_nights([100 + day % 3 / 10 for day in range(12)])
    commit({"pace.py": pace(0.04)})
    verdict = night(1600, code=3)
    assert verdict["speed"]["value"] > 3 * verdict["speed"]["baseline"]
    assert (verdict["blame"], verdict["paired"]["commit"]) == ("code", good)


@pytest.mark.parametrize(("changed", "expected"), [(False, "unchanged"), (True, "improvement")])
def test_a_rise_that_the_pair_does_not_show_is_an_improvement_only_if_the_environment_changed(
    changed, expected
):
    night()
    earlier_nights([100 + day % 3 / 10 for day in range(12)])
    commit({"notes": "unrelated"})
    assert night(1600, env={"OMP_NUM_THREADS": "3"} if changed else {})["verdict"] == expected


def test_a_noisy_pair_goes_on_while_the_budget_lasts():
    """Tonight's job is twice and half as fast by turns, so no number of rounds can decide."""
    starts = Path("../starts").resolve()
    prints = 'for step in range(1, 31): print(f"step {step} loss 2.5 {speed} samples/s")\n'
    commit({"train.py": "speed = 100\n" + prints})
    night()
    counts = f"import time\nprint(time.time(), file=open('{starts}', 'a'), flush=True)\n"
    commit({"train.py": counts + f"speed = [50, 200][len(open('{starts}').readlines()) % 2]\n" + prints})
    verdict = night(100, "--pair-time", 0.1, "--min-change", "2%", "--pair-budget", 6)
    times = [float(line) for line in starts.read_text().split()]
    assert "too noisy to decide" in verdict["reason"] and times[-1] - times[0] > 3


def test_small_losses_add_up():
    first = git("rev-parse", "HEAD")
    night()
    for seconds in (0.0101, 0.04):
        commit({"pace.py": pace(seconds)})
        night(code=None)
    # As if the second loss had come in steps that each passed.
    with sqlite3.connect("benchmark_log/history.sqlite") as history:
        history.execute("UPDATE pairs SET finding = 2")
        history.execute("UPDATE pairs SET change = -0.75, level = ?", [math.log(0.99 * 0.25)])
        history.execute(
            "UPDATE pairs SET change = -0.01, level = ? WHERE old_commit = ?", [math.log(0.99), first]
        )
        history.execute("UPDATE good_runs SET record = (SELECT max(record) FROM runs)")
    commit({"notes": "unrelated"})
    verdict = night(code=3)
    assert (verdict["blame"], verdict["paired"]["commit"]) == ("code", first)
