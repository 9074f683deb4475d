"""Finding tensors in batches, arguments and outputs, whatever they are packed in."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

# The search is bounded, since it runs at every step.
DEEPEST, WIDEST = 4, 16

NOT_INPUT = ("label", "target", "mask", "position", "length")


def _tensors_in(value: Any, tensor: type, name: str = "", depth: int = DEEPEST) -> Iterator[tuple[str, Any]]:
    """Each tensor, with the nearest key or field above it."""
    if isinstance(value, tensor):
        yield name, value
    elif not depth or value is None:
        return
    elif isinstance(value, (tuple, list)):
        for item in islice(value, WIDEST):
            yield from _tensors_in(item, tensor, name, depth - 1)
    else:
        # The instance's own dictionary, so that no property of the job's is run.
        members = value if isinstance(value, Mapping) else _fields(value)
        for key, item in islice(members.items(), WIDEST):
            yield from _tensors_in(item, tensor, key if isinstance(key, str) else name, depth - 1)


def _fields(value: Any) -> Mapping[str, Any]:
    if callable(value) and not hasattr(type(value), "__len__"):  # a module or a function is no data
        return {}
    try:
        fields: Mapping[str, Any] = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}
    return {} if "_parameters" in fields else fields


def first_tensors(value: Any, tensor: type, most: int) -> list[Any]:
    if isinstance(value, tensor):
        return [value]
    return [found for _, found in islice(_tensors_in(value, tensor), most)]


def shape_of(tensor: Any) -> tuple[int, ...]:
    try:
        return tuple([size if type(size) is int else -1 for size in tensor.shape])
    except RuntimeError:  # a ragged tensor has none
        return ()


def main_input(value: Any, tensor: type) -> Any:
    """`input_ids`, else the first tensor that is a batch of something, else the first, else None."""
    first: Any = value[0] if type(value) in (tuple, list) and value else value
    if issubclass(type(first), tensor) and first.ndim > 1:
        return first
    best, best_score = None, -1
    for name, found in _tensors_in(value, tensor):
        if name == "input_ids" or (not name and found.ndim > 1):
            return found
        # Prefer a tensor whose name is not that of a label or a mask, and then one with more dimensions.
        score = (
            min(found.ndim, 2) + (0 if any(word in name for word in NOT_INPUT) else 3) if found.ndim else 0
        )
        if score > best_score:
            best, best_score = found, score
    return best
