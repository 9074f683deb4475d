"""reference_train beside PyTorch's best mode: whole fp32 training steps on the same cores.

Each mode gets one run. The fastest eager mode and the compiled one then take turns with the trainer. The
ratio is the median over the rounds of the ratio of median steps, against the mode that makes it smallest.
Memory is the peak resident size, against PyTorch's leanest mode. Exits with 1 if a target is missed.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

WARM_UP_STEPS = 2


@dataclass(frozen=True)
class Target:
    batch_size: int
    steps: int
    speed: float  # at least this many times PyTorch's
    memory: float | None = None  # at most this share of PyTorch's


TARGETS = {
    "MobileNetV2": Target(8, 30, 2.3, 0.25),
    "ResNet18": Target(8, 6, 2.0),
    "ResNet50": Target(8, 3, 2.0),
    "GoogLeNet": Target(8, 4, 2.0),
    "VGG16": Target(4, 2, 2.0),
    "CaffeNet": Target(10, 6, 1.7),
    "MLP": Target(500, 60, 1.7),
}


@dataclass(frozen=True)
class Mode:
    flags: list[str]
    environment: dict[str, str] = field(default_factory=dict)


# By default glibc hands large tensors back to the kernel, and PyTorch pays for the page faults in every step.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}
MODES = {
    "eager": Mode([]),
    "eager+malloc": Mode([], KEEP_MEMORY),
    "channels-last": Mode(["--channels-last"]),
    "channels-last+malloc": Mode(["--channels-last"], KEEP_MEMORY),
    "compiled+malloc": Mode(["--channels-last", "--compile"], KEEP_MEMORY),
}
# Compiling needs a C++ compiler. It takes up to minutes for a model, and PyTorch keeps the result.
COMPILED = {name for name, mode in MODES.items() if "--compile" in mode.flags}


@dataclass(frozen=True)
class Run:
    step_s: float
    peak_mib: float


def measure(command: list[str], environment: dict[str, str]) -> Run:
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout
        log = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    steps = [float(cost) for cost in re.findall(r"batch_cost: ([\d.]+)s", log)][WARM_UP_STEPS:]
    if status or not steps:
        sys.exit(f"failed: {' '.join(command)}")
    return Run(statistics.median(steps), usage.ru_maxrss / 1024)


def compare(model: str, options: argparse.Namespace) -> bool:
    target = TARGETS[model]
    work = [
        f"--model={model}",
        f"--batch_size={target.batch_size}",
        f"--steps={WARM_UP_STEPS + target.steps}",
        f"--threads={options.threads}",
    ]

    def run_torch(mode: str) -> Run:
        script = str(Path(__file__).with_name("torch_steps.py"))
        return measure([sys.executable, script, *work, *MODES[mode].flags], MODES[mode].environment)

    trials = {mode: run_torch(mode) for mode in options.modes}
    for mode, run in trials.items():
        speed = target.batch_size / run.step_s
        print(f"  {model} in PyTorch, {mode}: {speed:.1f} samples/s, {run.peak_mib:.0f} MiB", file=sys.stderr)
    eager = sorted(trials.keys() - COMPILED, key=lambda mode: trials[mode].step_s)
    rivals: dict[str, list[Run]] = {mode: [] for mode in [*eager[:1], *(trials.keys() & COMPILED)]}
    trainer = [options.trainer, "train", *work, "--data=synthetic", "--device=cpu"]
    ours = []
    for _ in range(options.rounds):
        ours.append(measure(trainer, {}))
        for mode, runs in rivals.items():
            runs.append(run_torch(mode))

    def ratios_to(mode: str) -> list[float]:
        return sorted(theirs.step_s / our.step_s for our, theirs in zip(ours, rivals[mode], strict=True))

    best = min(rivals, key=lambda mode: statistics.median(ratios_to(mode)))
    ratios = ratios_to(best)
    our_speed, their_speed = (
        target.batch_size / statistics.median(run.step_s for run in runs) for runs in (ours, rivals[best])
    )
    our_peak = max(run.peak_mib for run in ours)
    their_peak = min(run.peak_mib for run in trials.values())
    met = statistics.median(ratios) >= target.speed and (
        not target.memory or our_peak <= target.memory * their_peak
    )
    print(
        f"{model}, batch {target.batch_size}: {our_speed:.1f} samples/s against {their_speed:.1f} ({best}), "
        f"{statistics.median(ratios):.2f}x ({ratios[0]:.2f} to {ratios[-1]:.2f}; target {target.speed}); "
        f"{our_peak:.0f} MiB against {their_peak:.0f}, {our_peak / their_peak:.2f}x"
        + (f" (target {target.memory})" if target.memory else "")
        + ("" if met else "; MISSED"),
        flush=True,
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trainer", help="the path of reference_train")
    parser.add_argument("--models", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    missed = [model for model in options.models if not compare(model, options)]
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
