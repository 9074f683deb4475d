"""Getting between the job and its framework, so that the job behaves as it did."""

from __future__ import annotations

import functools
import signal
import traceback
from types import CodeType, FunctionType
from typing import Any, Callable

from . import hide_frame

# Gets a call's arguments. What it returns, unless that is None, goes to the After with the call's result.
Before = Callable[..., Any]
After = Callable[..., Any]


def _ignore(*_arguments: Any) -> None:
    pass


def _is_from_signal_handler(error: Exception) -> bool:
    """The job's signal handler may run in the middle of the probe's code, and its errors are the job's."""
    handlers = (signal.getsignal(number) for number in signal.valid_signals())
    codes = {getattr(getattr(handler, "func", handler), "__code__", None) for handler in handlers}
    return any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__))


class Guard:
    """Runs the probe's own code where its errors do not reach the job, and a compiler does not see it."""

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self.is_off = False
        self._on_error = on_error
        # A framework with a compiler replaces these two. Until then `bool` is a cheap way to do nothing.
        self.is_being_compiled: Callable[[], bool] = bool
        self.swap_compiler: Callable[[Any], Any] = bool  # sets what compiles new frames, and returns the old

    def run(self, action: Callable[..., Any], *arguments: Any) -> Any:
        if self.is_off:
            return None
        swap = self.swap_compiler
        compiler = swap(None)
        try:
            return action(*arguments)
        except Exception as error:
            if _is_from_signal_handler(error):
                raise
            self.is_off = True
            self._on_error(error)
            return None
        finally:
            swap(compiler)

    def around(self, original: Callable[..., Any], before: Before, after: After) -> Callable[..., Any]:
        """Wraps the function in the two callbacks. If it raises, `after` gets None as its result."""

        @functools.wraps(original)
        def watched(*args: Any, **kwargs: Any) -> Any:
            if self.is_being_compiled():
                return original(*args, **kwargs)
            token = self.run(before, args, kwargs)
            result = None
            try:
                result = original(*args, **kwargs)
                return result
            except BaseException as error:
                hide_frame(error)
                raise
            finally:
                if token is not None:
                    self.run(after, token, result)

        return watched

    def patch(self, owner: Any, name: str, before: Before, after: After = _ignore) -> None:
        setattr(owner, name, self.around(getattr(owner, name), before, after))

    def entry_points(self) -> list[CodeType]:
        """The probe's code that may run inside a compiled function, which the compiler must skip."""
        watched = self.around(_ignore, _ignore, _ignore)
        return [watched.__code__, Guard.run.__code__, hide_frame.__code__, _armed_call.__code__]


def _armed_call(self: Any, *args: Any, **kwargs: Any) -> Any:
    """An armed Trap runs this code with the framework's globals, to which it has added the two names."""
    try:
        return _benchmark_train_call(self, *args, **kwargs)  # type: ignore[name-defined]  # noqa: F821
    except BaseException as error:
        _benchmark_train_hide(error)  # type: ignore[name-defined]  # noqa: F821
        raise


class Trap:
    """Sees the outermost call of a module, and costs the calls within it nothing.

    A global hook would slow every layer and make the compiler warn, a hook on the model would be saved with
    it, and each change to the class would empty Python's caches for all modules. So the function that calls
    modules stays in place, and only its code is exchanged, for as long as no module is running.
    """

    def __init__(self, call: FunctionType, guard: Guard, before: Before, after: After) -> None:
        self._call, self._own_code = call, call.__code__
        plain = FunctionType(call.__code__, call.__globals__, call.__name__, call.__defaults__)
        call.__globals__["_benchmark_train_call"] = guard.around(plain, before, after)
        call.__globals__["_benchmark_train_hide"] = hide_frame

    def set(self, is_armed: bool) -> None:
        self._call.__code__ = _armed_call.__code__ if is_armed else self._own_code
