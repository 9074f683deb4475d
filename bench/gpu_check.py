"""Does all that needs a GPU, from the bundle that `make gpu-bundle` packs, in under eight minutes.

Exits with 1 if a check failed or none could run. It needs only Python's standard library.
"""

import argparse
import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
HARNESS, TRAINER, CONFORMANCE = (
    str(ROOT / "bin" / name) for name in ("benchmark_train", "reference_train", "gpu_conformance")
)
TOTAL_SECONDS = 460
# The least speed, as a multiple of eager PyTorch's, at each batch size.
TARGETS = {8: 1.5, 128: 1.0}
SMI_FIELDS = ("uuid", "name", "utilization.gpu", "memory.used", "power.draw")

Record = dict[str, Any]


class Skipped(Exception):
    pass


class Failed(Exception):
    pass


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Failed(problem)


def find_tool(name: str) -> str:
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    path = shutil.which(name) or shutil.which(name, path=f"{toolkit}/bin")
    if not path:
        raise Skipped(f"{name} is not installed")
    return path


def step_seconds(log: str) -> float:
    """The mean of the later half of the steps."""
    costs = [float(cost) for cost in re.findall(r"batch_cost: ([\d.]+)s", log)]
    require(costs, "no step was printed")
    return statistics.mean(costs[len(costs) // 2 :])


def compare_readings(record: Record, samples: list[str]) -> str:
    """A run's NVML figures against the lines that nvidia-smi printed meanwhile."""
    ours = record["resources"].get("gpu")
    require(ours, "the record has no GPU figures")
    rows = [row for line in samples if (row := line.split(", "))[0] in ours["uuids"]]
    require(rows, f"nvidia-smi does not list {ours['uuids']}")
    require(record["environment"]["gpu"] == rows[0][1], f"nvidia-smi calls the card {rows[0][1]}")

    # The two sample at different moments, and nvidia-smi's memory is the whole card's, not the job's.
    figures = (
        ("utilization_percent", 2, 1, statistics.median, 15),
        ("peak_memory_bytes", 3, 2**20, max, 2**30),
        ("mean_power_watts", 4, 1, statistics.median, 15),
    )
    report = []
    for key, column, unit, summary, slack in figures:
        values = [float(row[column]) * unit for row in rows[len(rows) // 2 :] if row[column][0].isdigit()]
        if values:
            theirs = summary(values)
            report.append(f"{key} {ours.get(key)} against {theirs:.0f}")
            require(ours.get(key) is not None and abs(ours[key] - theirs) <= slack + theirs / 10, report[-1])
    require(report, "nvidia-smi gave no figures")
    return ", ".join(report)


def compare_slices(sliced: Record, alone: list[float]) -> str:
    """What `ab --slices` found for each side, against that job's speed when nothing pauses it."""
    speeds = [sliced[side]["speed"] for side in "ab"]
    found = ", ".join(
        f"{ours:.1f} in slices and {theirs:.1f} alone" for ours, theirs in zip(speeds, alone, strict=True)
    )
    require(sliced["unit"] == "samples/s", f"the probe did not count the samples: {found}")
    require(
        not any("queued" in warning for warning in sliced["warnings"]), f"the jobs were not held: {found}"
    )
    require(all(abs(ours / theirs - 1) <= 0.1 for ours, theirs in zip(speeds, alone, strict=True)), found)
    return f"samples/s: {found}"


def pass_and_norm_ms(log: str) -> tuple[float, float]:
    """From `reference_train time`: a forward and backward pass, and its batch norms' part."""
    whole = re.search(r"Average Forward-Backward: ([\d.]+) ms", log)
    if not whole:
        raise Failed("no pass was timed")
    return float(whole[1]), sum(map(float, re.findall(r"norm[_\d]*\t\w+: ([\d.]+) ms", log)))


def compare_precisions(times: dict[str, tuple[float, float]]) -> str:
    """The two 16-bit types move the same bytes, so a wide gap between them is a slow path."""
    found = ", ".join(
        f"{name} {whole:.1f} ms ({norm:.1f} in batch norm)" for name, (whole, norm) in times.items()
    )
    for part, what in enumerate(("pass", "batch norm")):
        if "bf16" in times:
            require(times["bf16"][part] <= 1.25 * times["fp16"][part], f"bf16 has a slow {what}: {found}")
    require(times["fp16"][0] <= 1.1 * times["fp32"][0], f"fp16 is slower than fp32: {found}")
    return found


class Checks:
    """Each check returns what it found, or raises Skipped or Failed."""

    def __init__(self, options: argparse.Namespace, folder: str) -> None:
        self.options = options
        self.folder = folder
        self.deadline = 0.0

    def run(self, *command: str) -> str:
        left = self.deadline - time.monotonic()
        require(left > 0, "no time was left")
        with subprocess.Popen(
            command,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                printed, errors = process.communicate(timeout=left)
            except subprocess.TimeoutExpired:
                raise Failed(f"{shlex.join(command)} did not end within {left:.0f} s") from None
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        tail = "\n".join(printed.splitlines()[-10:] + errors.splitlines()[-10:])
        require(process.returncode == 0, f"{shlex.join(command)} exited with {process.returncode}\n{tail}")
        return printed

    def training(self, model: str, batch_size: int, steps: int, rate: float = 1e-6) -> list[str]:
        """The default rate is so low that no run diverges, however long it is or small its batch."""
        sizes = [f"--model={model}", f"--batch_size={batch_size}", f"--steps={steps}"]
        sizes.append(f"--learning_rate={rate}")
        return [TRAINER, "train", *sizes, "--data=synthetic", f"--device={self.options.device}"]

    @cached_property
    def facts(self) -> dict[str, str]:
        return dict(line.split(": ", 1) for line in self.run(TRAINER, "info").splitlines())

    def need_gpu(self) -> None:
        if self.options.device == "cpu":
            raise Skipped("it needs a GPU")
        self.need_device()

    def need_device(self) -> None:
        if self.options.device == "gpu" and "gpu_error" in self.facts:
            raise Skipped(self.facts["gpu_error"])

    def conformance(self) -> str:
        self.need_gpu()
        return "; ".join(self.run(CONFORMANCE).splitlines())

    def sanitizer(self) -> str:
        """The own engine has all our kernels. NVIDIA's libraries expect some calls to fail."""
        self.need_gpu()
        flags = ["--tool", "memcheck", "--error-exitcode", "1", "--report-api-errors", "no"]
        return self.run(
            find_tool("compute-sanitizer"), *flags, CONFORMANCE, "fp32-own", "fp16-own"
        ).splitlines()[-1]

    def readings(self) -> str:
        self.need_gpu()
        query = [
            find_tool("nvidia-smi"),
            f"--query-gpu={','.join(SMI_FIELDS)}",
            "--format=csv,noheader,nounits",
        ]
        job = [HARNESS, "run", "--max-time", "25", "--", *self.training("ResNet18", 128, 10**6)]
        samples = []
        with ThreadPoolExecutor() as pool:
            running = pool.submit(self.run, *job)
            while not running.done():
                samples += self.run(*query).splitlines()
                time.sleep(0.3)
        return compare_readings(json.loads(running.result()), samples)

    def main_job(self) -> str:
        self.need_device()
        flags = ["--device", self.options.device, "--set", f"iters={self.options.steps}"]
        try:
            self.run(HARNESS, "prepare", "--offline", "fashion-mnist")
        except Failed:
            flags += ["--set", "dataset=null", "--set=--data=synthetic"]
        record = json.loads(
            self.run(HARNESS, "MobileNetV2", "benchmark_train", "dynamic_bs8_fp32_DP_N1C1", *flags)
        )
        require(record["device"]["type"] == self.options.device, f"it ran on {record['device']}")
        require(record["layers"], "the profiling run timed no layers")
        data = record["environment"]["settings"]["data"]
        return "; ".join(
            [f"{record['ips']} samples/s on {record['device']['name']}, {data} data", *record["warnings"]]
        )

    def ab(self) -> str:
        self.need_device()
        sides = (shlex.join(self.training(self.options.models[0], size, 10**6)) for size in (1, 16))
        result = json.loads(self.run(HARNESS, "ab", "--json", "--time", "10", *sides))
        found = f"batch 16 against 1: {result['verdict']}, {result['change_percent']}%"
        require(result["verdict"] == "faster", found)
        return found

    def ab_slices(self) -> str:
        """Slices against whole runs: the speeds must agree, and not only their ratio."""
        self.need_device()
        if self.torch_problem:
            raise Skipped(self.torch_problem)
        job = [
            self.options.torch_python,
            "-B",
            str(ROOT / "bench" / "torch_steps.py"),
            "--threads=1",
            "--unlogged",
        ]
        job += [f"--model={self.options.models[0]}", "--steps=1000000", f"--device={self.options.device}"]
        sides = [shlex.join([*job, f"--batch_size={size}"]) for size in (8, 64)]
        sliced = json.loads(self.run(HARNESS, "ab", "--json", "--slices", "--time", "8", *sides))
        alone = [
            json.loads(
                self.run(
                    HARNESS, "run", "--quiet", "--precision=3%", "--max-time=30", "--", *shlex.split(side)
                )
            )
            for side in sides
        ]
        return compare_slices(sliced, [record["steady"]["value"] for record in alone])

    def precisions(self, model: str) -> str:
        """The own engine shows whether our batch norm would do better than cuDNN's."""
        self.need_gpu()
        ways = {name: [f"--precision={name}"] for name in ("fp32", "fp16", "bf16")}
        ways["bf16 without cuDNN"] = ["--precision=bf16", "--engine=own"]
        has_bf16 = float(self.facts["compute_capability"]) >= 8
        timing = [TRAINER, "time", f"--model={model}", "--batch_size=128", "--iterations=10", "--device=gpu"]
        return compare_precisions(
            {
                name: pass_and_norm_ms(self.run(*timing, *flags))
                for name, flags in ways.items()
                if has_bf16 or "bf16" not in name
            }
        )

    def two_cards(self) -> str:
        self.need_gpu()
        cards = re.findall(r"^GPU \d", self.run(find_tool("nvidia-smi"), "-L"), re.M)
        if len(cards) < 2 or self.facts["mpi"].startswith("not "):
            raise Skipped("it needs two GPUs and MPI")
        launcher = [
            "env",
            "OMPI_ALLOW_RUN_AS_ROOT=1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
            find_tool("mpirun"),
        ]
        logs = (
            self.run(*self.training("LeNet", 16, 5, 0.01)),
            self.run(*launcher, "-np", "2", *self.training("LeNet", 8, 5, 0.01)),
        )
        alone, together = (float(re.findall(r" loss: ([^,]+),", log)[-1]) for log in logs)
        found = f"loss {together} from two ranks at batch 8, {alone} from one at 16"
        require(abs(together - alone) <= 2e-3 * alone, found)
        return found

    @cached_property
    def torch_problem(self) -> str | None:
        usable = "torch.cuda.is_available()" if self.options.device == "gpu" else "True"
        try:
            self.run(self.options.torch_python, "-c", f"import torch, yaml; assert {usable}")
        except (Failed, OSError):
            return (
                f"{self.options.torch_python} has no PyTorch and PyYAML for this device (see --torch-python)"
            )
        return None

    def speed(self, model: str, batch_size: int) -> str:
        """PyTorch gets the better of its two layouts, and a batch that is already on the device."""
        self.need_device()
        steps = self.options.steps if batch_size < 128 else self.options.steps // 3 + 1
        log = self.run(*self.training(model, batch_size, steps))
        ours = batch_size / step_seconds(log)
        found = "; ".join(
            [f"{ours:.1f} samples/s", *re.findall(r"^warning: (?!the data is)(.+)$", log, re.M)]
        )
        if self.torch_problem:
            raise Skipped(f"{found}; {self.torch_problem}")
        peer = [self.options.torch_python, "-B", str(ROOT / "bench" / "torch_steps.py"), f"--model={model}"]
        peer += [f"--batch_size={batch_size}", f"--steps={steps}", f"--device={self.options.device}"]
        peer.append(f"--threads={len(os.sched_getaffinity(0))}")
        theirs = max(
            batch_size / step_seconds(self.run(*peer, *layout)) for layout in ([], ["--channels-last"])
        )
        found = f"{ours / theirs:.2f}x eager PyTorch's {theirs:.1f}: {found}"
        target = TARGETS[batch_size] if self.options.device == "gpu" else 0
        require(ours / theirs >= target, f"{found}; the target is {target}x")
        return found


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="CHECK", help="run the checks whose names start like this")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu", help="cpu rehearses what it can")
    parser.add_argument("--models", type=lambda text: text.split(","), default="MobileNetV2,ResNet50")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--torch-python", default=os.environ.get("TORCH_PYTHON", shutil.which("python3")))
    return parser.parse_args()


def list_checks(checks: Checks) -> list[tuple[str, int, Callable[[], str]]]:
    """With the seconds that each may take. The slowest to finish is last, where it can only cost itself."""
    speeds = [
        (f"speed {model} {size}", 90, partial(checks.speed, model, size))
        for model in checks.options.models
        for size in TARGETS
    ]
    return [
        ("conformance", 120, checks.conformance),
        ("main job", 90, checks.main_job),
        ("nvml", 45, checks.readings),
        ("ab", 60, checks.ab),
        *speeds,
        *((f"precisions {model}", 60, partial(checks.precisions, model)) for model in checks.options.models),
        ("two cards", 45, checks.two_cards),
        ("ab slices", 180, checks.ab_slices),
        ("compute-sanitizer", 240, checks.sanitizer),
    ]


def main() -> int:
    options = read_arguments()
    end = time.monotonic() + TOTAL_SECONDS
    verdicts = []
    with tempfile.TemporaryDirectory() as folder:
        checks = Checks(options, folder)
        for name, seconds, check in list_checks(checks):
            if options.only and not name.startswith(tuple(options.only)):
                continue
            start = time.monotonic()
            checks.deadline = min(start + seconds, end)
            try:
                verdict, found = "passed", check()
            except Skipped as reason:
                verdict, found = "skipped", str(reason)
            except (Failed, OSError, ValueError, LookupError) as problem:
                verdict, found = "failed", str(problem)
            verdicts.append(verdict)
            print(f"{verdict:8}{name:24}{time.monotonic() - start:4.0f} s  {found}", flush=True)
    print(", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in ("passed", "failed", "skipped")))
    return 1 if "failed" in verdicts or "passed" not in verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
