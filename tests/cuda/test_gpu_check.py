"""How the GPU checks judge what they see."""

import runpy

import pytest

from support.programs import ROOT

script = runpy.run_path(str(ROOT / "bench" / "gpu_check.py"))
IDLE, BUSY, OTHER = "GPU-a, H100, 0, 3, 70.1", "GPU-a, H100, 98, 9000, 500.5", "GPU-b, H100, 0, 70000, [N/A]"


def compare(samples=(IDLE, OTHER, BUSY, OTHER, BUSY), **changes):
    gpu = {"uuids": ["GPU-a"], "utilization_percent": 95, "peak_memory_bytes": 9.8e9, "mean_power_watts": 480}
    record = {"environment": {"gpu": "H100"}, "resources": {"gpu": gpu | changes}}
    return script["compare_readings"](record, list(samples))


def test_readings_are_compared_on_the_runs_own_card():
    assert "mean_power_watts 480 against 500" in compare()
    assert "power" not in compare([BUSY.replace("500.5", "[N/A]")])


@pytest.mark.parametrize(
    "changes",
    [
        {"uuids": ["GPU-c"]},
        {"utilization_percent": 50},
        {"peak_memory_bytes": 9000},
        {"mean_power_watts": None},
    ],
)
def test_readings_that_differ_fail(changes):
    with pytest.raises(script["Failed"]):
        compare(**changes)


def test_speed_leaves_out_the_first_half_of_the_steps():
    assert script["step_seconds"]("".join(f"batch_cost: {cost}s\n" for cost in (9, 5, 1, 2))) == 1.5


def test_slices_must_give_each_jobs_speed_alone():
    sliced = {"a": {"speed": 100}, "b": {"speed": 400}, "unit": "samples/s", "warnings": []}
    assert "400.0 in slices and 410.0 alone" in script["compare_slices"](sliced, [98, 410])
    with pytest.raises(script["Failed"]):
        script["compare_slices"](sliced, [50, 200])


def test_a_slow_path_of_one_precision_fails():
    times = {"fp32": (30, 8), "fp16": (20, 4), "bf16": (21, 4.2)}
    assert "bf16 21.0 ms (4.2 in batch norm)" in script["compare_precisions"](times)
    for slow in ({"bf16": (22, 6)}, {"bf16": (28, 4)}, {"fp32": (15, 8)}):
        with pytest.raises(script["Failed"]):
            script["compare_precisions"](times | slow)
