"""How many samples and tokens a step trained on. None means that the probe cannot be sure.

The model's input shows exactly what trained, but not which dimension is the batch, nor whether two passes saw
the same samples. A loader knows its batches, but not when they train. So the loader's batches teach how to
read the model's input, and are counted themselves only where no interpretation fits, as for graphs.
"""

from __future__ import annotations

from collections import deque
from itertools import accumulate
from math import prod

from .events import Model, Pass
from .step import Step

# After this many steps in which the input's first axis was the loader's batch size, that is relied on.
SETTLED_AFTER = 8


def _conventional_rows(one: Pass) -> int | None:
    """The batch size by the usual layout of tensors, for a job that has no loader to confirm it."""
    shape, model = one.shape, one.model
    if not shape or (len(shape) > 2 and one.is_token_ids):
        return None
    is_sequence = len(shape) == (2 if one.is_token_ids else 3)
    if is_sequence and model.is_sequence_first:
        return shape[1]
    if one.output_rows in shape[:2]:  # a row of output for each sample
        return one.output_rows
    if is_sequence and model.has_sequence_first_layer and shape[0] != shape[1]:
        return None
    is_flattened = one.output_rows in (None, prod(shape[:2]))
    return shape[0] if len(shape) > 1 and is_flattened else None


def _interpretations(passes: list[Pass], batches: int) -> dict[tuple[int, bool], float]:
    """The step's samples under each way to interpret the inputs. A way is the axis that counts samples, and
    whether several passes see the same batch (True), as two augmented views do, or a part of it each."""
    ways: dict[tuple[int, bool], float] = {}
    for axis in range(min(len(one.shape) for one in passes)):
        rows = sum(one.shape[axis] for one in passes)
        ways[axis, False] = rows
        ways[axis, True] = rows * min(batches / len(passes), 1)
    return ways


def _compare(model: Model, ways: dict[tuple[int, bool], float], sizes: list[int]) -> None:
    """Credits the ways that give the size of the first batches. Not all that were taken need have
    trained: one batch may be cut into several, and one rank may fetch for all."""
    totals = set(accumulate(sizes))
    model.comparisons += 1
    for (axis, are_views), rows in ways.items():
        lacks_a_few = axis == 0 and 0.85 * sum(sizes) < rows < sum(sizes)  # as when bad samples are dropped
        credit = 1 if rows in totals else 0.75 * lacks_a_few
        model.agreements[axis, are_views] = model.agreements.get((axis, are_views), 0) + credit


class Counter:
    def __init__(self) -> None:
        self._model: Model | None = None
        self._unused: deque[int | None] = deque(maxlen=4096)  # sizes of batches that were fetched ahead
        self._steps_with_a_fetch = 0
        # How many batches a step takes, by its numbers of backward calls and passes, and the last such case.
        self._batches_taken: dict[tuple[int, int], int] = {}
        self._last_case = (0, 0, 0)

    def main_passes(self, step: Step) -> list[Pass]:
        """Those of the model that gets the most data, such as a GAN's discriminator."""
        if all(one.model is not self._model for one in step.passes) and step.passes:
            self._model = max(step.passes, key=lambda one: prod(one.shape)).model
        # One tensor that goes through twice for one loss is there once.
        passes = (one for one in step.passes if one.model is self._model)
        return list({(one.same_input_as or one, one.backward): one for one in passes}.values())

    def count(self, step: Step) -> tuple[float | None, int | None, int]:
        """The samples, the tokens, and the batches that they came in."""
        if self._is_plain(step):
            one = step.passes[0]
            return one.shape[0], prod(one.shape) if one.is_token_ids else None, 1
        passes = self.main_passes(step)
        calls = len({one.backward for one in passes}) or max(step.backward_calls, 1)
        batches = self._batches_of(step, calls, len(passes))
        has_tokens = passes and all(one.is_token_ids for one in passes)
        tokens = sum(prod(one.shape) for one in passes) if has_tokens else None
        return self._samples(step, passes, calls, batches), tokens, batches

    def _is_plain(self, step: Step) -> bool:
        """A short cut for the usual step: one pass on one batch, as has long been so."""
        if len(step.passes) != 1 or len(step.batches) != 1 or self._last_case != (1, 1, 1):
            return False
        one, fetch = step.passes[0], step.batches[0]
        always_agreed = one.model.agreements.get((0, False)) == one.model.comparisons > SETTLED_AFTER
        return always_agreed and one.shape[:1] == (fetch.size,) and not self._unused

    def _batches_of(self, step: Step, calls: int, passes: int) -> int:
        """How many batches the step trained on. That is one for each backward call, unless two steps in a row
        with these numbers of calls and passes both fetched some other number."""
        case = (calls, passes, sum(not fetch.in_background for fetch in step.batches))
        if case == self._last_case and case[2] and len(self._batches_taken) < 4096:
            self._batches_taken[calls, passes] = case[2]
        self._last_case = case
        return self._batches_taken.get((calls, passes), calls)

    def _samples(self, step: Step, passes: list[Pass], calls: int, batches: int) -> float | None:
        self._steps_with_a_fetch += bool(step.batches)
        self._unused.extend(fetch.size for fetch in step.batches)
        taken = [self._unused.popleft() for _ in range(min(batches, len(self._unused)))]
        sizes = [size for size in taken if size] if all(taken) else []

        if passes:
            model, ways = passes[0].model, _interpretations(passes, batches)
            if sizes:
                _compare(model, ways, sizes)
            best = max(ways, key=lambda way: model.agreements.get(way, 0), default=None)
            if best and 2 * model.agreements.get(best, 0) > model.comparisons:
                return ways[best]

        # A loader that was read into a list beforehand says nothing about this step.
        if sizes and (self._steps_with_a_fetch > 1 or len(step.batches) <= batches):
            # A "batch" of one may be a whole batch that the data set has made itself.
            return sum(sizes) if max(sizes) > 1 or not passes else None
        if (
            not passes
            or calls != len(passes)
            or (passes[0].model.comparisons and self._steps_with_a_fetch > 1)
        ):
            return None
        rows = [_conventional_rows(one) for one in passes]
        return sum(filter(None, rows)) if all(rows) else None
