"""The probe: it counts a training job's steps from the inside, for the harness (docs/probe.md).

Every Python process of the job imports this file, so it only waits for a framework and loads nothing else,
unless the harness may ask for a profile.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# A framework's package, and the module here that attaches the probe to it.
FRAMEWORKS = {"torch": "pytorch", "paddle": "paddlepaddle"}

_awaited: dict[str, Callable[[Any], object]] = {}


def hide_frame(error: BaseException) -> None:
    """Takes the caller's frame out of a traceback, so that the job's errors read as they always do."""
    if error.__traceback__:
        error.__traceback__ = error.__traceback__.tb_next


class _Loader:
    """Stands in for a module's loader until the module has run."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        try:
            self._loader.exec_module(module)
        except BaseException as error:
            hide_frame(error)
            raise
        action = _awaited.pop(self._spec.name, None)
        if not _awaited:
            sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not _Finder]
        try:
            if action:
                action(module)
        except Exception:
            pass  # the harness says so when no step reaches it


class _Finder:
    searching = False  # guards against another finder that also asks all the finders

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name not in _awaited or cls.searching:
            return None
        cls.searching = True
        try:
            specs = (f.find_spec(name, path, target) for f in sys.meta_path if hasattr(f, "find_spec"))
            spec: Any = next(filter(None, specs), None)
        finally:
            cls.searching = False
        if spec and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec)
        return spec


def after_import(name: str, action: Callable[[Any], object]) -> None:
    """Calls the action with the module once the job has imported it."""
    if name in sys.modules:
        action(sys.modules[name])
        return
    _awaited[name] = action
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def _attach(framework: ModuleType) -> None:
    from importlib import import_module

    from .recorder import Recorder

    adapter = import_module(f"{__name__}.{FRAMEWORKS[framework.__name__]}")
    Recorder(adapter.Adapter(framework)).attach()


def _start_agent() -> None:
    """The job may have its own module with the name of one that the agent imports, such as `signal`. So the
    agent's imports are taken out of sys.modules again."""
    before = set(sys.modules)
    from . import agent

    for name in set(sys.modules) - before:
        if not name.startswith(__name__) and name not in sys.builtin_module_names:
            del sys.modules[name]
    agent.start()


def start() -> None:
    for name in FRAMEWORKS:
        after_import(name, _attach)
    if os.environ.get("BENCHMARK_TRAIN_PROFILE"):
        _start_agent()
