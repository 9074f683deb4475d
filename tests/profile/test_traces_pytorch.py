"""`why` on traces that the installed PyTorch writes, which is how a change of its names would show."""

from pathlib import Path

from probe.real_jobs import QUIET, python_with
from support.programs import run
from support.traces import named, why


def test_real_traces_give_their_phases_and_the_planted_causes():
    run(python_with("TORCH_PYTHON"), Path(__file__).parent / "jobs/traced.py", env=QUIET)
    answer = why("none.json.gz")
    assert answer["steps"] == 12
    assert all(answer["phases"][phase] > 0 for phase in ("data", "forward", "backward", "optimizer"))
    product = named(answer["operators"], "aten::addmm")
    assert (product["calls_per_step"], product["phase"]) == (2, "forward")
    assert product["site"].startswith("trace (traced.py:")
    for fault, function, phase in [("transform", "augment", "data"), ("logging", "log_progress", "other")]:
        first = why("none.json.gz", f"{fault}.json.gz")["causes"][0]
        assert first["name"].startswith(f"{function} (traced.py:") and first["inside"] == "sleep"
        assert why("none-bare.json", f"{fault}-bare.json")["causes"][0]["name"] == phase
