"""Paddle's own profiler."""

from __future__ import annotations

from threading import get_ident
from typing import Any, Callable
from weakref import ref

from .interpose import Guard


class Tracer:
    """Paddle has one native profiler. A Profiler holds it from its creation, even if it is only a timer."""

    def __init__(self, paddle: Any, guard: Guard, on_own_profiler: Callable[[], None]) -> None:
        self._profiler = paddle.profiler
        self._native: Any = None
        self._jobs_own: Callable[[], Any] = lambda: None
        self._is_starting = False
        self._thread = 0
        self._events: list[Any] = []  # that the training thread has begun in this step

        def before_event(args: tuple[Any, ...], _kwargs: Any) -> None:
            if self._native and get_ident() == self._thread:
                self._events.append(args[0])

        def before_creation(args: tuple[Any, ...], _kwargs: Any) -> None:
            if not self._is_starting:
                on_own_profiler()
                self._jobs_own = ref(args[0])

        guard.patch(paddle.profiler.Profiler, "__init__", before_creation)
        guard.patch(paddle.profiler.RecordEvent, "begin", before_event)

    def start(self) -> bool:
        holder = self._jobs_own()
        if holder and (not holder.timer_only or holder.emit_nvtx):
            return False
        self._is_starting = True
        try:
            self._native = (holder or self._profiler.Profiler()).profiler
        finally:
            self._is_starting = False
        if not self._native:
            return False
        self._thread = get_ident()
        self._native.prepare()
        self._native.start()
        self._profiler.utils._is_profiler_used = True
        return True

    def begin_mark(self, step: int) -> None:
        self.end_mark()
        self._profiler.RecordEvent(f"ProfileStep#{step}", self._profiler.TracerEventType.ProfileStep).begin()

    def end_mark(self) -> None:
        """A step's edge lies inside the optimiser's event, and Paddle refuses a trace whose events cross. So
        those that are still open end with the mark. A second end does nothing."""
        while self._events:
            self._events.pop().end()

    def stop(self, path: str | None) -> None:
        self.end_mark()
        native, self._native = self._native, None
        self._profiler.utils._is_profiler_used = False
        result = native.stop()
        if path:
            result.save(path, "json")
