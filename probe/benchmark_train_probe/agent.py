"""The profiler's thread, which each Python process has in a job that the harness may want to profile.

It sleeps on a connection of its own until it is asked (docs/why.md). Only this thread uses that
connection, so the job never waits for the harness.
"""

from __future__ import annotations

import _thread
import atexit
import contextlib
import os
import signal
import sys
from collections import deque
from time import monotonic, sleep
from typing import Any, TextIO

from .channel import Channel
from .facts import imported_packages, installed_modules, place_by_launcher
from .sampler import Sampler

SAMPLE_SECONDS = 0.001
# Other threads and forked workers are sampled less often, since there may be many.
TICKS_FOR_OTHERS = 4
# Each sample interrupts Python code, which on a crowded machine must then queue for a core and looks slower
# than it is. There this thread wakes late too, so it waits this many times its lateness between samples.
LATENESS_FACTOR, LONGEST_WAIT = 6, 0.01
FLUSH_SECONDS = 0.02
# A sample is taken when the job lets go of the interpreter's lock, which it is made to do after this long.
# If an operator lets go of the lock sooner, it gets the blame for the Python code before it. A loader may
# call one every few dozen microseconds.
SWITCH_SECONDS = 0.000002
# The traces of more ranks would be large and say the same.
MOST_RANKS = 8
TRACE_CHUNK = 128 << 10
PATIENCE_SECONDS = 30.0

current: Agent | None = None


class Agent:
    def __init__(self, is_forked: bool) -> None:
        # The training thread reads these two, and keeps the rest up to date.
        self.request: str | None = None  # "profile" or "count"
        self.argument = 0
        self.outbox: deque[dict[str, Any] | TextIO] = deque()  # messages, and traces to send and close
        self.is_step_open = False  # the training thread still has something to deliver
        self.training_thread: tuple[int, int] | None = None  # Python's id and the system's

        self._first_thread = _thread.get_ident(), _thread.get_native_id()
        self._is_forked = is_forked
        self._channel: Channel | None = None
        self._sampler: Sampler | None = None
        self._switch_seconds: float | None = None  # the job's own, while it is replaced
        self._is_ending = self._told_packages = False
        self._answering = _thread.allocate_lock()
        # Not through `threading`, so that the job neither sees nor joins it.
        with contextlib.suppress(RuntimeError):
            _thread.start_new_thread(self._serve, ())

    def finish(self) -> None:
        """Gives what was gathered the time to leave."""
        self._is_ending = True
        self._answering.acquire(timeout=PATIENCE_SECONDS)

    def abandon(self) -> None:
        """In a forked child, where the thread is gone."""
        self.request = None
        self._restore_switching()
        if self._sampler:
            self._sampler.restore_collector()
        if self._channel:
            self._channel.abandon()

    def _serve(self) -> None:
        with contextlib.suppress(BaseException):
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            _make_own_timers_exact()
            channel = self._channel = Channel(os.environ["BENCHMARK_TRAIN_PROFILE"])
            sampler = self._sampler = Sampler(channel.send)
            channel.send(self._introduction())
            while not self._is_ending:
                verb, _, argument = channel.request.decode().partition(" ")
                if verb not in ("profile", "count") or (verb == "profile" and not _takes_part(int(argument))):
                    channel.wait()
                    continue
                with self._answering:
                    self.argument, self.request = int(argument), verb
                    self._answer(channel, sampler)
        with contextlib.suppress(BaseException):
            self.abandon()

    def _introduction(self) -> dict[str, Any]:
        return {
            "process": os.getpid(),
            "parent": os.getppid(),
            "host": os.uname().nodename,
            "python": sys.version.split()[0],
            "library": os.path.dirname(getattr(os, "__file__", "")),
        }

    def _answer(self, channel: Channel, sampler: Sampler) -> None:
        request, samples = channel.request, self.request == "profile"
        channel.send({"began": True})
        if samples:
            self._switch_seconds = sys.getswitchinterval()
            sys.setswitchinterval(min(SWITCH_SECONDS, self._switch_seconds))
            sampler.restart()
        tick, lateness, flushed = 0, 0.0, monotonic()
        while channel.request == request and not self._is_ending:
            tick += 1
            is_quick = samples and (self.training_thread or not self._is_forked)
            least = SAMPLE_SECONDS * (1 if is_quick else TICKS_FOR_OTHERS)
            # The golden ratio makes the waits uneven, so that the samples cannot keep step with the job.
            wait = min(max(least, LATENESS_FACTOR * lateness), LONGEST_WAIT) * (0.5 + tick * 0.618 % 1)
            due = monotonic() + wait
            sleep(wait)
            lateness += (min(monotonic() - due, LONGEST_WAIT) - lateness) / 32
            if samples:
                self._sample(sampler, with_others=not is_quick or tick % TICKS_FOR_OTHERS == 0)
            if due > flushed + FLUSH_SECONDS:
                flushed = due
                sampler.flush()
                self._deliver(channel)
                channel.receive()
        self.request = None
        sampler.flush()
        while self.is_step_open and not self._is_ending:
            self._deliver(channel)
            channel.wait(0.01)
        self._deliver(channel)
        if samples and (self.training_thread or not self._is_forked):
            self._tell_packages(channel)
        channel.send({"done": True})
        channel.drain(PATIENCE_SECONDS)
        self._restore_switching()

    def _sample(self, sampler: Sampler, with_others: bool) -> None:
        main, native_id = self.training_thread or self._first_thread
        threads: dict[int, int | None] = {main: native_id}
        if with_others:
            for ident, thread in list(getattr(sys.modules.get("threading"), "_active", {}).items()):
                threads.setdefault(ident, getattr(thread, "native_id", None))
            threads.pop(_thread.get_ident(), None)
        sampler.sample(threads, main)

    def _deliver(self, channel: Channel) -> None:
        while self.outbox:
            item = self.outbox.popleft()
            if isinstance(item, dict):
                channel.send(item)
                continue
            with item as trace:
                while chunk := trace.read(TRACE_CHUNK):
                    channel.send_line("T" + chunk.replace("\n", " "))
                    channel.drain(PATIENCE_SECONDS)

    def _tell_packages(self, channel: Channel) -> None:
        if not self._told_packages:
            self._told_packages = True
            with contextlib.suppress(ImportError, RuntimeError):
                channel.send({"packages": imported_packages(), "modules": installed_modules()})

    def _restore_switching(self) -> None:
        if self._switch_seconds:
            sys.setswitchinterval(self._switch_seconds)
        self._switch_seconds = None


def _make_own_timers_exact() -> None:
    """Linux would add 50 microseconds to this thread's wait for the interpreter's lock. The job's threads
    keep that slack, which spares them from switching as often."""
    with contextlib.suppress(OSError):
        # /proc may number threads differently from this process's namespace.
        thread = os.path.basename(os.readlink("/proc/thread-self"))
        with open(f"/proc/{thread}/timerslack_ns", "w") as slack:
            slack.write("1")


def _takes_part(slow_rank: int) -> bool:
    """Of a large job, only the first ranks and the slow one. A worker has its rank's variables."""
    rank = place_by_launcher()[0]
    return rank < MOST_RANKS or rank == slow_rank


def _after_fork() -> None:
    global current
    if current:
        current.abandon()
    current = Agent(is_forked=True)


def _at_exit() -> None:
    if current:
        current.finish()


def start() -> None:
    global current
    if "t" in sys.abiflags:  # without the interpreter's lock, reading another thread's stack can crash
        return
    current = Agent(is_forked=False)
    os.register_at_fork(after_in_child=_after_fork)
    atexit.register(_at_exit)
