"""Profiling beside a job's own profiler, compiled, on ranks and in Paddle (`make test-frameworks`)."""

import json
from pathlib import Path

import pytest

from live.test_pytorch_profiles import FLOPS, JOB, why
from probe.real_jobs import QUIET, python_with, record_of, two_ranks
from support.programs import harness, json_lines


@pytest.fixture
def python():
    return python_with("FRAMEWORKS_PYTHON")


def profiled(*command):
    return record_of(*command, flags=["--profile"])


@pytest.mark.parametrize("start", [1, 30], ids=["from the start", "while ours runs"])
def test_the_jobs_own_profiler_comes_first(python, start):
    record = profiled(python, JOB, "--steps", 50, "--own-profiler", start)
    log = Path(f"benchmark_log/profiling_log/{record['name']}_profiling").read_text()
    assert f"own profiler saw {51 - start} products" in log
    assert any("runs a profiler of its own" in text for text in record["warnings"])
    assert "pace (torch_job.py:37)" in [function["name"] for function in why(record["run_id"])["functions"]]


def test_a_compiled_job_has_the_same_flops(python):
    assert profiled(python, JOB, "--steps", 600, "--compiles")["efficiency"]["flops_per_step"] == FLOPS


def test_an_operator_without_a_formula_makes_the_flops_unknown(python):
    record = profiled(python, JOB, "--steps", 60, "--recurrent")
    assert record["efficiency"]["flops_per_step"] is None and record["profile"]
    assert any("no formula for aten.mkldnn_rnn_layer" in text for text in record["warnings"])


def test_ranks_add_up_and_each_leaves_a_trace(python):
    record = profiled(*two_ranks(python, JOB, "--steps", 80))
    efficiency = record["efficiency"]
    assert efficiency["flops_per_step"] == 2 * FLOPS
    assert efficiency["tflops_per_card"] == pytest.approx(FLOPS * record["steady"]["steps_per_second"] / 1e12)
    traces = Path(f"benchmark_log/profiling_log/{record['name']}_traces")
    assert sorted(path.name for path in traces.iterdir()) == ["rank0.json.gz", "rank1.json.gz"]


@pytest.mark.parametrize("option", [None, "timer_only=True", "timer_only=False"])
def test_a_paddle_profiling_run_gives_operators(option):
    command = [python_with("PYTHON_WITH_PADDLE"), str(JOB.with_name("paddle_job.py"))]
    config = {"name": "linear", "command": command, "matrix": {"batch_size": 8}}
    if option:
        config["profile"] = [*command, f"--profiler_options={option}"]
    Path("linear.yaml").write_text(json.dumps(config))
    (record,) = json_lines(harness("linear.yaml", "benchmark_train", "--profile", env=QUIET).stdout)
    assert any("matmul" in operator["name"] for operator in why(record["run_id"])["operators"])
    assert not any("profil" in text for text in record["warnings"])
