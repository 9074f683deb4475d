"""PyTorch's own profiler, and its formulas for FLOPs."""

from __future__ import annotations

import contextlib
import os
import re
import warnings
from collections import Counter
from typing import Any, Callable

from .framework import PRECISIONS, Unsupported
from .interpose import Guard

# Operators that multiply matrices. If one has no formula, the sum of the others would be too low.
MULTIPLIES = re.compile(
    r"attention|attn|flash|rnn|lstm|gru\b|convolution|conv\dd|conv_|gemm|matmul|linear_?\b|(\b|_|b|add)mm(\b|_)"
)
ELEMENTWISE = re.compile(r"upsample|_cell|flatten_weight|convert")


class Tracer:
    def __init__(self, torch: Any, guard: Guard, on_own_profiler: Callable[[], None]) -> None:
        self._torch = torch
        self._profile: Any = None
        self._mark: Any = None
        self._is_starting = self._job_profiles = False

        def before_start(_args: Any, _kwargs: Any) -> None:
            if not self._is_starting:
                on_own_profiler()
                self._job_profiles = True

        def before_end(_args: Any, _kwargs: Any) -> None:
            self._job_profiles = False

        # Each of PyTorch's profilers goes through these, also one that is only warming up.
        guard.patch(torch.autograd.profiler, "_prepare_profiler", before_start)
        guard.patch(torch.autograd.profiler, "_enable_profiler", before_start)
        guard.patch(torch.autograd.profiler, "_disable_profiler", before_end)

    def start(self) -> bool:
        torch = self._torch
        if self._job_profiles or torch.autograd._profiler_enabled():
            return False
        kinds = torch.profiler.ProfilerActivity
        activities = [kinds.CPU] + [kinds.CUDA] * torch.cuda.is_initialized()
        if hasattr(kinds, "XPU") and hasattr(torch, "xpu") and torch.xpu.is_initialized():
            activities.append(kinds.XPU)
        # The profiler's own log would be read as the job's, and it reports a missing GPU as an error.
        os.environ.setdefault("KINETO_LOG_LEVEL", "6")
        self._is_starting = True
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self._profile = torch.profiler.profile(activities=activities)
                self._profile.start()
        finally:
            self._is_starting = False
        return True

    def begin_mark(self, step: int) -> None:
        self._mark = self._torch.autograd.profiler.record_function(f"ProfilerStep#{step}")
        self._mark.__enter__()

    def end_mark(self) -> None:
        mark, self._mark = self._mark, None
        if mark:
            mark.__exit__(None, None, None)

    def stop(self, path: str | None) -> None:
        self.end_mark()
        profile, self._profile = self._profile, None
        profile.stop()
        if path:
            profile.export_chrome_trace(path)


def _uses_tf32(backend: Any) -> bool:
    try:
        return bool(backend.allow_tf32)
    except RuntimeError:  # the job has used the newer switches, which cannot be mixed with this one
        return bool(getattr(backend, "conv", backend).fp32_precision == "tf32")


def settings(torch: Any) -> dict[str, Any]:
    found = {
        "torch threads": torch.get_num_threads(),
        "anomaly detection": torch.is_anomaly_enabled(),
        "deterministic algorithms": torch.are_deterministic_algorithms_enabled(),
        "mkldnn": torch.backends.mkldnn.enabled,
    }
    if torch.cuda.is_initialized():
        found["cudnn benchmark"] = torch.backends.cudnn.benchmark
        found["tf32 for matrices"] = _uses_tf32(torch.backends.cuda.matmul)
        found["tf32 for convolutions"] = _uses_tf32(torch.backends.cudnn)
    return found


class FlopCounter:
    """FlopCounterMode itself hooks every module, which some jobs do not survive, and is silent about the
    operators that it does not know."""

    def __init__(self, torch: Any, is_compiled: bool) -> None:
        try:
            from torch.utils._python_dispatch import TorchDispatchMode
            from torch.utils.flop_counter import flop_registry
        except ImportError:
            raise Unsupported(f"PyTorch {torch.__version__} is too old to count them") from None
        if is_compiled and not hasattr(torch.compiler, "set_stance"):
            raise Unsupported("counting them in a compiled job needs PyTorch 2.6")

        self._torch, self._formulas = torch, flop_registry
        self._flops: Counter[str] = Counter()
        self._uncounted: str | None = None
        self._undo = contextlib.ExitStack()
        note = self._note

        class Counting(TorchDispatchMode):
            supports_higher_order_operators = True

            def __torch_dispatch__(
                self, operator: Any, kinds: Any, args: Any = (), kwargs: Any = None
            ) -> Any:
                if any(kind is not torch.Tensor for kind in kinds):
                    return NotImplemented  # a distributed tensor comes back with this rank's part
                result = operator(*args, **kwargs or {})
                note(operator, args, kwargs or {}, result)
                return result

        # Compiled kernels do not pass the dispatcher, so these steps run the code as it is written.
        if is_compiled:
            self._undo.enter_context(torch.compiler.set_stance("force_eager"))
        self._undo.enter_context(Counting())

    def take(self) -> dict[str, Any]:
        flops, uncounted = self._flops, self._uncounted
        self._flops, self._uncounted = Counter(), None
        precision = max(flops, key=flops.__getitem__, default=None)
        return {"flops": sum(flops.values()), "precision": precision, "uncounted": uncounted}

    def close(self) -> None:
        self._undo.close()

    def _note(self, operator: Any, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        family = getattr(operator, "_overloadpacket", operator)
        name = str(family)
        try:
            if family in self._formulas:
                self._flops[self._precision_of(name, args)] += self._count(family, args, kwargs, result)
            elif family is operator or (MULTIPLIES.search(name) and not ELEMENTWISE.search(name)):
                self._uncounted = name  # the first case is an operator that runs others, such as a branch
        except Exception:
            self._uncounted = name

    def _count(self, family: Any, args: Any, kwargs: dict[str, Any], result: Any) -> int:
        aten = self._torch.ops.aten
        if family is not aten.convolution_backward:
            return int(self._formulas[family](*args, **kwargs, out_val=result))
        # PyTorch's formula forgets the groups in the weights' gradient. Each gradient costs a forward pass.
        gradient, data, weights = args[:3]
        forward = self._formulas[aten.convolution](data, weights, None, *args[4:10], out_val=gradient)
        return int(forward * sum(args[10][:2]))

    def _precision_of(self, name: str, args: Any) -> str:
        torch = self._torch
        operand = next(one for one in args if isinstance(one, torch.Tensor))
        kind = str(operand.dtype).rpartition(".")[2]
        backend = torch.backends.cudnn if "conv" in name else torch.backends.cuda.matmul
        if kind == "float32" and operand.is_cuda and _uses_tf32(backend) and not torch.version.hip:
            return "tf32" if torch.cuda.get_device_capability(operand.device)[0] >= 8 else "fp32"
        return "fp8" if kind.startswith("float8") else PRECISIONS.get(kind, kind)
