"""Profiles of live jobs that need no framework: plain Python, and our own trainer."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest

from support.programs import ROOT, TRAINER, harness, json_lines, run
from support.repositories import commit, new_repository

SCRIPT = Path(__file__).with_name("plain_job.py")
PYTHON = shlex.quote(sys.executable)
JOB = f"{PYTHON} {shlex.quote(str(SCRIPT))}"
LOAD, UPDATE = "load (plain_job.py:19)", "update (plain_job.py:23)"


def ab(*argv, time=6):
    (outcome,) = json_lines(harness("ab", "--json", "--time", time, "--warmup", 0.2, *argv).stdout)
    return outcome


def record_of(*argv):
    done = harness("run", *argv)
    return json_lines(done.stdout)[0], done.stderr


def notes():
    return Path("notes").read_text().splitlines()


def test_ab_names_the_function_and_its_line_before_it_ends_the_jobs():
    outcome = ab("--markdown", "verdict.md", JOB, f"{JOB} --update 0.038")
    cause = outcome["causes"][0]
    assert (outcome["method"], cause["kind"], cause["name"]) == ("slices", "function", UPDATE)
    assert cause["ms_per_step"] == pytest.approx(30, rel=0.3) and outcome["unexplained_share"] < 0.4
    assert outcome["b"]["step_ms"] - outcome["a"]["step_ms"] == pytest.approx(30, rel=0.3)
    assert notes()[-2:] == ["profiled"] * 2 and len(notes()) == 2 * outcome["starts"] + 2
    assert "ms more a step\n\n1. " in Path("verdict.md").read_text()


def test_rounds_profile_starts_of_their_own_and_see_into_workers():
    outcome = ab("--rounds", "--round-time", 0.5, f"{JOB} --pool --load 0.04", f"{JOB} --pool")
    cause = outcome["causes"][0]
    assert (outcome["verdict"], cause["name"]) == ("faster", LOAD) and cause["ms_per_step"] < -20
    assert "in the loader's workers" in cause["text"]
    assert "profiled" not in notes()[: 2 * outcome["starts"] + 1]


def test_a_renamed_script_and_a_setting_are_told_apart_in_the_terminal():
    shutil.copy(SCRIPT, "old.py")
    shutil.copy(SCRIPT, "new.py")
    sides = f"{PYTHON} old.py", f"OMP_NUM_THREADS=7 {PYTHON} new.py --load 0.03"
    text = harness("ab", "--time", 6, "--warmup", 0.2, *sides).stdout
    causes = text.split("ms more a step\n")[1].splitlines()
    assert causes[0].endswith("load (new.py:19)") and "old.py" not in "".join(causes)
    assert any("OMP_NUM_THREADS" in line and line.endswith("-> 7") for line in causes)


@pytest.mark.parametrize(
    "flags",
    [["--margin", "50%", JOB, JOB], ["--no-profiling", JOB, f"{JOB} --update 0.05"]],
    ids=["same", "off"],
)
def test_nothing_is_profiled_without_a_difference_or_when_that_is_off(flags):
    outcome = ab(*flags, time=3)
    assert (outcome["causes"], outcome["unexplained_share"]) == ([], None) and "profiled" not in notes()


def test_a_job_that_fails_while_it_is_profiled_keeps_its_verdict():
    outcome = ab(JOB, f"{JOB} --update 0.04 --dislikes-profiling")
    assert outcome["verdict"] == "slower"
    assert any("while it was profiled" in text and "a planted fault" in text for text in outcome["warnings"])


def test_bisect_ends_with_the_causes(monkeypatch):
    new_repository(monkeypatch)
    good = commit({"job.py": SCRIPT.read_text()})
    slow = commit({"job.py": SCRIPT.read_text().replace("sleep(options.load)", "sleep(0.03)")})
    commit({"job.py": Path("job.py").read_text().replace("sleep(options.update)", "sleep(0.02)")})
    done = harness("bisect", "--json", "--good", good, "--time", 6, "--warmup", 0.2, f"{PYTHON} job.py")
    (found,) = json_lines(done.stdout)
    assert (found["commit"], found["causes"][0]["name"]) == (slow, "load (job.py:19)")
    assert "update (job.py:23)" not in [cause["name"] for cause in found["causes"]]


def test_run_profiles_one_start_and_times_another():
    record, shown = record_of("--profile", "--", sys.executable, SCRIPT, "--steps", 60, "--update", 0.02)
    assert notes() == ["start with 2 threads", "profiled", "start with 1 threads"]
    assert record["profile"]["steps"] > 10 and record["profile"]["step_ms"] > 22 and UPDATE in shown
    assert set(record["efficiency"].values()) == {None}
    (stored,) = json_lines(harness("why", "--json", record["run_id"]).stdout)
    assert stored["functions"][0]["name"] == UPDATE


def test_a_module_of_the_jobs_may_have_the_name_of_one_that_the_profiler_uses():
    Path("resource.py").write_text("OWN = True\n")
    Path("job.py").write_text(
        SCRIPT.read_text().replace("import os\n", "import os\nfrom resource import OWN\n")
    )
    record, _ = record_of("--profile", "--", sys.executable, "job.py", "--steps", 130)
    assert record["profile"]["steps"] > 0 and not any("profil" in text for text in record["warnings"])


def test_a_job_without_python_says_that_it_has_no_profile():
    script = 'for i in 1 2 3 4 5 6 7 8; do echo "step $i loss 1.0 50 samples/s"; sleep 0.05; done'
    record, _ = record_of("--profile", "--", "sh", "-c", script)
    assert (record["status"], record["profile"]) == ("ok", None)
    assert any(text.startswith("there is no profile") for text in record["warnings"])


def test_our_trainers_layers_give_a_profile_and_an_mfu():
    train = [TRAINER, "train", "--model", "LeNet", "--data", "synthetic", "--batch_size", 8, "--threads", 1]
    record, _ = record_of("--peak-tflops", 2, "--", *train, "--steps", 30)
    efficiency, phases = record["efficiency"], record["profile"]["phases"]
    assert phases["forward"] == pytest.approx(
        sum(layer["forward_ms"] for layer in record["layers"]), rel=0.01
    )
    steps_a_second = record["steady"]["value"] / 8
    assert efficiency["tflops_per_card"] == pytest.approx(
        efficiency["flops_per_step"] * steps_a_second / 1e12
    )
    assert (efficiency["peak_source"], efficiency["mfu"]) == (
        "--peak-tflops",
        efficiency["tflops_per_card"] / 2,
    )

    record, _ = record_of("--peak-tflops", 1e-6, "--", *train, "--steps", 30)
    assert record["efficiency"]["mfu"] is None and any(
        "above the peak" in text for text in record["warnings"]
    )


def test_no_garbage_is_collected_while_a_stack_is_read():
    """Python 3.11 would collect in the middle of making a frame's object. A finaliser then lets the job
    run on, and the frame is gone."""
    script = """
import gc, sys, threading
from benchmark_train_probe.sampler import Sampler
collected = []
gc.callbacks.append(lambda *_: collected.append(sys._getframe(1).f_code.co_name))
gc.set_threshold(1)
sampler, thread = Sampler(bool), threading.get_ident()
for _ in range(50):
    sampler.sample({thread: None}, thread)
print(gc.get_threshold()[0], len(collected) > 0, {"_number_of", "_read_stacks"} & set(collected))
"""
    assert run(sys.executable, "-B", "-c", script, cwd=ROOT / "probe").stdout == "1 True set()\n"


def test_python_code_between_frequent_calls_that_free_the_lock_keeps_its_own_time():
    """A loader's transforms are like this: a tiny operator, then some dozen microseconds of other work."""
    Path("items.py").write_text(
        "import os, time\n"
        "def brief(): os.access('/', os.F_OK)\n"
        "def costly():\n"
        "    until = time.perf_counter() + 80e-6\n"
        "    while time.perf_counter() < until: pass\n"
        "for step in range(1, 301):\n"
        "    for _ in range(100): brief(), costly()\n"
        "    print(f'step {step} loss 2.5')\n"
    )
    record, _ = record_of("--profile", "--", sys.executable, "items.py")
    (profile,) = json_lines(harness("why", "--json", record["run_id"]).stdout)
    assert profile["functions"][0]["name"].startswith("costly (items.py")
