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


def stand_ins(**scripts):
    """Shell scripts, and the variable that puts them first on the path."""
    Path("bin").mkdir(exist_ok=True)
    for name, body in scripts.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{body}\n")
        Path("bin", name).chmod(0o755)
    return {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"}


@pytest.mark.parametrize(
    ("test_only", "flags", "asked"),
    [
        ("true", ["--launcher-args", "-p gpu"], ["--gres=gpu:2"]),
        ('case "$*" in *gres*) false; esac', [], []),
        ("false", [], ["--gres=gpu:2"]),
        ("true", ["--device", "cpu"], []),
        ("true", ["--device", "gpu", "--launcher-args=--gpus=2"], ["--gpus=2"]),
        ("true", ["--launcher-args=--gres=gpu:a100:2"], ["--gres=gpu:a100:2"]),
        ("true", ["--launcher-args=--gres=nvme:1"], ["--gpus-per-node=2", "--gres=nvme:1"]),
    ],
)
def test_slurm_is_asked_for_gpus_once_and_wherever_it_has_some(test_only, flags, asked):
    words = planned("N1C2", "--launcher", "slurm", *flags, env=stand_ins(srun=test_only))
    assert [word for word in words if word.startswith(("--gres", "--gpus"))] == asked


@pytest.mark.parametrize(
    ("command", "offered", "default", "version", "types"),
    [
        (["./train"], "pmi2 pmix", "none", "Open MPI", ["--mpi=pmix"]),
        (["./train"], "pmi2 pmix", "(null)", "HYDRA build details", ["--mpi=pmi2"]),
        (["./train"], "pmi2", "none", "Open MPI", []),
        (["./train"], "pmix cray_shasta", "cray_shasta", "Open MPI", []),
        (["python3", "train.py"], "pmix", "none", "Open MPI", []),
        (["./train.py"], "pmix", "none", "Open MPI", []),
    ],
)
def test_slurm_gets_an_mpi_type_only_where_one_is_needed_and_offered(
    command, offered, default, version, types
):
    path = stand_ins(
        srun=f"echo {offered}", scontrol=f"echo; echo 'MpiDefault     = {default}'", mpirun=f"echo {version}"
    )
    words = planned("N1C2", "--launcher", "slurm", command=command, env=path)
    assert [word for word in words if word.startswith("--mpi")] == types


@pytest.mark.parametrize(
    ("slurm_gives", "devices", "flags", "seen"),
    [
        ("0,1,2,3,4,5,6,7", "N1C1", [], "0"),
        ("4,5,6,7", "N1C2", [], "4,5"),
        ("0,1,2,3", "N1C1", ["--gpus", "2,3"], "2"),
        ("0,1,2,3", "N1C1", ["--device", "cpu"], ""),
        ("0,1", "N1C1", ["--gpus", "2"], None),
    ],
)
def test_a_slurm_task_sees_only_the_runs_gpus(slurm_gives, devices, flags, seen):
    env = stand_in_srun(0, f"export CUDA_VISIBLE_DEVICES={slurm_gives}") | {"SLURM_JOB_NODELIST": "n1"}
    command = job("open('seen', 'w').write(os.environ['CUDA_VISIBLE_DEVICES']); steps(30)")
    arguments = two_ranks(devices, "--launcher", "slurm", *flags)
    done = harness(*arguments, "--", *command, env=env, code=int(seen is None))
    if seen is None:
        assert "Slurm allows only 0,1" in done.stderr and not Path("seen").exists()
    else:
        assert Path("seen").read_text() == seen


def test_mpich_gets_its_own_flags():
    path = stand_ins(mpirun="echo 'HYDRA build details:'")
    words = planned("N2C4", "--launcher", "mpirun", "--hosts", "a,b,c", env=path)
    assert words[words.index("mpirun") : words.index("sh")] == ["mpirun", "-np", "4", "-hosts", "a:2,b:2"]


@pytest.mark.parametrize(("launcher", "package"), [("mpirun", "openmpi-bin"), ("slurm", "slurm-client")])
def test_a_missing_launcher_names_its_packages(launcher, package):
    arguments = two_ranks("N1C2", "--launcher", launcher)
    assert package in harness(*arguments, "--", *job(""), env={"PATH": "/nowhere"}, code=2).stderr


def test_an_unknown_launcher_gets_the_nearest():
    assert "did you mean 'slurm'?" in harness("run", "--launcher", "slrum", "--", "true", code=2).stderr


def stand_in_srun(queue_seconds, in_task=":"):
    start_task = 'while [ "$1" != sh ]; do shift; done; exec "$@"'
    return stand_ins(srun=f'[ "$1" = --test-only ] && exit\nsleep {queue_seconds}; {in_task}; {start_task}')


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
