"""A history that is moved keeps its pairs and its last good run, and so its verdicts."""

import json
from pathlib import Path

import pytest

from support.histories import DATABASE, exported, sql
from support.programs import harness, json_lines

CAUSES = [{"kind": "function", "name": "augment (data.py:20)", "text": "+9 ms augment", "ms_per_step": 9}]


def night(day, finding=None, **more):
    """Two repeats at a speed that never changes, so that only a pair can show a loss."""
    commit = f"{day:040}"
    record = {"name": "net", "session": f"night{day}", "model_commit": commit, "ips": 100 + day % 3 / 10}
    first, last = (
        record | {"run_id": f"run-{day}-{hour}", "started_at": f"2026-03-{day:02}T0{hour}:00:00Z"}
        for hour in (1, 2)
    )
    if finding:
        change = -0.125 if finding == "slower" else 0
        last["stored_pair"] = {
            "commit": commit,
            "old_commit": f"{day - 1:040}",
            "finding": finding,
            **{"change": change, "low": change - 0.03125, "high": change + 0.03125, "level": change},
            **{"unexplained_share": 0.25, "causes": CAUSES, "old_profile": {}, "profile": {"night": day}},
        }
    return [first, last | more]


OLDER = [*night(1), *night(2, "clears", last_good_run=True), *night(3, "slower")]
NEWER = [*night(4, "clears", last_good_run=True), *night(5, "slower")]


def import_runs(records, *flags, code=0):
    Path("runs.jsonl").write_text("\n".join(map(json.dumps, records)))
    return harness("history", "import", "runs.jsonl", *flags, code=code)


def marks_of(records):
    return {run["run_id"]: (run.get("stored_pair"), run.get("last_good_run")) for run in records}


def verdict():
    (found,) = json_lines(harness("check", "--json", code=3).stdout)
    return found


@pytest.mark.parametrize("source", ["export.jsonl", "old"])
def test_a_moved_history_gives_the_same_verdict(source):
    import_runs(OLDER)
    before = verdict()
    assert (before["blame"], before["paired"]["change_percent"], before["causes"]) == ("code", -12.5, CAUSES)
    harness("history", "export", "--output", "export.jsonl")
    Path(DATABASE).parent.rename("old")
    for _ in range(2):
        harness("history", "import", source)
        assert verdict() == before
        assert marks_of(exported()) == marks_of(OLDER)


def test_older_nights_that_are_imported_later_take_their_place():
    import_runs(NEWER)
    import_runs(OLDER)
    assert verdict()["paired"]["commit"] == f"{4:040}"
    assert [run["run_id"] for run in exported() if run.get("last_good_run")] == ["run-4-2"]
    harness("history", "prune", "--older-than", "1d")
    assert sql("SELECT session FROM pairs WHERE profile IS NOT NULL") == [("night5",)]


def test_pairs_follow_their_runs_to_another_series():
    import_runs(OLDER)
    import_runs(OLDER, "--device", "A100")
    assert (verdict()["hardware"], verdict()["blame"]) == ("A100", "code")
    assert marks_of(exported()) == marks_of(OLDER)


@pytest.mark.parametrize("damage", [{"finding": "worse"}, {"change": None}, {"commit": 1}, {"causes": "x"}])
def test_an_incomplete_pair_is_refused_with_its_line(damage):
    first, last = night(1, "slower")
    last["stored_pair"] |= damage
    assert "runs.jsonl:2: stored_pair" in import_runs([first, last], code=2).stderr
