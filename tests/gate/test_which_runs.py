"""Which runs the gate compares: nights, hosts, trials, wrong dates and pull requests."""

import random
from pathlib import Path

import pytest

from support.histories import night, noisy, runs, store, verdict, verdicts
from support.programs import harness, run

QUIET = noisy(20, noise=0.003)


def commits(speeds, start=0, dirty=False, **fields):
    return runs(
        speeds, start=start, **{"model_commit": "c{}".format, "environment": {"dirty": dirty}} | fields
    )


@pytest.mark.parametrize(
    ("fields", "nights"),
    [
        ({}, 7),
        ({"session": str}, 7),
        ({"session": str, "suite": "nightly"}, 39),
        ({"model_commit": str}, 39),
        ({"started_at": None}, 39),
    ],
    ids=["no session", "a shell loop", "suites", "other commits", "no dates"],
)
def test_runs_of_one_commit_within_hours_are_one_night(fields, nights):
    loop = {
        "model_commit": lambda index: f"c{index // 5}",
        "started_at": lambda index: night(index // 5 + index % 5 / 100),
    }
    store(runs([100] * 40, **loop | fields))
    assert verdict()["speed"]["baseline_nights"] == nights


def on_hosts(speeds, factors, seed):
    hosts = random.Random(seed).choices(list(factors), k=len(speeds))
    return runs(
        [speed * factors[host] for speed, host in zip(speeds, hosts, strict=True)],
        environment=lambda index: {"host": hosts[index]},
    )


@pytest.mark.parametrize(
    "factors", [{"a": 1, "b": 0.8}, {"a": 1, "b": 0.9, "c": 1.3}, {"a": 1, "b": 1}], ids=str
)
@pytest.mark.parametrize("low_nights", [0, 1, 40])
@pytest.mark.parametrize("seed", range(3))
def test_hosts_that_differ_neither_hide_a_drop_nor_make_one(factors, low_nights, seed):
    store(on_hosts(noisy(40, noise=0.005) + noisy(low_nights, 93, 0.005), factors, seed))
    line = verdict(code=3 if low_nights else 0)
    assert line["change_percent"] == pytest.approx(-7 if low_nights else 0, abs=2)
    assert line["detectable_percent"] < 5 and not line["change_points"][1:]


def test_a_new_host_among_hosts_that_differ_has_two_nights_of_grace():
    store(on_hosts(noisy(40), {"a": 1, "b": 0.8}, 1) + runs([70], start=40, environment={"host": "c"}))
    assert "too few nights have run on this one" in verdict()["reason"]
    store(runs([70.5, 69.5], start=41, environment={"host": "c"}))
    assert verdict(code=3)["since"]["position"] == 40


def test_a_move_to_a_slower_host_for_good_is_a_regression():
    store(runs(QUIET + noisy(30, 80), environment=lambda index: {"host": "a" if index < 20 else "b"}))
    assert verdict(code=3)["since"]["environment"] == ["host: a -> b"]


TRIALS = [({"dirty": True, "model_commit": "c19"}, "uncommitted"), ({"model_commit": "c3"}, "older commit")]


@pytest.mark.parametrize(("trial", "words"), TRIALS)
def test_a_trial_neither_sets_the_norm_nor_ends_a_regression(trial, words):
    store(commits(QUIET) + commits([200] * 6, 20, **trial) + commits([100], 26))
    assert verdict()["verdict"] == "unchanged"
    store(commits([80], 27) + commits([100], 28, **trial))
    (note,) = verdict(code=3)["notes"]
    assert words in note and "+0.0% from the norm" in note.replace("-0.0", "+0.0")
    assert words in harness("history", "show", "net").stdout


@pytest.mark.parametrize(
    "records",
    [
        commits([*QUIET, 80], dirty=True, model_commit="c"),
        commits(QUIET[:1]) + commits([*QUIET, 80], 1, dirty=True),
        commits(QUIET, dirty=True) + commits([80], 20),
        commits(QUIET) + commits([80] * 8, 20, model_commit="c3"),
    ],
    ids=["always patched", "patched since", "patched until", "set back"],
)
def test_trials_that_go_on_are_judged(records):
    store(records)
    assert verdict(code=3)["change_percent"] == pytest.approx(-20, abs=1)


def test_a_suite_judges_its_own_uncommitted_run():
    def set_speed(speed):
        Path("job.sh").write_text(f"for i in $(seq 40); do echo step $i loss 1.5 {speed} samples/s; done\n")

    set_speed(100)
    Path("suite.yaml").write_text("benchmarks: [{name: net, command: sh job.sh}]\n")
    for words in ("init -q", "add job.sh", "-c user.name=a -c user.email=a@b.invalid commit -qm one"):
        run("git", *words.split())
    # So high a threshold that a busy machine cannot make a start-up regress.
    suite = ("suite", "suite.yaml", "--quiet", "--min-time-change", "100000%")
    for _ in range(6):
        harness(*suite)
    set_speed(50)
    harness(*suite, code=3)
    assert "unchanged (earlier run)" in harness("check").stdout
    harness("history", "accept", "net", "--reason", "about to be committed")
    harness(*suite)


@pytest.mark.parametrize("wrong", [[10], [19], [17, 18, 19]], ids=str)
def test_a_run_dated_in_the_future_stands_where_it_was_stored(wrong):
    store(runs([*QUIET, 50], started_at=lambda index: night(index + 99999 * (index in wrong))))
    line = verdict(code=3)
    assert line["since"]["position"] == 20 and line["notes"][0].endswith(f"stored: {len(wrong)}")


def test_a_run_dated_in_the_future_does_not_make_other_series_stale():
    store(runs(QUIET, "right", started_at=None) + runs([100], "wrong", 99999))
    assert not any(line["stale"] for line in verdicts())


def test_a_branch_is_not_blamed_for_its_base():
    store(runs(QUIET + [80], model_branch="main") + runs(QUIET + [0], "other", model_branch="main"))
    assert len(verdicts("--base", "main", code=1)) == 2
    store(runs([80], start=21, model_branch="innocent"))
    assert verdict("--base", "main")["branch"] == "innocent"
    store(runs([100], start=22, model_branch="main"))
    assert verdict("--base", "main")["change_percent"] == pytest.approx(0)


def test_a_pull_request_meets_only_the_last_nights_of_its_base():
    store(
        runs(noisy(200), model_branch="main") + runs([90], start=200, model_branch="pr", base_branch="main")
    )
    assert verdict("--branch", "pr", code=3)["speed"]["baseline_nights"] == 60
