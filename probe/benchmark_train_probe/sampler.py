"""Looking at the stacks of this process's threads. Each function and each stack is sent once."""

from __future__ import annotations

import gc
import sys
from time import clock_gettime, monotonic
from types import CodeType, FrameType
from typing import Any, Callable

DEEPEST = 256
MOST_STACKS = 50_000


def microseconds(seconds: float) -> int:
    return int(seconds * 1e6)


def _cpu_seconds(native_id: int | None) -> float:
    """Linux derives a thread's clock from its id. Asking pthreads for it would crash once the thread ends."""
    try:
        return clock_gettime(~native_id << 3 | 6) if native_id else 0.0
    except OSError:
        return 0.0


class Sampler:
    def __init__(self, send: Callable[[dict[str, Any]], None]) -> None:
        self._send = send
        # By the code's id. The code itself is kept too, so that its id cannot be reused.
        self._codes: dict[int, tuple[int, CodeType]] = {}
        self._stacks: dict[tuple[int, ...], int] = {}
        self._last: dict[int, tuple[float, float]] = {}  # for each thread, the clock and its CPU time
        self._samples: list[int] = []
        self._threshold = 0  # the job's own for collecting garbage, while it is replaced

    def restart(self) -> None:
        self._last.clear()

    def sample(self, threads: dict[int, int | None], main: int) -> None:
        """`threads` gives the system's id for each of Python's. A sample covers the time since the last."""
        # Python 3.11 may collect garbage in the middle of making a frame's object. A finaliser can then let
        # the job run on, the frame is gone, and the process crashes. Jobs switch the collector on and off
        # themselves, but seldom touch its threshold.
        self._threshold = gc.get_threshold()[0]
        gc.set_threshold(0)
        try:
            self._read_stacks(threads, main)
        finally:
            self.restore_collector()

    def restore_collector(self) -> None:
        """Also for a child that was forked in the middle of a sample."""
        if self._threshold and not gc.get_threshold()[0]:
            gc.set_threshold(self._threshold)
        self._threshold = 0

    def _read_stacks(self, threads: dict[int, int | None], main: int) -> None:
        frames, now = sys._current_frames(), monotonic()
        for thread, native_id in threads.items():
            stack = self._number_of(frames[thread]) if thread in frames else None
            cpu = _cpu_seconds(native_id)
            before, cpu_before = self._last.get(thread, (None, 0.0))
            self._last[thread] = now, cpu
            if stack is not None and before is not None:
                times = before, now, max(cpu - cpu_before, 0)
                self._samples += [0 if thread == main else native_id or 1, stack, *map(microseconds, times)]

    def flush(self) -> None:
        if self._samples:
            self._send({"samples": self._samples, "now": microseconds(monotonic())})
            self._samples = []

    def _number_of(self, innermost: FrameType) -> int | None:
        frame: FrameType | None = innermost
        places: list[int] = []
        while frame and len(places) < 2 * DEEPEST:
            known = self._codes.get(id(frame.f_code)) or self._introduce(frame)
            places += known[0], frame.f_lineno or 0
            frame = frame.f_back
        key = tuple(places)
        if key not in self._stacks and len(self._stacks) < MOST_STACKS:
            self._stacks[key] = len(self._stacks)
            self._send({"stack": places})
        return self._stacks.get(key)

    def _introduce(self, frame: FrameType) -> tuple[int, CodeType]:
        code, module = frame.f_code, frame.f_globals.get("__name__")
        known = self._codes[id(code)] = len(self._codes), code
        name = getattr(code, "co_qualname", code.co_name)
        self._send(
            {"function": name, "file": code.co_filename, "module": module if type(module) is str else ""}
        )
        return known
