"""Which series a `run` without --name joins, and variables before its command."""

import json
import shlex
import sqlite3
from pathlib import Path

import pytest

from support.jobs import start
from support.programs import harness, json_lines, wait_until

SCRIPT = """
while [ -e hold ]; do touch "waiting$2"; sleep 0.01; done
echo "MODEL is $MODEL, on $CUDA_VISIBLE_DEVICES"
for i in 1 2 3 4 5 6 7 8 9; do echo "step $i loss 1.5 100 samples/s"; done
"""


@pytest.fixture(autouse=True)
def script():
    Path("train.sh").write_text(SCRIPT)


def run_command(command, *flags, **options):
    done = harness("run", "--repo-name=r", *flags, "--", *shlex.split(command), **options)
    (done.record,) = json_lines(done.stdout)
    done.name = done.record["name"]
    return done


def test_each_model_of_a_script_has_a_series_and_a_new_one_is_announced_once():
    commands = ["sh train.sh --model small", "sh train.sh --model large", "MODEL=x sh train.sh --model small"]
    first = [run_command(command) for command in commands]
    again = [run_command(command) for command in commands]
    assert first[0].name == "r_train" and len({done.name for done in first}) == 3
    assert [done.name for done in again] == [done.name for done in first]
    assert ["starts a new series" in done.stderr for done in first + again] == [False, True, True] + [
        False
    ] * 3
    assert first[1].name in harness("run", "--repo-name=r", "--dry-run", "--", *commands[1].split()).stdout


@pytest.mark.parametrize("flag", ["--checkpoint_dir", "--root_dir", "--model_key"])
def test_a_model_or_its_data_may_be_named_by_a_folder_or_a_key(flag):
    names = {run_command(f"sh train.sh {flag} {name}").name for name in ("ResNet50Large", "MobileNetV2Large")}
    assert len(names) == 2


def test_what_does_not_change_the_training_does_not_change_the_series():
    run_command("sh train.sh --model a --output_dir out/1 --seed=1")
    for command, *flags in [
        ["sh train.sh --model a --output_dir out/2 --seed=2 --master_port 29511"],
        ["HF_TOKEN=MadeUp1 sh train.sh --model a --password MadeUp2"],
        [f"sh {Path.cwd()}/train.sh --model a"],
        ["sh train.sh --model a", "--set", "model=b"],
        ["sh train.sh --model a"],
    ]:
        assert run_command(command, *flags).name == "r_train", command


def test_a_named_benchmark_keeps_its_series_when_its_command_changes():
    assert {run_command(f"sh train.sh --lr {lr}", "--name=net").name for lr in (1, 2)} == {"r_net"}


def test_a_series_from_before_masking_goes_on_with_the_command_that_ran_last():
    for model in ("earlier", "last"):
        run_command(f"sh train.sh --model {model} --token x", "--name=train")
    with sqlite3.connect("benchmark_log/history.sqlite") as history:
        history.execute(
            """UPDATE records SET json = json_set(replace(json, '***', 'Old1'), '$.config_hash', 'a')"""
        )
    assert run_command("sh train.sh --model earlier --token New2").name != "r_train"
    assert run_command("sh train.sh --model last --token New2").name == "r_train"


def test_two_models_that_start_together_do_not_share_a_name():
    Path("hold").touch()
    jobs = [start("run", "--", "sh", "train.sh", "--model", model) for model in "ab"]
    wait_until(lambda: Path("waitinga").exists() and Path("waitingb").exists())
    Path("hold").unlink()
    assert len({json.loads(job.communicate()[0])["name"] for job in jobs}) == 2


def test_variables_before_a_command_work_as_in_a_shell():
    command = "MODEL='a b' CUDA_VISIBLE_DEVICES=3 sh train.sh K=v"
    done = run_command(command, env={"MODEL": "inherited", "CUDA_VISIBLE_DEVICES": "0,1"})
    assert done.record["command"] == shlex.split(command)
    assert "MODEL is a b, on 3\n" in Path("benchmark_log/train_log/r_train_log").read_text()
    assert "only variables" in harness("run", "--", "A=1", code=2).stderr

    Path("net.yaml").write_text("command: MODEL=first sh train.sh\nenv: {MODEL: second}\nsetup: A=1 true\n")
    harness("net.yaml", "benchmark_train")
    assert "MODEL is first" in next(Path("benchmark_log/train_log").glob("*_net_*")).read_text()


@pytest.mark.parametrize("word", ["'|'", '"&&"', r"\>", "{sep}"])
def test_an_operator_in_quotes_is_an_argument(word):
    Path("net.yaml").write_text(f"command: sh train.sh --sep {word} {{sep}}\nmatrix: {{sep: '|'}}\n")
    Path("suite.yaml").write_text(f"benchmarks:\n  - command: sh train.sh --sep {word} x\n  - net.yaml\n")
    assert harness("suite", "suite.yaml", "--dry-run").stdout.count("train.sh --sep '") == 2


def test_ab_says_how_to_choose_one_run_of_a_matrix():
    Path("net.yaml").write_text(
        "command: sh train.sh {batch_size} {workers}\nmatrix: {batch_size: [1, 2], workers: [0, 2]}"
    )
    specs = [f"dynamic_bs{size}_fp32_DP_N1C1" for size in (1, 2)]
    assert "2 runs; name one with --set workers=0\n" in harness("ab", "net.yaml", *specs, code=2).stderr
    advice = harness("ab", "--config=net.yaml", "--checkout-a=.", code=2).stderr
    assert (
        "4 runs; name one by its spec, such as dynamic_bs1_" in advice
        and "and with --set workers=0" in advice
    )
