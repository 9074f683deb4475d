"""What a new user meets: the terminal, the usual slips, and several cards without a spec."""

import contextlib
import json
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from plan.plans import read_dry_run
from probe.test_joining import RANKS
from support.jobs import job, run_job
from support.programs import HARNESS, harness, json_lines


def on_a_terminal(*argv, **streams):
    """What the screen shows. `streams` sends stdout or stderr elsewhere."""
    terminal, far_end = pty.openpty()
    streams = {"stdout": far_end, "stderr": far_end, **streams}
    with subprocess.Popen([HARNESS, *argv], env={**os.environ, "NO_COLOR": "1"}, **streams):
        os.close(far_end)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux reports that the other end has closed
            while piece := os.read(terminal, 4096):
                shown += piece
    os.close(terminal)
    return shown.decode().replace("\r\n", "\n")


def test_a_terminal_gets_the_summary_and_the_place_of_the_record():
    screen = on_a_terminal("run", "--", *job("steps(40)"))
    assert "100.0 samples/s" in screen and "{" not in screen
    (path,) = re.findall(r"^  record +(.*)\n\Z", screen, re.MULTILINE)
    assert json.loads(Path(path).read_text())["steady"]["value"] == 100


def test_a_file_gets_the_record_while_the_terminal_gets_the_summary():
    with open("record.json", "w") as file:
        screen = on_a_terminal("run", "--", *job("steps(40)"), stdout=file)
    assert "100.0 samples/s" in screen
    (stored,) = Path("benchmark_log/index").iterdir()
    assert json_lines(Path("record.json").read_text()) == [json.loads(stored.read_text())]


@pytest.mark.parametrize(("flags", "streams"), [(["--quiet"], {}), ([], {"stderr": subprocess.DEVNULL})])
def test_a_terminal_without_a_summary_gets_the_record(flags, streams):
    (record,) = json_lines(on_a_terminal("run", *flags, "--", *job("steps(40)"), **streams))
    assert record["ips"] == 100


def test_parse_on_a_terminal_says_once_how_to_get_the_record():
    Path("a.log").write_text("".join(f"step {n} loss 2.5 123.4 samples/s\n" for n in range(1, 40)))
    screen = on_a_terminal("parse", "a.log", "a.log")
    assert screen.count("123.4 samples/s") >= 2 and "{" not in screen
    assert screen.count("> FILE") == 1
    assert "> FILE" not in on_a_terminal("parse", "absent.log")


def test_the_heading_says_in_words_why_the_run_was_stopped():
    endless = job("for number in range(1, 10**6):\n    step(number)\n    time.sleep(0.002)")
    done = harness("run", "--precision", "50%", "--min-time", "0.1", "--", *endless)
    assert ": ok (precise enough after " in done.stderr


def test_the_help_leads_with_a_plain_script():
    assert "Example:\n  benchmark_train run -- python train.py\n" in harness("--help").stdout


def test_the_summary_of_counted_steps_leaves_the_logs_own_count_out():
    body = """
Rank().train(40, samples=8)
for epoch in range(1, 4):
    print(f"epoch {epoch}: loss {1 / epoch:.4f}")
"""
    summary = harness("run", "--", *job(RANKS + body)).stderr
    assert "40 steps" in summary and "8 samples a step" in summary
    assert re.search(r"^  loss +0.3333$", summary, re.MULTILINE) and "readings" not in summary


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("sh train.sh", "sh train.sh"),
        ("run sh train.sh --epochs 2", "sh train.sh --epochs 2"),
        ("train.py --epochs 2", "python train.py --epochs 2"),
    ],
)
def test_a_command_without_run_or_its_dashes_gets_the_line_to_type(typed, meant):
    assert harness(*typed.split(), code=2).stderr.endswith(f"benchmark_train run -- {meant}\n")


def test_a_yaml_config_needs_no_mode():
    Path("sweep.yaml").write_text(
        "name: m\ncommand: python t.py --batch {batch_size}\nmatrix: {batch_size: [4, 8]}\n"
    )
    Path("sweep.yaml").chmod(0o755)
    alone = harness(Path("sweep.yaml").resolve(), "--dry-run").stdout
    assert [planned.argv[-1] for planned in read_dry_run(alone)] == ["4", "8"]
    assert alone == harness("sweep.yaml", "benchmark_train", "--dry-run").stdout
    assert "expected CONFIG benchmark_train" in harness("LeNet.txt", "--dry-run", code=2).stderr


@pytest.mark.parametrize(
    ("flags", "machines", "each"),
    [("--cards 4", 1, 4), ("--cards 4 --hosts a,b", 2, 2), ("--cards 4 --hosts a,b,c --machines 2", 2, 2)],
)
def test_cards_reach_the_launcher(flags, machines, each):
    Path("mpirun").write_text("#!/bin/sh\necho 'mpirun (Open MPI) 4.1.4'\n")
    Path("mpirun").chmod(0o755)
    words = ["run", "--dry-run", "--launcher", "torchrun", *flags.split(), "--", "python", "train.py"]
    plan = harness(*words, env={"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}).stdout
    assert f"--nnodes={machines} --nproc_per_node={each} " in plan
    assert f"_train_4cards{'_2machines' if machines == 2 else ''}_speed" in plan


def test_cards_choose_among_the_runs_of_a_tipc_config():
    plan = harness("LeNet", "benchmark_train", "--cards", "1", "--dry-run").stdout
    assert plan == harness("LeNet", "benchmark_train", "--set", "device_num=N1C1", "--dry-run").stdout
    refusal = harness("LeNet", "benchmark_train", "--cards", "2", "--machines", "2", code=2).stderr
    assert "needs 2 machines" in refusal


def test_parse_takes_the_batch_and_the_cards_in_plain_numbers():
    Path("train.log").write_text(
        "".join(
            f"Epoch: [0]  [{step}/99]  eta: 0:00:01  loss: 1.0 (1.0)  time: 0.5000  data: 0.0001\n"
            for step in range(99)
        )
    )
    (plain,) = json_lines(harness("parse", "train.log", "--batch-size", "8", "--cards", "4").stdout)
    (tipc,) = json_lines(
        harness("parse", "train.log", "--base_batch_size", "8", "--device_num", "N1C4").stdout
    )
    assert plain["steady"] == tipc["steady"] and plain["steady"]["value"] == pytest.approx(8 * 4 / 0.5)


def test_cards_give_the_speed_that_a_spec_gives():
    by_flag = run_job("steps(40)", "--cards", "2")
    by_spec = run_job("steps(40)", "--spec", "dynamic_bs8_fp32_DP_N1C2")
    assert by_flag["steady"] == by_spec["steady"] and by_flag["steady"]["cards"] == 2


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("run --machines 2 -- true", "--machines needs --cards"),
        ("run --cards 3 --hosts a,b -- true", "3 cannot be shared among 2"),
        ("run --cards 4 --machines 2 -- true", "needs 2 machines"),
        ("run --cards 2 --spec dynamic_bs8_fp32_DP_N1C2 -- true", "leave out --cards"),
        ("LeNet benchmark_train dynamic_bs8_fp32_DP_N1C1 --cards 2", "leave out --cards"),
        ("parse --cards 2 --keyword ips: train.log", "leave out --cards"),
    ],
)
def test_cards_that_cannot_be_honoured_are_refused(typed, cause):
    assert cause in harness(*typed.split(), code=2).stderr
