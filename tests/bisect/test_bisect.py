"""`bisect` on real git repositories with a planted slowdown."""

import os
import signal
import sys
from pathlib import Path

import pytest

from support.jobs import start
from support.programs import ROOT, harness, json_lines, run, wait_until

# The build writes the trainer, so a commit that was not built cannot be measured.
JOB = f"'{sys.executable}' -S '{ROOT}/tests/support/paced_job.py'"
BUILD = f'echo "exec {JOB} $(cat seconds) \\$*" > train'
BROKEN = "echo 'train.c:1: syntax error'; exit 1"
QUICK = ("--rounds", "--", "sh", "train", "--steps", "3")


def git(*argv):
    return run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *argv).stdout.strip()


def commit(seconds=None, build=None):
    for name, text in (("seconds", seconds), ("build.sh", build)):
        if text:
            Path(name).write_text(str(text))
    git("add", "-A")
    git("commit", "--allow-empty", "-m", f"change {len(git('rev-list', '--all').split())}")
    return git("rev-parse", "HEAD")


@pytest.fixture(autouse=True)
def repository(isolated, tmp_path, monkeypatch):
    """Works in a subfolder of a new repository, and checks that nothing is left behind."""
    for folder in ("scratch", "my project/model"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git("init", "-b", "main", "my project")
    monkeypatch.chdir("my project/model")
    commit(0.01, BUILD)
    git("tag", "fast")
    yield
    assert not list((tmp_path / "scratch").iterdir())
    assert len(git("worktree", "list").splitlines()) == 1


def bisect(*argv, code=0):
    return harness("bisect", "--good", "fast", "--build", "sh build.sh", *argv, code=code)


def test_finds_the_commit_that_needs_more_memory():
    def needs(megabytes):
        Path("train.py").write_text(
            f"held = b'x' * {megabytes}_000_000\nprint('step 1 loss 2\\nstep 2 loss 1')"
        )
        return commit()

    needs(200)
    git("tag", "-f", "fast")
    needs(201)
    culprit = needs(280)
    needs(281)
    output = bisect("--metric", "memory", "--", sys.executable, "-S", "train.py").stdout
    assert f"The first bad commit is\n  {culprit}" in output and "The peak memory changes by +" in output


def test_finds_the_slowdown_by_slices_past_a_commit_that_does_not_build():
    commit()
    commit()
    broken = commit(build=BROKEN)  # the exact middle, so it is tried whatever the hashes
    commit(build=BUILD)
    culprit = commit(0.04)
    head = commit()
    Path("seconds").write_text("uncommitted")
    (found,) = json_lines(bisect("--json", "--time", 6, "--warmup", 0.1, "sh train").stdout)
    assert (found["commit"], found["subject"]) == (culprit, "change 5") and found["change_percent"] < -40
    (skipped,) = [step for step in found["steps"] if step["state"] == "skipped"]
    assert skipped["commit"] == broken and "syntax error" in skipped["reason"]
    assert git("rev-parse", "HEAD") == head and Path("seconds").read_text() == "uncommitted"


def test_finds_a_slowdown_that_came_by_a_merge():
    git("checkout", "-b", "side")
    culprit = commit(0.012)
    commit()
    git("checkout", "main")
    commit()
    git("merge", "--no-edit", "side")
    output = bisect(*QUICK).stdout
    assert f"The first slow commit is\n  {culprit}" in output and "by -16.7% there" in output


def test_names_every_suspect_where_skips_hide_the_culprit():
    suspects = {commit(build=BROKEN), commit("crashes", BUILD), commit(0.02)}
    commit()
    (found,) = json_lines(bisect("--json", *QUICK).stdout)
    assert found["commit"] is None and set(found["suspects"]) == suspects


def test_says_when_several_commits_share_the_blame():
    commit(0.013)
    culprit = commit(0.02)
    output = bisect(*QUICK).stdout
    assert f"is\n  {culprit}" in output and "Other commits share the blame" in output


@pytest.mark.parametrize("limit", [["--stall-timeout", 3], ["--rounds", "--timeout", 3]])
def test_a_commit_too_slow_to_finish_is_bad(limit):
    commit()
    culprit = commit(300)
    commit()
    (found,) = json_lines(bisect("--json", "--time", 2, *limit, "sh train --steps 40").stdout)
    assert found["commit"] == culprit and found["change_percent"] is None
    assert "too slow to finish" in found["steps"][0]["reason"]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_limit_that_the_good_commit_misses_too_blames_no_commit(seed):
    commit()
    done = bisect("--rounds", "--seed", seed, "--timeout", 0.2, "sleep 300", code=1)
    assert "the good commit's benchmark failed" in done.stderr and "first slow" not in done.stdout


@pytest.mark.parametrize("installs", ["once", "in the build"])
def test_each_commit_runs_its_own_copy_of_an_editable_package(tmp_path, installs):
    def needs(megabytes):
        Path("src/size/__init__.py").write_text(f"MEGABYTES = {megabytes}  # {'.' * megabytes}\n")
        return commit()

    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    link = next((tmp_path / "env/lib").glob("*/site-packages")) / "size.pth"
    link.write_text(f"{Path.cwd()}/src\n")
    Path("build.sh").write_text("" if installs == "once" else f"echo \"$(pwd -P)/src\" > '{link}'")
    Path("src/size").mkdir(parents=True)
    Path("train.py").write_text(
        "import size\nheld = b'x' * size.MEGABYTES * 10**6\nprint('step 1 loss 2\\nstep 2 loss 1')"
    )
    needs(60)
    git("tag", "-f", "fast")
    needs(61)
    culprit = needs(140)
    needs(141)
    output = bisect("--metric", "memory", "--", tmp_path / "env/bin/python", "train.py").stdout
    assert f"The first bad commit is\n  {culprit}" in output
    assert link.read_text() == f"{Path.cwd()}/src\n"


def test_shares_untracked_files_with_every_commit():
    culprit = commit(0.02)
    Path("data").touch()
    job = "test -f data && sh train --steps 3"
    assert f"is\n  {culprit}" in bisect("--share", "data", "--rounds", "--", "sh", "-c", job).stdout


def test_no_slowdown_blames_no_commit():
    commit()
    commit()
    done = bisect("--json", *QUICK, code=1)
    assert "not slower" in done.stderr and json_lines(done.stdout)[0]["suspects"] == []


def test_an_interrupt_removes_the_worktrees(tmp_path):
    commit(build=f"touch '{tmp_path}/building'; sleep 300")
    with start("bisect", "--good", "fast", "--build", "sh build.sh", "sh train") as process:
        try:
            wait_until((tmp_path / "building").exists)
        finally:
            process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["true"], "--good is needed"),
        (["--good", "fast"], "expected one benchmark"),
        (["--good", "nowhere", "true"], "'nowhere' is not a commit"),
        (["--good", "HEAD", "true"], "the same commit"),
        (["--good", "HEAD", "--bad", "fast", "true"], "not an ancestor"),
        (["--good", "fast", "--checkout", "../../scratch", "true"], "not a git checkout"),
    ],
)
def test_bad_input(argv, message):
    commit()
    assert message in harness("bisect", *argv, code=2).stderr
