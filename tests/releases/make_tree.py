"""`make release-tree`: a week of nights as this version stores them, for every later version to open.

make_project_tree.py adds a second tree, for what needs a git repository or the probe.
"""

import gzip
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from releases.make_project_tree import make_project_tree
from releases.receiver import upload_and_list_run_ids
from support.histories import exported, sql
from support.jobs import start
from support.programs import ROOT, harness, json_lines, record_schema, wait_until

NIGHTS = 7

FILES = {
    "suite.yaml": """\
repo-name: repo
benchmarks:
  - {config: steady.txt, spec: dynamic_bs8_fp32_DP_N1C1}
  - slower.yaml
  - {name: broken 模型, command: cat broken.log}
""",
    "steady.txt": """\
===========================train_params===========================
model_name:steady
python:sh
gpu_list:0
--device:cpu
--precision:fp32
--steps:null
null:null
--batch_size:null
null:null
null:null
null:null
null:null
##
trainer:norm_train
norm_train:steady.sh
##
===========================train_benchmark_params==========================
batch_size:8
fp_items:fp32
iters:12
--profiler_options:batch_range=[2,6]
flags:null
""",
    "steady.sh": "#!/bin/sh\ncat steady.log\necho 'layer: conv, forward_ms: 1.5, backward_ms: 2.5'\n",
    "slower.yaml": "command: cat slower.log\n",
    "killed.yaml": """\
repo-name: repo
benchmarks:
  - {name: lost, command: sh -c 'cat steady.log; sleep 60'}
""",
    "benchmark_log/index/repo_old_bs8_fp32_DP_N1C1_speed": """\
{"model_branch": "main", "model_commit": "7c39a19", "model_name": "old_bs8_fp32_DP", "batch_size": 8, \
"fp_item": "fp32", "run_mode": "DP", "convergence_value": "5.4", "convergence_key": "loss:", \
"ips": 19.333, "speed_unit": "images/s", "device_num": "N1C1", "model_run_time": "24"}
""",
}


def write_log(name, speed, end=""):
    line = "[Train][Epoch 1/1][Iter: {}/12] loss: {:.3f}, ips: {:.1f} samples/s\n"
    steps = "".join(line.format(step, 5 / step, speed + step % 2 / 10) for step in range(1, 13))
    # The device is the log's own, so that a later night joins these series on any machine.
    header = "reference_train version: 0.1.0, commit: 0\ndevice: cpu, count: 1, name: Test CPU\n"
    Path(f"{name}.log").write_text(header + steps + end)


def run_night(night):
    is_last = night == NIGHTS - 1
    write_log("steady", 100 + night % 3 / 10)
    write_log("slower", 40 if is_last else 80 + night % 2 / 10)
    write_log("broken", 60, "RuntimeError: CUDA out of memory.\n" if is_last else "")
    # The memory of so short a job is whatever a sample happened to catch.
    harness("suite", "suite.yaml", "--min-memory-change", "10000%", code=int(is_last))


def kill_a_night():
    running = start("suite", "killed.yaml")
    log = Path("benchmark_log/train_log/repo_lost_log")
    wait_until(lambda: log.exists() and log.stat().st_size)
    running.kill()
    running.communicate()


def unused_columns(history):
    tables = [name for (name,) in sql("SELECT name FROM sqlite_master WHERE type = 'table'", history)]
    return {
        f"{table}.{column}"
        for table in tables
        for (column,) in sql(f"SELECT name FROM pragma_table_info('{table}')", history)
        if sql(f"SELECT count({column}) FROM {table}", history) == [(0,)]
    }


def check_that_it_holds_every_kind():
    """A new column or field fails here until some run of the tree has a value for it."""
    assert not set.intersection(*map(unused_columns, Path().rglob("history.sqlite")))
    runs = [run for path in Path().rglob("runs.jsonl") for run in json_lines(path.read_text())]
    used = {field for run in runs for field, value in run.items() if value is not None}
    assert not record_schema().schema["properties"].keys() - used


def check_that_it_names_nothing_of_this_machine():
    folders = {ROOT, Path.home(), tempfile.gettempdir(), Path(os.environ["TORCH_PYTHON"]).parents[1]}
    folders |= {Path(sys.prefix, "lib"), Path(sys.executable).parent}
    for path in filter(Path.is_file, Path().rglob("*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert not [folder for folder in folders if f"{folder}/".encode() in content], path


def test_make_the_tree():
    destination = ROOT / "tests/releases" / harness("--version").stdout.split()[1]
    assert not destination.exists(), "a released tree is never made again"
    assert os.uname().nodename == "example", "`make release-tree` gives it that host name"
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    harness("history", "import", "benchmark_log/index")
    for night in range(NIGHTS):
        run_night(night)
        if night == 2:
            Path("uploaded.json").write_text(json.dumps(upload_and_list_run_ids()) + "\n")
    kill_a_night()
    first, second = exported("*steady*")[:2]
    harness("history", "ignore", first["run_id"], "--reason", "a backup ran")
    harness("history", "accept", second["run_id"], "--reason", "the new norm")

    harness("history", "export", "--output", "runs.jsonl")
    Path("benchmark_log/report.html").unlink()  # it holds Chart.js, and no version reads it
    make_project_tree(Path("project").resolve())
    check_that_it_holds_every_kind()
    check_that_it_names_nothing_of_this_machine()
    shutil.copytree(".", destination)
