"""`run` on real PyTorch jobs. `make test-frameworks` has more, and runs these on the oldest PyTorch too."""

import shutil
from pathlib import Path

import pytest

from probe.real_jobs import (
    JOBS,
    check_agreement,
    check_compiled,
    python_with,
    record_of,
    torch_version,
    two_ranks,
    with_and_without,
)
from support.jobs import train_log
from support.programs import HARNESS, json_lines, run


@pytest.fixture
def python():
    return python_with("TORCH_PYTHON")


def test_a_plain_loop_with_workers_and_no_log(python):
    # From a copy of the program alone, as when it is installed.
    installed = shutil.copy(HARNESS, "installed")
    spec = ["--spec", "dynamic_bs32_fp16_DP_N1C2"]
    (record,) = json_lines(
        run(Path(installed).resolve(), "run", *spec, "--", python, JOBS / "plain.py").stdout
    )
    check_agreement(record)
    assert train_log(record).read_text() == ""
    assert (record["device"]["type"], record["device"]["count"], record["device"]["precision"]) == (
        "cpu",
        1,
        "fp32",
    )
    assert record["environment"]["packages"]["torch"].startswith("2.")
    assert "PyYAML" not in record["environment"]["packages"]
    assert record["time"]["evaluation_seconds"] > 5 * 5 * 0.03
    assert 0 < record["ranks"][0]["data_wait_share"] < 1
    assert len([warning for warning in record["warnings"] if "asked for" in warning]) == 3


def test_a_nanogpt_loop_is_counted_in_tokens_and_left_unchanged(python):
    record, plain, probed = with_and_without(python, JOBS / "nanogpt.py")
    check_agreement(record, "tokens")
    assert probed == plain
    assert record["device"]["precision"] == "bf16"
    assert record["last_loss"] == pytest.approx(float.fromhex(plain[1][-1]), abs=1e-4)
    assert record["ranks"][0]["data_wait_share"] is None


def test_a_gan(python):
    check_agreement(record_of(python, JOBS / "gan.py"))


def test_ddp_names_the_rank_that_the_other_waits_for(python):
    flags = ["--spec", "dynamic_bs8_fp32_DP_N1C2", "--launcher", "torchrun"]
    record = record_of(python, JOBS / "ranks.py", "ddp", flags=flags, env={"SLOW_RANK": 1})
    check_agreement(record)
    assert (record["slow_rank"], record["steady"]["cards"]) == (1, 2)
    quick, slow = (rank["data_wait_share"] for rank in record["ranks"])
    assert slow > 2 * quick
    assert not [warning for warning in record["warnings"] if "spec" in warning]


def test_fsdp(python):
    if torch_version(python) < (2, 6):
        pytest.skip("this PyTorch shards only on GPUs")
    check_agreement(record_of(*two_ranks(python, JOBS / "ranks.py", "fsdp")))


def test_a_compiled_model_and_optimiser(python):
    check_compiled(python, "optimiser")


def test_the_probe_does_no_harm(python):
    record = record_of(python, JOBS / "harmless.py")
    assert "all is as it would be" in train_log(record).read_text()
    assert record["steady"]["source"] != "probe"
    assert "the probe's count is not used: ZeroDivisionError" in " ".join(record["warnings"])
