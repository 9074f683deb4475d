"""The `time`, `gemm` and `info` verbs."""

import itertools
import re
import subprocess

import pytest

from support.programs import TRAINER, run
from trainer.trainer_runs import metrics, train

QUICK_GEMM = TRAINER, "gemm", "--sizes=65,16", "--threads=1", "--time=5ms", "--steps=3", "--bandwidth_mb=1"


def test_time_prints_every_layer_and_adds_up():
    log = train("--iterations=4", "--batch_size=128", verb="time").stdout
    lines = re.findall(r"^I\d{4} [\d:.]{15} +\d+ time\.c:\d+\] +(\S+)\t(\w+): ([\d.]+) ms\.(.*)$", log, re.M)
    names = ["input", "conv", "conv_2", "batch_norm", "relu", "dropout", "scores", "loss"]
    assert [line[:2] for line in lines] == [(name, way) for name in names for way in ("forward", "backward")]

    def figure(label):
        return float(re.search(rf"\] {label}: ([\d.]+) ms\.$", log, re.M)[1])

    iterations = [float(ms) for ms in re.findall(r"\] Iteration: \d forward-backward time: (\S+) ms\.", log)]
    assert len(iterations) == 4 and figure("Total Time") == pytest.approx(sum(iterations), abs=1e-3)
    assert figure("Average Forward-Backward") == pytest.approx(sum(iterations) / 4, abs=1e-3)
    assert figure("Average Forward pass") == pytest.approx(sum(float(x[2]) for x in lines[::2]), abs=1e-3)
    assert figure("Average Backward pass") == pytest.approx(sum(float(x[2]) for x in lines[1::2]), abs=1e-3)

    for (_, _, ms, rate), products in zip(lines[4:6], (1, 2), strict=True):
        gflops = products * 2 * 128 * 4 * 4 * 8 * 72 / float(ms) / 1e6
        assert float(rate.removesuffix("GFLOP/s")) == pytest.approx(gflops, rel=0.02, abs=0.01)


def test_time_and_gemm_refuse_several_ranks():
    assert "measures one" in train(verb="time", env={"PMI_SIZE": 2}, code=2).stderr
    assert "measures one" in run(*QUICK_GEMM, env={"PMI_SIZE": 2}, code=2).stderr


def test_gemm_sweeps_and_then_repeats_the_largest_product():
    done = run(*QUICK_GEMM, "--precision=fp64")
    figures = metrics(done)
    rows = re.findall(r"^  (.gemm) +(\d+) +([\d.]+) +([\d.]+) +\d+%$", done.stdout, re.M)
    assert [row[:2] for row in rows] == [("sgemm", "16"), ("sgemm", "65"), ("dgemm", "16"), ("dgemm", "65")]
    for routine, size, loop, blas in rows:
        assert figures[f"{routine}_{size}_loop_gflops"] == pytest.approx(float(loop), abs=0.01)
        assert figures[f"{routine}_{size}_gflops"] == pytest.approx(float(blas), abs=0.01)
    assert figures["peak_gflops"] == figures["dgemm_peak_gflops"] and figures["bandwidth_gb_per_s"] > 0

    steps = re.findall(
        r"^\[Gemm\]\[Iter: \d/3\] batch_cost: (\S+)s, speed: (\S+) GFLOP/s$", done.stdout, re.M
    )
    products = [float(seconds) * float(speed) * 1e9 / (2 * 65**3) for seconds, speed in steps]
    assert products == pytest.approx(3 * [round(products[0])], rel=0.05)


def test_gemm_warns_of_more_threads_than_openblas_has():
    with subprocess.Popen([*QUICK_GEMM, "--threads=1,1024"], stdout=subprocess.PIPE, text=True) as gemm:
        header = "".join(itertools.takewhile(str.strip, gemm.stdout))
        gemm.kill()
    assert "warning: this OpenBLAS computes on at most" in header
    assert "warning" not in run(*QUICK_GEMM).stdout


@pytest.mark.parametrize("option", ["--sizes=0", "--sizes=", "--sizes=8,x", "--threads=2000"])
def test_gemm_refuses_a_bad_list(option):
    assert "needs numbers from 1 to" in run(TRAINER, "gemm", option, code=2).stderr


def test_info_is_lines_of_keys_and_values():
    facts = dict(line.split(": ", 1) for line in run(TRAINER, "info").stdout.splitlines())
    assert {"vector_units", "blas_threading", "blas_kernel", "mpi", "cuda_module"} <= facts.keys()
    assert facts["kernels"] == facts["kernels_available"].split(", ")[0]
    assert facts["kernels"] != "avx2" or "avx2" in facts["vector_units"]
    assert facts["blas"].startswith("OpenBLAS ") and "VGG16" in facts["models"]
