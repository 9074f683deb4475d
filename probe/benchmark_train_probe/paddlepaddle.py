"""Attaches the probe to Paddle's dynamic mode. framework.py says what each method is for."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any
from weakref import ref

from . import paddle_tools
from .events import Feed, Model
from .framework import Unsupported, precision_name

if TYPE_CHECKING:
    from .interpose import Guard
    from .recorder import Recorder


def _is_table(layer: Any) -> bool:
    return "Embed" in type(layer).__name__


def _is_sequence_first(layer: Any) -> bool:
    return vars(layer).get("time_major") is True


class Adapter:
    def __init__(self, paddle: Any) -> None:
        self._paddle = paddle
        self.tensor: type = paddle.Tensor

    def attach(self, recorder: Recorder) -> None:
        paddle, guard, observer = self._paddle, recorder.guard, recorder.observer
        if paddle.__version__.split(".")[0] != "3":
            raise Unsupported(f"it knows Paddle 3, and this is {paddle.__version__}")
        self._indices = (paddle.int64, paddle.int32)
        watched: set[type] = set()

        # Paddle has no step hook, so each class of optimiser is watched when the job first makes one.
        def watch_class(args: tuple[Any, ...], _kwargs: Any) -> None:
            if type(args[0]) not in watched:
                watched.add(type(args[0]))
                for method in ("step", "minimize"):
                    recorder.watch_updates(type(args[0]), method, 0)

        guard.patch(paddle.optimizer.Optimizer, "__init__", watch_class)
        recorder.watch_updates(paddle.amp.GradScaler, "step", 1)
        recorder.watch_updates(paddle.amp.GradScaler, "minimize", 1)
        observer.watch_backward(paddle.Tensor)
        observer.watch_backward(paddle.autograd)
        iterators = sys.modules["paddle.io.dataloader.dataloader_iter"]._DataLoaderIterBase.__subclasses__()
        observer.watch_loaders(paddle.io.DataLoader, *iterators)
        observer.watch_modules(paddle.nn.Layer.__call__)
        static = sys.modules["paddle.jit.dy2static.program_translator"].StaticFunction
        static.__call__ = observer.watch_compiled(static.__call__, lambda: None)

    def is_loader_worker(self) -> bool:
        return self._paddle.io.get_worker_info() is not None

    def is_tracing(self) -> bool:
        return not self._paddle.in_dynamic_mode()

    def records_gradients(self) -> bool:
        return bool(self._paddle.is_grad_enabled())

    def describe_model(self, module: Any) -> Model | None:
        parts = module.sublayers(include_self=True)
        if not any(part._parameters for part in parts):
            return None
        return Model(
            embeds=any(map(_is_table, parts)),
            has_sequence_first_layer=any(map(_is_sequence_first, parts)),
            is_sequence_first=_is_sequence_first(module),
            module=ref(module),
        )

    def describe_loader(self, iterator: Any) -> Feed:
        io, batches = self._paddle.io, iterator._batch_sampler
        feed = Feed(shard=batches.local_rank if isinstance(batches, io.DistributedBatchSampler) else None)
        feed.workers = getattr(iterator, "_num_workers", None)
        if iterator._auto_collate_batch:
            size = getattr(batches, "batch_size", None)
            feed.batch_size = size if isinstance(size, int) else None
            feed.stacks = iterator._collate_fn is io.dataloader.collate.default_collate_fn
            if type(batches) is io.BatchSampler and type(batches.sampler).__module__.startswith("paddle."):
                feed.left = len(batches.sampler)
        return feed

    def precision_of(self, module: Any) -> str | None:
        weights = () if module is None or _is_table(module) else module._parameters.values()
        weight = next((one for one in weights if one is not None and one.ndim > 1), None)
        if module is not None and weight is None:
            return None
        state = self._paddle.base.framework._dygraph_tracer()
        if state._amp_level != self._paddle.base.core.AmpLevel.O0:
            return precision_name(state._amp_dtype)
        return None if weight is None else precision_name(weight.dtype)

    def holds_indices(self, tensor: Any) -> bool:
        return tensor.dtype in self._indices

    def is_computed(self, tensor: Any) -> bool:
        return not tensor.is_leaf

    def wants_gradient(self, tensor: Any) -> bool:
        return not tensor.stop_gradient

    def storage_of(self, tensor: Any) -> tuple[Hashable, Callable[[], object]]:
        return tensor.data_ptr() if tensor.is_dense() and tensor._is_initialized() else None, ref(tensor)

    def on_gradient(self, tensor: Any, hook: Callable[[Any], None]) -> None:
        if not tensor.stop_gradient and not tensor.is_leaf:
            tensor.register_hook(hook)

    def some_values(self, tensor: Any) -> list[float] | None:
        if not (tensor.is_dense() and tensor._is_initialized() and tensor.place.is_cpu_place()):
            return None
        flat = tensor.numpy().ravel()
        values: list[float] = flat[:: flat.size // 256 | 1].tolist()
        return values

    def place(self) -> tuple[int, int] | None:
        distributed = self._paddle.distributed
        return (
            (distributed.get_rank(), distributed.get_world_size())
            if distributed.get_world_size() > 1
            else None
        )

    def replica(self, modules: list[Any]) -> int | None:
        distributed = self._paddle.distributed
        hybrid = getattr(distributed.fleet.fleet, "_hcg", None)
        if hybrid:  # sharding splits the data too
            shards = hybrid.get_sharding_parallel_world_size()
            return int(hybrid.get_data_parallel_rank() * shards + hybrid.get_sharding_parallel_rank())
        for module in modules:
            if isinstance(module, self._paddle.DataParallel):
                return int(module.group.rank if module.group else distributed.get_rank())
        return None

    def parameters(self, optimizer: Any) -> Iterator[Any]:
        entries = getattr(optimizer, "_parameter_list", None) or ()
        return (one for entry in entries for one in (entry["params"] if isinstance(entry, dict) else [entry]))

    def describe_device(self, parameters: list[Any], modules: list[Any]) -> dict[str, Any]:
        device = self._paddle.get_device()
        return {
            "framework": "paddle",
            "version": self._paddle.__version__,
            "device": "cpu" if device == "cpu" else "gpu",
            "device_name": self._paddle.device.cuda.get_device_name() if device.startswith("gpu") else None,
            "cards": 1,
        }

    def synchronise(self) -> None:
        if self._paddle.get_device() != "cpu":
            self._paddle.device.synchronize()

    def tracer(self, guard: Guard, on_own_profiler: Callable[[], None]) -> paddle_tools.Tracer:
        return paddle_tools.Tracer(self._paddle, guard, on_own_profiler)

    def flop_counter(self, may_uncompile: bool) -> None:
        """Paddle can only count a model's forward pass, on an input that it is told."""

    def settings(self) -> dict[str, Any]:
        return {}
