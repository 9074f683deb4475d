"""What happens between two steps. These hold shapes and times, never a tensor."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class Model:
    """A module that the job's own code calls, or a compiled function."""

    embeds: bool = True  # it looks indices up in a table
    has_sequence_first_layer: bool = False
    is_sequence_first: bool = False  # it is such a layer itself
    module: Callable[[], Any] = lambda: None
    trains: bool = False
    trains_in_training_mode: bool = False
    # How often each way to interpret its input's shape gave the size of the loader's batch (work.py).
    agreements: dict[tuple[int, bool], float] = field(default_factory=dict)
    comparisons: int = 0


@dataclass(eq=False)
class Feed:
    """One pass over a data loader."""

    batch_size: int | None = None
    left: int | None = None  # samples still to come, where every batch but the last is full
    stacks: bool = False  # a batch's first dimension is known to count its samples
    shard: int | None = None  # which part of the data set a distributed sampler gives it
    workers: int | None = None
    ended: bool = False
    trained: int = 0  # batches that were followed by training
    evaluated: int = 0  # and by evaluation


@dataclass(eq=False)
class Fetch:
    """A call on a loader: for an iterator, for a batch, or the one that finds the end."""

    feed: Feed
    began: float
    ended: float
    in_background: bool
    delivered: bool = False
    size: int | None = None
    digest: int | None = None


@dataclass(eq=False)
class Pass:
    """A call of a model on data that no model has made."""

    model: Model
    shape: tuple[int, ...]  # of its main input
    is_token_ids: bool
    in_training_mode: bool
    with_gradients: bool
    input_wants_gradient: bool
    began: float
    ended: float
    output_rows: int | None = None  # where the output is a vector or a matrix
    digest: int | None = None
    same_input_as: Pass | None = None  # the first of the passes in a row that got this very tensor
    # The number of the first backward call that reached it; 0 for none, and -1 if only autograd.grad did.
    backward: int = 0


@dataclass(eq=False)
class Backward:
    began: float


@dataclass(eq=False)
class Update:
    """The step of a second optimiser, such as a GAN's, which does not end the job's step."""

    began: float
    ended: float
