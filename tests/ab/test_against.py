"""`ab --against`: the working tree beside an earlier commit, each with its own code."""

import shlex
import sys
from pathlib import Path

import pytest

from support.neighbours import running
from support.programs import harness, json_lines, run
from support.repositories import TRAINER, commit, git, new_repository

PYTHON = shlex.quote(sys.executable)

# Another process that is busy in the checkout.
EDITOR = "import sys, time\nfor turn in range(10**6): exec(sys.argv[1]); time.sleep(0.02)"


def against(*argv, code=0, **options):
    done = harness(
        "ab", "--json", "--time", 4, "--warmup", 0.1, "--against", "main", *argv, code=code, **options
    )
    return json_lines(done.stdout)[0] if done.stdout else done.stderr


@pytest.fixture(autouse=True)
def project(monkeypatch):
    new_repository(monkeypatch)


def branch(files):
    git("checkout", "-q", "-b", "work")
    commit(files)


def test_a_branch_is_paired_with_its_merge_base_and_nothing_is_left():
    base = commit({"train.py": TRAINER, "pace.py": "SECONDS = 0.01\n"})
    commit({"pace.py": "SECONDS = 0.09\n"})
    git("checkout", "-q", "-b", "work", base)
    Path("pace.py").write_text("SECONDS = 0.030\n")
    outcome = against("--fail-if-slower", "--markdown", "../pr.md", f"{PYTHON} train.py '|'", code=3)
    assert outcome["against"] == base and outcome["change_percent"] < -30
    assert (
        "**B is slower than A**" in Path("../pr.md").read_text() and base[:12] in Path("../pr.md").read_text()
    )
    assert len(git("worktree", "list").splitlines()) == 1 and git("status", "--short") == "M pace.py"


def test_absolute_paths_lead_into_the_worktree():
    commit({"train.py": TRAINER, "lib/pace.py": "SECONDS = 0.01\n"})
    branch({"lib/pace.py": "SECONDS = 0.03\n"})
    here = Path.cwd()
    assert against(f"{PYTHON} {here}/train.py", env={"PYTHONPATH": here / "lib"})["verdict"] == "slower"


def test_an_editable_package_is_taken_from_each_side():
    commit({"train.py": TRAINER, "src/pace/__init__.py": "SECONDS = 0.01\n"})
    run(sys.executable, "-m", "venv", "--without-pip", ".venv")
    (packages,) = Path(".venv/lib").glob("*/site-packages")
    (packages / "pace.pth").write_text(f"{Path.cwd()}/src\n")
    branch({"src/pace/__init__.py": "SECONDS = 0.03\n"})
    assert against(f"{Path.cwd()}/.venv/bin/python train.py")["verdict"] == "slower"


def test_an_installed_copy_is_never_called_the_same():
    commit({"train.py": TRAINER, "setup.py": "", "src/pace/__init__.py": "SECONDS = 0.01\n"})
    Path("../pace.py").write_text("SECONDS = 0.01\n")
    branch({"src/pace/__init__.py": "SECONDS = 0.03\n"})
    outcome = against("--margin", "40%", f"{PYTHON} train.py", env={"PYTHONPATH": Path("..").resolve()})
    assert outcome["verdict"] == "inconclusive" and "src/pace/__init__.py changed" in str(outcome["warnings"])


def test_a_change_that_the_job_does_not_depend_on_is_the_same():
    commit({"train.py": TRAINER, "pace.py": "SECONDS = 0.01\n"})
    branch({"README.md": "words\n", "tests/test_it.py": ""})
    assert against("--margin", "40%", f"{PYTHON} train.py")["verdict"] == "same"


def test_a_build_prepares_each_side_and_a_shared_one_proves_nothing():
    def source(seconds):
        return (
            "#include <stdio.h>\n#include <unistd.h>\nint main(void) { for (int i = 1;; i++) {"
            f'usleep({seconds} * 1e6); printf("step %d loss 2.5\\n", i); fflush(stdout); }} }}\n'
        )

    commit({"train.c": source(0.01)})
    branch({"train.c": source(0.03)})
    assert against("--build", "gcc -o train train.c", "./train")["verdict"] == "slower"
    assert "--build" in against("./train", code=2)
    assert "train, which is B's" in against("--share", "train", "./train", code=1)
    installed = Path("train").rename(Path("..").resolve() / "train")
    unbuilt = against("--margin", "40%", installed)
    assert unbuilt["verdict"] == "inconclusive" and "train.c changed" in str(unbuilt["warnings"])


def test_only_shared_data_reaches_the_worktree():
    commit({"train.py": "open('data/set').read()\n" + TRAINER, "pace.py": "SECONDS = 0.01\n"})
    Path("data").mkdir()
    Path("data/set").write_text("samples")
    branch({"pace.py": "SECONDS = 0.03\n"})
    assert "--share" in against(f"{PYTHON} train.py", code=1)
    assert against("--share", "data/", f"{PYTHON} train.py")["verdict"] == "slower"
    assert Path("data/set").read_text() == "samples"
    for path, cause in [("pace.py", "git tracks"), ("none", "no such file"), ("..", "not inside")]:
        assert cause in against("--share", path, f"{PYTHON} train.py", code=2)


def test_code_that_is_read_by_a_written_out_path_is_refused():
    reads = f"exec(open('{Path.cwd()}/pace.txt').read())"
    commit({"train.py": TRAINER.replace("from pace import SECONDS", reads), "pace.txt": "SECONDS = 0.01\n"})
    branch({"pace.txt": "SECONDS = 0.03\n"})
    assert "pace.txt, which is B's" in against(f"{PYTHON} train.py", code=1)


@pytest.mark.parametrize(
    "writes",
    [
        "log = open('CHECKOUT/train.log', 'a')",
        "import os; open(f'CHECKOUT/train-{os.getpid()}.log', 'w').close()",
        "import os; os.mkdir(f'CHECKOUT/train-{os.getpid()}')",
    ],
)
def test_an_old_commit_that_writes_into_the_checkout_is_refused(writes):
    commit({"train.py": writes.replace("CHECKOUT", str(Path.cwd())) + TRAINER, "pace.py": "SECONDS = 0.01\n"})
    with running([sys.executable, "-c", EDITOR, "open('notes.log', 'a').close()"]):
        assert f"A writes {Path.cwd()}/train" in against(f"{PYTHON} train.py", code=1)


@pytest.mark.parametrize(
    "action", ["open('notes.log', 'a').close(); open('pace.py').read()", "open(f'{turn}.tmp', 'w').close()"]
)
def test_what_other_processes_do_in_the_checkout_is_not_held_against_the_old_commit(action):
    commit({"train.py": TRAINER, "pace.py": "SECONDS = 0.01\n"})
    branch({"pace.py": "SECONDS = 0.03\n"})
    with running([sys.executable, "-c", EDITOR, action]):
        assert against(f"{PYTHON} train.py")["change_percent"] < -30


def test_the_working_tree_is_built_last_even_if_the_old_commit_does_not_build():
    installed = Path("../installed").resolve()
    commit({"install.sh": f"echo old > {installed}; exit 1"})
    branch({"install.sh": f"echo new > {installed}"})
    assert "the old commit does not build" in against("--build", "sh install.sh", "true", code=2)
    assert installed.read_text() == "new\n"


def test_sides_that_need_one_lock_take_whole_turns():
    lock = f"import fcntl; held = open('{Path('..').resolve()}/lock', 'w'); fcntl.flock(held, 6)\n"
    commit({"train.py": lock + TRAINER, "pace.py": "SECONDS = 0.01\n"})
    branch({"pace.py": "SECONDS = 0.03\n"})
    outcome = against("--round-time", 1.5, f"{PYTHON} train.py")
    assert outcome["method"] == "rounds" and outcome["change_percent"] < -30
