"""Real nights of `suite` in a real repository, and real trials of `ab`: `nights.py HARNESS TORCH_PYTHON`.

Each night has a commit. Every few nights one makes both jobs do 5% more work for a step, and the next takes
that back. Beside a neighbour, the machine's other load changes from night to night.
"""

import argparse
import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PYTHON_JOB = """
import sys
from work import AMOUNT
rounds = round(100 * AMOUNT * float(sys.argv[2]))
for step in range(1, int(sys.argv[1]) + 1):
    total = 0
    for index in range(rounds):
        total += index * index % 7
    print(f"step {step} loss 2.5")
"""

TORCH_JOB = """
import sys
import torch
import augment
from work import AMOUNT
torch.set_num_threads(1)
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(96, 96), torch.nn.Tanh(), torch.nn.Linear(96, 10))
optimiser = torch.optim.SGD(model.parameters(), lr=0.01)
inputs, labels = torch.randn(32, 96), torch.randint(10, (32,))
for step in range(int(sys.argv[1])):
    batch = inputs
    for _ in range(AMOUNT * augment.PASSES // 2):
        batch = batch.tanh().mul(1.1)
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(model(batch), labels).backward()
    optimiser.step()
"""

NEIGHBOUR = """
import random, sys, time
while True:
    until = time.monotonic() + random.expovariate(5) * float(sys.argv[1])
    while time.monotonic() < until:
        sum(range(1000))
    time.sleep(random.expovariate(5) * (1 - float(sys.argv[1])))
"""

# The loops take about 95% of a step, so that this much more of them costs 5% of the speed.
USUAL_AMOUNT, SLOWER_AMOUNT = 1000, 1056


class Repository:
    def __init__(self, folder: Path, harness: str, torch_python: str, jobs: list[str]) -> None:
        self.folder, self.harness = folder / "project", harness
        self.packages = folder / "packages"
        self.folder.mkdir()
        self.install_augment("1.0", passes=2)
        commands = {"python": f"{sys.executable} job.py 250 1", "torch": f"{torch_python} torch_job.py 400"}
        entries = "".join(f"  - {{name: {job}, command: {commands[job]}}}\n" for job in jobs)
        self.git("init", "-q", "-b", "main")
        self.head = self.commit(
            {"job.py": PYTHON_JOB, "torch_job.py": TORCH_JOB, "night.yaml": "benchmarks:\n" + entries}
            | {"work.py": f"AMOUNT = {USUAL_AMOUNT}\n", ".gitignore": "__pycache__\nbenchmark_log\n"}
        )

    def install_augment(self, version: str, passes: int) -> None:
        """A distribution outside the repository, as pip leaves one."""
        subprocess.run(["rm", "-rf", self.packages], check=True)
        info = self.packages / f"augment-{version}.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: augment\nVersion: {version}\n")
        (info / "top_level.txt").write_text("augment\n")
        (self.packages / "augment.py").write_text(f"PASSES = {passes}\n")

    def git(self, *argv: str) -> str:
        who = ["-c", "user.name=Bench", "-c", "user.email=bench@example.org"]
        return subprocess.check_output(["git", *who, *argv], cwd=self.folder, text=True).strip()

    def commit(self, files: dict[str, str]) -> str:
        for name, text in files.items():
            (self.folder / name).write_text(text)
        self.git("add", ".")
        self.git("commit", "-q", "-m", "Change " + ", ".join(files))
        return self.git("rev-parse", "HEAD")

    def lines_of(self, *argv: str) -> list[dict[str, Any]]:
        done = subprocess.run(
            [self.harness, *argv, "--json", "--quiet"],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": str(self.packages), "BENCHMARK_LOG_DIR": "benchmark_log"},
            capture_output=True,
            text=True,
        )
        if not done.stdout:
            sys.exit(done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]


@contextlib.contextmanager
def neighbours(dice: random.Random | None) -> Iterator[None]:
    """Up to one process for each core, each busy for a share of the time that is drawn anew."""
    count = dice.randint(0, len(os.sched_getaffinity(0))) if dice else 0
    shares = [dice.uniform(0.2, 0.95) for _ in range(count)] if dice else []
    processes = [subprocess.Popen([sys.executable, "-c", NEIGHBOUR, str(share)]) for share in shares]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def run_nights(repository: Repository, options: argparse.Namespace, dice: random.Random | None) -> bool:
    counts: Counter[str] = Counter()
    pair_time = ["--pair-time", options.pair_time] if options.pair_time else []
    for night in range(options.nights):
        slower = (night + 1) % options.slow_every == 0
        amount = SLOWER_AMOUNT if slower else USUAL_AMOUNT
        before = repository.head
        repository.head = repository.commit({"work.py": f"AMOUNT = {amount}  # night {night}\n"})
        with neighbours(dice):
            verdicts = repository.lines_of("suite", "night.yaml", *pair_time)
        for verdict in verdicts:
            failed = verdict["verdict"] in ("regression", "failed", "missing")
            in_range = f"{before[:10]}..{repository.head[:10]}" in verdict["reason"]
            counts["slower" if slower else "usual"] += 1
            counts["caught"] += slower and verdict["blame"] == "code" and in_range
            counts["false"] += failed and not slower
            counts["paired"] += verdict["paired"] is not None
            counts["inconclusive"] += verdict["verdict"] == "inconclusive"
            print(
                f"  {night:3} {'5%' if slower else '  '} {verdict['name']:16}", verdict["verdict"], end=": "
            )
            print(verdict["reason"], flush=True)
    print(
        f"{counts['false']} of {counts['usual']} verdicts with no slowdown failed; {counts['caught']} of "
        f"{counts['slower']} slowdowns of 5% were blamed on their commit; {counts['paired']} had a pair, "
        f"and {counts['inconclusive']} were inconclusive"
    )
    return 40 * counts["false"] <= counts["usual"] and 10 * counts["caught"] >= 9 * counts["slower"]


def run_slower_package(repository: Repository) -> bool:
    for _ in range(8):
        repository.lines_of("suite", "night.yaml")
    repository.install_augment("1.1", passes=3)
    (verdict,) = repository.lines_of("suite", "night.yaml")
    print(f"{verdict['verdict']}, blame {verdict['blame']}: {verdict['reason']}")
    return bool(verdict["blame"] == "environment" and "augment: 1.0 -> 1.1" in verdict["reason"])


def run_trials(repository: Repository, trials: int, factor: float) -> Counter[str]:
    jobs = [f"{sys.executable} job.py 1000000 {side:.4f}" for side in (1, factor)]
    verdicts: Counter[str] = Counter()
    for _ in range(trials):
        (outcome,) = repository.lines_of("ab", "--margin", "1%", "--time", "60", *jobs)
        verdicts[outcome["verdict"]] += 1
        print(
            " ",
            *(outcome[key] for key in ("verdict", "change_percent", "low", "high", "seconds")),
            flush=True,
        )
    print(dict(verdicts))
    return verdicts


def run_part(part: str, options: argparse.Namespace, folder: Path) -> bool:
    jobs = ["torch"] if part == "package" else options.jobs
    repository = Repository(folder, os.path.abspath(options.harness), options.torch_python, jobs)
    if part == "package":
        return run_slower_package(repository)
    if part == "ab-slower":
        return bool(10 * run_trials(repository, options.trials, 1 / 0.98)["slower"] >= 9 * options.trials)
    if part == "ab-equal":
        verdicts = run_trials(repository, 2 * options.trials, 1)
        return bool(10 * (verdicts["slower"] + verdicts["faster"]) <= options.trials)
    return run_nights(repository, options, random.Random(options.seed) if part == "neighbour" else None)


def main() -> int:
    parts = ["idle", "neighbour", "package", "ab-slower", "ab-equal"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("harness")
    parser.add_argument("torch_python")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--jobs", nargs="+", choices=["python", "torch"], default=["python", "torch"])
    parser.add_argument("--nights", type=int, default=28)
    parser.add_argument("--slow-every", type=int, default=4, help="nights from one slow commit to the next")
    parser.add_argument("--pair-time", help="instead of the default of suite")
    parser.add_argument(
        "--trials", type=int, default=10, help="of a 2%% slowdown; twice as many of A against A"
    )
    parser.add_argument("--seed", type=int, default=1, help="of the neighbour's load")
    options = parser.parse_args()
    missed = []
    for part in options.parts:
        print(f"== {part}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            if not run_part(part, options, Path(folder)):
                missed.append(part)
    for part in missed:
        print(f"MISSED: {part}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
