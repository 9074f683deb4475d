"""The trainer as the harness sees it: its configs, and what of its logs reaches a record."""

import re
import shlex

import pytest
import yaml

from support.programs import ROOT, harness, json_lines
from trainer.trainer_runs import HEAD, train, write_idx

CONFIGS = sorted({path.stem for path in ROOT.glob("configs/*.txt")} - {"gemm"})


def record_of(config, spec, *settings):
    done = harness(config, "benchmark_train", spec, "--device=cpu", *(f"--set={pair}" for pair in settings))
    (record,) = json_lines(done.stdout)
    return record


@pytest.mark.parametrize("name", CONFIGS)
def test_each_config_profiles_and_times_the_model_of_its_name(name):
    model = ROOT / f"trainer/models/{name}.yaml"
    lines = harness(model.stem, "benchmark_train", "--dry-run").stdout.splitlines()
    profiling, timed = [shlex.split(line) for line in lines if not line.startswith("#")][:2]
    batch_size = yaml.safe_load(model.read_text())["batch_size"]
    assert {f"--model={model.stem}", f"--batch_size={batch_size}"} <= set(timed)
    assert any(word.startswith("--profiler_options") for word in profiling)


def test_a_record_says_what_was_used_and_how_well():
    settings = "data=synthetic", "iters=6", "--threads=1"
    record = record_of("LeNet", "dynamic_bs4_fp16_DP_N1C1", *settings)
    used = {"data": "synthetic", "precision": "fp16", "weights": "fp32", "loss_scaling": "dynamic"}
    assert used.items() <= record["environment"]["settings"].items()
    assert any("synthetic" in warning for warning in record["warnings"])
    assert {"gflops", "peak_gflops", "peak_share", "loss_scale"} <= record["metrics"].keys()
    assert {layer["name"] for layer in record["layers"] if layer.get("forward_gflops")} >= {"conv2", "ip1"}


def test_the_ceiling_is_recorded_in_its_own_unit():
    settings = "iters=4", "--sizes=32", "--threads=1", "--time=5ms", "--bandwidth_mb=1"
    record = record_of("gemm", "dynamic_bs1_fp32_DP_N1C1", *settings)
    assert record["speed_unit"] == record["steady"]["unit"] == "GFLOP/s" and record["readings"]["count"] == 4
    assert {"bandwidth_gb_per_s", "dgemm_32_gflops", "peak_share"} <= record["metrics"].keys()


def test_an_evaluation_gives_metrics_and_no_readings():
    write_idx(count=48)
    (record,) = json_lines(harness("parse", "-", input=train("--epochs=3", data=".").stdout).stdout)
    assert record["readings"]["count"] == 15 and record["metrics"]["validation_accuracy"] == 1


def test_parse_reads_all_of_what_time_prints():
    log = train("--iterations=5", "--batch_size=32", verb="time").stdout
    (record,) = json_lines(harness("parse", "-", input=log).stdout)
    assert (record["format"], record["readings"]["count"]) == ("caffe-time", 5)
    assert (record["steady"]["unit"], record["device"]["type"]) == ("samples/s", "cpu")
    assert {"forward_ms", "backward_ms", "gflops"} <= record["metrics"].keys()
    layers = {layer["name"]: layer for layer in record["layers"]}
    assert len(layers) == log.count("\tforward: ")
    conv = layers["conv_2"]
    assert f"conv_2\tbackward: {conv['backward_ms']:.4f} ms. {conv['backward_gflops']:.2f} GFLOP/s" in log


def test_lenet_trains_at_a_batch_far_below_its_own():
    record = record_of("LeNet", "dynamic_bs2_fp32_DP_N1C1", "data=synthetic", "iters=400", "--threads=1")
    assert record["status"] == "ok" and record["last_loss"] < 5


@pytest.mark.parametrize(
    ("options", "rate"),
    [
        (["--batch_size=2"], 0.0125),
        (["--batch_size=8"], 0.05),
        (["--batch_size=32"], 0.05),
        (["--batch_size=2", "--learning_rate=0.05"], 0.05),
    ],
)
def test_the_models_rate_shrinks_with_a_smaller_batch_only(options, rate):
    log = train("--steps=1", *options, head=HEAD + "batch_size: 8\n").stdout
    assert float(re.search(r" lr: ([^,]+),", log)[1]) == rate
