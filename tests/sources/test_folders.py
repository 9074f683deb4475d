"""`parse` on folders: event files, MLflow runs, and whatever else one run leaves."""

import json
from pathlib import Path

from parsers.logs import assert_holds, warns
from sources import writers as w
from support.programs import harness, json_lines

RUN = {"status": "ok", "steady": {"value": 2, "unit": "steps/s"}, "last_loss": 2.6, "last_step": 400}


def record_of(path, code=0):
    return json_lines(harness("parse", path, code=code).stdout)[0]


def listed(path):
    return harness("parse", path, code=2).stderr.split("give one of these:\n")[1].split()


def name(seconds):
    return f"events.out.tfevents.{w.START + seconds}.host"


def test_the_pause_before_a_resumed_launch_is_not_timed():
    w.write(f"run/{name(0)}", w.events(range(1, 50), pace=3))
    w.write(f"run/{name(9000)}", w.events(range(50, 401), start=9000))
    w.write(f"run/{name(20000)}", w.events([400], start=20000, tag="eval/loss"))
    w.write(f"run/{name(30000)}", b"")
    record = record_of("run/")
    assert_holds(record, RUN)
    assert warns(record, "2 launches")


def test_folders_of_phases_and_of_add_scalars_belong_to_the_run_above():
    def validation(tag):
        return w.framed([w.opening(), w.event(201, 400, tag, 7.5)])

    w.write(f"keras/train/{name(0)}", w.events(tag="loss"))
    w.write(f"keras/validation/{name(1)}", validation("loss"))
    assert_holds(record_of("keras"), {**RUN, "metrics": {"validation/loss": 7.5}})

    w.write(f"curves/{name(0)}", w.framed([w.opening()]))
    w.write(f"curves/loss_train/{name(1)}", w.events(tag="loss"))
    w.write(f"curves/loss_val/{name(2)}", validation("loss"))
    assert_holds(record_of("curves"), {**RUN, "metrics": {"loss_val": 7.5}})

    w.write(f"curves/second/{name(3)}", w.events(pace=1))
    assert listed("curves") == ["curves", "curves/second"]


def test_an_mlflow_run():
    w.write_mlflow_run("mlruns/0/abc")
    for path in ("mlruns/0/abc", "mlruns"):
        assert_holds(record_of(path), {**RUN, "format": "mlflow", "metrics": {"val_acc": 0.75}})
    assert_holds(record_of("mlruns/0/abc/metrics/train/loss"), RUN)
    w.write_mlflow_run("mlruns/0/def", status=4)
    assert warns(record_of("mlruns/0/def"), "marked the run as failed")
    assert listed("mlruns") == ["mlruns/0/abc", "mlruns/0/def"]


def test_the_accounts_of_one_run_give_one_record():
    history = [{"step": row["step"], "loss": row["loss"]} for row in w.rows()]
    for step in (100, 200, 400):
        w.write(
            f"out/checkpoint-{step}/trainer_state.json", json.dumps({"log_history": history[: step // 10]})
        )
    w.write("out/config.json", json.dumps({"hidden_size": 768}))
    w.write("out/data/train.jsonl", w.as_lines([{"text": "step 1 loss 9"}] * 9))
    w.write("out/val.csv", w.as_table(w.rows(pace=9)))
    assert_holds(record_of("out", code=1), {"steady": None, "last_loss": 2.6})

    w.write("out/trainer_log.jsonl", w.as_lines(w.rows()))
    w.write("out/all_results.json", json.dumps({"train_loss": 2.8, "train_steps_per_second": 1.9}))
    assert_holds(record_of("out"), {**RUN, "format": "jsonl"})
    w.write(f"out/runs/today/{name(0)}", w.events())
    assert_holds(record_of("out"), {**RUN, "format": "tensorboard"})
    assert "another account of the run: out/trainer_log.jsonl" in harness("parse", "--explain", "out").stderr

    w.write("out/train.log", w.step_lines() + "torch.OutOfMemoryError: CUDA out of memory.\n")
    failure = record_of("out", code=1)["failure"]
    assert failure["cause"] == "oom" and failure["text"].startswith("train.log: ")


def test_seeded_runs_with_equal_losses_are_still_two():
    for version, pace in enumerate((0.5, 0.6)):
        w.write(f"logs/version_{version}/metrics.csv", w.as_table(w.rows(pace=pace)))
        w.write(f"flat/{version}.log", w.step_lines(pace))
        w.write(f"ranks/rank{version}.log", w.step_lines(pace))
    assert listed("logs") == ["logs/version_0/metrics.csv", "logs/version_1/metrics.csv"]
    assert listed("flat") == ["flat/0.log", "flat/1.log"]
    assert record_of("ranks")["steady"]["value"] == 2
    for version in range(2, 30):
        w.write(f"logs/version_{version}/metrics.csv", w.as_table(w.rows()))
    assert "more than 20 runs" in harness("parse", "logs", code=2).stderr


def test_a_folder_without_a_run_says_what_it_holds():
    w.write("wandb/run-1/files/requirements.txt", "torch\n")
    Path("wandb/loop").symlink_to(".")
    assert "wandb holds no run" in harness("parse", "wandb", code=2).stderr
    w.write("wandb/run-1/run-1.wandb", b":W&B\xe1\xbe\x00")
    assert "run-1.wandb: this is a binary file" in harness("parse", "wandb", code=2).stderr
    w.write("wandb/run-1/files/output.log", w.step_lines())
    assert record_of("wandb")["steady"]["value"] == 2
    assert "reads one log" in harness("parse", "--keyword", "ips:", "wandb", code=2).stderr
