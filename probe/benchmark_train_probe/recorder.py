"""The probe in one process. It reports each step at its edge, the moment when the optimiser has stepped, and
waits there if the harness asks it to hold."""

from __future__ import annotations

import atexit
import contextlib
import os
import traceback
from time import monotonic
from typing import TYPE_CHECKING, Any

from . import facts
from .channel import Channel, Lost
from .events import Update
from .framework import Framework, Unsupported
from .interpose import Guard
from .observer import Observer, digest_of
from .step import Sorter, Step
from .work import Counter

if TYPE_CHECKING:
    from .profiling import StepProfiler

PROTOCOL = 1
SIGN_OF_LIFE_SECONDS = 1.0
# A long evaluation is sorted as it goes, so that memory stays bounded.
MOST_EVENTS, MOST_PASSES_A_STEP = 4096, 100_000


class Recorder:
    def __init__(self, framework: Framework) -> None:
        self.guard = Guard(self._give_up)
        self.observer = Observer(framework, self.guard, self._on_activity)
        self._framework = framework
        self._setting = os.environ["BENCHMARK_TRAIN_PROBE"]
        self._profiler: StepProfiler | None = None
        self._begin()

    def _begin(self) -> None:
        self._channel: Channel | None = None  # only a process that trains opens one
        self._sorter, self._counter = Sorter(), Counter()
        self._steps = 0
        self._edge = self._last_message = 0.0
        self._lead: tuple[int, int] | None = None  # the optimiser whose step is the edge
        self._stepped: set[tuple[int, int]] = set()  # the others, since the last edge
        self._stepping: dict[int, float] = {}

    def attach(self) -> None:
        self.guard.run(self._framework.attach, self)
        if os.environ.get("BENCHMARK_TRAIN_PROFILE"):
            self.guard.run(self._attach_profiler)
        os.register_at_fork(after_in_child=lambda: self.guard.run(self._after_fork))
        atexit.register(self.guard.run, self._finish)

    def _attach_profiler(self) -> None:
        from . import agent, profiling

        if agent.current:
            self._profiler = profiling.StepProfiler(self._framework, self.guard)
            atexit.register(self._profiler.finish)

    def before_update(self, optimizer: Any) -> Any:
        self._stepping[id(optimizer)] = monotonic()
        return optimizer

    def after_update(self, optimizer: Any, _result: Any = None) -> None:
        """An optimiser has stepped, or a gradient scaler has skipped its step."""
        began = self._stepping.pop(id(optimizer), None)
        if began is None:  # a subclass or a scaler, around a step that has been counted
            return
        self.observer.note_update()
        # Several optimisers make one step between them, and so do the parts of one that is stepped a part at
        # a time, as under DeepSpeed. Whichever steps most often marks the edges.
        key = id(optimizer), id(next(self._framework.parameters(optimizer), None))
        if self._lead in (None, key) or key in self._stepped:
            self._lead = key
            self._stepped.clear()
            self._end_step(optimizer, began)
        else:
            self._stepped.add(key)
            self.observer.events.append(Update(began, monotonic()))

    def watch_updates(self, owner: Any, name: str, position: int) -> None:
        """For a method that has the optimiser as its argument at this position, or as `optimizer`."""

        def before(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            return self.before_update(args[position] if position < len(args) else kwargs.get("optimizer"))

        self.guard.patch(owner, name, before, self.after_update)

    def _end_step(self, optimizer: Any, update_began: float) -> None:
        now = monotonic()
        self._sorter.add(self.observer.take_events())
        step = self._sorter.finish()
        samples, tokens, batches = self._counter.count(step)
        self._steps += 1
        began = self._edge or step.began or update_began
        compute_began = step.compute_began or update_began

        is_first = self._channel is None
        channel = self._channel = self._channel or Channel(self._setting)
        channel.receive()
        if is_first:
            channel.send(self._introduction(step, optimizer))
            self.observer.is_first_step = False
        holds = channel.hold_at is not None and self._steps >= channel.hold_at
        if holds:
            self._framework.synchronise()
            now = monotonic()
        if self._profiler:
            self._profiler.end_step(step, tokens or samples)
        other = max(compute_began - began - step.accounted_before_compute, 0)
        forward = max((step.backward_began or compute_began) - compute_began, 0)
        # This is JSON. Whole microseconds in a fixed text cost a step a fraction of what the encoder would.
        channel.send_line(
            f'{{"step":{self._steps},"began":{int(began * 1e6)},"time":{int(now * 1e6)},'
            f'"samples":{samples or "null"},"tokens":{tokens or "null"},"batches":{batches},'
            f'"wait":{"null" if step.wait is None else int(step.wait * 1e6)},'
            f'"evaluation":{int(step.evaluation * 1e6)},"other":{int(other * 1e6)},'
            f'"forward":{int(forward * 1e6)},"held":{"true" if holds else "false"}}}'
        )
        while holds and channel.hold_at is not None and self._steps >= channel.hold_at:
            channel.wait()
        if self._profiler:
            self._profiler.begin_step(step)
        self._edge = self._last_message = monotonic() if holds or is_first else now

    def _introduction(self, step: Step, optimizer: Any) -> dict[str, Any]:
        framework = self._framework
        place = framework.place()
        rank, ranks = place or facts.place_by_launcher()
        modules = [module for module in {one.model.module() for one in step.passes} if module is not None]
        parameters = list(framework.parameters(optimizer))
        passes = self._counter.main_passes(step)

        # Ranks that the framework has not joined cannot be parts of one model.
        replica = framework.replica(modules) if place else rank
        if replica is None:
            replica = next((fetch.feed.shard for fetch in step.batches), None)
        digests = [one.digest for one in passes[:1]] + [fetch.digest for fetch in step.batches[:1]]
        weights = [framework.some_values(parameter) for parameter in parameters] if replica is None else []
        return {
            "probe": PROTOCOL,
            "rank": rank,
            "ranks": ranks,
            "host": os.uname().nodename,
            **framework.describe_device(parameters, modules),
            "precision": self.observer.precision,
            "replica": replica,
            "is_later_stage": bool(passes and passes[0].input_wants_gradient),
            "batch_digest": next((digest for digest in digests if digest is not None), None),
            "weights_digest": None if None in weights else digest_of(weights),
            "packages": facts.imported_packages() if rank == 0 else None,
        }

    def _on_activity(self, now: float) -> None:
        if len(self.observer.events) > MOST_EVENTS:
            self._sorter.add(self.observer.take_events(keep=MOST_EVENTS // 2))
            if max(len(self._sorter.step.passes), len(self._sorter.step.batches)) > MOST_PASSES_A_STEP:
                raise Unsupported(f"no optimiser stepped in {MOST_PASSES_A_STEP} batches")
        if self._channel and now > self._last_message + SIGN_OF_LIFE_SECONDS:
            self._last_message = now
            self._channel.receive()
            self._channel.send({"busy": int(now * 1e6), "evaluating": self.observer.seems_to_evaluate()})

    def _finish(self) -> None:
        self.guard.is_off = True
        if self._channel:
            self._sorter.add(self.observer.take_events())
            self._channel.receive()
            self._channel.send(
                {"end": int(monotonic() * 1e6), "evaluation": int(self._sorter.step.evaluation * 1e6)}
            )
            self._channel.close()

    def _after_fork(self) -> None:
        """The child is a loader's worker, a helper, or a rank that will speak for itself."""
        if self._channel:
            self._channel.abandon()
        self._begin()
        if self._profiler:
            self._profiler.begin_process()
        if self.observer.is_fetching():
            self.guard.is_off = True
            self.observer.stop()
        else:
            self.observer.events.clear()
            self.observer.is_first_step = True

    def _give_up(self, error: Exception) -> None:
        """The job goes on as if there were no probe."""
        with contextlib.suppress(Exception):
            self.observer.stop()
            if self._profiler:
                self._profiler.finish()
            if not isinstance(error, Lost):
                where = traceback.extract_tb(error.__traceback__)[-1]
                reason = (
                    f"{type(error).__name__} at {os.path.basename(where.filename)}:{where.lineno}: {error}"
                )
                self._channel = self._channel or Channel(self._setting)
                self._channel.receive()
                self._channel.send(
                    {"error": (str(error) if isinstance(error, Unsupported) else reason)[:300]}
                )
                self._channel.close()
        if self._channel:
            self._channel.abandon()
