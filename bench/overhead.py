"""What the harness costs, beside a shell that only redirects the same job into a file."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STEP = "[Train][Epoch 1/1][Iter: %d/9] loss: 1.5, batch_cost: 0.1s, reader_cost: 0.01s, ips: 80.0 samples/s"
PACED = f"import sys, time\nfor n in range(int(sys.argv[1])):\n    print({STEP!r} % n)\n    time.sleep(0.1)"
FLOOD = f"for n in range(1_000_000):\n    print({STEP!r} % n)"


def seconds_of(argv: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def redirected(job: list[str]) -> list[str]:
    return ["sh", "-c", 'exec "$@" > redirected.log 2>&1', "sh", *job]


def added_milliseconds(harness: str, rounds: int) -> float:
    Path("short.log").write_text("".join(STEP % n + "\n" for n in range(100)))
    job = ["cat", "short.log"]
    added = [seconds_of([harness, "run", "--", *job]) - seconds_of(redirected(job)) for _ in range(rounds)]
    return 1000 * statistics.median(added)


def share_of_a_core(harness: str, seconds: int) -> float:
    """Of the harness and its keeper, start and end included, while a job prints ten steps a second."""
    job = [sys.executable, "-c", PACED, str(10 * seconds)]
    running = subprocess.Popen(
        [harness, "run", "--", *job], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    assert running.stdout
    resources = json.load(running.stdout)["resources"]
    usage = os.wait4(running.pid, 0)[2]
    return float((usage.ru_utime + usage.ru_stime - resources["cpu_seconds"]) / resources["wall_seconds"])


def flood_ratio(harness: str, rounds: int) -> float:
    """The time of a job that does nothing but print, under the harness and redirected."""
    job = [sys.executable, "-u", "-c", FLOOD]
    ratios = []
    for _ in range(rounds):
        record = subprocess.run([harness, "run", "--", *job], check=True, capture_output=True).stdout
        ratios.append(json.loads(record)["resources"]["wall_seconds"] / seconds_of(redirected(job)))
    return float(statistics.median(ratios))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("harness", type=os.path.abspath)
    harness = parser.parse_args().harness
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["BENCHMARK_LOG_DIR"] = folder
        subprocess.run(["git", "init", "-q"], check=True)
        print(f"{'added to a run, ms':36} {added_milliseconds(harness, 41):7.2f}")
        figures = [
            ("CPU while waiting, % of a core", 100 * share_of_a_core(harness, 20), 1),
            ("a flooding job's time ÷ redirected", flood_ratio(harness, 3), 1.1),
        ]
    for label, figure, most in figures:
        print(f"{label:36} {figure:7.2f}   at most {most:<4} {'met' if figure <= most else 'MISSED'}")
    return any(figure > most for _, figure, most in figures)


if __name__ == "__main__":
    sys.exit(main())
