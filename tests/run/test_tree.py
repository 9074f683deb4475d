"""The output tree: names, reruns, several harnesses, sweeps and --resume."""

import gzip
import json
import shlex
import shutil
from pathlib import Path

import pytest

from support.jobs import job, run_job, start, stored_record, train_log
from support.programs import HARNESS, harness, json_lines, run

TIPC_FIELDS = """model_branch model_commit model_name batch_size fp_item run_process_type run_mode
    convergence_value convergence_key ips speed_unit device_num model_run_time frame_commit frame_version"""


def test_the_record_is_tipcs_followed_by_ours():
    flags = ["--repo-name", "Repo", "--name", "net", "--spec", "dynamic_bs8_fp32_DP_N1C1"]
    done = harness("run", *flags, "--", *job("steps(40)"))
    (record,) = json_lines(done.stdout)
    assert list(record)[:15] == TIPC_FIELDS.split()
    assert '"ips": 100.0, "speed_unit": "samples/s"' in done.stdout
    assert record["name"] == "Repo_net_bs8_fp32_SingleP_DP_N1C1"
    assert (record["convergence_value"], record["last_loss"], record["last_step"]) == ("0.125000", 0.125, 40)
    assert record["model_run_time"] == str(int(record["resources"]["wall_seconds"]))
    assert stored_record(record) == record
    assert "100.0 samples/s" in done.stderr


def test_the_flag_beats_the_variable():
    record = run_job("steps(20)", env={"BENCHMARK_LOG_DIR": "by variable/日志"})
    assert stored_record(record, "by variable/日志") == record
    record = run_job("steps(20)", "--log-dir", "by-flag", env={"BENCHMARK_LOG_DIR": "unused"})
    assert stored_record(record, "by-flag") == record
    assert not Path("unused").exists()


def archived_log(record):
    path = Path("benchmark_log/archive", record["run_id"], train_log(record).name + ".gz")
    return gzip.decompress(path.read_bytes()) if path.exists() else None


def test_a_rerun_archives_the_earlier_log():
    first = run_job("steps(20, ips=50.0)")
    first_log = train_log(first).read_bytes()
    second = run_job("steps(20)")
    assert archived_log(first) == first_log
    assert stored_record(first) == second
    assert len(Path("benchmark_log/results.log").read_text().splitlines()) == 2


def test_the_files_of_tipcs_own_scripts_are_kept():
    name = run_job("steps(20)", "--log-dir", "elsewhere")["name"]
    for path, text in [(f"index/{name}_speed", '{"ips": 7.0}'), (f"train_log/{name}_log", "old log")]:
        Path("benchmark_log", path).parent.mkdir(parents=True)
        Path("benchmark_log", path).write_text(text)
    run_job("steps(20)")
    log, record = sorted(Path("benchmark_log/archive").glob("*/*"))
    assert (gzip.decompress(log.read_bytes()), record.read_text()) == (b"old log", '{"ips": 7.0}')


def test_harnesses_at_once_do_not_mix_their_files():
    command = job("steps(200, ips=float(sys.argv[1]))")
    speeds = [10, 20, 40, 50, 80, 100]
    running = [start("run", "--name", f"m{i % 2}", "--", *command, ips) for i, ips in enumerate(speeds)]
    records = [json.loads(process.communicate(timeout=120)[0]) for process in running]
    assert [record["ips"] for record in records] == speeds
    for record in records:
        lines = (archived_log(record) or train_log(record).read_bytes()).decode().splitlines()
        assert [line.split()[-2] for line in lines] == [f"{record['ips']:.5f}"] * 200
    assert len(Path("benchmark_log/results.log").read_text().splitlines()) == len(speeds)


def test_a_tree_that_cannot_be_made_is_refused_before_the_run():
    Path("a-file").touch()
    done = harness("run", "--log-dir", "a-file/tree", "--", *job("note_pid('ran')"), code=2)
    assert "a-file" in done.stderr
    assert not Path("ran.pid").exists()


def write_sweep():
    command = job("steps(20); sys.exit(os.path.exists('break' + sys.argv[1]))")
    config = {
        "name": "m",
        "command": shlex.join(command) + " {batch_size}",
        "matrix": {"batch_size": [1, 2, 4]},
    }
    Path("sweep.yaml").write_text(json.dumps(config))


def sweep(*flags, code=0):
    done = harness("sweep.yaml", "benchmark_train", *flags, code=code)
    return [(record["batch_size"], record["status"]) for record in json_lines(done.stdout)], done.stderr


def test_a_sweep_outlasts_a_failure_and_resumes():
    write_sweep()
    Path("break2").touch()
    runs, said = sweep(code=1)
    assert runs == [(1, "ok"), (2, "failed"), (4, "ok")]
    assert [line.split()[1] for line in said.splitlines()[-3:]] == ["ok", "failed", "ok"]
    Path("break2").unlink()
    assert sweep("--resume")[0] == [(2, "ok")]
    assert sweep("--resume")[0] == []


def test_resume_does_not_take_the_night_before_for_done():
    write_sweep()
    sweep()
    job("""
        if sys.argv[1] == "2":
            os.kill(int(open(f"/proc/{os.getppid()}/stat").read().split()[3]), signal.SIGINT)  # the harness
            time.sleep(300)
        steps(20)
    """)
    assert sweep(code=130)[0] == [(1, "ok"), (2, "failed")]
    write_sweep()
    assert sweep("--resume")[0] == [(2, "ok"), (4, "ok")]


def test_commits_come_from_git():
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org"]
    run(*git, "init", "-q", "-b", "topic")
    job("steps(20)")
    run(*git, "add", "job.py")
    run(*git, "commit", "-qm", "first")
    commit = run(*git, "rev-parse", "HEAD").stdout.strip()
    record = run_job("steps(20)")
    assert (record["model_branch"], record["model_commit"], record["environment"]["dirty"]) == (
        "topic",
        commit,
        False,
    )

    run(*git, "checkout", "-q", "--detach")
    record = run_job("steps(21)", env={"GITHUB_HEAD_REF": "fix", "GITHUB_BASE_REF": "main"})
    assert (record["model_branch"], record["base_branch"], record["environment"]["dirty"]) == (
        "fix",
        "main",
        True,
    )


def test_a_record_that_missed_the_history_is_not_lost_to_the_next_run():
    first = run_job("steps(20)")
    Path("benchmark_log/history.sqlite").unlink()
    second = run_job("steps(20)")
    stored = json_lines(harness("history", "export").stdout)
    assert [record["run_id"] for record in stored] == [first["run_id"], second["run_id"]]


def test_a_checkout_that_git_cannot_read_gets_a_warning():
    run("git", "init", "-q")
    record = run_job("steps(20)", env={"PATH": "/nowhere"})
    assert record["model_commit"] is None
    assert "the commit is unknown: cannot start 'git'" in str(record["warnings"])


def test_the_edit_of_a_killed_harness_is_not_an_uncommitted_change():
    Path("data.yml").write_text("original\n")
    run("git", "init", "-q")
    run("git", "add", "data.yml")
    run("git", "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-qm", "first")
    Path("data.yml").write_text("edited\n")
    Path(".benchmark_train.journal").write_text("data.yml\n1\nedited\noriginal\n")
    assert run_job("steps(20)")["environment"]["dirty"] is False


def test_a_run_that_the_tree_cannot_take_is_handed_over_for_import():
    command = job("""
        import resource
        sys.stdout.write("ips: 100\\n" * 20)
        while not os.path.getsize("it's a tree/train_log/r_m_log"):
            time.sleep(0.01)
        harness = int(open(f"/proc/{os.getppid()}/stat").read().split()[3])
        resource.prlimit(harness, resource.RLIMIT_FSIZE, (0, 0))
    """)
    suite = {"repo-name": "r", "benchmarks": [{"name": "m", "command": command}]}
    Path("suite.yaml").write_text(json.dumps(suite))
    said = harness("suite", "suite.yaml", "--quiet", "--log-dir", "it's a tree", code=1).stderr.splitlines()
    (at,) = [number for number, line in enumerate(said) if "could not be stored" in line]
    Path("FILE").write_text(said[at + 1])
    harness(*shlex.split(said[at].partition("run: benchmark_train")[2]))
    (record,) = json_lines(harness("history", "export", "--log-dir", "it's a tree").stdout)
    assert (record["name"], record["ips"]) == ("r_m", 100)


def test_a_job_that_fills_the_disk_leaves_room_for_its_record():
    Path("disk").mkdir()
    on_small_disk = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=2m tmpfs disk && exec "$@"', "sh"]
    if not shutil.which("unshare") or run(*on_small_disk, "true", code=None).returncode:
        pytest.skip("this user cannot mount a small disk")
    checkpoint = "yes 'ips: 100' | head -20; until [ -s disk/train_log/*_log ]; do sleep 0.01; done; "
    checkpoint += "head -c 3M /dev/zero > disk/checkpoint 2> /dev/null; true"
    done = run(*on_small_disk, HARNESS, "run", "--log-dir", "disk", "--", "sh", "-c", checkpoint)
    assert json_lines(done.stdout)[0]["ips"] == 100
