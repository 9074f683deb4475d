"""Whose work is on a GPU, and so whether a run is a GPU's, over the stand-in for NVML."""

import os
import shutil
import subprocess

import pytest

from support.jobs import run_job
from support.programs import BUILD

# Ids past the kernel's limit, as the host's are to a container.
UNKNOWN, ANOTHER = 5_000_001, 5_000_002
LOCAL_STRANGER = os.getpid()
SHARED = "another process was using a GPU of this run; choose a free one with --gpus"
DRIVER_LOADED = "load('libcuda.so.1'); wait_for('gpu1.seen'); await_looks(2)"

HELPERS = """
import mmap
ME = os.getpid()

def load(name):
    global mapped
    with open(name, "w+b") as file:
        file.truncate(1)
        mapped = mmap.mmap(file.fileno(), 1, prot=mmap.PROT_READ)

def await_looks(count):
    for _ in range(count):
        os.remove("gpu1.seen")
        wait_for("gpu1.seen")

def on_card(processes, name="gpu1.pid"):
    with open("listing", "w") as file:
        file.writelines(f"{pid} {size:.0f}\\n" if size else f"{pid}\\n" for pid, size in processes.items())
    os.rename("listing", name)
    await_looks(2)

def train():
    steps(30)
    await_looks(3)
"""


def watched(body, **env):
    return run_job(HELPERS + body, env={"LD_LIBRARY_PATH": BUILD / "fake-nvml", **env})


@pytest.mark.parametrize(
    "body",
    [
        f"on_card({{{UNKNOWN}: 1e9}}); train()",
        f"train(); on_card({{{UNKNOWN}: 1e9}})",
        f"{DRIVER_LOADED}; on_card({{{LOCAL_STRANGER}: 1e9}}); train()",
        f"on_card({{{LOCAL_STRANGER}: 1e9}}); {DRIVER_LOADED}; on_card({{}}); train()",
    ],
    ids=["before training", "after it", "listed after the card got busy", "gone while it still is"],
)
def test_a_stranger_does_not_make_a_cpu_run_a_gpu_run(body):
    record = watched(body, CUDA_VISIBLE_DEVICES="1")
    assert record["device"]["type"] == "cpu" and "gpu" not in record["resources"]


def test_a_busy_card_is_the_runs_where_the_driver_never_lists_a_process():
    record = watched(f"{DRIVER_LOADED}; train()", CUDA_VISIBLE_DEVICES="1")
    assert record["device"] == {"type": "gpu", "name": "Stand-in 1", "count": 1}


@pytest.mark.parametrize(
    ("setup", "own", "stranger"),
    [
        ("pass", "ME", LOCAL_STRANGER),
        ("load('libcuda.so.1')", UNKNOWN, ANOTHER),
        ("load('docker')", LOCAL_STRANGER, ANOTHER),
    ],
    ids=["plainly", "in a container", "through docker"],
)
def test_a_late_stranger_is_warned_of_and_its_memory_left_out(setup, own, stranger):
    record = watched(f"{setup}; on_card({{{own}: 1e9}}); train(); on_card({{{own}: 1.5e9, {stranger}: 4e9}})")
    assert record["resources"]["gpu"]["peak_memory_bytes"] == 1.5e9 and SHARED in record["warnings"]


@pytest.mark.parametrize(
    "body",
    [
        f"load('libcuda.so.1'); on_card({{{UNKNOWN}: 1e9}}); train(); on_card({{{ANOTHER}: 3e9}})",
        f"load('libcuda.so.1'); on_card({{{UNKNOWN}: 1e9, {ANOTHER}: 2e9}}); train()",
    ],
    ids=["launched anew", "two ranks"],
)
def test_a_jobs_own_processes_are_no_strangers(body):
    record = watched(body)
    assert record["resources"]["gpu"]["peak_memory_bytes"] == 3e9 and SHARED not in record["warnings"]


def test_a_client_of_mps_is_the_runs_and_the_server_is_no_stranger():
    os.symlink(shutil.which("sleep"), "nvidia-cuda-mps-server")
    with subprocess.Popen(["sleep", "300"], executable="./nvidia-cuda-mps-server") as server:
        try:
            record = watched(f"on_card({{ME: 3e9}}, 'gpu1.mps'); on_card({{{server.pid}: 1e8}}); train()")
        finally:
            server.kill()
    assert record["resources"]["gpu"]["peak_memory_bytes"] == 3e9 and SHARED not in record["warnings"]


def test_a_shared_cards_memory_is_unknown_where_the_driver_gives_only_the_total():
    record = watched(f"on_card({{ME: None, {LOCAL_STRANGER}: None}}); train()")
    assert record["resources"]["gpu"]["peak_memory_bytes"] is None


def test_a_run_on_a_mig_instance_is_that_instances():
    record = watched("on_card({ME: 1e9}); train()", STAND_IN_MIG="on")
    gpu = record["resources"]["gpu"]
    assert record["device"] == {"type": "gpu", "name": "Stand-in 1 MIG 3g.4gb", "count": 1}
    assert (gpu["uuids"], gpu["peak_memory_bytes"]) == (["MIG-3"], 1e9)
    assert (gpu["utilization_percent"], gpu["energy_joules"]) == (None, None)
    assert SHARED not in record["warnings"]


def test_the_device_is_unknown_where_nvml_cannot_tell():
    assert watched("steps(30); time.sleep(2)", STAND_IN_MIG="closed")["device"]["type"] is None
    body = f"load('libcuda.so.1'); train(); on_card({{{UNKNOWN}: 1e9}})"
    assert watched(body, STAND_IN_MIG="on")["device"]["type"] is None
