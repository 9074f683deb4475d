"""Sorting the events between two edges into training, evaluation and the rest.

A pass trained if a backward call reached it. One that did not is evaluation, unless it serves training, as a
teacher's or a generator's does: those come in every step, or between a training batch and its backward call.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Union

from .events import Backward, Feed, Fetch, Model, Pass, Update

Event = Union[Fetch, Pass, Backward, Update]

# These bound the probe's memory.
MOST_EVALUATIONS_A_STEP, MOST_WAITING_FETCHES = 64, 1 << 16


@dataclass
class Step:
    passes: list[Pass] = field(default_factory=list)  # that trained
    batches: list[Fetch] = field(default_factory=list)  # that training loaders delivered
    backward_calls: int = 0
    began: float | None = None  # the first sign of training
    compute_began: float | None = None
    backward_began: float | None = None
    wait: float | None = None  # for the loaders; None if none was called on the training thread
    evaluation: float = 0.0
    evaluations: tuple[tuple[float, float], ...] = ()  # when each began and ended
    # The time of loaders, evaluation and other optimisers before compute_began.
    accounted_before_compute: float = 0.0
    idle_models: set[Model] = field(default_factory=set)  # with a pass that did not train


def _find_trained(events: list[Event]) -> set[Pass]:
    passes = [event for event in events if isinstance(event, Pass)]
    # A pass that only autograd.grad reached counts if no other trained: such a job sets gradients by hand.
    trained = [one for one in passes if one.backward > 0] or [one for one in passes if one.backward]
    # If a model trains in train() mode, its passes in eval() mode are for something else, such as saliency.
    in_training_mode = {one.model for one in trained if one.in_training_mode}
    for one in trained:
        one.model.trains = True
        one.model.trains_in_training_mode |= one.in_training_mode
    return {one for one in trained if one.in_training_mode or one.model not in in_training_mode}


class Sorter:
    def __init__(self) -> None:
        self.step = Step()
        self._idle_before: set[Model] | None = None  # in the step before
        self._waiting: list[Fetch] = []  # whose purpose has not shown yet
        self._evaluated_until: float | None = None  # while an evaluation is under way
        self._evaluation_feed: Feed | None = None

    def add(self, events: list[Event]) -> None:
        trained = _find_trained(events)
        # For each event, whether training comes before the job next turns to a loader.
        leads_to_training, leads = [], True
        for event in reversed(events):
            if isinstance(event, Fetch):
                leads = leads and event.in_background
            elif isinstance(event, Backward) or event in trained:
                leads = True
            leads_to_training.append(leads)

        for event, leads in zip(events, reversed(leads_to_training)):
            if isinstance(event, Fetch):
                self._add_fetch(event)
            elif isinstance(event, Update):
                self._account(event.ended - event.began)
            elif isinstance(event, Backward):
                self._train(event.began)
                self.step.backward_calls += 1
                self.step.backward_began = self.step.backward_began or event.began
            elif event in trained:
                self._train(event.began)
                self.step.passes.append(event)
            else:
                self._add_idle_pass(event, leads)

    def finish(self) -> Step:
        step, self.step = self.step, Step()
        self._idle_before = step.idle_models
        self._evaluated_until = self._evaluation_feed = None
        return step

    def _account(self, seconds: float) -> None:
        if self.step.compute_began is None:
            self.step.accounted_before_compute += seconds

    def _add_fetch(self, fetch: Fetch) -> None:
        if fetch.feed is self._evaluation_feed and not fetch.delivered and not fetch.in_background:
            self._evaluate(fetch.began, fetch.ended)
        else:
            self._waiting.append(fetch)
            del self._waiting[:-MOST_WAITING_FETCHES]

    def _train(self, began: float) -> None:
        step = self.step
        last_feed = self._waiting[-1].feed if self._waiting else None
        for fetch in self._waiting:
            feed = fetch.feed
            # A loader may be run through or peeked into beforehand, for statistics or a picture.
            if feed is not last_feed and not feed.trained and (feed.ended or self._idle_before is None):
                continue
            feed.trained += fetch.delivered
            if feed.trained < feed.evaluated:
                continue
            if fetch.delivered:
                step.batches.append(fetch)
            if not fetch.in_background:
                step.began = step.began or fetch.began
                step.wait = (step.wait or 0.0) + fetch.ended - fetch.began
                self._account(fetch.ended - fetch.began)
        self._waiting.clear()
        self._evaluated_until = self._evaluation_feed = None
        step.began = step.began or began
        step.compute_began = step.compute_began or began

    def _add_idle_pass(self, one: Pass, leads_to_training: bool) -> None:
        self.step.idle_models.add(one.model)
        feed = next((fetch.feed for fetch in reversed(self._waiting) if not fetch.in_background), None)
        on_training_batch = bool(feed and leads_to_training and feed.trained > feed.evaluated)
        is_routine = self._idle_before is None or one.model in self._idle_before
        switched_mode = one.model.trains_in_training_mode and not one.in_training_mode

        if not is_routine:
            is_evaluation = switched_mode or not on_training_batch
        elif feed:
            is_evaluation = feed is self._evaluation_feed or (one.model.trains and not leads_to_training)
        else:
            is_evaluation = switched_mode or self._evaluated_until is not None
        if not is_evaluation:
            if leads_to_training and self._idle_before is not None:
                self._train(one.began)
            return

        began, others = one.began, []
        for fetch in self._waiting:
            if fetch.in_background and not fetch.feed.trained or fetch.feed is feed and not on_training_batch:
                fetch.feed.evaluated += fetch.delivered
                if not fetch.in_background:
                    began, self._evaluation_feed = min(began, fetch.began), feed
            else:
                others.append(fetch)
        self._waiting = others
        self._evaluate(began, one.ended)

    def _evaluate(self, began: float, ended: float) -> None:
        seconds = ended - (began if self._evaluated_until is None else self._evaluated_until)
        self.step.evaluation += seconds
        self._account(seconds)
        spans = self.step.evaluations
        if self._evaluated_until is not None and spans:
            spans, began = spans[:-1], spans[-1][0]
        self.step.evaluations = (*spans[-MOST_EVALUATIONS_A_STEP:], (began, ended))
        self._evaluated_until = ended
