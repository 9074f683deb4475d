"""What the probe needs from a framework. pytorch.py and paddlepaddle.py each provide it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from .events import Feed, Model
    from .interpose import Guard
    from .recorder import Recorder


PRECISIONS = {"float64": "fp64", "float32": "fp32", "float16": "fp16", "bfloat16": "bf16"}


def precision_name(dtype: object) -> str | None:
    """The record's name for a type such as torch.float16."""
    return PRECISIONS.get(str(dtype).rpartition(".")[2])


class Unsupported(Exception):
    """The probe does not know this version of the framework."""


class Tracer(Protocol):
    """The framework's own profiler."""

    def start(self) -> bool:
        """False if the job is using it."""

    def begin_mark(self, step: int) -> None: ...

    def end_mark(self) -> None: ...

    def stop(self, path: str | None) -> None:
        """Writes a trace in Chrome's format there."""


class FlopCounter(Protocol):
    def take(self) -> dict[str, Any]:
        """The `flops` since the last call, the `precision` of most of them, and what went `uncounted`."""

    def close(self) -> None: ...


class Framework(Protocol):
    """None of these may keep a tensor, and only `synchronise` may wait for an accelerator."""

    tensor: type

    def attach(self, recorder: Recorder) -> None:
        """Has the recorder called around modules, loaders, backward passes and optimisers."""

    def is_loader_worker(self) -> bool: ...

    def is_tracing(self) -> bool:
        """Whether a module that is called now only builds a graph."""

    def records_gradients(self) -> bool: ...

    def describe_model(self, module: Any) -> Model | None:
        """None for a module without parameters."""

    def describe_loader(self, iterator: Any) -> Feed: ...

    def precision_of(self, module: Any) -> str | None:
        """In which type this module would multiply its matrices now; None if it has none of its own."""

    def holds_indices(self, tensor: Any) -> bool: ...

    def is_computed(self, tensor: Any) -> bool:
        """Whether it comes from something that trains."""

    def wants_gradient(self, tensor: Any) -> bool: ...

    def storage_of(self, tensor: Any) -> tuple[Hashable, Callable[[], object]]:
        """A key for its memory, and a function that gives None once the key may mean other memory."""

    def on_gradient(self, tensor: Any, hook: Callable[[Any], None]) -> None:
        """Has the hook called if a backward pass reaches the tensor."""

    def some_values(self, tensor: Any) -> list[float] | None:
        """A few values from all over the tensor; None if it is on an accelerator."""

    def place(self) -> tuple[int, int] | None:
        """This process's rank and the number of ranks, if the framework has joined them."""

    def replica(self, modules: list[Any]) -> int | None:
        """Which share of the data this rank trains on, if the way in which the model is spread tells."""

    def parameters(self, optimizer: Any) -> Iterator[Any]: ...

    def describe_device(self, parameters: list[Any], modules: list[Any]) -> dict[str, Any]:
        """`framework`, `version`, `device`, `device_name`, and the `cards` of this process."""

    def synchronise(self) -> None:
        """Waits until the accelerators have done what was queued."""

    def tracer(self, guard: Guard, on_own_profiler: Callable[[], None]) -> Tracer:
        """The function is called before the job starts a profiler of its own."""

    def flop_counter(self, may_uncompile: bool) -> FlopCounter | None:
        """One that counts from now on; None if the framework has none, or if the job is compiled and its
        steps may not run uncompiled."""

    def settings(self) -> dict[str, Any]:
        """The framework's switches that bear on the speed."""
