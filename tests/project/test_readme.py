"""Runs the README's commands, with stand-ins for the user's script and logs and with short training runs."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from support.jobs import job
from support.programs import ROOT, harness, run

COMMANDS = re.findall(r"^(?:\$ bin/)?benchmark_train (.+)", (ROOT / "README.md").read_text(), re.MULTILINE)

SCRIPT = """
    for number in range(1, 60):
        time.sleep(0.01)
        print(f"step {number} loss {1 / number:.4f} 123.4 samples/s")
"""


def test_there_are_commands():
    assert len(COMMANDS) >= 6


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_a_command_of_the_readme(command):
    script = run(*job(SCRIPT, "train.py")).stdout
    for log in ("train.log", "old.log", "new.log"):
        Path(log).write_text(script)
    Path("lightning_logs/version_3").mkdir(parents=True)
    rows = [f"{step},{1 / step},123.4\n" for step in range(1, 60)]
    Path("lightning_logs/version_3/metrics.csv").write_text(
        "step,train_loss,samples_per_sec\n" + "".join(rows)
    )
    Path("configs").symlink_to(ROOT / "configs")
    Path("bin").mkdir()
    Path("bin/python").symlink_to(sys.executable)
    words = shlex.split(command, comments=True)
    # Other tests train these configs; here it is enough that they plan.
    extra = ["--dry-run"] if "configs/" in command else ["--time", "2"] if words[0] == "ab" else []
    done = harness(*words, *extra, env={"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"})
    assert done.stdout.strip()
