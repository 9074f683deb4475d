"""--precision, --repeat, --target, and what a record says of resources and environment."""

import json
import os
import sys
import time
from pathlib import Path

import pytest
from scipy import stats

from support.jobs import job, run_job
from support.neighbours import running
from support.programs import BUILD, ROOT, harness, json_lines, record_schema

ENDLESS = """
    import itertools, random
    random.seed(1)
    for number in itertools.count(1):
        step(number, ips=100 * random.lognormvariate(0, {noise}))
        time.sleep(0.0005)
"""


def warned(record, text):
    return any(text in warning for warning in record["warnings"])


def test_precision_stops_an_endless_run():
    record = run_job(ENDLESS.format(noise=0.03), "--precision", "1%", "--min-time", "0")
    steady = record["steady"]
    assert (record["status"], record["stop_reason"]) == ("ok", "precise")
    assert (steady["high"] - steady["low"]) / 2 <= 0.01 * steady["value"]
    assert steady["value"] == pytest.approx(100, rel=0.02)


def test_precision_waits_for_the_least_time_by_the_clock():
    record = run_job(ENDLESS.format(noise=0.001), "--precision", "5%", "--min-time", "1.5")
    assert record["stop_reason"] == "precise" and record["resources"]["wall_seconds"] >= 1.5


def test_precision_gives_up_at_the_greatest_duration():
    record = run_job(ENDLESS.format(noise=0.5), "--precision", "0.01%", "--max-time", "2")
    assert record["stop_reason"] == "time_limit"
    assert warned(record, "before the precision of 0.01%")


def test_the_greatest_duration_holds_without_a_precision():
    record = run_job("time.sleep(300)", "--max-time", "0.2", code=1, timeout=60)
    assert record["stop_reason"] == "time_limit"


def test_repeat_gives_the_interval_between_runs():
    command = job("open('runs', 'a').write('x'); steps(30, ips=95.0 + 2 * os.path.getsize('runs'))")
    done = harness("run", "--repeat", "4", "--", *command)
    records = json_lines(done.stdout)
    speeds = [97, 99, 101, 103]
    assert [record["ips"] for record in records] == pytest.approx(speeds)
    low, high = stats.t.interval(0.95, 3, loc=100, scale=stats.sem(speeds))
    between = records[-1]["repeat"]
    assert (between["value"], between["low"], between["high"]) == pytest.approx((100, low, high), rel=0.002)
    assert "interval between runs" in done.stderr


def test_target_catches_a_dip_within_one_read():
    body = """
        import contextlib, io
        with contextlib.redirect_stdout(io.StringIO()) as lines:
            for number in range(1, 31):
                step(number, loss=0.1 if number == 17 else 2.0)
        sys.stdout.write(lines.getvalue())
    """
    target = run_job(body, "--target", "loss=0.5")["target"]
    assert (target["reached"], target["step"]) == (True, 17)
    assert target["seconds"] > 0
    assert run_job(body, "--target", "loss=0.05")["target"]["reached"] is False
    assert warned(run_job(body, "--target", "accuracy=0.9"), "never gave 'accuracy'")
    assert "loss=0.5" in harness("run", "--target", "low", "--", "true", code=2).stderr


def test_memory_is_the_whole_trees_with_shared_pages_counted_once():
    body = """
        shared = b"x" * 100_000_000
        for _ in range(3):
            if os.fork() == 0:
                own = b"y" * 50_000_000
                note_pid(f"worker{_}")
                wait_for("done")
                os._exit(0)
        for worker in range(3):
            wait_for(f"worker{worker}.pid")
        time.sleep(3)
        open("done", "w")
        steps(20)
    """
    resources = run_job(body)["resources"]
    assert 240e6 < resources["peak_memory_bytes"] < 330e6
    assert 3 <= resources["first_step_seconds"] <= resources["wall_seconds"] + 1
    assert resources["data_wait_share"] == pytest.approx(0.1, rel=0.01)


def test_memory_that_comes_late_counts_although_measuring_its_rise_was_costly():
    """Each worker makes a measurement dearer, as its page tables hold all the shared pages again."""
    body = """
        shared = b"x" * 100_000_000
        for _ in range(20):
            if os.fork() == 0:
                time.sleep(300)
        time.sleep(1)
        late = b"y" * 100_000_000
        time.sleep(3)
        steps(20)
    """
    assert 200e6 < run_job(body)["resources"]["peak_memory_bytes"] < 280e6


def test_cpu_time_includes_the_children():
    body = """
        if os.fork() == 0:
            while time.process_time() < 0.3:
                pass
            os._exit(0)
        os.wait()
        steps(20)
    """
    assert 0.3 <= run_job(body)["resources"]["cpu_seconds"] < 1.5


def test_time_and_cpu_time_end_at_the_stop_and_not_after_the_grace():
    body = """
        def compute(*_):
            while time.process_time() < 1:
                pass
            os._exit(0)
        signal.signal(signal.SIGTERM, compute)
        steps(1000)
        time.sleep(300)
    """
    begun = time.monotonic()
    resources = run_job(body, "--timeout", "2")["resources"]
    assert resources["cpu_seconds"] < 0.5 and 2 <= resources["wall_seconds"] < time.monotonic() - begun - 0.5


def test_other_load_is_reported():
    one_core = {min(os.sched_getaffinity(0))}

    def pin():
        os.sched_setaffinity(0, one_core)

    with running([sys.executable, "-c", "while True: pass"], preexec_fn=pin):
        record = run_job("steps(20); time.sleep(1.1)", preexec_fn=pin)
    assert warned(record, "other load")
    assert record["environment"]["cores"] <= 1


def test_a_client_of_a_daemon_is_not_measured_as_the_job():
    Path("docker").write_text(
        '#!/bin/sh\nfor i in 1 2 3 4 5 6 7 8; do echo "step $i loss 1.$i"; sleep 0.15; done\n'
    )
    Path("docker").chmod(0o755)
    Path("train").symlink_to("docker")
    direct, through = (json_lines(harness("run", "--", name).stdout)[0] for name in ("./train", "./docker"))
    assert direct["resources"]["peak_memory_bytes"] > 0
    assert through["resources"].get("peak_memory_bytes") is None and not warned(through, "other load")


def test_environment_holds_thread_variables_and_no_secrets():
    record = run_job("steps(20)", env={"OMP_NUM_THREADS": 4096, "API_TOKEN": "hunter2"})
    assert record["environment"]["variables"]["OMP_NUM_THREADS"] == "4096"
    assert record["environment"]["kernel"] == os.uname().release
    assert warned(record, "more workers than cores")
    assert not [
        path
        for path in Path("benchmark_log").rglob("*")
        if path.is_file() and b"hunter2" in path.read_bytes()
    ]


def test_the_framework_is_the_one_that_the_job_loaded():
    packages = Path("env/site-packages")
    for folder in ["torch", "torch-2.9.1+cpu.dist-info", "torchvision-0.24.dist-info"]:
        (packages / folder).mkdir(parents=True)
    (packages / "torch/_C.so").write_text("code")
    body = """
        import mmap
        library = open("env/site-packages/torch/_C.so")
        mapped = mmap.mmap(library.fileno(), 0, prot=mmap.PROT_READ)
        steps(20)
        time.sleep(2)
    """
    record = run_job(body)
    assert (record["environment"]["framework"], record["frame_version"]) == ("torch 2.9.1+cpu", "2.9.1+cpu")


FAKE_DRIVER = {"LD_LIBRARY_PATH": BUILD / "fake-nvml"}
ON_SECOND_GPU = "note_pid('gpu1'); steps(30); time.sleep(2)"


def test_only_the_runs_own_gpu_is_reported():
    record = run_job(ON_SECOND_GPU, "--spec", "dynamic_bs8_fp32_DP_N1C1", env=FAKE_DRIVER)
    gpu = record["resources"]["gpu"]
    assert record["device"] == {"type": "gpu", "name": "Stand-in 1", "count": 1}
    assert record["environment"]["driver"] == "555.1"
    assert (gpu["uuids"], gpu["utilization_percent"], gpu["peak_memory_bytes"]) == (["GPU-1"], 90, 2e9)
    assert (gpu["mean_power_watts"], gpu["joules_per_sample"]) == pytest.approx((200, 2), rel=0.01)
    assert gpu["energy_joules"] >= 200 * (record["resources"]["wall_seconds"] - 0.01)
    assert gpu["throttled_share"] == 1
    assert warned(record, "throttled")


def test_a_neighbours_gpu_does_not_make_a_cpu_run_a_gpu_run():
    record = run_job("steps(30); time.sleep(2)", env=FAKE_DRIVER)
    assert record["device"]["type"] == "cpu"
    assert "gpu" not in record["resources"]


def test_one_thread_never_counts_as_several_cores():
    for record in json_lines(harness("run", "--repeat", "10", "--", "echo", "ips: 5").stdout):
        assert record["resources"]["cpu_cores_used"] <= 1.1


def test_a_patterns_unit_counts_in_a_flag_and_in_a_config():
    pattern = r"took (?<speed>\d+)"
    config = {"command": "echo took 250", "pattern": pattern, "pattern_unit": "ms/step"}
    Path("net.yaml").write_text(json.dumps(config))
    flags = ["--pattern", pattern, "--pattern-unit", "ms/step"]
    for arguments in [["run", *flags, "--", "echo", "took", "250"], ["net.yaml", "benchmark_train"]]:
        (record,) = json_lines(harness(*arguments).stdout)
        assert (record["ips"], record["speed_unit"]) == (4, "steps/s")
    assert "needs --pattern" in harness("run", *flags[2:], "--", "true", code=2).stderr


def test_the_schema_and_the_manual_name_every_field_that_is_written():
    def unnamed(record, schema):
        for key, value in record.items():
            if key not in schema["properties"] or f"`{key}`" not in manual:
                yield key
            elif isinstance(value, dict) and "properties" in schema["properties"][key]:
                yield from unnamed(value, schema["properties"][key])

    manual = (ROOT / "docs/record.md").read_text()
    body = """
        note_pid("gpu1")
        for number in range(1, 200):
            step(number, ips=100.0 if number % 30 else 5.0)
        time.sleep(1.1)
        sys.exit("No space left on device")
    """
    record = run_job(body, "--repeat", "2", "--target", "loss=1", env=FAKE_DRIVER, code=1)
    assert record["steady"]["stalls"] and record["resources"]["gpu"] and record["failure"]["hint"]
    assert not list(unnamed(record, record_schema().schema))
