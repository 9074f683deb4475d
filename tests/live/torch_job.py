"""A small PyTorch job that prints nothing, with FLOPs that are easy to work out."""

import argparse
import contextlib
import os
import time

import torch
from torch import distributed, nn

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=10**6)
parser.add_argument("--sorts", type=int, default=0)
parser.add_argument("--evaluates", action="store_true")
parser.add_argument("--compiles", action="store_true")
parser.add_argument("--recurrent", action="store_true")
parser.add_argument("--own-profiler", type=int, help="the step at which it starts")
options = parser.parse_args()
torch.set_num_threads(1)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.spread = nn.Conv2d(1, 8, 3, padding=1)
        self.depthwise = nn.Conv2d(8, 8, 3, padding=1, groups=8)
        self.head = nn.LSTM(8 * 16 * 16, 10) if options.recurrent else nn.Linear(8 * 16 * 16, 10)

    def forward(self, x):
        for _ in range(options.sorts):
            torch.sort(NOISE)
        x = self.head(self.depthwise(self.spread(x)).flatten(1))
        return x[0] if options.recurrent else x


def pace():
    time.sleep(0.01)


def evaluate():
    with torch.no_grad():
        for _ in range(3):
            model(torch.ones(4, 1, 16, 16)).cumsum(0)
            time.sleep(0.02)
        model(torch.ones(4, 1, 16, 16))


NOISE = torch.rand(50000)
model = Net()
if "RANK" in os.environ:
    distributed.init_process_group("gloo")
    model = nn.parallel.DistributedDataParallel(model)
if options.compiles:
    model = torch.compile(model, backend="aot_eager")
optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
with contextlib.ExitStack() as stack:
    for step in range(1, options.steps + 1):
        if step == options.own_profiler:
            os.environ["KINETO_LOG_LEVEL"] = "6"
            profiler = stack.enter_context(torch.profiler.profile())
        optimizer.zero_grad()
        model(torch.ones(4, 1, 16, 16)).sum().backward()
        optimizer.step()
        pace()
        if options.evaluates and step % 5 == 0:
            evaluate()
if options.own_profiler:
    print("own profiler saw", sum(event.name == "aten::addmm" for event in profiler.events()), "products")
