"""Turning the job's calls on models, loaders and backward passes into events."""

from __future__ import annotations

import zlib
from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import get_ident
from time import monotonic
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary, ref

from .events import Backward, Feed, Fetch, Model, Pass
from .framework import Framework, Unsupported
from .interpose import Guard, Trap
from .step import Event
from .tensors import first_tensors, main_input, shape_of

# These bound the probe's time in a step, and its memory.
MOST_OUTPUTS_WATCHED, MOST_OUTPUTS_REMEMBERED, MOST_MODELS = 4, 16, 4096
# Training may move to another thread, but if it keeps moving, several train at once.
MOST_CHANGES_OF_THREAD = 8
# After this many, a loop in which each pass has its own backward call is trusted to stay so.
BACKWARD_CALLS_TO_LEARN = 4


def digest_of(values: object) -> int | None:
    return zlib.crc32(repr(values).encode()) if values else None


class _Call:
    """An outermost call of a module or of a compiled function."""

    def __init__(self, origin: Pass | None = None, is_model: bool = False) -> None:
        self.origin = origin  # the pass that trains if this call does
        self.is_model = is_model
        self.is_new = False  # the origin is this very call
        self.input_storage: Hashable = None


class Observer:
    def __init__(self, framework: Framework, guard: Guard, on_activity: Callable[[float], None]) -> None:
        self.events: list[Event] = []
        self.precision: str | None = None
        self.is_first_step = True
        self._framework, self._guard, self._on_activity = framework, guard, on_activity
        self._trap: Trap | None = None
        self._thread, self._changes_of_thread = get_ident(), 0  # the one that trains
        self._depth = 0  # of watched calls on that thread
        self._call: _Call | None = None
        self._seeks_precision = False
        self._fetching: set[int] = set()  # threads
        self._backward_calls, self._in_backward, self._reached_a_pass = 0, False, False
        self._first_model: Model | None = None
        self._has_several_models = False
        self._last_pass: Pass | None = None
        self._last_with_gradients: Pass | None = None
        self._takes_turns = True  # so far each pass with gradients has had a backward call before the next
        self._last_input: Callable[[], Any] = lambda: None
        self._models: dict[int, tuple[Callable[[], Any], Model | None]] = {}
        self._feeds: WeakKeyDictionary[Any, Feed] = WeakKeyDictionary()
        self._outputs: OrderedDict[Hashable, tuple[Callable[[], object], Pass | None]] = OrderedDict()

    def watch_modules(self, call: FunctionType) -> None:
        self._trap = Trap(call, self._guard, self._before_module, self._after_call)
        self._trap.set(True)

    def watch_compiled(self, function: Any, after: Callable[[], None]) -> Any:
        """No compiler ever meets the trap, since it is not armed while a compiled function runs."""
        model = Model()

        def after_call(call: _Call | bool, output: Any) -> None:
            self._after_call(call, output)
            after()

        return self._guard.around(function, lambda *given: self.before_compiled(model, *given), after_call)

    def watch_loaders(self, loader: type, *iterators: type) -> None:
        self._guard.patch(loader, "__iter__", self._before_fetch, self._after_iterator)
        for iterator in iterators:
            self._guard.patch(iterator, "__next__", self._before_fetch, self._after_fetch)

    def watch_backward(self, owner: Any) -> None:
        self._guard.patch(owner, "backward", self._before_backward, self._after_backward)

    def stop(self) -> None:
        if self._trap:
            self._trap.set(False)
        self._trap = None
        self.events.clear()

    def is_fetching(self) -> bool:
        return get_ident() in self._fetching

    def seems_to_evaluate(self) -> bool:
        last = self._last_pass
        return bool(last and not (last.backward or last.with_gradients and last.in_training_mode))

    def take_events(self, keep: int = 0) -> list[Event]:
        """All but the last `keep`. A loader's thread may add more meanwhile."""
        taken = self.events[: len(self.events) - keep]
        del self.events[: len(taken)]
        return taken

    def note_update(self) -> None:
        """A model or a compiled function that steps the optimiser itself is training, and so is a pass
        whose backward call does."""
        if self._in_backward:
            self._credit_last_pass()
        origin = self._call and self._call.origin
        if origin and not origin.backward:
            origin.backward = self._backward_calls + 1

    def _enter(self) -> None:
        self._depth += 1
        if self._trap:
            self._trap.set(self._seeks_precision)

    def _leave(self) -> None:
        self._depth -= 1
        if self._trap and not self._depth:
            self._trap.set(True)

    # Models

    def _model_of(self, module: Any) -> Model | None:
        known = self._models.get(id(module))
        if not known or known[0]() is not module:
            if len(self._models) > MOST_MODELS:
                self._models = {key: entry for key, entry in self._models.items() if entry[0]() is not None}
            known = self._models[id(module)] = (ref(module), self._framework.describe_model(module))
        return known[1]

    def _before_module(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Call | None:
        if self.is_first_step and self._framework.is_loader_worker():
            self.stop()
        if get_ident() != self._thread or not self._trap:
            return None
        call = None
        if not self._depth:
            model = None if self._framework.is_tracing() else self._model_of(args[0])
            call = self._begin(model, args[0].training, args[1:], kwargs)
            self._seeks_precision = bool(model and not self.precision and self._framework.records_gradients())
            self._enter()
        # Mixed precision may begin anywhere inside the model, so the trap stays until the first matrix.
        if self._seeks_precision:
            self.precision = self._framework.precision_of(args[0])
            self._seeks_precision = not self.precision
            self._trap.set(self._seeks_precision)
        return call

    def before_compiled(
        self, model: Model, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> _Call | bool | None:
        if get_ident() != self._thread:
            return None
        self._seeks_precision = False
        if not self.precision and self._framework.records_gradients():
            self.precision = self._framework.precision_of(None)
        call = True if self._depth else self._begin(model, True, args, kwargs)
        self._enter()
        return call

    def _begin(self, model: Model | None, training: bool, args: Any, kwargs: dict[str, Any]) -> _Call:
        framework = self._framework
        call = self._call = _Call(is_model=model is not None)
        if model and model is not self._first_model:
            self._has_several_models = self._first_model is not None
            self._first_model = self._first_model or model
        data = main_input((*args, kwargs), framework.tensor) if model else None
        if not model or data is None or framework.is_computed(data):
            return call
        holds_indices = framework.holds_indices(data)
        if not holds_indices and self._has_several_models:
            # The output of another model, such as a frozen encoder, is a batch that was counted already.
            call.input_storage = framework.storage_of(data)[0]
            is_current, call.origin = self._outputs.get(call.input_storage, (None, None))
            if is_current and is_current() is not None:
                return call

        shape, now = shape_of(data), monotonic()
        one = Pass(
            model,
            shape,
            is_token_ids=holds_indices and model.embeds and len(shape) > 1 and min(shape) >= 0,
            in_training_mode=training,
            with_gradients=framework.records_gradients(),
            input_wants_gradient=framework.wants_gradient(data),
            began=now,
            ended=now,
        )
        if self._last_input() is data and self._last_pass:
            one.same_input_as = self._last_pass.same_input_as or self._last_pass
        if self.is_first_step and one.with_gradients:
            one.digest = self._digest(data)
        if one.with_gradients:
            self._takes_turns &= not self._last_with_gradients or self._last_with_gradients.backward > 0
            self._last_with_gradients = one
        call.origin, call.is_new = one, True
        self._last_pass, self._last_input = one, ref(data)
        self.events.append(one)
        return call

    def _after_call(self, call: _Call | bool, output: Any) -> None:
        self._leave()
        if not isinstance(call, _Call):
            return
        self._call, self._seeks_precision = None, False
        if not call.is_model:
            return
        framework, origin = self._framework, call.origin
        outputs = first_tensors(output, framework.tensor, MOST_OUTPUTS_WATCHED)
        if self._has_several_models and outputs and outputs[0].ndim > 1:
            storage, is_current = framework.storage_of(outputs[0])
            if storage is not None and storage != call.input_storage:
                self._outputs[storage] = (is_current, origin)
                if len(self._outputs) > MOST_OUTPUTS_REMEMBERED:
                    self._outputs.popitem(last=False)
        if not origin:
            return
        # A gradient hook costs time, and is not needed where each pass has its own backward call.
        is_plain = self._takes_turns and self._backward_calls > BACKWARD_CALLS_TO_LEARN
        if not origin.backward and (self._has_several_models or not is_plain):
            hook = self.gradient_hook(origin)
            for found in outputs:
                framework.on_gradient(found, hook)
        if call.is_new:
            shape = shape_of(outputs[0]) if outputs else ()
            origin.output_rows = shape[0] if len(shape) in (1, 2) else None
            origin.ended = monotonic()
            self._on_activity(origin.ended)

    def gradient_hook(self, one: Any) -> Callable[[Any], None]:
        def hook(_gradient: Any) -> None:
            if self._guard.is_being_compiled():
                return
            self._reached_a_pass = True
            if one.backward <= 0:
                one.backward = self._backward_calls if self._in_backward else -1

        return hook

    def _digest(self, tensor: Any) -> int | None:
        return digest_of(self._framework.some_values(tensor)) if self._framework.place() else None

    # Backward passes

    def _before_backward(self, _args: Any, _kwargs: Any) -> bool | None:
        if self._in_backward:  # a checkpointed part
            return None
        if get_ident() != self._thread:
            self._thread, self._changes_of_thread = get_ident(), self._changes_of_thread + 1
            if self._changes_of_thread > MOST_CHANGES_OF_THREAD:
                raise Unsupported("several threads train at once")
        self._backward_calls += 1
        self._in_backward, self._reached_a_pass, self._seeks_precision = True, False, False
        self.events.append(Backward(monotonic()))
        self._enter()
        return True

    def _after_backward(self, _token: bool, _result: Any) -> None:
        self._in_backward = False
        self._leave()
        self._credit_last_pass()
        self._on_activity(monotonic())

    def _credit_last_pass(self) -> None:
        """If the backward call reached no hook, the last pass is taken to have trained. It may have had no
        hook, or the loss may come from something that the model did not return."""
        last = self._last_with_gradients
        if not self._reached_a_pass and last and last.backward <= 0:
            last.backward = self._backward_calls

    # Loaders

    def _before_fetch(self, args: tuple[Any, ...], _kwargs: Any) -> tuple[Any, float, bool] | None:
        thread = get_ident()
        if thread in self._fetching or not self._trap:  # one loader may read from another
            return None
        self._fetching.add(thread)
        if thread == self._thread:
            self._enter()
        return args[0], monotonic(), thread != self._thread

    def _end_fetch(self, feed: Feed, began: float, in_background: bool) -> Fetch:
        self._fetching.discard(get_ident())
        if not in_background:
            self._leave()
        return Fetch(feed, began, monotonic(), in_background)

    def _after_iterator(self, token: tuple[Any, float, bool], iterator: Any) -> None:
        feed = Feed()
        if iterator is not None:
            feed = self._feeds[iterator] = self._framework.describe_loader(iterator)
        self.events.append(self._end_fetch(feed, *token[1:]))

    def _after_fetch(self, token: tuple[Any, float, bool], batch: Any) -> None:
        feed = self._feeds.get(token[0])
        if not feed:
            feed = self._feeds[token[0]] = self._framework.describe_loader(token[0])
        fetch = self._end_fetch(feed, *token[1:])
        fetch.delivered, feed.ended = batch is not None, batch is None
        if fetch.delivered:
            fetch.size = self._size_of(batch, feed)
            data = main_input(batch, self._framework.tensor) if self.is_first_step else None
            fetch.digest = None if data is None else self._digest(data)
        self.events.append(fetch)
        if get_ident() == self._thread:
            self._on_activity(fetch.ended)

    def _size_of(self, batch: Any, feed: Feed) -> int | None:
        if feed.batch_size and feed.left:
            size = min(feed.batch_size, feed.left)
            feed.left -= size
            return size
        data = main_input(batch, self._framework.tensor)
        shape = () if data is None else shape_of(data)
        if shape and feed.stacks:
            return shape[0]
        return feed.batch_size if feed.batch_size in shape[:2] else None
