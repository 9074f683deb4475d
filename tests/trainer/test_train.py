"""The `train` verb, through its command line and log."""

import re
from pathlib import Path

import numpy as np
import pytest

from support.programs import ROOT, SANITIZED, TRAINER, harness, json_lines, run
from trainer.trainer_runs import STEP, losses, metrics, read_dump, settings, train, write_idx

LINEAR = "layers: [{type: linear, name: scores, channels: 4}]"


def test_it_learns_over_epochs_and_scores_each_part():
    write_idx(count=72, wrong={60, 61, 71})
    write_idx(count=23, part="t10k", wrong={22})
    done = train("--epochs=4", "--batch_size=10", data=".")
    assert [step.groups()[:4] for step in STEP.finditer(done.stdout)][6] == ("2", "4", "7", "24")
    assert losses(done)[0] > 1 and losses(done)[-1] < 0.1
    assert re.findall(r"^\[Eval\]\[Epoch (\d)/4\] time: ", done.stdout, re.M) == list("1234")
    figures = metrics(done)
    assert figures["train_accuracy"] == 1
    assert figures["validation_accuracy"] == pytest.approx(9 / 12)
    assert figures["test_accuracy"] == pytest.approx(22 / 23, abs=1e-6)
    assert figures["train_loss"] == pytest.approx(np.mean(losses(done)[-6:]), abs=1e-5)
    costs = [float(step["cost"]) for step in STEP.finditer(done.stdout)]
    assert figures["epoch_seconds"] == pytest.approx(sum(costs[-6:]), abs=1e-5)


def test_validation_samples_are_held_out_of_training():
    write_idx(count=20)
    done = train("--epochs=1", "--batch_size=12", "--validation_samples=8", "--dump=dump", data=".")
    assert sorted(np.rint(255 * read_dump()["images"][:, -1, -1, 0])) == list(range(12))
    assert "validation_loss" in metrics(done) and "test_loss" not in metrics(done)
    assert "validation_loss" not in metrics(train("--epochs=1", "--validation_samples=0", data="."))
    assert "leave none of the 20" in train("--epochs=1", "--validation_samples=20", data=".", code=2).stderr


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("fp16", 5e-3)])
def test_a_dump_holds_the_unscaled_gradient_of_its_batch(precision, tolerance):
    options = "--steps=1", "--learning_rate=1e-30", f"--precision={precision}", "--dump=dump"
    done = train(*options, model=LINEAR)
    dump = read_dump()
    images = dump["images"].reshape(8, -1).astype(float)
    odds = np.exp(images @ dump["scores:weight"].T)
    chances = odds / odds.sum(1, keepdims=True)
    right = np.eye(4)[dump["labels"]]
    assert losses(done) == [pytest.approx(-np.log((chances * right).sum(1)).mean(), abs=tolerance)]
    assert dump["scores:weight.grad"] == pytest.approx((chances - right).T @ images / 8, abs=tolerance)


def test_fp16_learns_and_says_what_it_used():
    write_idx()
    done = train("--steps=20", "--precision=fp16", data=".")
    assert losses(done)[-1] < 0.1
    used = {"precision": "fp16", "weights": "fp32", "loss_scaling": "dynamic"}
    assert used.items() <= settings(done).items()


def test_fp16_backs_off_from_a_scale_that_overflows():
    model = """
layers:
  - {type: linear, channels: 4, init_std: 0.0001}
  - {type: linear, channels: 4, init_std: 5000}
"""
    done = train("--steps=12", "--precision=fp16", "--learning_rate=1e-15", model=model)
    skipped = metrics(done)["skipped_updates"]
    assert 0 < skipped < 12 and metrics(done)["loss_scale"] == 1024 / 2**skipped


def test_gflops_are_the_counted_work_over_the_time_after_warm_up():
    done = train("--steps=10", "--batch_size=64", "--engine=direct")
    products = 2 * 6 * 6 * 8 * 27 + 3 * 4 * 4 * 8 * 72 + 3 * 128 * 4  # no gradient for the images
    figures = metrics(done)
    seconds = sum(float(step["cost"]) for step in list(STEP.finditer(done.stdout))[3:])
    assert figures["effective_gflops"] == pytest.approx(2 * products * 64 * 7 / seconds / 1e9, rel=0.02)
    assert figures["gflops"] == figures["effective_gflops"]
    assert figures["peak_share"] == pytest.approx(figures["gflops"] / figures["peak_gflops"], rel=0.01)
    assert "communication_ms" not in figures


def test_a_batch_too_big_for_memory_is_refused_with_the_amount():
    done = run(TRAINER, "train", "--model=VGG16", "--data=synthetic", "--batch_size=10000000", code=2)
    needed = re.search(r"out of memory: a batch of 10000000 needs ([\d.]+) GB", done.stderr)
    assert float(needed[1]) > 1e7 * 224 * 224 * 64 * 4 / 1e9 and not done.stdout


@pytest.mark.skipif(SANITIZED, reason="ASan needs terabytes of address space")
def test_memory_is_judged_against_ulimit_too():
    limited = "sh", "-c", 'ulimit -v 4000000 && exec "$@"', "-"
    done = train("--batch_size=10000000", launcher=limited, env={"OMP_NUM_THREADS": 1}, code=2)
    assert re.search(r"is (left under ulimit -v|free on this machine); at most \d+ would fit", done.stderr)


@pytest.mark.skipif(SANITIZED, reason="ASan needs terabytes of address space")
@pytest.mark.parametrize(("megabytes", "threads"), [(100, 1), (400, 16)], ids=["loading", "training"])
def test_a_ulimit_too_low_for_openblas_is_an_error_and_no_hang(megabytes, threads):
    limited = "sh", "-c", f'ulimit -t 60 && ulimit -v {megabytes}000 && exec "$@"', "-"
    done = train(f"--threads={threads}", launcher=limited, env={"OMP_NUM_THREADS": 1}, code=2)
    assert "out of memory: OpenBLAS reserves" in done.stderr
    (record,) = json_lines(harness("parse", "-", input=done.stderr, code=1).stdout)
    assert record["failure"]["cause"] == "oom"


def test_a_seed_repeats_a_run():
    first, again, other = (losses(train("--steps=5", "--threads=2", f"--seed={seed}")) for seed in (1, 1, 2))
    assert len(first) == 5 and first == again and first != other


def test_mobilenet_has_its_parameters():
    done = run(
        TRAINER,
        "train",
        "--model=MobileNetV2",
        "--data=synthetic",
        "--batch_size=1",
        "--steps=1",
        "--threads=1",
    )
    assert "setting: parameters: 3504872\n" in done.stdout
    assert losses(done)[0] == pytest.approx(6.9, abs=0.7)


def test_the_manuals_model_trains():
    Path("manual.yaml").write_text((ROOT / "docs/trainer.md").read_text().split("```yaml")[1].split("```")[0])
    done = run(TRAINER, "train", "--model=manual.yaml", "--data=synthetic", "--batch_size=2", "--steps=1")
    assert "setting: parameters: 7642\n" in done.stdout


def test_profiling_stops_after_its_range_and_names_the_layers():
    done = train("--steps=50", "--profiler_options=batch_range=[1, 4];state=GPU")
    assert len(losses(done)) == 4
    names = re.findall(r"^layer: (\S+), forward_ms: [\d.]+, backward_ms: [\d.]+", done.stdout, re.M)
    assert {"conv", "conv_2", "scores"} <= set(names)


def test_a_loss_that_blows_up_fails_the_run():
    assert "not finite" in train("--learning_rate=1e30", code=1).stderr


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            "layers: [{type: cnov}]",
            "model.yaml:3: 'cnov' is neither a layer type nor a block; did you mean 'conv'?",
        ),
        ("layers: [{type: conv, channels: 2, kernel: 9}]", "a kernel of 9 does not fit an input of 8x8"),
        ("layers: [{type: conv, channels: 2, kernel: 1, groups: 2}]", "2 groups do not divide 3"),
        ("layers: [{type: linear, chanels: 2}]", "did you mean 'channels'?"),
        ("layers: [{type: linear, channels: $n}]", "'$n' is outside any block"),
        ("layers: [{type: linear, channels: 2, name: 'a, b'}]", "a name must not"),
        ("layers: [{type: dropout, rate: 1}]", "'rate' must be below 1"),
        ("layers: [{type: relu}]", "a score for each class"),
        ("layers: [{type: add, branches: [[], [{type: max_pool, kernel: 2}]]}]", "branch 2 gives 4x4x3"),
        ("layers: [{type: concat, repeat: 19, branches: [[], []]}]", "1572864 channels are past the limit"),
        ("blocks: {b: {layers: [{type: b}]}}\nlayers: [{type: b}]", "does a block use itself?"),
        ("blocks: {b: {parameters: {n: null}, layers: []}}\nlayers: [{type: b}]", "this block needs 'n'"),
    ],
)
def test_a_bad_model_is_explained(model, message):
    assert message in train(model=model, code=2).stderr
