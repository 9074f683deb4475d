"""Profiles of a real PyTorch job. frameworks.py has the slower cases."""

import shlex
from pathlib import Path

import pytest

from probe.real_jobs import QUIET, python_with, record_of
from support.programs import harness, json_lines

JOB = Path(__file__).with_name("torch_job.py")

# Of torch_job.py. The first layer needs no gradient for its input, and each other pass costs a forward one.
CONVOLUTION, PRODUCT = 2 * 4 * 8 * 16 * 16 * 9, 2 * 4 * 8 * 16 * 16 * 10
FLOPS = 2 * CONVOLUTION + 3 * CONVOLUTION + 3 * PRODUCT


def why(profile):
    return json_lines(harness("why", "--json", profile).stdout)[0]


def test_run_counts_flops_and_leaves_evaluation_out_of_the_profile():
    flags = ["--profile", "--peak-tflops", 0.5]
    record = record_of(python_with("TORCH_PYTHON"), JOB, "--steps", 100, "--evaluates", flags=flags)
    efficiency = record["efficiency"]
    if record["frame_version"].startswith("2.0."):
        assert efficiency["mfu"] is None and any("too old to count" in text for text in record["warnings"])
    else:
        assert efficiency["flops_per_step"] == FLOPS
        assert efficiency["mfu"] == pytest.approx(FLOPS * record["steady"]["steps_per_second"] / 0.5e12)

    stored = why(record["run_id"])
    operators = {operator["name"] for operator in stored["operators"]}
    assert "aten::convolution_backward" in operators and "aten::cumsum" not in operators
    assert "pace (torch_job.py:37)" in [function["name"] for function in stored["functions"]]
    assert why(f"benchmark_log/profiling_log/{record['name']}_traces")["steps"] >= stored["steps"]


def test_ab_names_the_operator_and_the_line_that_calls_it():
    command = shlex.join([python_with("TORCH_PYTHON"), str(JOB)])
    done = harness("ab", "--json", "--time", 8, command, f"{command} --sorts 4", env=QUIET, timeout=900)
    cause = json_lines(done.stdout)[0]["causes"][0]
    assert (cause["kind"], cause["name"], cause["phase"]) == ("operator", "aten::sort", "forward")
    assert cause["site"].endswith("forward (torch_job.py:31)")
    assert cause["calls_before"] == 0 and cause["calls_after"] >= 4
