"""Suites of jobs that end at once, and what they leave in a tree."""

import json
from pathlib import Path

from support.histories import sql
from support.programs import harness

TREE = Path("benchmark_log")


def write_steps(count=40):
    line = "[Train][Epoch 1/1][Iter: %d/99] loss: 1.5, batch_cost: 0.1s, ips: 80.5 samples/s\n"
    Path("steps.log").write_text("".join(line % number for number in range(1, count + 1)))


def write_suite(count, command=("cat", "steps.log"), path="suite.yaml", prefix="m"):
    write_steps()
    entries = [{"name": f"{prefix}{number}", "command": list(command)} for number in range(count)]
    Path(path).write_text(json.dumps({"repo-name": "r", "benchmarks": entries}))


def stored_runs(tree=TREE):
    """Every run of the history, after checking that it and each record of the index are whole."""
    in_index = [json.loads(path.read_text()) for path in tree.glob("index/*_speed")]
    if not (tree / "history.sqlite").exists():
        assert not in_index
        return []
    assert sql("PRAGMA integrity_check", tree / "history.sqlite") == [("ok",)]
    runs = [json.loads(line) for line in harness("history", "export", "--log-dir", tree).stdout.splitlines()]
    assert {record["run_id"] for record in in_index} <= {record["run_id"] for record in runs}
    return runs
