"""Regressions of about 15% in a real PyTorch repository: does `ab --against` name the right cause first?

`make test-frameworks` runs this file, which takes about half an hour.
"""

import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from probe.real_jobs import QUIET, python_with, two_ranks
from support.neighbours import running
from support.programs import harness, json_lines
from support.repositories import git, new_repository

PROJECT = Path(__file__).with_name("project")


@dataclass
class Plant:
    name: str
    first_cause: str  # a pattern for "KIND NAME | TEXT"
    edits: list[tuple[str, str, str]]  # a file, a text that it has once, and what takes its place
    workers: int = 0
    ranks: int = 1


def after(file, line, *more):
    indent = re.search(rf"^( *){re.escape(line)}$", (PROJECT / file).read_text(), re.MULTILINE)[1]
    return file, line + "\n", "".join([line + "\n", *(f"{indent}{text}\n" for text in more)])


def blur(rounds):
    line = "image = image[:, :, ::-1] if index % 2 else image"
    return after(
        "data.py", line, f"for _ in range({rounds}):", "    image = image // 2 + numpy.roll(image, 1) // 2"
    )


def busy(file, line, rounds, *condition):
    loop = [f"for bucket in range({rounds}):", "    bucket = bucket * bucket % 7"]
    return after(file, line, *condition, *("    " * len(condition) + text for text in loop))


FIRST_LAYER = "x = functional.relu(self.first(images))"
THE_TEN = [
    Plant(
        "an extra copy",
        r"operator aten::copy_ .*model\.py:1[56]",
        [after("model.py", FIRST_LAYER, "for _ in range(48):", "    x = x.clone()")],
    ),
    Plant(
        "a slower operator",
        r"operator aten::mish",
        [("model.py", "relu(self.second", "mish(self.second")],
    ),
    Plant("a slow transform", r"function augment \(data\.py:1[78]\)", [blur(12)]),
    Plant(
        "a slow transform in a worker", r"function augment \(data\.py:1[78]\).*workers", [blur(20)], workers=1
    ),
    Plant(
        "a slow function",
        r"function log_metrics \(train\.py:2[56]\)",
        [busy("train.py", "del history[:-100]", 70000)],
    ),
    Plant(
        "a slower optimiser",
        r".* ms optimizer: ",
        [
            (
                "train.py",
                "SGD(model.parameters(), lr=1e-4, momentum=0.9)",
                "RMSprop(model.parameters(), lr=1e-5)",
            )
        ],
    ),
    Plant(
        "a slow rank",
        r"function log_metrics .*on rank 1",
        [busy("train.py", "del history[:-100]", 130000, "if distributed.get_rank() == 1:")],
        ranks=2,
    ),
    Plant("a smaller batch", r"work samples_per_step", [("train.py", "BATCH = 32", "BATCH = 16")]),
    Plant(
        "a package's new version",
        r"package pixels .*1\.0 -> 1\.1",
        [
            ("site/pixels-1.0.dist-info/METADATA", "Version: 1.0", "Version: 1.1"),
            ("site/pixels/__init__.py", "    return", "    numpy.percentile(image, [1, 99])\n    return"),
        ],
    ),
    Plant(
        "more frequent checkpoints",
        r"function save_checkpoint \(train\.py:1[89]\)",
        [("train.py", "SAVE_EVERY = 500", "SAVE_EVERY = 3")],
    ),
]

OTHERS = [
    Plant(
        "a wait for a server",
        r"function log_metrics \(train\.py:25\)",
        [after("train.py", "del history[:-100]", "__import__('time').sleep(0.004)")],
    ),
    Plant(
        "a garbage collection now and then",
        r"function main \(train\.py:49\)",
        [after("train.py", "log_metrics(history, loss)", "step % 30 or __import__('gc').collect()")],
    ),
    Plant(
        "an average of the weights",
        r".*train\.py:3[345]",
        [
            after(
                "train.py",
                "optimizer.step()",
                "for weight in [*model.parameters()] * 3:",
                "    weight.average = getattr(weight, 'average', 0) * 0.99 + weight.detach() * 0.01",
            )
        ],
    ),
    Plant(
        "a slow hook on a gradient",
        r".*backward.*model\.py:15",
        [
            after(
                "model.py",
                FIRST_LAYER,
                "x.register_hook(lambda g: g * (g.flatten()[:60000].sort()[0][0] < 9))",
            )
        ],
    ),
    Plant(
        "a slow read in a worker",
        r"function decode \(data\.py:1[01]\).*workers",
        [
            (
                "data.py",
                "def decode(packed, rounds):\n",
                "def decode(packed, rounds):\n    __import__('time').sleep(2e-4)\n",
            )
        ],
        workers=1,
    ),
    Plant(
        "a wider layer",
        r"operator aten::(add)?mm ",
        [("model.py", "8 * 8, 512)", "8 * 8, 1024)"), ("model.py", "Linear(512", "Linear(1024")],
    ),
]

NOTHING = Plant("a comment", "", [("model.py", "class Net", "# The lines move.\nclass Net")])


@pytest.fixture
def python(monkeypatch):
    python = python_with("TORCH_PYTHON")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    new_repository(monkeypatch)
    shutil.copytree(PROJECT, ".", dirs_exist_ok=True)
    git("add", ".")
    git("commit", "-q", "-m", "Train a classifier")
    return python


def neighbours(count):
    """Each computes and rests in bursts of random length."""
    script = (
        "import random, time\n"
        "while True:\n"
        "    until = time.monotonic() + random.expovariate(2)\n"
        "    while time.monotonic() < until: bytes(1 << 20).count(1)\n"
        "    time.sleep(random.expovariate(2))\n"
    )
    return running(*[[sys.executable, "-c", script]] * count)


def outcome_of(plant, python):
    git("checkout", "-q", ".")
    for file, old, new in plant.edits:
        text = Path(file).read_text()
        assert text.count(old) == 1, plant.name
        Path(file).write_text(text.replace(old, new))
    script = ["train.py", str(plant.workers)]
    command = shlex.join(two_ranks(python, *script) if plant.ranks > 1 else [python, *script])
    done = harness("ab", "--json", "--against", "HEAD", command, env=QUIET, timeout=1800)
    (outcome,) = json_lines(done.stdout)
    texts = "".join(f"\n    {cause['text']}" for cause in outcome["causes"])
    print(
        f"{plant.name}: {outcome['verdict']}, {outcome['change_percent']:+.1f}% by {outcome['method']}{texts}"
    )
    return outcome


def is_found(plant, python):
    causes = outcome_of(plant, python)["causes"]
    return causes and re.match(plant.first_cause, "{kind} {name} | {text}".format(**causes[0]))


@pytest.mark.parametrize("noisy", [False, True], ids=["alone", "beside a noisy neighbour"])
def test_the_first_cause_is_right_in_nine_of_ten(python, noisy):
    with neighbours(len(os.sched_getaffinity(0)) * noisy):
        missed = [plant.name for plant in THE_TEN if not is_found(plant, python)]
    assert len(missed) <= 1, missed


def test_other_kinds_of_regression(python):
    missed = [plant.name for plant in OTHERS if not is_found(plant, python)]
    assert len(missed) <= 1, missed


@pytest.mark.parametrize("noisy", [False, True], ids=["alone", "beside a noisy neighbour"])
def test_a_against_a_lists_no_cause(python, noisy):
    with neighbours(len(os.sched_getaffinity(0)) * noisy):
        assert outcome_of(NOTHING, python)["causes"] == []
