"""The training thread's part of a profile: the framework's profiler, or its FLOPs, over whole steps."""

from __future__ import annotations

import contextlib
import os
import tempfile
from _thread import get_ident, get_native_id
from time import monotonic

from . import agent, facts
from .framework import FlopCounter, Framework, Tracer, Unsupported
from .interpose import Guard
from .sampler import microseconds
from .step import Step

OWN_PROFILER = "the job runs a profiler of its own"


class StepProfiler:
    """Its errors end the profiling, and neither the job nor the count of its steps."""

    def __init__(self, framework: Framework, guard: Guard) -> None:
        self._framework = framework
        self._guard = Guard(self._give_up)
        self._tracer: Tracer | None = None
        self.begin_process()
        self._tracer = self._guard.run(framework.tracer, guard, self._yield)

    def begin_process(self) -> None:
        assert agent.current
        self._agent = agent.current
        self._request: str | None = None  # that is being answered
        self._is_tracing = False
        self._counter: FlopCounter | None = None
        self._steps, self._began = 0, 0.0

    def end_step(self, step: Step, work: float | None) -> None:
        if self._request:
            self._guard.run(self._end_step, step, work)

    def begin_step(self, last: Step) -> None:
        if self._request or self._agent.request:
            self._guard.run(self._begin_step, last)

    def finish(self) -> None:
        if self._request:
            self._guard.run(self._stop)

    def _end_step(self, step: Step, work: float | None) -> None:
        now = monotonic()
        if self._counter:
            flops = self._counter.take()
            if not step.evaluation:
                self._agent.outbox.append({**flops, "work": work})
        elif self._began:
            if self._tracer and self._is_tracing:
                self._tracer.end_mark()
            times = [microseconds(time) for span in step.evaluations for time in span]
            self._agent.outbox.append(
                {"step": microseconds(self._began), "time": microseconds(now), "evaluations": times}
            )

    def _begin_step(self, last: Step) -> None:
        if self._request and self._request != self._agent.request:
            self._stop()
        elif not self._request:
            self._start(last)  # the step in which a profiler starts is slow, and is not marked
        elif self._request == "profile":
            self._steps += 1
            if self._tracer and self._is_tracing:
                self._tracer.begin_mark(self._steps)
            self._began = monotonic()

    def _start(self, last: Step) -> None:
        own, framework = self._agent, self._framework
        # The flag is set before the request is read, so the agent cannot finish its answer in between.
        own.is_step_open = True
        self._request = own.request
        own.is_step_open = self._request is not None
        own.training_thread = get_ident(), get_native_id()
        rank, ranks = framework.place() or facts.place_by_launcher()
        settings = framework.settings()
        settings["loader workers"] = last.batches[0].feed.workers if last.batches else None
        own.outbox.append({"rank": rank, "ranks": ranks, "settings": settings})
        if self._request == "count":
            try:
                self._counter = framework.flop_counter(may_uncompile=bool(own.argument))
            except Unsupported as error:
                own.outbox.append({"trouble": str(error)})
        elif self._request and self._tracer:
            self._is_tracing = self._tracer.start()
            if not self._is_tracing:
                own.outbox.append({"trouble": OWN_PROFILER})

    def _stop(self) -> None:
        counter, self._counter = self._counter, None
        if counter:
            counter.close()
        if self._tracer and self._is_tracing:
            self._is_tracing = False
            with tempfile.TemporaryDirectory() as folder:
                path = os.path.join(folder, "trace.json")
                self._tracer.stop(path)
                self._agent.outbox.append(open(path, encoding="utf-8", errors="replace"))  # noqa: SIM115
        self._request, self._began = None, 0.0
        self._agent.is_step_open = False

    def _yield(self) -> None:
        """A framework has room for one profiler, and the job's comes first."""
        counter, self._counter = self._counter, None
        if counter:
            self._guard.run(counter.close)
        if self._tracer and self._is_tracing:
            self._is_tracing = False
            self._agent.outbox.append({"trouble": OWN_PROFILER})
            self._guard.run(self._tracer.stop, None)

    def _give_up(self, error: Exception) -> None:
        self._agent.outbox.append({"trouble": f"{type(error).__name__}: {error}"[:300]})
        with contextlib.suppress(Exception):
            self._stop()
        self._request, self._agent.is_step_open = None, False
