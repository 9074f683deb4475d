"""Whole nights, with a stand-in trainer whose speeds the test chooses."""

import json
import random
import re
import signal
import socket
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from support.jobs import is_alive, job, start
from support.programs import ROOT, harness, json_lines, wait_until
from support.servers import scripted

# Each run takes the next word of its benchmark's file: a speed, "fail" or "hang".
TRAINER = """
    word, *rest = open(sys.argv[1]).read().split()
    open(sys.argv[1], "w").write(" ".join(rest))
    if word == "hang":
        note_pid("hanging")
        time.sleep(300)
    steps(30, ips=float(word))
"""


def write_suite(*names, **settings):
    command = job(TRAINER)
    entries = [{"name": name, "command": [*command, name]} for name in names]
    Path("suite.yaml").write_text(json.dumps({"repo-name": "r", "benchmarks": entries, **settings}))


def night(*flags, code=0, **words):
    for name, text in words.items():
        Path(name).write_text(str(text))
    done = harness("suite", "suite.yaml", "--json", *flags, code=code)
    return {line["name"].split("_")[1]: line["verdict"] for line in json_lines(done.stdout)}


def left_over(name):
    return Path(name).read_text()


@pytest.fixture
def quiet_history():
    """One real night of `a`, and thirty before it with 0.5% noise."""
    write_suite("a")
    night(a=100)
    (record,) = json_lines(harness("history", "export").stdout)
    noise = random.Random(1)
    with open("earlier.jsonl", "w") as file:
        for day in range(1, 31):
            speed = noise.gauss(100, 0.5)
            changes = {"run_id": f"old{day}", "session": None, "started_at": f"2020-01-{day:02}T02:00:00Z"}
            steady = {**record["steady"], "value": speed}
            print(
                json.dumps({**record, **changes, "ips": speed, "steady": steady, "resources": None}),
                file=file,
            )
    harness("history", "import", "earlier.jsonl")


def test_a_first_night_leaves_everything():
    write_suite("a", "b")
    assert night(a=100, b=50) == {"a": "too_few", "b": "too_few"}
    assert "r_a" in Path("benchmark_log/summary.md").read_text()
    assert len(ElementTree.parse("benchmark_log/junit.xml").findall(".//testcase")) == 2
    assert Path("benchmark_log/report.html").read_text().lower().startswith("<!doctype html>")


def test_a_quiet_night_runs_nothing_twice(quiet_history):
    assert night(a="100.2 1") == {"a": "unchanged"}
    assert left_over("a") == "1"


def test_a_confirmed_regression_fails_the_night(quiet_history):
    assert night(a="90 90.2", code=3) == {"a": "regression"}
    assert left_over("a") == ""


def test_a_suspect_that_the_rerun_refutes_does_not(quiet_history):
    assert night(a="90 100.1") == {"a": "unchanged"}
    assert left_over("a") == ""


def test_a_suspect_is_run_again_with_its_own_build(quiet_history):
    entries = [
        {"name": name, "command": [*job(TRAINER), name], "build": f"sh -c 'echo {name} >> built'"}
        for name in "ab"
    ]
    write_suite(benchmarks=entries)
    assert night(a="90 100.1", b=50)["a"] == "unchanged"
    assert Path("built").read_text().split() == ["a", "b", "a"]


def test_a_failure_outranks_a_regression_and_stops_nothing(quiet_history):
    write_suite("b", "a")
    assert night(b="fail", a="90 90", code=1) == {"b": "failed", "a": "regression"}


def test_a_pending_upload_gives_4():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        write_suite("a", upload=f"http://127.0.0.1:{closed.getsockname()[1]}/", net_attempts=1)
        assert night(a=100, code=4) == {"a": "too_few"}


def test_target_is_the_runs_flag_and_leaves_the_uploads_alone():
    with scripted(lambda request: (200, b"", {})) as server:
        write_suite("a", upload=server.url, target="loss=0.5")
        night(a=100)
    assert json.loads(server.requests[0].body)["target"]["reached"]
    flags = re.findall(r"^  (--\S+)", harness("suite", "--help").stdout, re.MULTILINE)
    assert len(flags) == len(set(flags)) > 30


def test_a_killed_night_shows_as_missing_and_resumes():
    write_suite("a", "b", "c")
    for name, words in [("a", "100 1"), ("b", "hang 50"), ("c", "25")]:
        Path(name).write_text(words)
    running = start("suite", "suite.yaml")
    wait_until(Path("hanging.pid").exists)
    running.send_signal(signal.SIGKILL)
    running.communicate(timeout=60)
    wait_until(lambda: not is_alive("hanging"))
    verdicts = [line["verdict"] for line in json_lines(harness("check", "--json", code=1).stdout)]
    assert sorted(verdicts) == ["missing", "missing", "too_few"]

    assert set(night("--resume").values()) == {"too_few"}
    assert left_over("a") == "1"


def test_entries_override_the_top_and_flags_override_both():
    entries = [{"name": "a", "command": "true"}, {"name": "b", "command": "true", "gpus": "5"}]
    settings = {"gpus": "3", "spec": ["dynamic_bs1_fp32_DP_N1C1", "dynamic_bs2_fp32_DP_N1C1"]}
    Path("suite.yaml").write_text(json.dumps({"benchmarks": entries, **settings}))

    def pools(*flags):
        words = harness("suite", "suite.yaml", "--dry-run", *flags).stdout.split()
        return [word[-1] for word in words if word.startswith("CUDA_VISIBLE_DEVICES=")]

    assert pools() == list("3355")
    assert pools("--gpus", "7") == list("7777")


def test_the_files_own_set_does_not_hide_a_regression(quiet_history):
    write_suite("a", set="SOME_VARIABLE=1")
    assert night(a="80 80", code=3) == {"a": "regression"}
    night("--set", "SOME_VARIABLE=2", a="80", code=None)
    (newest,) = Path("benchmark_log/index").iterdir()
    assert json.loads(newest.read_text())["altered"] is True


def test_a_night_with_set_says_that_its_runs_are_not_judged(quiet_history):
    write_suite("a", "b")
    for name in "ab":
        Path(name).write_text("50")
    table = harness("suite", "suite.yaml", "--set", "SOME_VARIABLE=2").stdout
    assert "unchanged (earlier run)" in table and "the altered run is -" in table
    assert "too_few (altered)" in table and "no run can be judged: the newest was altered by --set" in table


def test_a_flag_can_restore_the_default_that_the_file_changed():
    write_suite("a", repeat=3, **{"dry-run": True})
    assert night("--repeat", "1", "--dry-run=false", a="100 101 102") == {"a": "too_few"}
    assert left_over("a") == "101 102"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("benchmark:\n  - x\n", "suite.yaml:1: unknown key 'benchmark'; did you mean 'benchmarks'?"),
        ("benchmarks:\n  - command: x\n    timeout: soon\n", "suite.yaml:3: --timeout takes a duration"),
        ("benchmarks:\n  - name: x\n", "suite.yaml:2: a benchmark has either a 'config' or a 'command'"),
        ("benchmarks:\n  - command: x\n  - command: x\n", "suite.yaml:3: "),
        ("benchmarks:\n  - command: x\n  - absent.txt\n", "suite.yaml:3: absent.txt"),
        ("benchmarks:\n  - command: x && y\n", "suite.yaml:2: commands are started without a shell"),
        ("log-dir: ~/logs\nbenchmarks: [x]\n", "suite.yaml:1: no shell expands the ~"),
        ("log-dir: $HOME/logs\nbenchmarks: [x]\n", "suite.yaml:1: no shell expands the $"),
        ("benchmarks: []\n", "suite.yaml:1: 'benchmarks' is empty"),
    ],
)
def test_a_bad_file_starts_nothing(text, message):
    Path("suite.yaml").write_text(text)
    assert message in harness("suite", "suite.yaml", code=2).stderr
    assert not Path("benchmark_log").exists()


def test_the_shipped_suite_plans():
    commands = harness("suite", ROOT / "configs/suites/nightly.yaml", "--dry-run").stdout
    assert "--model=MobileNetV2" in commands
