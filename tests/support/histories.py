"""Made-up histories, brought in through `history import`."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from support.programs import harness, json_lines

DATABASE = Path("benchmark_log/history.sqlite")


def sql(statement, path=DATABASE):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def night(index):
    return (datetime(2026, 1, 1, 2) + timedelta(days=index)).strftime("%Y-%m-%dT%H:%M:%SZ")


def noisy(count, level=100.0, noise=0.01, seed=1):
    numbers = random.Random(seed)
    return [round(level * (1 + noise * numbers.gauss(0, 1)), 3) for _ in range(count)]


def runs(speeds, name="net", start=0, **fields):
    """A record a night. A field may be a function of the night."""
    return [
        {"name": name, "started_at": night(index), "ips": speed, "speed_unit": "samples/s"}
        | {key: value(index) if callable(value) else value for key, value in fields.items()}
        for index, speed in enumerate(speeds, start)
    ]


PHASES = ["data", "forward", "backward", "optimizer", "communication", "other"]


def profile(stacks, lane=0, blocks=8):
    """A record's `profile`, from {(phase, function, ...): its own milliseconds a step}.

    A function is the user's, in job.py, unless its name starts with an underscore.
    """
    wobble = [1 + (block % 3 - 1) / 200 for block in range(blocks)]
    rows, numbers = [], {}
    for stack in stacks:
        for path in (stack[:depth] for depth in range(2, len(stack) + 1)):
            if path not in numbers:
                numbers[path] = len(rows)
                frame = [1, path[-1], "lib.py"] if path[-1].startswith("_") else [0, path[-1], "job.py"]
                place = [numbers.get(path[:-1], -1), lane, PHASES.index(path[0]), *frame, 7, None, 0]
                rows.append(place + [stacks.get(path, 0) * factor for factor in wobble])
    phases = [sum(ms for stack, ms in stacks.items() if stack[0] == phase) for phase in PHASES]
    return {"blocks": [[1, *(ms * factor for ms in phases)] for factor in wobble], "places": rows}


def write_records(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def store(records, *options):
    done = harness("history", "import", write_records("records.jsonl", records), "--json", *options)
    return json.loads(done.stdout)


def exported(*options):
    return json_lines(harness("history", "export", *options).stdout)


def verdicts(*options, code=0):
    return json_lines(harness("check", "--json", *options, code=code).stdout)


def verdict(*options, code=0):
    (only,) = verdicts(*options, code=code)
    return only
