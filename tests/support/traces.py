"""Made-up traces whose figures are known, as the PyTorch profiler writes them. Times are microseconds."""

import json
import random
from contextlib import contextmanager
from pathlib import Path

from support.programs import harness, json_lines

MAIN, AUTOGRAD, GLOO = 1, 2, 3
SINCE_1970 = 1_700_000_000_000_000
LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
SGD = "Optimizer.step#SGD.step"


class Trace:
    """A host that runs events one after another, and a card that works off its queue."""

    def __init__(self, rank=None, process=100, noise=0.0, seed=1, start=SINCE_1970):
        self.rank, self.process, self.noise, self.numbers = rank, process, noise, random.Random(seed)
        self.now = self.card_free = start
        self.events = []
        self.steps = self.launches = 0

    def add(self, category, name, start, length, thread=MAIN, **arguments):
        process = 0 if category in ("kernel", "gpu_memcpy", "gpu_memset") else self.process
        event = {"ph": "X", "cat": category, "name": name, "pid": process, "tid": thread}
        self.events.append(event | {"ts": start, "dur": length, "args": arguments})

    def vary(self, length):
        return round(length * (1 + self.noise * self.numbers.gauss(0, 1)))

    def spend(self, length):
        self.now += self.vary(length)

    @contextmanager
    def span(self, category, name, thread=MAIN):
        start = self.now
        self.add(category, name, start, 0, thread)
        event = self.events[-1]
        yield
        event["dur"] = self.now - start

    def step(self):
        self.steps += 1
        return self.range(f"ProfilerStep#{self.steps}")

    def range(self, name):
        return self.span("user_annotation", name)

    def function(self, name):
        return self.span("python_function", name)

    def operator(self, name, length, kernel=None, kernel_length=0, thread=MAIN):
        with self.span("cpu_op", name, thread):
            self.spend(length - 10 if kernel else length)
            if kernel:
                self.launch(kernel, kernel_length, thread)

    def launch(self, kernel, length, thread=MAIN):
        self.launches += 1
        self.add("cuda_runtime", "cudaLaunchKernel", self.now, 10, thread, correlation=self.launches)
        self.now += 10
        start = max(self.now, self.card_free)
        self.card_free = start + self.vary(length)
        self.add("kernel", kernel, start, self.card_free - start, 7, correlation=self.launches)

    def wait_for_card(self):
        with self.span("cpu_op", "aten::item"), self.span("cuda_runtime", "cudaStreamSynchronize"):
            self.now = max(self.now, self.card_free)

    def backward(self, length, kernel=None, kernel_length=0, thread=MAIN):
        with self.span("cpu_op", "autograd::engine::evaluate_function: AddmmBackward0", thread):
            self.operator("aten::mm", length, kernel, kernel_length, thread)

    def text(self):
        rank = {} if self.rank is None else {"distributedInfo": {"backend": "nccl", "rank": self.rank}}
        return json.dumps({"schemaVersion": 1, **rank, "traceEvents": self.events}, indent=1)

    def write(self, path="trace.json"):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(self.text())
        return path


def host_job(steps=8, augment=2000, copies=0, schedule=0, wait=0, line=41, **options):
    """A step of 30 ms with stacks: data 3, forward 8, backward 14, optimizer 4, other 1."""
    trace = Trace(**options)
    with trace.function("train.py(1): <module>"):
        for _ in range(steps):
            with trace.step():
                with trace.range(LOADER), trace.function("torch/utils/data/dataloader.py(700): __next__"):
                    with trace.function(f"data.py({line}): augment"):
                        trace.spend(augment)
                    trace.operator("aten::stack", 1000)
                with trace.function("nn.Module: Net_0"), trace.function(f"model.py({line}): forward"):
                    trace.operator("aten::addmm", 6000)
                    for _ in range(copies):
                        with trace.span("cpu_op", "aten::clone"), trace.span("cpu_op", "aten::copy_"):
                            trace.operator("aten::copy_", 1500)
                    trace.operator("aten::relu", 2000)
                trace.backward(14000)
                if wait:
                    trace.add("user_annotation", "gloo:all_reduce", trace.now - 5000, 5000 + wait, GLOO)
                    trace.now += wait
                with trace.range(SGD):
                    trace.operator("aten::add_", 4000)
                with trace.function("train.py(9): adjust"):
                    trace.spend(1000 + schedule)
    return trace


def card_job(steps=8, data=1000, launch=1000, kernel=20000, waits=True, **options):
    """The host needs 5 ms a step and the card 51 ms; the host then waits for the loss."""
    trace = Trace(**options)
    for _ in range(steps):
        with trace.step():
            with trace.range(LOADER):
                trace.spend(data)
            trace.operator("aten::conv2d", 1000, "void conv_kernel<float>(int)", kernel)
            trace.operator("aten::relu", launch, "relu_kernel", 1000)
            trace.backward(1000, "gemm", 28000, AUTOGRAD)
            with trace.range(SGD):
                trace.operator("aten::add_", 1000, "add_kernel", 2000)
            if waits:
                trace.wait_for_card()
    return trace


def why(*profiles, **options):
    (answer,) = json_lines(harness("why", "--json", *profiles, **options).stdout)
    return answer


def causes(before, after):
    return why(before.write("before.json"), after.write("after.json"))["causes"]


def named(items, name):
    (item,) = [item for item in items if item["name"] == name]
    return item
