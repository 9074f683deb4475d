"""How runs end, and that nothing of them is left."""

import os
import resource
import signal
from pathlib import Path

import pytest

from support.jobs import is_alive, job, run_job, start, stored_record, train_log
from support.programs import harness, json_lines, wait_until

HANGING = "escapee('child'); steps(30); note_pid('leader'); time.sleep(300)"


def test_time_limit_with_readings_is_a_result_and_ends_the_whole_tree():
    record = run_job(HANGING.replace("steps(30)", "steps(1000)"), "--timeout", "3", "--grace", "0.1")
    assert (record["status"], record["stop_reason"], record["ips"]) == ("ok", "time_limit", 100)
    assert not is_alive("leader") and not is_alive("child")


def test_time_limit_without_readings_fails():
    record = run_job("time.sleep(300)", "--timeout", "0.2", code=1)
    assert (record["stop_reason"], record["failure"]["cause"]) == ("time_limit", "no_readings")
    assert "--timeout" in record["failure"]["text"] and "buffers" in record["failure"]["text"]


def test_a_job_that_hangs_until_its_time_limit_fails():
    record = run_job("steps(30); time.sleep(300)", "--timeout", "5", code=1)
    assert (record["stop_reason"], record["failure"]["cause"], record["ips"]) == ("stalled", "stalled", 0)


def test_a_logged_error_fails_a_job_that_gives_up_but_not_one_that_the_limit_ends():
    complaint = "steps(30); print('ERROR cannot read image 17')"
    assert run_job(complaint, code=1)["failure"]["line"] == 31
    assert run_job(complaint + "; print('Evaluating'); time.sleep(300)", "--timeout", "3")["status"] == "ok"


def test_output_after_the_stop_signal_is_saved_but_not_read():
    body = """
        def complain(*_):
            step(1001, ips=1.0)
            raise RuntimeError("terminated")
        signal.signal(signal.SIGTERM, complain)
        steps(1000)
        time.sleep(300)
    """
    record = run_job(body, "--timeout", "3")
    assert (record["status"], record["readings"]["count"], record["ips"]) == ("ok", 1000, 100)
    assert "RuntimeError: terminated" in train_log(record).read_text()


@pytest.mark.parametrize(("ending", "count"), [("time.sleep(300)", 30), ("pass", 31)])
def test_a_line_that_the_stop_cuts_short_is_no_reading(ending, count):
    record = run_job(f"print('ips: 125\\n' * 30 + 'ips: 1', end=''); {ending}", "--timeout", "2", code=None)
    assert record["readings"]["count"] == count
    assert train_log(record).read_text().endswith("ips: 1")


def test_a_stall_fails_the_run_and_keeps_the_partial_figure():
    record = run_job(HANGING, "--stall-timeout", "3", "--grace", "0.1", code=1)
    assert (record["stop_reason"], record["ips"], record["steady"]["value"]) == ("stalled", 0, 100)
    assert "showed no progress for 3 s" in record["failure"]["text"]
    assert not is_alive("leader") and not is_alive("child")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_the_run_and_ends_the_tree(number):
    running = start("run", "--grace", "0.1", "--", *job(HANGING))
    wait_until(Path("leader.pid").exists)
    running.send_signal(number)
    (record,) = json_lines(running.communicate(timeout=60)[0])
    assert running.returncode == 128 + number
    assert (record["status"], record["stop_reason"], record["ips"]) == ("failed", "interrupted", 0)
    assert record["readings"]["count"] == 30
    assert stored_record(record) == record
    assert not is_alive("leader") and not is_alive("child")


def test_sigkill_of_the_harness_and_its_group_leaves_nothing():
    running = start("run", "--", *job(HANGING), start_new_session=True)
    wait_until(Path("leader.pid").exists)
    os.killpg(running.pid, signal.SIGKILL)
    running.communicate(timeout=60)
    wait_until(lambda: not is_alive("leader") and not is_alive("child"))


def test_what_a_finished_command_leaves_running_is_ended():
    record = run_job("escapee('child'); steps(30)", "--grace", "0.1")
    assert record["stop_reason"] == "finished"
    assert any("left 1 of its processes" in warning for warning in record["warnings"])
    assert not is_alive("child")


@pytest.mark.parametrize(
    ("ending", "cause", "text"),
    [
        ("print('giving up'); sys.exit(7)", "exit", "exited with status 7; its last line: giving up"),
        ("os.kill(os.getpid(), signal.SIGSEGV)", "segfault", "signal 11"),
        ("sys.exit(139)", "segfault", "status 139"),
        ("os.kill(os.getpid(), signal.SIGTERM)", "killed", "signal 15"),
        ("raise ValueError('bad shape')", "traceback", "ValueError: bad shape"),
    ],
)
def test_a_late_failure_is_never_charted_as_healthy(ending, cause, text):
    record = run_job(f"steps(30); {ending}", code=1)
    assert (record["status"], record["stop_reason"], record["ips"]) == ("failed", "crashed", 0)
    assert record["failure"]["cause"] == cause
    assert text in record["failure"]["text"]
    assert record["steady"]["value"] == 100
    assert f"failed {record['name']} crashed {cause}" in Path("benchmark_log/results.log").read_text()


def test_the_failure_points_at_the_last_line():
    record = run_job("steps(30); print('giving up\\n'); sys.exit(7)", code=1)
    assert record["failure"]["line"] == 31


def test_a_command_that_cannot_start_is_bad_input():
    done = harness("run", "--", "no-such-trainer", code=2)
    assert "cannot start 'no-such-trainer'" in done.stderr
    assert not Path("benchmark_log").exists()


@pytest.mark.parametrize(
    ("word", "code", "advice"),
    [("A=/b", 2, "only variables"), ("python a/b.py", 2, "separate words"), ("./crlf.sh", 1, "CRLF")],
)
def test_a_command_that_cannot_start_gets_the_likely_reason(word, code, advice):
    Path("crlf.sh").write_bytes(b"#!/bin/sh\r\n")
    Path("crlf.sh").chmod(0o755)
    assert advice in harness("run", "--", word, code=code).stderr


def test_python_is_not_buffered(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    record = run_job("steps(3); os._exit(0)")
    assert record["readings"]["count"] == 3


def test_the_log_holds_a_flood_byte_for_byte():
    record = run_job("steps(30); sys.stdout.buffer.write(bytes(range(256)) * 40000)")
    assert train_log(record).read_bytes().endswith(bytes(range(256)) * 40000)


def test_a_log_that_cannot_be_written_stops_the_run_with_the_reason():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    command = job("note_pid('leader'); steps(20000); time.sleep(300)")
    done = harness("run", "--", *command, code=1, preexec_fn=limit_files)
    (record,) = json_lines(done.stdout)
    assert f"{record['name']}_log: cannot write: File too large" in done.stderr
    assert record["ips"] == 0
    assert not is_alive("leader")
