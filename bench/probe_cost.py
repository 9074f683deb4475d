"""What the probe adds to a step: `ab` of one PyTorch loop without it and with it."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

BATCH = 32

# A loader, 40 layers and an optimiser. The step is made longer by work of a fixed duration.
JOB = f"""
import sys, time, torch
torch.set_num_threads(1)
seconds = float(sys.argv[1])
model = torch.nn.Sequential(*[torch.nn.Tanh() for _ in range(39)], torch.nn.Linear(8, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
loader = torch.utils.data.DataLoader(torch.randn(1 << 20, 8), {BATCH}, shuffle=True)
square = torch.randn(256, 256)
step, began = 0, time.perf_counter()
while True:
    for x in loader:
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()
        until = time.thread_time() + seconds
        while time.thread_time() < until:
            square @ square
        step, took, began = step + 1, time.perf_counter() - began, time.perf_counter()
        print(f"[Train][Epoch 1/1][Iter: {{step}}/1000000000] loss: 1.0, batch_cost: {{took:.6f}}s, "
              f"samples: {BATCH}, ips: {{{BATCH} / took:.3f}} samples/s")
"""


def compare(harness: str, python: str, step_seconds: float, seconds: int) -> dict:
    job = [python, "job.py", str(step_seconds)]
    sides = [shlex.join(["env", "-u", "BENCHMARK_TRAIN_PROBE", *job]), shlex.join(job)]
    flags = ["--json", "--quiet", "--slices", "--margin", "0.1%", "--time", str(seconds)]
    return json.loads(
        subprocess.run([harness, "ab", *flags, *sides], check=True, stdout=subprocess.PIPE).stdout
    )


def longer_by(speed_change_percent: float) -> float:
    return 1 / (1 + speed_change_percent / 100) - 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("harness", type=os.path.abspath)
    parser.add_argument("python", type=os.path.abspath, help="an interpreter that has PyTorch")
    parser.add_argument("--seconds", type=int, default=120, help="for each comparison")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("job.py").write_text(JOB)
        short, long = (compare(options.harness, options.python, step, options.seconds) for step in (0, 0.05))
    # The change is of the speed, so its lower end is the upper end of the cost.
    step_ms = 1000 * BATCH / short["a"]["speed"]
    ends = ("change_percent", "high", "low")
    figures = [
        (f"added to a step of {step_ms:.1f} ms, ms", [step_ms * longer_by(short[end]) for end in ends], 0.2),
        ("added to a step of 50 ms, %", [100 * longer_by(long[end]) for end in ends], 0.5),
    ]
    for label, (cost, low, high), most in figures:
        verdict = "met" if cost <= most else "MISSED"
        print(f"{label:32} {cost:6.3f} ({low:.3f} to {high:.3f})   at most {most} {verdict}")
    return any(costs[0] > most for _, costs, most in figures)


if __name__ == "__main__":
    sys.exit(main())
