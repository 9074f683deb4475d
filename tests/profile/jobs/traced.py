"""Traces a small model with PyTorch's own profiler: as it is, and with each of two faults."""

import time

import torch
from torch.profiler import ProfilerActivity, profile, schedule

STEPS = 12
PAUSE = 0.02


def augment(image, fault):
    if fault == "transform":
        time.sleep(PAUSE / 4)
    return image * 2


def log_progress(fault):
    if fault == "logging":
        time.sleep(PAUSE)


class Images(torch.utils.data.Dataset):
    def __init__(self, fault):
        self.fault = fault

    def __len__(self):
        return 4 * (STEPS + 2)

    def __getitem__(self, index):
        return augment(torch.ones(64), self.fault)


def trace(fault, path, with_stack):
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    with profile(
        activities=[ProfilerActivity.CPU],
        schedule=schedule(wait=1, warmup=1, active=STEPS, repeat=1),
        with_stack=with_stack,
        on_trace_ready=lambda done: done.export_chrome_trace(path),
    ) as profiler:
        for batch in torch.utils.data.DataLoader(Images(fault), batch_size=4):
            optimizer.zero_grad()
            model(batch).sum().backward()
            optimizer.step()
            log_progress(fault)
            profiler.step()


for name in ("none", "transform", "logging"):
    trace(name, f"{name}.json.gz", with_stack=True)
    trace(name, f"{name}-bare.json", with_stack=False)
