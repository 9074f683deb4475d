"""A job's private clock and count, which it never prints. They go to truth.RANK.json."""

import contextlib
import json
import os
import time


class Truth:
    def __init__(self):
        self.steps = []
        self._begin()

    def _begin(self):
        self.samples = self.tokens = self.evaluation = 0

    def add(self, samples, tokens=0):
        self.samples += samples
        self.tokens += tokens

    def step(self, samples=0, tokens=0, loss=None):
        self.add(samples, tokens)
        self.steps.append(
            {
                "time": time.monotonic(),
                "samples": self.samples,
                "tokens": self.tokens,
                "evaluation": self.evaluation,
                "loss": None if loss is None else float(loss.detach()).hex(),
            }
        )
        self._begin()

    @contextlib.contextmanager
    def evaluating(self):
        began = time.monotonic()
        yield
        self.evaluation += time.monotonic() - began

    def save(self, name=None):
        with open(f"truth.{name or os.environ.get('RANK', 0)}.json", "w") as file:
            json.dump(self.steps, file)
