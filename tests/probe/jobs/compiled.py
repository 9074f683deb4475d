"""torch.compile around the model, the optimiser's step or the whole step. It prints what the compiler did."""

import sys
import time

import torch
from parts import classifier, loader
from torch._dynamo.utils import counters
from torch.nn.functional import cross_entropy
from truth import Truth


class Descent(torch.optim.Optimizer):
    """Unlike PyTorch's own, it can be compiled with no graph break."""

    def step(self):
        for weight in self.param_groups[0]["params"]:
            weight.data.sub_(0.01 * weight.grad)


def compile_it(what, **options):
    return torch.compile(what, backend="aot_eager", **options)


def train(way, truth):
    plain = classifier()
    model = compile_it(plain, fullgraph=True) if way in ("model", "optimiser") else plain
    optimizer = (
        Descent(plain.parameters(), {}) if way == "own_optimiser" else torch.optim.Adam(plain.parameters())
    )
    update = compile_it(lambda: optimizer.step()) if "optimiser" in way else optimizer.step

    def loss_of(x, y):
        return cross_entropy(model(x), y)

    def step(x, y):
        loss = (compiled_loss if way == "loss" else loss_of)(x, y)
        loss.backward()
        update()
        optimizer.zero_grad()
        return loss

    compiled_loss = compile_it(loss_of, fullgraph=True)
    take_step = compile_it(step) if way == "step" else step
    for _ in range(4):
        for x, y in loader(160):
            time.sleep(0.02)
            truth.step(len(y), loss=take_step(x, y))
        with truth.evaluating(), torch.no_grad():
            for x, _ in loader(16):
                model(x)


truth = Truth()
train(sys.argv[1], truth)
truth.save()
stats = counters["stats"]
print(
    "graphs",
    stats["unique_graphs"],
    "calls",
    stats["calls_captured"],
    "breaks",
    sum(counters["graph_break"].values()),
)
