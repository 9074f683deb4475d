"""`doctor` on stand-in GPU libraries and programs, and the same remedies as hints for a failed run."""

import os
import shutil
from pathlib import Path

import pytest

from support.programs import BUILD, HARNESS, TRAINER, harness, json_lines, run

OLD_DRIVER = "CUDA driver version is insufficient for CUDA runtime version"


def script(name, text):
    Path("bin", name).write_text(f"#!/bin/sh\n{text}\n")
    Path("bin", name).chmod(0o755)


@pytest.fixture
def doctor(tmp_path):
    """Runs a copy of the harness where the only programs and NVIDIA libraries are the test's."""
    for folder in ("bin", "lib", "cuda/include"):
        os.makedirs(folder)
    shutil.copy(HARNESS, "bin")
    for name in ("libnvidia-ml.so.1", "libcudart.so.13", "libcudnn.so.9"):
        Path("lib", name).symlink_to(BUILD / "cuda_stack.so")
    versions = {"MAJOR": 9, "MINOR": 19, "PATCHLEVEL": 0}
    Path("cuda/include/cudnn_version.h").write_text(
        "".join(f"#define CUDNN_{k} {v}\n" for k, v in versions.items())
    )

    def examine(code=0, as_json=True, **stand_in):
        env = {"PATH": tmp_path / "bin", "LD_LIBRARY_PATH": tmp_path / "lib", "CUDA_HOME": tmp_path / "cuda"}
        env |= {f"STAND_IN_{name.upper()}": value for name, value in stand_in.items()}
        printed = run("bin/benchmark_train", "doctor", *["--json"] * as_json, env=env, code=code).stdout
        return {line["name"]: line for line in json_lines(printed)} if as_json else printed

    return examine


def test_a_healthy_machine(doctor):
    script("mpirun", "echo 'mpirun (Open MPI) 4.1.4'; echo; echo Report bugs")
    found = doctor()
    assert found["driver"]["value"] == "580.65, for CUDA up to 13.0"
    assert found["gpu_0"]["value"] == "Stand-in, compute capability 9.0"
    assert found["cuda_runtime"]["value"].startswith("13.0, ") and found["cudnn"]["value"].startswith(
        "9.19.2, "
    )
    assert found["mpirun"]["value"] == "mpirun (Open MPI) 4.1.4" and "free for" in found["log_disk"]["value"]
    unwell = {name for name, line in found.items() if line["status"] != "ok" and not name.endswith("_disk")}
    assert unwell == {"slurm", "reference_train"}


def test_no_gpu_is_explained_but_is_no_fault(doctor):
    printed = doctor(as_json=False, cards=0, cuda_error=OLD_DRIVER)
    assert printed.count("No NVIDIA GPU can be used") == 1 and "--device cpu" in printed
    assert "older" not in printed


@pytest.mark.parametrize(
    ("stand_in", "name", "problem"),
    [
        ({"cuda_error": OLD_DRIVER}, "cuda_devices", "driver is older"),
        ({"cuda_error": "no CUDA-capable device is detected"}, "cuda_devices", "No NVIDIA GPU"),
        ({"nvml_error": "Driver/library version mismatch"}, "driver", "kernel module"),
        ({"cudnn": 8907}, "cudnn_header", "differs from the header"),
        ({"cudnn": 91800}, "cudnn_header", "differs from the header"),
        ({"capability": 70, "runtime": 12040}, "gpu_0", "too old"),
    ],
)
def test_each_fault_has_its_remedy(doctor, stand_in, name, problem):
    faults = [line for line in doctor(code=1, **stand_in).values() if line["status"] == "problem"]
    assert [line["name"] for line in faults] == [name]
    assert problem in faults[0]["problem"] and faults[0]["advice"]


def test_a_newer_minor_cudnn_and_the_least_card_are_fine(doctor):
    found = doctor(cudnn=92000, capability=75)
    assert found["cudnn_header"]["status"] == found["gpu_0"]["status"] == "ok"


def test_a_runtime_that_is_missing_or_where_the_loader_does_not_look(doctor):
    os.remove("lib/libcudart.so.13")
    for ending in ("", ".13", ".12", ".11.0"):
        Path(f"lib/libcudart.so{ending}").write_text("The loader stops here, short of this machine's own.")
    missing = doctor()["cuda_runtime"]
    assert (missing["status"], missing["value"]) == ("warning", "not found")
    assert "libcudart" in missing["problem"]

    os.mkdir("cuda/lib64")
    shutil.copy(BUILD / "cuda_stack.so", "cuda/lib64/libcudart.so")
    hidden = doctor()["cuda_runtime"]
    assert "cuda/lib64" in hidden["value"] and "LD_LIBRARY_PATH" in hidden["advice"]


def test_the_trainers_faults_and_a_launcher_that_fails(doctor):
    lines = "vector_units: sse2, avx2\nblas_kernel: Prescott\n"
    lines += "gpu_error: libcudart.so.13: cannot open shared object file"
    script("reference_train", f"echo '{lines}'")
    script("srun", "echo 'fatal: no configuration' >&2; exit 1")
    found = doctor()
    assert "OPENBLAS_CORETYPE" in found["blas_kernel"]["advice"]
    assert "libcudart" in found["gpu_error"]["problem"]
    assert found["slurm"]["status"] == "warning" and "no configuration" in found["slurm"]["value"]


def test_the_real_trainer_tells_its_blas_and_vector_units(doctor):
    script("reference_train", f"unset LD_LIBRARY_PATH; exec {TRAINER} info")
    found = doctor()
    assert "OpenBLAS" in found["blas"]["value"] and found["blas_kernel"]["value"]
    assert set(found["vector_units"]["value"].split(", ")) <= set(Path("/proc/cpuinfo").read_text().split())


def hint_for(log):
    Path("log").write_text(log)
    done = harness("run", "--name", "job", "--", "sh", "-c", "cat log; exit 1", code=1)
    hint = json_lines(done.stdout)[0]["failure"].get("hint")
    assert not hint or hint.split(".")[0] in done.stderr
    return hint


@pytest.mark.parametrize(
    ("log", "problem"),
    [
        (
            "Check failed: error == cudaSuccess (100 vs. 0)  no CUDA-capable device is detected",
            "No NVIDIA",
        ),
        (
            "The NVIDIA driver on your system is too old (found version 12040).\nNo CUDA GPUs are available",
            "driver is older",
        ),
        ("ImportError: libcudart.so.11.0: cannot open shared object file: No such file", "libcudart"),
        (
            "Loaded runtime CuDNN library: 8.0.5 but source was compiled with: 8.1.0." + "\nmore" * 200_000,
            "header",
        ),
        ("status == CUDNN_STATUS_SUCCESS (6 vs. 0)  CUDNN_STATUS_ARCH_MISMATCH\n    @ 0x7fca", "too old"),
        ("AssertionError: path ./dataset/ILSVRC2012/train_list.txt does not exist.", "training data"),
        ("FileNotFoundError: [Errno 2] No such file or directory: './data/train'", "training data"),
    ],
    ids=["no device", "old driver", "libcudart", "cudnn", "old card", "Paddle's data", "PyTorch's data"],
)
def test_a_failed_run_gets_the_same_remedy(log, problem):
    assert problem in hint_for(log + "\n")


def test_an_early_warning_is_not_blamed_for_a_late_failure():
    steps = "".join(
        f"[Train][Epoch 1/1][Iter: {n}/99] loss: 1.0, ips: 80.0 samples/s\n" for n in range(1, 99)
    )
    assert hint_for(f"libcudart.so.12: cannot open shared object file\n{steps}KeyError: 'label'\n") is None


def test_a_user_can_add_a_remedy(monkeypatch):
    os.makedirs("site/remedies")
    Path("site/remedies/nfs.yaml").write_text(
        "problem: NFS is away.\nadvice: Remount.\nmessages: stale*handle"
    )
    monkeypatch.setenv("BENCHMARK_TRAIN_PATH", "site")
    assert hint_for("OSError: Stale file handle\n") == "NFS is away. Remount."


def test_parse_gives_the_hint_too():
    Path("log").write_text(f"error: {OLD_DRIVER}\n")
    assert "driver is older" in json_lines(harness("parse", "log", code=1).stdout)[0]["failure"]["hint"]
