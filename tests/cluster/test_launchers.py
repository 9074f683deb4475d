"""The commands that launchers make, and local runs under a real Open MPI."""

import json
import os
import shlex
import signal
from pathlib import Path

import pytest

from cluster.ranks import check_dead_rank, check_ending, check_total, two_ranks
from support.jobs import job, start
from support.programs import harness, json_lines, require_tool, wait_until


def planned(devices, *flags, command=("python3", "-u", "train.py", "a b"), **options):
    done = harness(*two_ranks(devices, "--dry-run", *flags), "--", *command, **options)
    return shlex.split(done.stdout.strip().splitlines()[-1])


def test_torchrun_is_a_module_of_the_commands_own_python():
    words = planned("N1C4", "--launcher", "torchrun")
    assert "python3 -u -m torch.distributed.run --nnodes=1 --nproc_per_node=4 " in " ".join(words)
    assert words[-2:] == ["train.py", "a b"]


def test_several_machines_get_one_torchrun_each():
    words = planned("N2C8", "--launcher", "torchrun", "--hosts", "a,b,c")
    assert words[words.index("--host") + 1] == "a:1,b:1"
    assert {"mpirun", "--nnodes=2", "--nproc_per_node=4", "--rdzv_endpoint=a:29500"} <= set(words)


def test_paddles_launcher_is_told_of_the_other_machines():
    words = planned("N2C4", "--launcher", "paddle", env={"SLURM_JOB_NODELIST": "n[1-3]"})
    assert {"srun", "--nodelist=n1,n2", "--ntasks=2", "PADDLE_NNODES=2", "PADDLE_MASTER=n1:29500"} <= set(
        words
    )


def test_slurm_outside_an_allocation_asks_for_whole_nodes_with_gpus():
    words = planned("N4C32", "--launcher", "slurm", "--device", "gpu", "--launcher-args", "-p 'big one'")
    assert {"--nodes=4", "--ntasks=32", "--exclusive", "--gres=gpu:8", "big one"} <= set(words)


def test_an_unknown_launcher_gets_the_nearest():
    assert "did you mean 'slurm'?" in harness("run", "--launcher", "slrum", "--", "true", code=2).stderr


def stand_in_srun(queue_seconds):
    """The variable that puts it first on the path."""
    stand_in = Path("bin/srun")
    stand_in.parent.mkdir()
    stand_in.write_text(
        f'#!/bin/sh\nsleep {queue_seconds}\nwhile [ "$1" != sh ]; do shift; done\nexec "$@"\n'
    )
    stand_in.chmod(0o755)
    return {"PATH": f"{stand_in.parent.resolve()}:{os.environ['PATH']}"}


def test_long_records_of_parallel_runs_stay_whole():
    command = [*job("steps(30)"), "{batch_size}", "x" * 100_000]
    Path("sweep.yaml").write_text(json.dumps({"command": command, "matrix": {"batch_size": [1, 2, 3]}}))
    flags = ["--launcher", "slurm", "--parallel", "3", "--quiet"]
    running = start("sweep.yaml", "benchmark_train", *flags, env=os.environ | stand_in_srun(0))
    # Nobody reads the pipe yet, so all three come to wait at it.
    wait_until(lambda: len(list(Path("benchmark_log").glob("index/*_speed"))) == 3)
    assert sorted(record["batch_size"] for record in json_lines(running.communicate(timeout=60)[0])) == [
        1,
        2,
        3,
    ]


def test_the_queue_counts_against_no_limit_and_the_node_is_the_machine():
    flags = ["--launcher", "slurm", "--timeout", "3.5", "--stall-timeout", "3.5"]
    path = stand_in_srun(4)
    (record,) = json_lines(harness("run", *flags, "--", *job("steps(30)"), "$(touch x)", env=path).stdout)
    assert (record["stop_reason"], record["launcher"]) == ("finished", "slurm")
    assert record["resources"]["queue_seconds"] >= 3.9
    assert "peak_memory_bytes" not in record["resources"]
    assert record["environment"]["host"] == os.uname().nodename
    assert not Path("x").exists()


@pytest.fixture
def local_mpi():
    require_tool("mpirun")
    return two_ranks("N1C2", "--launcher", "mpirun")


@pytest.mark.parametrize("printing", [[0], [0, 1]])
def test_the_total_is_right_whoever_prints(local_mpi, printing):
    check_total(local_mpi, printing)


def test_a_dead_rank_is_named(local_mpi):
    assert check_dead_rank(local_mpi)["failure"]["cause"] == "killed"


def test_ctrl_c_ends_every_rank(local_mpi):
    check_ending(local_mpi, signal.SIGINT)
