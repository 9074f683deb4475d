"""Ways to write a training loop. Each that is named runs in its own process, and leaves truth.NAME.json.

A step of 0 samples says that the probe cannot know them, and must not guess.
"""

import copy
import dataclasses
import itertools
import os
import queue
import random
import sys
import threading
import time
import traceback

import torch
from parts import LanguageModel, Slow, classifier, loader, points, sgd, update
from torch import nn
from torch.nn.functional import cross_entropy
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, IterableDataset
from truth import Truth

truth = Truth()


def epochs(batches, count=3):
    for _ in range(count):
        yield from batches


def ahead(batches, depth=2):
    held = []
    for batch in batches:
        held.append(batch)
        if len(held) > depth:
            yield held.pop(0)
    yield from held


def in_thread(batches):
    ready = queue.Queue(4)
    threading.Thread(
        target=lambda: list(map(ready.put, itertools.chain(batches, [None]))), daemon=True
    ).start()
    return iter(ready.get, None)


def train(batches, model=None, between=lambda model, step: None):
    model = model or classifier()
    optimizer = sgd(model)
    for step, (x, y) in enumerate(batches):
        update(optimizer, cross_entropy(model(x), y))
        truth.step(len(y))
        between(model, step)


def made_up(count=15, size=8):
    return ((torch.randn(size, 6), torch.randint(3, (size,))) for _ in range(count))


def short_last_batch():
    train(epochs(loader()))


def workers():
    train(epochs(loader(num_workers=1, persistent_workers=True)))


def no_loader():
    train(made_up())


def one_batch_for_ever():
    train(itertools.repeat(next(made_up()), 15))


def prefetched():
    train(batch for _ in range(3) for batch in ahead(loader()))


def prefetched_in_a_thread():
    train(batch for _ in range(3) for batch in in_thread(loader(100)))


def cycled():
    train(itertools.islice(itertools.cycle(loader()), 20))


def read_into_lists():
    _validation, training = list(loader(100, 20)), list(loader())
    train(epochs(training))


def new_iterator_each_step():
    batches = loader()
    train(next(iter(batches)) for _ in range(15))


def peeked_at_and_measured_first():
    batches = loader()
    next(iter(batches))
    sum(x.mean() for x, _ in loader(100, 20))
    train(epochs(batches))


def some_batches_skipped():
    train(batch for index, batch in enumerate(epochs(loader())) if index % 4 != 1)


def bad_samples_dropped():
    def collate(items):
        return torch.utils.data.default_collate(items[random.random() < 0.2 :])

    random.seed(2)
    train(epochs(loader(48, collate_fn=collate)))


def batches_of_many_sizes():
    train(
        epochs(DataLoader(points(30), batch_sampler=[range(3), range(3, 12), range(12, 17), range(17, 30)]))
    )


def stream_of_whole_batches():
    class Stream(IterableDataset):
        def __iter__(self):
            return iter(loader())

    train(epochs(DataLoader(Stream(), batch_size=None)))


def two_loaders_joined():
    pairs = (pair for _ in range(3) for pair in zip(loader(40, 8), loader(20, 4)))
    train([torch.cat(parts) for parts in zip(*pair)] for pair in pairs)


def training_in_a_thread():
    thread = threading.Thread(target=short_last_batch)
    thread.start()
    thread.join()


def accumulate(batches, every=4):
    model = classifier()
    optimizer = sgd(model)
    for _ in range(4):
        for index, (x, y) in enumerate(batches(), 1):
            cross_entropy(model(x), y).backward()
            truth.add(len(y))
            if index % every == 0 or index == 10:
                optimizer.step()
                optimizer.zero_grad()
                truth.step()


def accumulation():
    accumulate(lambda: loader(76))


def accumulation_prefetched():
    accumulate(lambda: ahead(loader(76), 5))


def accumulation_without_a_loader():
    accumulate(lambda: made_up(10))


def accumulation_of_one_batch():
    batch = next(made_up())
    accumulate(lambda: itertools.repeat(batch, 10))


def summed_losses(batches=None, known=True):
    model = classifier()
    optimizer = sgd(model)
    batches = batches or epochs(loader(96))
    for group in zip(batches, batches, batches):
        update(optimizer, sum(cross_entropy(model(x), y) for x, y in group))
        truth.step(24 * known)


def summed_losses_without_a_loader():
    summed_losses(made_up(36), known=False)


def micro_batches():
    model = classifier()
    optimizer = sgd(model)
    for x, y in (batch for _ in range(3) for batch in ahead(loader(72, 16))):
        for part, labels in zip(x.split(4), y.split(4)):
            cross_entropy(model(part), labels).backward()
        optimizer.step()
        truth.step(len(y))


def contrast(loss_of):
    model = classifier()
    optimizer = sgd(model)
    for x, _ in (batch for _ in range(3) for batch in ahead(loader(), 1)):
        update(optimizer, loss_of(model, x + torch.randn_like(x), x + torch.randn_like(x)))
        truth.step(len(x))


def two_views():
    contrast(lambda model, one, other: (model(one) * model(other)).mean())


def two_views_joined():
    contrast(lambda model, one, other: model(torch.cat([one, other])).mean())


def two_optimisers():
    body, head = nn.Linear(6, 5), nn.Linear(5, 3)
    optimizers = sgd(body), torch.optim.Adam(head.parameters())
    for x, y in epochs(loader()):
        cross_entropy(head(body(x)), y).backward()
        for optimizer in optimizers:
            optimizer.step()
        truth.step(len(y))


def optimiser_that_calls_its_parent():
    class Clipping(torch.optim.SGD):
        def step(self):
            super().step()

    model = classifier()
    sgd(model)
    optimizer = Clipping(model.parameters(), lr=0.01)
    for x, y in epochs(loader()):
        update(optimizer, cross_entropy(model(x), y))
        truth.step(len(y))


def optimiser_stepped_a_part_at_a_time():
    model = classifier()
    optimizer = torch.optim.SGD([{"params": layer.parameters()} for layer in model[::2]], lr=0.01)
    groups = optimizer.param_groups
    for x, y in epochs(loader()):
        cross_entropy(model(x), y).backward()
        for group in groups:
            optimizer.param_groups = [group]
            optimizer.step()
        truth.step(len(y))


def optimisers_within_the_backward_pass():
    model = classifier()
    for weight in model.parameters():
        weight.register_hook(lambda _, own=torch.optim.SGD([weight], lr=0.01): own.step())  # noqa: B008
    for x, y in made_up():
        cross_entropy(model(x), y).backward()
        truth.step(len(y))


def closure():
    model = classifier()
    optimizer = torch.optim.LBFGS(model.parameters(), lr=0.01, max_iter=3)
    for x, y in epochs(loader()):

        def loss(x=x, y=y):
            optimizer.zero_grad()
            value = cross_entropy(model(x), y)
            value.backward()
            return value

        optimizer.step(loss)
        truth.step(len(y))


def skipped_by_the_scaler():
    model = classifier()
    optimizer, scaler = sgd(model), torch.amp.GradScaler("cpu")
    for step, (x, y) in enumerate(epochs(loader())):
        optimizer.zero_grad()
        scaler.scale(cross_entropy(model(x), y) * (float("inf") if step % 3 == 1 else 1)).backward()
        scaler.step(optimizer)
        scaler.update()
        truth.step(len(y))
    assert scaler.get_scale() < 65536


def gradients_set_by_hand():
    model = classifier()
    optimizer, weights = sgd(model), list(model.parameters())
    for x, y in made_up():
        for weight, gradient in zip(weights, torch.autograd.grad(cross_entropy(model(x), y), weights)):
            weight.grad = gradient
        optimizer.step()
        truth.step(len(y))


def adversaries(batches, critic_steps=1):
    maker, critic = nn.Linear(2, 6), classifier()
    makers, critics = sgd(maker), sgd(critic)
    for step, (real, _) in enumerate(batches):
        critic(real).mean().backward()
        fake = maker(torch.randn(len(real), 2))
        critic(fake.detach()).mean().backward()
        critics.step()
        truth.step(len(real))
        if step % critic_steps == 0:
            update(makers, critic(fake).mean())


def gan_without_a_loader():
    adversaries(made_up())


def gan_with_several_critic_steps():
    adversaries((batch for _ in range(3) for batch in ahead(loader())), 3)


def teacher():
    model, frozen = classifier(), classifier(0.01).eval()
    optimizer = sgd(model)
    for x, _ in epochs(loader()):
        with torch.no_grad():
            wanted = frozen(x)
        update(optimizer, (model(x) - wanted).square().mean())
        truth.step(len(x))


def own_labels():
    model = classifier(0.01)
    optimizer = sgd(model)
    for x, _ in epochs(loader()):
        with torch.no_grad():
            y = model.eval()(x).argmax(1)
        update(optimizer, cross_entropy(model.train()(x), y))
        truth.step(len(x))


def frozen_encoder():
    encoder, head = nn.Embedding(50, 6).requires_grad_(False), classifier()
    optimizer = sgd(head)
    for _ in range(15):
        update(optimizer, head(encoder(torch.randint(50, (4, 9)))[:, 0]).mean())
        truth.step(4, 36)


def checkpointed():
    first, second = nn.Linear(6, 6), classifier()
    optimizer = sgd(first, second)
    for step, (x, y) in enumerate(epochs(loader())):
        hidden = checkpoint(first, x, use_reentrant=False)
        update(optimizer, cross_entropy(checkpoint(second, hidden, use_reentrant=step % 2 == 0), y))
        truth.step(len(y))


def output_changed_in_place():
    first, second = nn.Linear(6, 6), nn.Linear(6, 1)
    optimizer = sgd(first, second)
    for _ in range(15):
        update(optimizer, second(first(torch.randn(4, 5, 6)).relu_()).mean())
        truth.step(4)


def packed(collate, unpack):
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = classifier()

        def forward(self, *args, **kwargs):
            return {"loss": cross_entropy(self.inner(unpack(*args, **kwargs)), torch.zeros(size, dtype=int))}

    model = Model()
    optimizer = sgd(model)
    for size, batch in epochs(loader(collate_fn=lambda items: (len(items), collate([x for x, _ in items])))):
        update(optimizer, (model(**batch) if isinstance(batch, dict) else model(batch))["loss"])
        truth.step(size)


def batches_as_dicts():
    packed(lambda rows: {"labels": torch.zeros(3, 3, dtype=int), "x": torch.stack(rows)}, lambda labels, x: x)


def batches_as_lists():
    packed(list, torch.stack)


def batches_as_objects():
    batch = dataclasses.make_dataclass("Batch", ["x"])
    packed(lambda rows: batch(torch.stack(rows)), lambda given: given.x)


def channels_before_the_batch():
    packed(lambda rows: torch.stack(rows, 1), torch.t)


def graphs():
    """The model sees all the nodes of a batch's graphs as rows."""
    model = classifier()
    optimizer = sgd(model)
    all_graphs = [torch.randn(2 + index % 5, 6) for index in range(44)]
    batches = DataLoader(all_graphs, 8, collate_fn=lambda some: (torch.cat(some), len(some)))
    for nodes, count in (batch for _ in range(3) for batch in ahead(batches)):
        update(optimizer, model(nodes).mean())
        truth.step(count)


class Recurrent(nn.Module):
    def __init__(self, first, last=slice(None)):
        super().__init__()
        self.first, self.lstm, self.last = first, nn.LSTM(6, 4), last

    def forward(self, x):
        return self.lstm(self.first(x))[0][self.last]


def sequences(model, batches, size_of, tokens=False):
    optimizer = sgd(model)
    for batch in batches:
        output = model(batch)
        update(optimizer, (output[0] if isinstance(output, tuple) else output).mean())
        truth.step(size_of(batch), batch.numel() * tokens)


def sequence_first():
    batches = DataLoader(torch.randn(44, 5, 6), 8, collate_fn=lambda items: torch.stack(items, 1))
    sequences(Recurrent(nn.Identity()), epochs(batches), lambda x: x.shape[1])


def sequence_first_padded_tokens():
    texts = [torch.randint(50, (3 + index % 9,)) for index in range(44)]
    batches = DataLoader(texts, 8, shuffle=True, collate_fn=nn.utils.rnn.pad_sequence)
    sequences(Recurrent(nn.Embedding(50, 6)), epochs(batches), lambda x: x.shape[1], tokens=True)


def sequence_first_without_a_loader():
    sequences(Recurrent(nn.Identity(), last=-1), torch.randn(15, 5, 8, 6), lambda x: 8)


def sequence_first_layer_alone():
    sequences(nn.LSTM(6, 4), torch.randn(15, 5, 8, 6), lambda x: 8)


def sequence_first_with_no_clue():
    sequences(Recurrent(nn.Identity()), torch.randn(15, 5, 8, 6), lambda x: 0)


def sequence_first_tokens_with_no_clue():
    sequences(Recurrent(nn.Embedding(50, 6)), torch.randint(50, (15, 5, 8)), lambda x: 0, tokens=True)


def images():
    sequences(nn.Conv2d(3, 2, 3), torch.randn(15, 4, 3, 8, 8), len)


def forward_called_directly():
    model = LanguageModel()
    optimizer = sgd(model)
    for ids in torch.randint(50, (15, 4, 9)):
        update(optimizer, model.forward(ids, ids)[1])
        truth.step(4, 36)


def evaluation(training, validation, mode=False, no_grad=True, judged=lambda model: model, every=4):
    def evaluate(model, step):
        if step % every == every - 1:
            other = judged(model)
            with truth.evaluating(), torch.set_grad_enabled(not no_grad):
                other.train(mode)
                for x, y in validation():
                    cross_entropy(other(x), y).item()
                other.train()

    train(training, nn.Sequential(classifier(), Slow(0.01)), evaluate)


def evaluation_as_usual():
    evaluation(epochs(loader()), lambda: loader(50, 20))


def evaluation_without_no_grad():
    evaluation(epochs(loader()), lambda: loader(24), no_grad=False)


def evaluation_without_eval():
    evaluation(epochs(loader()), lambda: loader(24), mode=True)


def evaluation_with_neither():
    evaluation(epochs(loader()), lambda: loader(24), mode=True, no_grad=False)


def evaluation_with_neither_and_late():
    evaluation(epochs(loader(), 4), lambda: loader(24), mode=True, no_grad=False, every=10)


def evaluation_with_neither_and_no_loader():
    evaluation(made_up(), lambda: made_up(3, 20), mode=True, no_grad=False)


def evaluation_has_the_only_loader():
    evaluation(made_up(), lambda: loader(50, 20))


def evaluation_of_one_batch_has_the_only_loader():
    evaluation(made_up(), lambda: [next(iter(loader(50, 20)))])


def evaluation_cut_short():
    evaluation(made_up(), lambda: (batch for batch, _ in zip(loader(100, 20), range(3))))


def evaluation_on_the_training_loader():
    batches = loader()
    evaluation(epochs(batches), lambda: batches)


def evaluation_with_prefetching():
    evaluation(ahead(epochs(loader())), lambda: ahead(loader(100, 20)))


def evaluation_with_prefetching_threads():
    evaluation(in_thread(epochs(loader())), lambda: in_thread(loader(100, 20)))


def evaluation_of_a_copy():
    evaluation(epochs(loader()), lambda: made_up(3, 20), judged=copy.deepcopy)


def evaluation_after_every_step():
    evaluation(made_up(), lambda: made_up(2, 20), every=1)


def evaluation_on_a_loader_after_every_step():
    evaluation(epochs(loader()), lambda: loader(30, 20), mode=True, every=1)


def evaluation_of_many_batches():
    model, x = classifier(), torch.randn(20, 6)

    def evaluate(model, step):
        if step == 7:
            with truth.evaluating(), torch.no_grad():
                for _ in range(10000):
                    model(x)

    train(epochs(loader()), model, evaluate)


def checkpoints_are_no_evaluation():
    train(epochs(loader()), between=lambda model, step: time.sleep(0.05 * (step % 4 == 0)))


if __name__ == "__main__":
    sgd(classifier())  # which imports much, once for all
    for name in sys.argv[1:]:
        if os.fork() == 0:
            try:
                globals()[name]()
                truth.save(name)
            except Exception:
                traceback.print_exc()
            os._exit(0)
        os.wait()
