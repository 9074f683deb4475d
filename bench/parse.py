"""Times `parse` beside ripgrep's search for one word: `parse.py HARNESS FOLDER`.

The logs are written to FOLDER once (1.3 GB) and read from the page cache.
Runs alternate, and the medians count.
"""

import json
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import parser_logs
from command_cost import cost_of

ROUNDS = 7
MOST_TIME_RATIOS = {"steps": 1.2, "bar": 3, "noise": 3}
MOST_GROWTH = 11


@dataclass
class Case:
    name: str
    lines: Callable[[int], Iterator[str]]
    count: int
    readings: int
    word: str


@dataclass
class Result:
    seconds: float
    cpu_seconds: float  # no more than `seconds` means that the threads shared one core
    peer_seconds: float
    peak_bytes: int


CASES = [
    Case("steps", parser_logs.step_lines, 2_200_000, 2_200_000, "ips:"),
    Case("steps-tenth", parser_logs.step_lines, 220_000, 220_000, "ips:"),
    Case("bar", parser_logs.bar_lines, 2_200_000, 2_200_000, "it/s"),
    Case("noise", parser_logs.noisy_lines, 2_200_000, 22_000, "ips:"),
]


def log_of(case: Case, folder: Path) -> Path:
    path = folder / f"{case.name}.log"
    if not path.exists():
        partial = path.with_suffix(".partial")
        with partial.open("w", encoding="utf-8", newline="") as file:
            file.writelines(case.lines(case.count))
        partial.rename(path)
    return path


def measure(harness: str, case: Case, log: Path) -> Result:
    ours, peers = [], []
    for _ in range(ROUNDS + 1):
        peers.append(cost_of("rg", "-c", "-F", case.word, log))
        ours.append(cost_of(harness, "parse", log))
    found = json.loads(ours[0].output)["readings"]["count"]
    if found != case.readings:
        sys.exit(f"{log}: {found} readings, expected {case.readings}")
    return Result(
        statistics.median(run.seconds for run in ours[1:]),
        statistics.median(run.cpu_seconds for run in ours[1:]),
        statistics.median(run.seconds for run in peers[1:]),
        max(run.peak_bytes for run in ours),
    )


def main() -> int:
    harness, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    results, missed = {}, []
    print("log            MB  readings   parse s   CPU s    rg s  ratio  peak MB  limit MB")
    for case in CASES:
        log = log_of(case, folder)
        result = results[case.name] = measure(harness, case, log)
        limit = 32e6 + 32 * case.readings
        print(
            f"{case.name:12} {log.stat().st_size / 1e6:4.0f} {case.readings:9} {result.seconds:9.3f} "
            f"{result.cpu_seconds:7.3f} {result.peer_seconds:7.3f} "
            f"{result.seconds / result.peer_seconds:6.2f} {result.peak_bytes / 1e6:8.1f} {limit / 1e6:9.1f}"
        )
        if result.peak_bytes > limit:
            missed.append(f"{case.name} takes more than 32 MB and 32 bytes a reading")
    growth = results["steps"].seconds / results["steps-tenth"].seconds
    print(f"ten times the log takes {growth:.1f} times as long")
    if growth > MOST_GROWTH:
        missed.append(f"the time grows more than {MOST_GROWTH} times")
    for name, most in MOST_TIME_RATIOS.items():
        if results[name].seconds > most * results[name].peer_seconds:
            missed.append(f"{name} takes more than {most} times ripgrep's time")
    for target in missed:
        print(f"MISSED: {target}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
