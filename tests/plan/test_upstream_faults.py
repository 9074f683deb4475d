"""Each fault of upstream's scripts, end to end with a stand-in for python."""

import json
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from plan.plans import PROFILER, SPEC, STEPS, benchmark, checkout, refusal, stand_in_python, stored_record
from support.programs import HARNESS, json_lines, wait_until

DATASET_FILE = "".join(f"key{n}: {n}\n" for n in range(1, 10)) + "\nlast: 1"


def timed(folder, *arguments, **options):
    return json_lines(benchmark(folder, *arguments, "--no-profiling", **options).stdout)


def start(folder, config="config.txt", spec=SPEC):
    argv = [HARNESS, config, "benchmark_train", spec, "--no-profiling"]
    return subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def until_released(name="go"):
    """A piece of the stand-in's script that waits for a file."""
    return f"until [ -e {Path(name).absolute()} ]; do sleep 0.02; done"


@pytest.mark.parametrize("script", ["exit 1", f"{STEPS}; exit 1"], ids=["at once", "late"])
def test_f1_a_failure_is_a_failure(monkeypatch, script):
    stand_in_python(monkeypatch, script)
    folder = checkout("PaddleClas")
    (record,) = timed(folder, SPEC, code=1)
    assert (record["status"], record["ips"]) == ("failed", 0)
    assert "failed" in (folder / "benchmark_log/results.log").read_text()


def test_f2_the_time_limit_is_reported(monkeypatch):
    stand_in_python(monkeypatch, f"{STEPS}; sleep 600")
    (record,) = timed(checkout("PaddleClas"), SPEC, "--timeout", "4")
    assert (record["status"], record["stop_reason"], record["ips"]) == ("ok", "time_limit", 100)


def test_f3_run_time_is_seconds_by_a_clock(monkeypatch):
    stand_in_python(monkeypatch, f"sleep 1.1; {STEPS}")
    before = time.monotonic()
    (record,) = timed(checkout("PaddleClas"), SPEC)
    assert 1 <= int(record["model_run_time"]) <= time.monotonic() - before + 1


def test_f4_no_fixed_sleep_is_counted(monkeypatch):
    stand_in_python(monkeypatch)
    (record,) = timed(checkout("PaddleClas"), SPEC)
    assert int(record["model_run_time"]) < 10


def test_f5_two_runs_in_one_checkout_train_their_own_models(monkeypatch):
    calls = stand_in_python(monkeypatch, f"{until_released()}; {STEPS.replace('100.0', '$1')}")
    for name, speed in (("A", 11), ("B", 22)):
        folder = checkout("PaddleClas", model=f"model_name:{name}", train=f"norm_train:{speed}")
        (folder / "config.txt").rename(folder / f"{name}.txt")
    harnesses = [start(folder, "A.txt"), start(folder, "B.txt")]
    wait_until(lambda: len(calls()) == 2)
    Path("go").touch()
    assert [json.loads(one.communicate()[0])["ips"] for one in harnesses] == [11, 22]
    assert stored_record(folder, "*_A_*")["ips"] == 11


def test_f6_a_value_keeps_its_colons(monkeypatch):
    stand_in_python(monkeypatch)
    (record,) = timed(checkout("PaddleClas", weights="-o weights:https://example.com:8/w"), SPEC)
    assert "weights=https://example.com:8/w" in record["command"]


def test_f7_crlf_and_blank_lines_change_nothing(monkeypatch):
    calls = stand_in_python(monkeypatch)
    folder = checkout("PaddleClas")
    timed(folder, SPEC)
    config = folder / "config.txt"
    config.write_bytes(config.read_bytes().replace(b"\n", b"\r\n\r\n"))
    timed(folder, SPEC)
    assert calls()[0] == calls()[1]
    assert stored_record(folder)["name"] == "PaddleClas_Net_bs8_fp32_DP_N1C1"


def test_f8_the_section_is_read_by_key(monkeypatch):
    stand_in_python(monkeypatch)
    assert "train_benchmark_params" in refusal(checkout("PaddleClas", section=None), SPEC)
    train = "norm_train:t.py -o DataLoader.Train.loader.num_workers=0"
    (record,) = timed(checkout("PaddleClas", own="model_type:norm_train", train=train), SPEC)
    assert "DataLoader.Train.loader.num_workers=0" in record["command"]
    assert any("num_workers" in warning for warning in record["warnings"])


@pytest.mark.parametrize(
    "spec", ["dynamic_bs8_fp61_DP_N1C1", "static_bs8_fp32_DP_N1C1", "dynamic_bs8_fp32_SingleP_DP_N1C1"]
)
def test_f9_the_spec_is_checked(spec):
    assert f"spec '{spec}': " in refusal(checkout("PaddleClas"), spec)


def test_f10_an_inherited_card_never_stands_for_eight():
    message = refusal(checkout("PaddleClas"), "dynamic_bs8_fp32_DP_N1C8", env={"CUDA_VISIBLE_DEVICES": 3})
    assert "needs 8 GPUs" in message and "allows only 1" in message


def test_f11_config_text_is_not_executed(monkeypatch):
    stand_in_python(monkeypatch, f'echo "$FLAGS_a" > seen; {STEPS}')
    folder = checkout("PaddleClas", flags="flags:FLAGS_a=$(touch ran)", train="norm_train:t.py `touch ran`")
    timed(folder, SPEC)
    assert (folder / "seen").read_text() == "$(touch ran)\n"
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(("repo", "quote"), [("PaddleOCR", ""), ("PaddleSeg", "'"), ("PaddleSpeech", '"')])
def test_f12_the_profiler_option_arrives_whole(monkeypatch, repo, quote):
    stand_in_python(monkeypatch, f"printf '%s\\n' \"$@\"; {STEPS}")
    folder = checkout(repo, profiler=f"--profiler_options:{quote}{PROFILER}{quote}")
    benchmark(folder, SPEC)
    (log,) = (folder / "benchmark_log/profiling_log").iterdir()
    assert f"--profiler_options={PROFILER}" in log.read_text().splitlines()


@pytest.mark.parametrize(
    ("repo", "changes"),
    [("PaddleClas", {"static": "null:null"}), ("PaddleDetection", {"static_again": None}), ("PaddleOCR", {})],
)
def test_f13_to_static_needs_its_arguments(repo, changes):
    assert "no to_static_train" in refusal(checkout(repo, **changes), "dynamicTostatic_bs8_fp32_DP_N1C1")


@pytest.mark.parametrize("repo", ["PaddleNLP", "PaddleSpeech"])
def test_f14_fp16_needs_a_precision_option(repo):
    folder = checkout(repo, precision="null:null")
    assert "config.txt:6: fp16 cannot be honoured" in refusal(folder, "dynamic_bs8_fp16_DP_N1C1")
    assert "The sweep includes dynamic_bs8_fp16_DP_N1C4" in refusal(folder)


def test_f15_edits_do_not_pile_up_in_a_sweep(monkeypatch):
    calls = stand_in_python(monkeypatch)
    timed(checkout("PaddleVideo", model="model_name:TimeSformer", fp_items="fp_items:fp32"))
    assert [re.findall(r"global_batch_size=(\d+)", call) for call in calls()] == [["256"], ["512"]]
    timed(checkout("PaddleSpeech", fp_items="fp_items:fp32"))
    assert [re.findall(r"--batch=(\w+)", call) for call in calls()[2:]] == [["8"], ["16"]]


def test_f16_no_path_misses_a_step(monkeypatch):
    calls = stand_in_python(monkeypatch)
    records = timed(checkout("PaddleClas"), "dynamicTostatic")
    assert [record["to_static"] and "--static" in record["command"] for record in records] == [True] * 4
    benchmark(
        checkout("PaddleVideo", model="model_name:TimeSformer"), SPEC, env={"PROFILING_TIMER_ONLY": "no"}
    )
    assert ["global_batch_size=64" in call for call in calls()[4:]] == [True]


def test_f17_the_analyser_never_gives_zero_as_a_success(monkeypatch):
    folder = checkout("PaddleClas")
    stand_in_python(monkeypatch, f"printf '\\377\\n'; {STEPS}")
    assert timed(folder, SPEC)[0]["ips"] == 100
    for speed in ("12,", "nan"):
        stand_in_python(monkeypatch, STEPS.replace("100.0", speed))
        (record,) = timed(folder, SPEC, code=None)
        assert (record["ips"] == 0) == (record["status"] == "failed")


def detection_checkout():
    folder = checkout("PaddleDetection")
    file = folder / "configs/datasets/coco_detection.yml"
    file.parent.mkdir(parents=True)
    file.write_text(DATASET_FILE)
    return folder, file


def hidden_files(folder):
    return [path.name for path in folder.glob(".*")]


@pytest.mark.parametrize("code", [0, 1])
def test_f18_the_checkout_is_restored(monkeypatch, code):
    stand_in_python(
        monkeypatch, f"sed -n 10p configs/datasets/coco_detection.yml > seen; {STEPS}; exit {code}"
    )
    folder, file = detection_checkout()
    timed(folder, "dynamic_bs8_fp32_DP_N1C4", code=code)
    assert (folder / "seen").read_text() == "  repeat: 12\n"
    assert file.read_text() == DATASET_FILE and hidden_files(folder) == []


def test_f18_after_a_kill_the_next_start_restores_it_and_keeps_the_users_change(monkeypatch):
    calls = stand_in_python(monkeypatch, f"{until_released()}; {STEPS}")
    folder, file = detection_checkout()
    killed = start(folder)
    wait_until(calls)
    killed.send_signal(signal.SIGKILL)
    killed.communicate()
    assert "repeat: 3" in file.read_text()
    file.write_text(file.read_text().replace("key1", "mine"))
    Path("go").touch()
    timed(checkout("PaddleDetection", model="model_name:hrnet"), SPEC)
    assert file.read_text() == DATASET_FILE.replace("key1", "mine") and hidden_files(folder) == []


def test_f18_a_second_harness_waits_for_the_edit(monkeypatch):
    show = "sed -n 10p configs/datasets/coco_detection.yml >> seen"
    calls = stand_in_python(monkeypatch, f"{until_released()}; {show}; {STEPS}")
    folder, file = detection_checkout()
    first = start(folder)
    wait_until(calls)
    second = start(folder, spec="dynamic_bs8_fp32_DP_N1C2")
    while "waiting for another benchmark" not in (line := second.stderr.readline()):
        assert line
    Path("go").touch()
    assert [json.loads(one.communicate()[0])["status"] for one in (first, second)] == ["ok", "ok"]
    assert (folder / "seen").read_text() == "  repeat: 3\n  repeat: 6\n"
    assert file.read_text() == DATASET_FILE


@pytest.mark.parametrize("repo", ["PaddleGAN", "PaddleNLP"])
def test_f19_every_run_of_a_sweep_keeps_the_models_name(monkeypatch, repo):
    stand_in_python(monkeypatch)
    names = [record["model_name"] for record in timed(checkout(repo))]
    assert names == [f"Net_bs{batch}_{precision}_DP" for batch in (8, 16) for precision in ("fp32", "fp16")]
