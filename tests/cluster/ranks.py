"""What the launchers' tests share: a job of several ranks, and what must hold under any launcher."""

import signal
from pathlib import Path

import pytest

from support.jobs import is_alive, job, start
from support.programs import harness, json_lines, wait_until

RANK = """
rank = int(os.getenv("OMPI_COMM_WORLD_RANK") or os.getenv("PMI_RANK") or os.environ["SLURM_PROCID"])
sys.stdout = open(1, "w", buffering=1, closefd=False)
note_pid(f"rank{rank}")
"""


def two_ranks(devices, *flags):
    return ["run", "--spec", f"dynamic_bs8_fp32_DP_{devices}", *flags]


def check_total(arguments, printing, **options):
    # Few enough lines for one read of mpirun's, which may otherwise cut a line with another rank's.
    body = RANK + f"if rank in {printing}:\n    steps(20)\nwait_for('rank0.pid'); wait_for('rank1.pid')"
    (record,) = json_lines(harness(*arguments, "--", *job(body), **options).stdout)
    assert record["readings"]["count"] == 20 * len(printing)
    assert record["ips"] == pytest.approx(200)
    assert record["device"]["count"] == 2
    return record


def check_dead_rank(arguments, **options):
    body = RANK + "steps(20); wait_for('rank0.pid'); os.kill(os.getpid(), 9) if rank else time.sleep(300)"
    done = harness(*arguments, "--", *job(body), code=1, **options)
    (record,) = json_lines(done.stdout)
    assert (record["ips"], record["failure"]["rank"]) == (0, 1)
    assert "rank 1" in done.stderr
    assert not is_alive("rank0")
    return record


def check_ending(arguments, ending, **options):
    """`ending` is a signal for the harness, or None for a time limit."""
    limit = [] if ending else ["--timeout", "12"]
    # It goes on training, since a job that hangs until its limit is stalled.
    body = RANK + "for number in range(1, 3000):\n    step(number, 100.0); time.sleep(0.1)"
    running = start(*arguments, *limit, "--", *job(body), **options)
    wait_until(lambda: Path("rank0.pid").exists() and Path("rank1.pid").exists())
    if ending:
        running.send_signal(ending)
    output = running.communicate(timeout=90)[0]
    if ending != signal.SIGKILL:
        assert json_lines(output)[0]["stop_reason"] == ("interrupted" if ending else "time_limit")
    wait_until(lambda: not is_alive("rank0") and not is_alive("rank1"), 20)
