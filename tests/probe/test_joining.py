"""The harness's side, with no framework: stand-in ranks send the probe's messages themselves."""

import json
import os
import sys
from pathlib import Path

import pytest

from probe.real_jobs import record_of
from support.histories import exported
from support.jobs import job, train_log
from support.programs import ROOT, harness, json_lines

RANKS = """
import json, socket
KEY, NAME = os.environ["BENCHMARK_TRAIN_PROBE"].split(",")

class Rank:
    '''Its steps take no real time: its clock began long ago.'''
    def __init__(self, rank=0, ranks=1, key=KEY, now=1000.0, **facts):
        self.line = socket.socket(socket.AF_UNIX)
        self.line.connect("\\0" + NAME[1:])
        self.line.sendall(key.encode() + b"\\n")
        self.steps, self.now = 0, now
        self.send(**{"probe": 1, "rank": rank, "ranks": ranks, "host": f"node{rank}", "device": "cpu",
                     "replica": rank, "precision": "fp32", **facts})

    def send(self, **message):
        self.line.sendall(json.dumps(message).encode() + b"\\n")

    def train(self, count=40, seconds=0.1, samples=8, **rest):
        for _ in range(count):
            self.steps, began, self.now = self.steps + 1, self.now, self.now + seconds
            times = {key: round(1e6 * value) for key, value in dict(rest, began=began, time=self.now).items()
                     if key not in ("tokens", "batches")}
            self.send(**{**rest, **times}, step=self.steps, samples=samples)
        return self
"""


def counted(body, *flags, **options):
    return record_of(*job(RANKS + body), flags=flags, **options)


def notes(record):
    return " ".join(warning for warning in record["warnings"] if "other load" not in warning)


def speed(record):
    steady = record["steady"]
    return pytest.approx(steady["value"], rel=1e-4), steady["unit"], steady["source"]


def test_evaluation_and_holds_are_left_out_and_checkpoints_count():
    body = """
rank = Rank()
for _ in range(10):
    rank.train(8, wait=0.02).train(1, seconds=5.1, evaluation=5, wait=0.02).train(1, 1.1, other=1, wait=0.22)
    rank.now += 60
"""
    record = counted(body, "--skip_steps", "10")
    assert speed(record) == (40, "samples/s", "probe")
    assert record["steady"]["steps_per_second"] == pytest.approx(5)
    assert record["ranks"] == [{"rank": 0, "host": "node0", "data_wait_share": 0.2}]
    assert record["resources"]["data_wait_share"] == pytest.approx(0.2)


def test_the_time_is_accounted_for():
    body = """
time.sleep(0.3)
rank = Rank(now=time.monotonic())
time.sleep(1.5)
rank.train(9).train(1, 0.6, evaluation=0.3, other=0.2).send(end=0, evaluation=100000)
time.sleep(0.4)
"""
    record = counted(body)
    time = record["time"]
    assert (time["training_seconds"], time["evaluation_seconds"]) == (1.0, 0.4)
    assert time["other_seconds"] == pytest.approx(0.2, abs=0.002) and time["startup_seconds"] >= 0.3
    assert sum(time.values()) == pytest.approx(record["resources"]["wall_seconds"])


def test_tokens_come_first_and_unknown_work_gives_steps():
    record = counted("Rank().train(tokens=512)")
    assert speed(record) == (5120, "tokens/s", "probe")
    assert record["work"] == {"samples_per_step": 8, "tokens_per_step": 512}

    record = counted("Rank().train(20).train(20, samples=None)", "--spec", "dynamic_bs8_fp32_DP_N1C1")
    assert speed(record) == (10, "steps/s", "probe")
    assert record["work"] == {"samples_per_step": None, "tokens_per_step": None}
    assert "cannot tell the work" in notes(record)

    assert speed(counted("Rank().train(99).train(1, samples=None).train(99)")) == (80, "samples/s", "probe")


@pytest.mark.parametrize(
    ("facts", "samples"),
    [
        ([{"replica": rank} for rank in range(4)], 32),
        ([{"replica": rank // 2} for rank in range(4)], 16),
        ([{"replica": 0, "is_later_stage": rank > 0} for rank in range(4)], 8),
        ([{"batch_digest": rank} for rank in range(4)], 32),
        ([{"batch_digest": 5, "weights_digest": 7}] * 4, 32),
        ([{"batch_digest": rank // 2, "weights_digest": rank % 2} for rank in range(4)], 16),
        ([{"batch_digest": rank, "is_later_stage": rank > 1} for rank in range(4)], 16),
        ([{"batch_digest": 5}] * 4, None),
        ([{}] * 4, None),
    ],
)
def test_a_batch_that_ranks_share_counts_once(facts, samples):
    body = f"for rank, facts in enumerate({facts}): Rank(rank, 4, **{{'replica': None, **facts}}).train()"
    record = counted(body)
    assert record["work"]["samples_per_step"] == samples
    assert speed(record) == ((10 * samples, "samples/s", "probe") if samples else (10, "steps/s", "probe"))
    assert (record["device"]["count"], record["slow_rank"]) == (4, None)


def test_ranks_wait_while_one_evaluates_and_go_at_the_slowest_ones_pace():
    body = """
first, second = Rank(0, 2), Rank(1, 2, now=77.0)
for _ in range(10):
    first.train(5, 0.05).train(1, 3.05, evaluation=3)
    second.train(5).train(1, 3.1)
"""
    assert speed(counted(body, "--skip_steps", "2")) == (160, "samples/s", "probe")


def test_waiting_for_another_ranks_start_is_no_part_of_the_speed():
    body = "Rank(0, 2).train(1, 9).train(39); Rank(1, 2).train(1).train(1, 3).train(38)"
    assert speed(counted(body, "--skip_steps", "0")) == (160, "samples/s", "probe")


@pytest.mark.parametrize(
    ("device", "late", "named"),
    [("cpu", "wait", 2), ("cpu", "forward", 2), ("gpu", "wait", 2), ("gpu", "other", None)],
)
def test_the_slow_rank(device, late, named):
    body = f"for rank in range(3): Rank(rank, 3, device='{device}').train({late}=0.05 if rank == 2 else 0.01)"
    assert counted(body)["slow_rank"] == named


def test_the_log_still_gives_losses_and_readings_and_a_wrong_speed_is_reported():
    record = counted("Rank().train(120); steps(30, ips=200)", "--skip_steps", "5")
    assert speed(record) == (80, "samples/s", "probe")
    assert (record["readings"]["mean"], record["last_step"], record["steady"]["warmup"]) == (200, 30, 20)
    assert record["last_loss"] == pytest.approx(5 / 30, abs=1e-5)
    assert "the job prints 200" in notes(record)
    assert record["steady"]["logged"]["value"] == pytest.approx(200)
    assert exported()[0]["work"] == record["work"]


def test_the_jobs_own_warning_stays_although_it_speaks_of_the_speed():
    body = """
print("reference_train version: 0.1.0, commit: 8cc0955\\nwarning: the speed leaves out reading")
Rank().train(30)
for n in range(1, 31):
    print(f"[Train][Epoch 1/1][Iter: {n}/30] lr: 0.01000, loss: 1.500000, batch_cost: 0.10000s, "
          "reader_cost: 0.00000s, samples: 8, ips: 80.00000 samples/s")
"""
    record = counted(body)
    assert record["steady"]["source"] == "probe" and "the speed leaves out reading" in notes(record)


@pytest.mark.parametrize("is_counted", [False, True])
def test_doubts_of_the_logs_speed_go_with_it(is_counted):
    lines = "for n in range(1, 31): print(f'{n}/30 step {n} loss 1.5 ips: 80 images/s')"
    record = counted(("Rank().train(30)\n" if is_counted else "") + lines)
    assert ("the format is a guess" in notes(record)) != is_counted


@pytest.mark.parametrize("printed", [80, 160])
def test_a_printed_speed_may_be_of_one_card_or_of_all(printed):
    body = f"Rank(0, 2).train(); Rank(1, 2).train(); steps(30, ips={printed})"
    record = counted(body, "--spec", "dynamic_bs8_fp32_DP_N1C2")
    assert (speed(record), notes(record)) == ((160, "samples/s", "probe"), "")


def test_accumulation_does_not_contradict_the_specs_batch():
    assert notes(counted("Rank().train(samples=32, batches=4)", "--spec", "dynamic_bs8_fp32_DP_N1C1")) == ""


def test_a_failure_in_the_log_still_fails_the_run():
    record = counted(
        "Rank().train(); print('torch.OutOfMemoryError: CUDA out of memory.'); sys.exit(1)", code=1
    )
    assert (record["failure"]["cause"], record["ips"]) == ("oom", 0)


def test_the_last_launch_is_measured_unless_it_is_a_stub():
    record = counted("Rank().train(50, 0.001); time.sleep(0.3); Rank().train(40, 0.002)")
    assert speed(record) == (4000, "samples/s", "probe") and "trained 2 times" in notes(record)
    assert speed(counted("Rank().train(50, 0.001); time.sleep(0.3); Rank().train(3, 0.002)"))[0] == 8000


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("Rank().train().send(error='KeyError in x')", "KeyError in x"),
        ("Rank(0, 2).train()", "it did not reach every rank"),
        ("Rank().train(3)", "far fewer steps"),
        ("Rank().train(12, 0.001); time.sleep(3)", "went on long after"),
        ("Rank().train(); Rank().train()", "several processes train at once"),
        ("Rank().train().line.sendall(b'{]\\n')", "line 42 of its stream is no JSON object"),
        ("Rank().train().send(step=7, began=0, time=1)", "is not of the next step"),
        ("Rank().train().train(1, -1)", "goes back in time"),
        ("Rank(0, 20000)", "20000 ranks are past its limit of 16384"),
        ("Rank().train().line.sendall(b' ' * (1 << 20) + b'{}\\n')", "past the limit of 1 MiB"),
    ],
)
def test_a_count_that_is_of_no_use_leaves_a_plain_run_and_a_note(body, why):
    record = counted(body + "\nsteps(30)")
    assert speed(record) == (100, "samples/s", "readings")
    assert why in notes(record) and record["work"] is None


def test_strangers_are_not_heard_and_keep_nobody_out():
    body = """
idle = [socket.socket(socket.AF_UNIX) for _ in range(600)]
for line in idle:
    line.connect("\\0" + NAME[1:])
try:
    Rank(key="0" * 32).train(samples=1000)
except OSError:
    pass
Rank().train()
"""
    record = counted(body)
    assert (speed(record), notes(record)) == ((80, "samples/s", "probe"), "")


def test_steps_are_progress_for_the_limits():
    body = """
rank = Rank(now=time.monotonic())
while True:
    time.sleep(0.01)
    rank.train(1, 0.01)
"""
    assert (
        counted(body, "--precision", "1%", "--min-time", "1", "--stall-timeout", "20")["stop_reason"]
        == "precise"
    )
    record = counted("rank = Rank().train(); time.sleep(60)", "--stall-timeout", "3", code=1)
    assert record["failure"]["cause"] == "stalled"


SHOWS_PROBE = "print('probed' if 'BENCHMARK_TRAIN_PROBE' in os.environ else 'plain'); steps(30)"


@pytest.mark.parametrize(
    ("key", "flags", "wanted"),
    [
        ({}, [], "probed"),
        ({}, ["--no-probe"], "plain"),
        ({"probe": False}, [], "plain"),
        ({"probe": False}, ["--probe"], "probed"),
    ],
)
def test_a_config_or_a_flag_turns_it_off(key, flags, wanted):
    Path("config.yaml").write_text(json.dumps({"command": job(SHOWS_PROBE), **key}))
    (record,) = json_lines(harness("config.yaml", "benchmark_train", *flags).stdout)
    assert train_log(record).read_text().startswith(wanted)


def test_a_suite_turns_it_off_and_on():
    entries = [{"name": "a"}, {"name": "b", "probe": True}, {"name": "c", "no_probe": False}]
    benchmarks = [{**entry, "command": job(SHOWS_PROBE)} for entry in entries]
    Path("suite.yaml").write_text(json.dumps({"probe": False, "benchmarks": benchmarks}))
    harness("suite", "suite.yaml")
    assert [train_log(record).read_text().split()[0] for record in exported()] == [
        "plain",
        "probed",
        "probed",
    ]


SEES = "import os, sys; print(getattr(sys, 'own', None), sys.path, sorted(set(sys.modules) - {'__future__'}))"


def test_python_starts_as_it_would_and_runs_the_users_sitecustomize():
    Path("own").mkdir()
    Path("own/sitecustomize.py").write_text("import sys; sys.own = 'ran'")
    logs = [
        train_log(
            record_of(sys.executable, "-c", SEES, flags=[flag], code=1, env={"PYTHONPATH": "own"})
        ).read_text()
        for flag in ("--no-probe", "--probe")
    ]
    assert logs[0].startswith("ran ")
    assert logs[1].replace("'benchmark_train_probe', ", "") == logs[0] != logs[1]


def test_without_a_cache_the_files_are_temporary(tmp_path):
    Path("temporary").mkdir()
    unwritable = {"XDG_CACHE_HOME": os.devnull, "TMPDIR": tmp_path / "temporary"}
    body = "print(os.listdir(os.environ['PYTHONPATH'].split(':')[0])); Rank().train()"
    assert "sitecustomize.py" in train_log(counted(body, env=unwritable)).read_text()
    assert os.listdir("temporary") == []
    record = record_of(*job("steps(30)"), env=unwritable | {"TMPDIR": os.devnull})
    assert "ran without the probe" in notes(record)


def test_an_unknown_version_of_the_framework_gets_a_note():
    Path("torch.py").write_text("__version__ = '1.13.1'\nclass Tensor: pass")
    record = record_of(sys.executable, job("import torch; steps(30)")[-1])
    assert speed(record) == (100, "samples/s", "readings")
    assert "it knows PyTorch 2, and this is 1.13.1" in notes(record)


def test_the_probe_fits_in_the_variable_that_takes_it_to_a_node():
    """Linux allows 128 KiB for one variable, and quoting adds a little."""
    sources = [path.read_text().replace("    ", "\t") for path in (ROOT / "probe").rglob("*.py")]
    assert all(compile(source, "as a node gets it", "exec") for source in sources)
    assert sum(len(source.encode()) for source in sources) < 110 << 10
