"""The matrix in a record, and step series as CSV."""

import csv
import io
import json
from pathlib import Path

from support.jobs import job
from support.programs import harness, json_lines

CONFIG = """
command: sh -c 'cat steps.log' - {batch_size} {rate} {python} {fused} {label} {hub_token}
matrix: {batch_size: [8, 16], rate: 1e-3, python: "3.10", fused: true, label: "=a, b", hub_token: 12345678}
"""


def rows_of(*arguments):
    return list(csv.DictReader(io.StringIO(harness("history", "export", *arguments).stdout)))


def test_each_run_has_its_values_of_the_matrix():
    Path("steps.log").write_text("".join(f"step {n} loss 1.5 ips: 80.0 samples/s\n" for n in range(20)))
    Path("net.yaml").write_text(CONFIG)
    records = json_lines(harness("net.yaml", "benchmark_train").stdout)
    others = {"rate": 0.001, "python": "3.10", "fused": True, "label": "=a, b", "hub_token": "***"}
    expected = [{"batch_size": size, **others} for size in (8, 16)]
    assert [record["matrix"] for record in records] == expected
    assert [json.loads(row["matrix"]) for row in rows_of("--format", "csv")] == expected
    assert json_lines(harness("run", "--", "cat", "steps.log").stdout)[0]["matrix"] is None


def test_steps_are_exported_for_each_run_in_order():
    command = job("for n in range(1, 21): step(n, 10.0 if n < 3 else 100.0)")
    flags = ("--skip_steps", "2", "--", *command)
    records = [json_lines(harness("run", "--name", name, *flags).stdout)[0] for name in ("one", "two")]
    harness("run", "--name", "failed", "--", "false", code=1)

    rows = rows_of("--steps")
    assert [row["run_id"] for row in rows] == [record["run_id"] for record in records for _ in range(20)]
    assert [(row["step"], row["speed"], row["loss"], row["warmup"]) for row in rows[1:4:2]] == [
        ("2", "10", "2.5", "true"),
        ("4", "100", "1.25", "false"),
    ]
    assert {row["unit"] for row in rows} == {"samples/s"}
    assert rows_of(records[1]["name"], "--steps") == rows[20:]
    assert "writes CSV" in harness("history", "export", "--steps", "--format", "jsonl", code=2).stderr
