"""The second tree of a release: paired nights in a git repository, and runs with the probe and profiles."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from probe.real_jobs import QUIET
from support.histories import exported, verdicts
from support.programs import BUILD, harness, json_lines, run
from support.repositories import commit, new_repository
from support.servers import scripted

# The memory and the start of so short a job are mostly chance.
LENIENT = ("--min-memory-change", "10000%", "--min-time-change", "10000%")

TRAINER = """\
import os, time
from generated import STEPS
from pace import SECONDS

print("reference_train version: 0.1.0, commit: 0\\ndevice: cpu, count: 1, name: Test CPU")

def load():
    time.sleep(SECONDS)

def learn():
    time.sleep(0.01)

for step in range(1, STEPS + 1):
    load()
    learn()
    print(f"[Train][Epoch 1/1][Iter: {step}/{STEPS}] loss: {5 / step:.3f}, "
          f"ips: {8 / (SECONDS + 0.01) + step % 2 / 10:.1f} samples/s")
"""

RANKS = """\
import sys, time, torch

torch.distributed.init_process_group("gloo")
rank = torch.distributed.get_rank()

def collate(items):
    time.sleep(0.01 + 0.04 * rank)
    return torch.stack(items)

model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(6, int(sys.argv[1])))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for step, x in enumerate(torch.utils.data.DataLoader(torch.randn(480, 6), 8, collate_fn=collate), 1):
    optimizer.zero_grad()
    model(x).square().mean().backward()
    optimizer.step()
    if rank == 0:
        print(f"step {step} loss {5 / step:.3f} {300 + step % 2} samples/s")
"""

FILES = {
    "ranks.py": RANKS,
    "train.py": TRAINER,
    "pace.py": "SECONDS = 0.001\n",
    "night.yaml": """\
repo-name: repo
timeout: 3s
pair-time: 6s
min-change: 25%
build: sh -c 'echo STEPS = 150 > generated.py'
benchmarks:
  - {name: paired, command: python train.py}
""",
    "ranks.yaml": """\
command: python ranks.py {width}
matrix: {width: 3, batch_size: 8, device_num: N1C2}
launcher: torchrun
""",
    "on_gpu.sh": """\
echo $$ > gpu1.pid
for step in $(seq 40); do echo "step $step loss 0.$((90 - step)) 80 samples/s"; sleep 0.1; done
""",
}


def with_python(python):
    """Variables with which `python` is that one, so that no command holds its path."""
    starter = Path(os.environ["XDG_STATE_HOME"], "bin/python")
    starter.parent.mkdir(parents=True, exist_ok=True)
    starter.write_text(f'#!/bin/sh\nexec "{python}" "$@"\n')
    starter.chmod(0o755)
    return {"PATH": f"{starter.parent}:{os.environ['PATH']}"}


def night(*flags, code=0):
    env = with_python(sys.executable)
    (verdict,) = json_lines(
        harness("suite", "night.yaml", "--json", *LENIENT, *flags, code=code, env=env).stdout
    )
    return verdict


def answers():
    """What the commands say of the tree, as far as it follows from what is stored and from no method."""
    (verdict,) = verdicts("*paired*", "--min-change", "25%", *LENIENT, code=3)
    found = {key: verdict[key] for key in ("verdict", "blame", "paired", "causes")}
    found["steps"] = [
        line.split(",")[:8] for line in harness("history", "export", "--steps").stdout.splitlines()
    ]
    for record in exported():
        if record.get("profile"):
            (profile,) = json_lines(harness("why", "--json", record["run_id"]).stdout)
            found[record["run_id"]] = {
                key: profile[key] for key in ("steps", "phases", "operators", "functions")
            }
    return found


def run_paired_nights():
    """A pair that cannot run, one that clears its commit, and one that finds a loss and its cause."""
    commit(FILES)
    night()
    commit({"notes": "the old commit is not built"})
    night("--build", "sh -c 'test -e .git/HEAD || rm generated.py'")
    commit({"notes": "as fast as before"})
    night("--profile")
    commit({"pace.py": "SECONDS = 0.031\n"})
    assert night("--profile", code=3)["causes"][0]["name"] == "load (train.py:8)"
    pairs = [record["stored_pair"] for record in exported() if "stored_pair" in record]
    assert [pair["finding"] for pair in pairs] == ["none", "clears", "slower"]


def run_pytorch():
    flags = ["--repo-name", "repo", "--peak-tflops", 0.5, "--device", "cpu"]
    harness("ranks.yaml", *flags, env=QUIET | with_python(os.environ["TORCH_PYTHON"]))
    # PyTorch's own traces are large, and hold the paths of its installation.
    shutil.rmtree(*Path("benchmark_log/profiling_log").glob("*ranks*_traces"))


def run_the_rest():
    flags = ["--name", "on_gpu", "--repo-name", "repo", "--repeat", 2, "--target", "loss=0.6"]
    env = {"LD_LIBRARY_PATH": BUILD / "fake-nvml", "BENCHMARK_BASE_BRANCH": "main"}
    harness("run", *flags, "--", "sh", "on_gpu.sh", env=env)
    with scripted(lambda _: (400, b"not this run", {})) as proxy:
        harness("upload", "http://metrics.invalid/runs", env={"http_proxy": proxy.url}, code=4)


def make_project_tree(destination):
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.chdir(scratch)
        new_repository(patch)
        run_paired_nights()
        run_pytorch()
        run_the_rest()
        Path("benchmark_log/report.html").unlink()
        shutil.copytree("benchmark_log", destination / "benchmark_log")
        (destination / "commits.txt").write_text(run("git", "fast-export", "main").stdout)
        (destination / "answers.json").write_text(json.dumps(answers()) + "\n")
        harness("history", "export", "--output", destination / "runs.jsonl")
