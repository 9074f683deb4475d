"""Running the real jobs of jobs/, and holding a record against a job's own clock and count."""

import json
import os
import re
from pathlib import Path

import pytest

from support.jobs import train_log
from support.programs import SANITIZED, harness, json_lines, run

JOBS = Path(__file__).parent / "jobs"
# Bytecode is kept, since compiling PyTorch anew would take each job many seconds.
QUIET = {"PYTHONDONTWRITEBYTECODE": "", "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}


def python_with(variable):
    """The interpreter that a make rule has put in this variable."""
    if SANITIZED:
        pytest.skip("the PyTorch jobs do not run again under the sanitizers")
    if not os.environ.get(variable):
        pytest.skip(f"${variable} names no Python with the framework; `make test-probe` installs one")
    return os.environ[variable]


def torch_version(python):
    """Its first two numbers, without the seconds that an import takes."""
    ask = "from importlib.metadata import version; print(version('torch'))"
    return tuple(map(int, run(python, "-c", ask).stdout.split(".")[:2]))


def record_of(*command, flags=(), code=0, env=None, **options):
    done = harness("run", "--quiet", *flags, "--", *command, code=code, env=QUIET | (env or {}), **options)
    (record,) = json_lines(done.stdout)
    return record


def truth_of(name, folder="."):
    return json.loads(Path(folder, f"truth.{name}.json").read_text())


def two_ranks(python, *arguments, count=2):
    """torchrun as a user types it, on a free port."""
    meeting = ["--rdzv_backend=c10d", "--rdzv_endpoint=127.0.0.1:0", "--local_addr=127.0.0.1"]
    return [python, "-m", "torch.distributed.run", f"--nproc_per_node={count}", *meeting, *arguments]


def check_agreement(record, unit="samples"):
    """Over the steps after the record's warm-up, and never the first, whose start the job does not know."""
    steady, truth = record["steady"], truth_of(0)
    assert (steady["source"], steady["unit"], steady["count"]) == ("probe", f"{unit}/s", len(truth))
    start = max(steady["warmup"], 1)
    steps = truth[start:]
    # A step is over when the last rank has finished it.
    ranks = [truth_of(rank) for rank in range(steady["cards"] or 1) if Path(f"truth.{rank}.json").exists()]
    began, ended = (max(rank[index]["time"] for rank in ranks) for index in (start - 1, -1))
    seconds = ended - began - sum(step["evaluation"] for step in steps)
    speed = sum(step[unit] for step in steps) / seconds
    print(f"counted {steady['value']:.2f} {unit}/s, true {speed:.2f}: {steady['value'] / speed - 1:+.2%}")
    assert steady["value"] == pytest.approx(speed, rel=0.02)
    assert steady["steps_per_second"] == pytest.approx(len(steps) / seconds, rel=0.02)

    counted = truth[steady["warmup"] :]
    for work in ("samples", "tokens"):
        mean = sum(step[work] for step in counted) / len(counted)
        assert record["work"][f"{work}_per_step"] == (pytest.approx(mean, abs=1e-4) if mean else None)
    assert sum(record["time"].values()) == pytest.approx(record["resources"]["wall_seconds"])


def with_and_without(*command, code=0):
    """The probed run's record, and for each of the two runs its output and its losses."""
    seen = []
    for flag in ("--no-probe", "--probe"):
        record = record_of(*command, flags=[flag], code=code if flag == "--probe" else None)
        seen.append((train_log(record).read_text(), [step["loss"] for step in truth_of(0)]))
    return record, *seen


def check_compiled(python, way):
    record, plain, probed = with_and_without(python, JOBS / "compiled.py", way)
    check_agreement(record)
    assert probed[1] == plain[1]
    before, after = (re.search(r"(graphs.*) breaks (\d+)", output) for output, _ in (plain, probed))
    assert after[1] == before[1] and int(after[2]) <= int(before[2])
