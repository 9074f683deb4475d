"""`make test-frameworks`: the probe on the libraries above PyTorch, on its rarer ways, and on Paddle."""

from pathlib import Path

import pytest

from probe.real_jobs import (
    JOBS,
    check_agreement,
    check_compiled,
    python_with,
    record_of,
    two_ranks,
    with_and_without,
)
from support.programs import require_tool
from support.servers import reserved_port


@pytest.fixture
def python():
    return python_with("FRAMEWORKS_PYTHON")


def test_the_transformers_trainer(python):
    record = record_of(python, JOBS / "hugging_face.py", "bf16")
    check_agreement(record, "tokens")
    assert record["device"]["precision"] == "bf16"
    assert {"torch", "transformers", "accelerate"} <= record["environment"]["packages"].keys()


@pytest.mark.parametrize(
    "arguments", [["rich"], ["tqdm"], ["tqdm", "ddp"], ["tqdm", "ddp_spawn"]], ids=" ".join
)
def test_lightning(python, arguments):
    check_agreement(record_of(python, JOBS / "lightning_trainer.py", *arguments))


@pytest.mark.parametrize("data", ["map", "stream"])
def test_accelerate_under_mpirun(python, data):
    require_tool("mpirun")
    with reserved_port() as port:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    flags = ["--spec", "dynamic_bs8_fp32_DP_N1C2", "--launcher", "mpirun"]
    check_agreement(record_of(python, JOBS / "accelerated.py", data, flags=flags, env=meeting))


def test_accelerates_own_launcher(python):
    with reserved_port() as port:
        launch = ["launch", "--multi_gpu", "--num_processes=2", f"--main_process_port={port}"]
    record = record_of(Path(python).with_name("accelerate"), *launch, JOBS / "accelerated.py", "map")
    check_agreement(record)
    assert len(record["ranks"]) == 2


@pytest.mark.parametrize(
    "way",
    [
        "ddp_on_equal_data",
        "by_hand",
        "by_hand_on_equal_data",
        "fsdp1",
        "tensor",
        "tensor_by_hand",
        "pipeline",
        "pipeline_by_hand",
    ],
)
def test_ranks(python, way):
    check_agreement(record_of(*two_ranks(python, JOBS / "ranks.py", way)))


def test_tensor_parallelism_within_fsdp(python):
    check_agreement(record_of(*two_ranks(python, JOBS / "ranks.py", "tensor_and_fsdp", count=4)))


@pytest.mark.parametrize("way", ["model", "own_optimiser", "loss", "step"])
def test_compiled(python, way):
    check_compiled(python, way)


@pytest.mark.parametrize("way", ["dynamic", "static", "scaler"])
def test_paddle(way):
    record, plain, probed = with_and_without(python_with("PYTHON_WITH_PADDLE"), JOBS / "paddle_loop.py", way)
    check_agreement(record)
    assert probed[1] == plain[1]
    assert record["environment"]["framework"].startswith("paddle 3.")
