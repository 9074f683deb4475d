"""A tiny PyTorch job that prints nothing. Its steps sleep, so a busy machine changes them little."""

import argparse
import os
import time

import torch
from torch import distributed, nn
from torch.utils.data import DataLoader, Dataset

parser = argparse.ArgumentParser()
parser.add_argument("--batch", type=int, default=32)
parser.add_argument("--step", type=float, default=0.02, help="seconds of a step, whatever its batch")
parser.add_argument("--sample", type=float, default=0, help="seconds that each sample adds")
parser.add_argument("--workers", type=int, default=0)
parser.add_argument("--read", type=float, default=0, help="seconds of sleep to load a batch")
parser.add_argument("--decode", type=float, default=0, help="seconds of computing to load a batch")
parser.add_argument("--save", type=float, default=0, help="seconds after each 20th step")
parser.add_argument("--evaluate", type=float, default=0, help="seconds after each 20th step")
parser.add_argument("--fails-at", type=int)
options = parser.parse_args()
torch.set_num_threads(1)


class Batches(Dataset):
    def __len__(self):
        return 10**6

    def __getitem__(self, index):
        time.sleep(options.read)
        until = time.process_time() + options.decode
        while time.process_time() < until:
            pass
        return torch.ones(options.batch, 4)


class Model(nn.Linear):
    def forward(self, x, seconds):
        time.sleep(seconds)
        return super().forward(x)


model = Model(4, 1)
if "RANK" in os.environ:
    distributed.init_process_group("gloo")
    model = nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
for step, x in enumerate(DataLoader(Batches(), batch_size=None, num_workers=options.workers), 1):
    optimizer.zero_grad()
    model(x, options.step + options.sample * len(x)).sum().backward()
    optimizer.step()
    assert step != options.fails_at, "a planted fault"
    if step % 20 == 0:
        time.sleep(options.save)
    if step % 20 == 0 and options.evaluate:
        with torch.no_grad():
            model(x, options.evaluate)
