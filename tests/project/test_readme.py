"""Runs the commands of the README and the guides, with stand-ins for the user's script, logs and checkout."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from plan.plans import config_text, stand_in_python
from support.jobs import job
from support.programs import ROOT, harness, run
from support.repositories import commit, git, new_repository

GUIDES = ROOT / "docs/guides"

SCRIPT = """
    for number in range(1, 60):
        time.sleep(0.01)
        print(f"step {number} loss {1 / number:.4f} 123.4 samples/s")
"""


def commands_of(page):
    lines = re.findall(r"^(?:\$ )?(?:bin/)?benchmark_train (.+)", page.read_text(), re.MULTILINE)
    assert lines
    return [shlex.split(line.split(" > ")[0], comments=True) for line in lines]


def shortened(words):
    """Other tests train the shipped configs and start launchers; here it is enough that they plan."""
    if "--launcher" in words or words[0].startswith("configs/"):
        return [words[0], "--dry-run", *words[1:]] if words[0] == "run" else [*words, "--dry-run"]
    if words[0] == "ab":
        # Both sides are the same stand-in, so `slower` could only be a crowded machine's doing.
        return [word for word in words if word != "--fail-if-slower"] + ["--time", "2"]
    return [*words, "--dry-run", "--offline"] if words[0] == "prepare" else words


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", *(GUIDES / f"{name}.md" for name in ("script", "pull-request", "nightly"))],
    ids=lambda page: page.stem,
)
def test_the_commands_for_a_script(page, monkeypatch):
    Path("bin").mkdir()
    Path("bin/python").symlink_to(sys.executable)
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}:{os.environ['PATH']}")
    new_repository(monkeypatch)
    log = run(*job(SCRIPT, "train.py")).stdout
    (suite,) = re.findall(r"```yaml\n(.*?)```", (GUIDES / "nightly.md").read_text(), re.DOTALL)
    git("add", "train.py")
    commit({"night.yaml": suite + "repo-name: vision\n"})
    git("checkout", "-qb", "blur")
    commit({"notes.txt": "a change"})
    Path("train.log").write_text(log)
    Path("configs").symlink_to(ROOT / "configs")
    for words in commands_of(page):
        assert harness(*shortened(words)).stdout.strip(), words


def test_the_commands_for_a_paddle_checkout(monkeypatch):
    page = GUIDES / "tipc.md"
    (config,) = re.findall(r"^\$ config=(.+)", page.read_text(), re.MULTILINE)
    stand_in_python(monkeypatch)
    Path("PaddleClas", config).parent.mkdir(parents=True)
    monkeypatch.chdir("PaddleClas")
    Path(config).write_text(config_text("PaddleClas", model="model_name:MobileNetV2"))
    Path("train.log").write_text("iter: 1/40 loss: 2.5, ips: 100.0 samples/s\n" * 40)
    Path("old_nights/index").mkdir(parents=True)
    Path("old_nights/index/Old_N1C1_speed").write_text(
        '{"model_name": "Old", "device_num": "N1C1", "ips": 99.0}'
    )
    for words in commands_of(page):
        typed = [config if word == "$config" else word for word in words]
        assert harness(*shortened(typed)).stdout.strip(), words
    assert Path("benchmark_log/index/PaddleClas_MobileNetV2_bs64_fp32_DP_N1C1_speed").exists()
