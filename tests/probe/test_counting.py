"""The probe's count of each step beside the job's own, for every loop of jobs/loops.py."""

import re

from probe.listener import Listener
from probe.real_jobs import JOBS, python_with, torch_version, truth_of
from support.programs import run

LOOPS = re.findall(r"^def (\w+)\(\):", (JOBS / "loops.py").read_text(), re.MULTILINE) + ["summed_losses"]
# How many batches make a step is learnt from the first steps, which are warm-up.
LEARNING_STEPS = 2


def test_every_loop_is_counted():
    python = python_with("TORCH_PYTHON")
    loops = LOOPS
    if torch_version(python) < (2, 3):
        loops = [name for name in LOOPS if name != "skipped_by_the_scaler"]  # the old one needs a GPU
    with Listener() as listener:
        done = run(python, JOBS / "loops.py", *loops, env=listener.variables)
    assert "Traceback" not in done.stderr, done.stderr
    assert len(listener.streams) == len(loops)

    wrong = {}
    for name, stream in zip(loops, listener.streams, strict=True):
        truth, steps = truth_of(name), stream.steps
        wanted = [(step["samples"] or None, step["tokens"] or None) for step in truth]
        counted = [(step["samples"], step["tokens"]) for step in steps]
        if len(counted) != len(wanted) or counted[LEARNING_STEPS:] != wanted[LEARNING_STEPS:]:
            wrong[name] = f"{counted} for {wanted}: {stream.messages[-1]}"
            continue
        for own, step in list(zip(truth, steps, strict=True))[LEARNING_STEPS:]:
            # The job's own stopwatch encloses the probe's, and each batch of an evaluation sleeps for 10 ms.
            if not min(own["evaluation"], 0.01) <= step["evaluation"] / 1e6 <= own["evaluation"]:
                wrong[name] = f"evaluation of {step} for {own}"
    assert not wrong, "\n".join(f"{name}: {text}" for name, text in wrong.items())
