"""Attaches the probe to PyTorch 2. framework.py says what each method is for."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any
from weakref import ref

from . import after_import, pytorch_tools
from .events import Feed, Model
from .framework import Unsupported, precision_name

if TYPE_CHECKING:
    from .interpose import Guard
    from .recorder import Recorder


def _is_table(module: Any) -> bool:
    return "num_embeddings" in vars(module) or "Embed" in type(module).__name__


def _is_sequence_first(module: Any) -> bool:
    return vars(module).get("batch_first") is False


def _is_a(value: Any, class_name: str) -> bool:
    """By name, so that nothing is imported which the job does not use."""
    return any(kind.__name__ == class_name for kind in type(value).__mro__)


class Adapter:
    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self.tensor: type = torch.Tensor
        self._devices: set[Any] = set()
        self._stepped_in_graph: Any = None
        self._is_compiled = False

    def attach(self, recorder: Recorder) -> None:
        torch, guard, observer = self._torch, recorder.guard, recorder.observer
        if torch.__version__.split(".")[0] != "2":
            raise Unsupported(f"it knows PyTorch 2, and this is {torch.__version__}")
        self._indices = (torch.int64, torch.int32)
        self._weak_storage = sys.modules["torch.multiprocessing.reductions"].StorageWeakRef
        self._compiler_is_active = getattr(getattr(torch, "compiler", None), "is_compiling", bool)

        def before_step(optimizer: Any, _args: Any, _kwargs: Any) -> None:
            if not guard.is_being_compiled():
                guard.run(recorder.before_update, optimizer)

        def after_step(optimizer: Any, _args: Any, _kwargs: Any) -> None:
            if guard.is_being_compiled():
                self._stepped_in_graph = optimizer  # the compiler repeats this after each run of the graph
            else:
                guard.run(recorder.after_update, optimizer)

        optimizers = sys.modules["torch.optim.optimizer"]
        optimizers.register_optimizer_step_pre_hook(before_step)
        optimizers.register_optimizer_step_post_hook(after_step)
        recorder.watch_updates(getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler, "step", 1)
        observer.watch_backward(torch.autograd)
        observer.watch_loaders(torch.utils.data.DataLoader, torch.utils.data.dataloader._BaseDataLoaderIter)
        observer.watch_modules(torch.nn.Module.__call__)

        hooks = [before_step, after_step, observer.gradient_hook(None)]
        after_import(
            "torch._dynamo", lambda dynamo: guard.run(self._attach_compiler, dynamo, recorder, hooks)
        )

    def _attach_compiler(self, dynamo: Any, recorder: Recorder, hooks: list[Any]) -> None:
        guard, frames = recorder.guard, dynamo.eval_frame
        compiler = getattr(self._torch, "compiler", None)
        guard.is_being_compiled = getattr(compiler, "is_dynamo_compiling", None) or dynamo.is_compiling
        guard.swap_compiler = self._torch._C._dynamo.eval_frame.set_eval_frame
        make_compiled = frames.OptimizeContext.__call__

        def watch(compiled: Any) -> Any:
            def after() -> None:
                optimizer, self._stepped_in_graph = self._stepped_in_graph, None
                if optimizer is not None:
                    recorder.after_update(recorder.before_update(optimizer))

            self._restore_step_hooks(recorder)
            self._is_compiled = True
            if not hasattr(compiled, "__code__"):  # a module, whose forward comes here by itself
                return compiled
            watched = recorder.observer.watch_compiled(compiled, after)
            watched.__wrapped__ = compiled.__wrapped__
            if hasattr(compiled, "_torchdynamo_wrapper_id"):
                watched._torchdynamo_wrapper_id = id(watched)
            return watched

        def make_watched(context: Any, function: Any) -> Any:
            compiled = make_compiled(context, function)
            watched = guard.run(watch, compiled)
            return compiled if watched is None else watched

        for code in guard.entry_points() + [hook.__code__ for hook in (*hooks, make_watched)]:
            frames.skip_code(code)
        frames.OptimizeContext.__call__ = make_watched

    def _restore_step_hooks(self, recorder: Recorder) -> None:
        """Before 2.3, the compiler's first use takes the step hooks off PyTorch's own optimisers."""
        torch = self._torch
        if int(torch.__version__.split(".")[1]) < 3 and not hasattr(self, "_hooks_restored"):
            self._hooks_restored = True
            for kind in vars(torch.optim).values():
                if isinstance(kind, type) and torch.optim.Optimizer in kind.__mro__[1:]:
                    recorder.watch_updates(kind, "step", 0)

    def is_loader_worker(self) -> bool:
        return self._torch.utils.data.get_worker_info() is not None

    def is_tracing(self) -> bool:
        native = self._torch._C
        return bool(
            native._get_tracing_state()
            or native._are_functorch_transforms_active()
            or self._compiler_is_active()
        )

    def records_gradients(self) -> bool:
        return bool(self._torch.is_grad_enabled())

    def describe_model(self, module: Any) -> Model | None:
        parts = list(module.modules())
        if not any(part._parameters for part in parts):
            return None
        is_scripted = _is_a(module, "ScriptModule")  # its layers have lost their classes
        return Model(
            embeds=any(_is_table(part) or is_scripted and "Embed" in part.original_name for part in parts),
            has_sequence_first_layer=any(map(_is_sequence_first, parts)),
            is_sequence_first=_is_sequence_first(module),
            module=ref(module),
        )

    def describe_loader(self, iterator: Any) -> Feed:
        data = self._torch.utils.data
        batches = getattr(iterator, "_index_sampler", None)
        sampler: Any = getattr(batches, "sampler", batches)
        feed = Feed(shard=sampler.rank if isinstance(sampler, data.DistributedSampler) else None)
        feed.workers = getattr(iterator, "_num_workers", None)
        if getattr(iterator, "_auto_collation", False):
            size = getattr(batches, "batch_size", None)
            feed.batch_size = size if isinstance(size, int) else None
            feed.stacks = iterator._collate_fn is data.default_collate
            # Only PyTorch's own samplers are sure to give their length at no cost.
            if type(batches) is data.BatchSampler and type(sampler).__module__.startswith("torch."):
                feed.left = len(sampler) if hasattr(sampler, "__len__") else None
        return feed

    def precision_of(self, module: Any) -> str | None:
        torch = self._torch
        weights = (
            []
            if module is None or _is_table(module)
            else [*module._parameters.values(), vars(module).get("weight")]
        )
        weight: Any = next((one for one in weights if isinstance(one, self.tensor) and _is_matrix(one)), None)
        if module is not None and (
            weight is None or module._modules and not _is_a(module, "MultiheadAttention")
        ):
            return None
        for device in ("cuda", "cpu") if weight is None else (weight.device.type,):
            if hasattr(torch, "get_autocast_dtype"):
                if torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device):
                    return precision_name(torch.get_autocast_dtype(device))
            elif device == "cuda" and torch.is_autocast_enabled():
                return precision_name(torch.get_autocast_gpu_dtype())
            elif device == "cpu" and torch.is_autocast_cpu_enabled():
                return precision_name(torch.get_autocast_cpu_dtype())
        return None if weight is None else precision_name(weight.dtype)

    def holds_indices(self, tensor: Any) -> bool:
        return tensor.dtype in self._indices

    def is_computed(self, tensor: Any) -> bool:
        return tensor.grad_fn is not None

    def wants_gradient(self, tensor: Any) -> bool:
        return bool(tensor.requires_grad)

    def storage_of(self, tensor: Any) -> tuple[Hashable, Callable[[], object]]:
        try:
            # It lets the memory go, but keeps the storage's address from being used again.
            storage = self._weak_storage(tensor.untyped_storage())
        except (RuntimeError, NotImplementedError):  # a sparse or wrapped tensor has none
            return None, bool
        return storage.cdata, lambda: storage

    def on_gradient(self, tensor: Any, hook: Callable[[Any], None]) -> None:
        # A view that is changed in place gets a new node, but its base's stays in the graph.
        base = tensor._base
        node = (None if base is None else base.grad_fn) or tensor.grad_fn
        if node is not None:
            node.register_prehook(hook)

    def some_values(self, tensor: Any) -> list[float] | None:
        torch = self._torch
        if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or tensor.device.type != "cpu":
            return None
        if tensor.layout != torch.strided or tensor.is_nested:
            return None
        # About 256 values. The stride is odd, so that it does not stay in one column.
        values: list[float] = tensor.detach().flatten()[:: tensor.numel() // 256 | 1].tolist()
        return values

    def place(self) -> tuple[int, int] | None:
        distributed = self._torch.distributed
        if distributed.is_available() and distributed.is_initialized() and distributed.get_world_size() > 1:
            return distributed.get_rank(), distributed.get_world_size()
        return None

    def replica(self, modules: list[Any]) -> int | None:
        # The wrappers may be out of sight inside a compiled function, and a pipeline's stage is no module.
        everything = gc.get_objects()
        parts = [one for one in everything if issubclass(type(one), self._torch.nn.Module)]
        parts += [part for module in modules for part in module.modules()]
        groups = [group for group in map(self._data_parallel_place, parts) if group]
        if groups:
            return max(groups)[1]

        # With no such group, the ranks share one batch if the model's parts take up all of them.
        meshes = {
            one.device_mesh for part in parts for one in part._parameters.values() if _is_a(one, "DTensor")
        }
        if any(
            word in name for mesh in meshes for name in mesh.mesh_dim_names or () for word in ("dp", "data")
        ):
            return None
        stage = getattr(sys.modules.get("torch.distributed.pipelining.stage"), "_PipelineStageBase", ())
        stages = max((one.group_size for one in everything if issubclass(type(one), stage)), default=1)
        shards = max((mesh.size() for mesh in meshes), default=1)
        return 0 if stages * shards == self._torch.distributed.get_world_size() else None

    def _data_parallel_place(self, module: Any) -> tuple[int, int] | None:
        """How many ranks average this module's gradients, and which of them this one is."""
        distributed, fields = self._torch.distributed, vars(module)
        if _is_a(module, "FSDPModule"):
            state = module._get_fsdp_state()
            sharded = getattr(state, "_fsdp_param_groups", None) or [state._fsdp_param_group]
            ranks = sharded[0].mesh_info.mesh.mesh.flatten().tolist() if sharded[0] else []
            return (len(ranks), ranks.index(distributed.get_rank())) if ranks else None
        size, index = 0, 0
        if "DataParallel" in "".join(kind.__name__ for kind in type(module).__mro__) or _is_a(
            module, "DeepSpeedEngine"
        ):
            # Hybrid sharding has one group within each machine and one between them.
            for name in (
                ("process_group", "_inter_node_pg") if "process_group" in fields else ("data_parallel_group",)
            ):
                group = fields.get(name)
                if isinstance(group, distributed.ProcessGroup):
                    size, index = max(size, 1) * group.size(), index * group.size() + group.rank()
        return (size, index) if size else None

    def parameters(self, optimizer: Any) -> Iterator[Any]:
        return (one for group in getattr(optimizer, "param_groups", ()) for one in group["params"])

    def describe_device(self, parameters: list[Any], modules: list[Any]) -> dict[str, Any]:
        torch = self._torch
        devices = {one.device for one in parameters} | {
            one.device for module in modules for one in module.parameters()
        }
        for module in modules:
            if isinstance(module, torch.nn.DataParallel):
                devices.update(torch.device(module.src_device_obj.type, index) for index in module.device_ids)
        self._devices = {device for device in devices if device.type not in ("cpu", "meta")}
        first = min(self._devices, key=str, default=None)
        # Offloaded parameters rest on the CPU while a GPU trains.
        is_cpu = devices and not first and not torch.cuda.is_initialized()
        return {
            "framework": "torch",
            "version": str(torch.__version__),
            "device": "cpu" if is_cpu else "gpu" if first else None,
            "device_name": torch.cuda.get_device_name(first) if first and first.type == "cuda" else None,
            "cards": len(self._devices) or 1,
        }

    def synchronise(self) -> None:
        torch = self._torch
        if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            return  # it would spoil the graph that is being recorded
        for device in self._devices:
            backend: Any = getattr(torch, device.type, None)
            if hasattr(backend, "synchronize"):
                backend.synchronize(*([] if device.type == "mps" else [device]))
        if not self._devices and torch.cuda.is_initialized():
            torch.cuda.synchronize()

    def tracer(self, guard: Guard, on_own_profiler: Callable[[], None]) -> pytorch_tools.Tracer:
        return pytorch_tools.Tracer(self._torch, guard, on_own_profiler)

    def flop_counter(self, may_uncompile: bool) -> pytorch_tools.FlopCounter | None:
        if self._is_compiled and not may_uncompile:
            return None
        if self._torch.autograd._profiler_enabled():  # it would see each operator twice
            raise Unsupported("the job runs a profiler of its own")
        return pytorch_tools.FlopCounter(self._torch, self._is_compiled)

    def settings(self) -> dict[str, Any]:
        return {**pytorch_tools.settings(self._torch), "torch.compile": self._is_compiled}


def _is_matrix(weight: Any) -> bool:
    return not _is_a(weight, "UninitializedParameter") and weight.ndim > 1
