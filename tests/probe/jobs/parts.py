"""Tiny models and data. The models sleep, as if a device were at work, so that steps take time but no CPU."""

import time

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.set_num_threads(1)
torch.manual_seed(0)


class Slow(nn.Module):
    def __init__(self, seconds=0.02):
        super().__init__()
        self.seconds = seconds

    def forward(self, x):
        time.sleep(self.seconds)
        return x


def classifier(seconds=0.0):
    return nn.Sequential(nn.Linear(6, 12), nn.ReLU(), *[Slow(seconds)][: seconds > 0], nn.Linear(12, 3))


class LanguageModel(nn.Module):
    def __init__(self, seconds=0.0):
        super().__init__()
        self.places, self.words = nn.Embedding(32, 8), nn.Embedding(50, 8)
        self.body = nn.Sequential(nn.Linear(8, 8), nn.Dropout(0.1), *[Slow(seconds)][: seconds > 0])
        self.head = nn.Linear(8, 50)

    def forward(self, ids, targets):
        logits = self.head(self.body(self.places(torch.arange(ids.shape[1])) + self.words(ids)))
        return logits, nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten())


def points(count):
    return TensorDataset(torch.randn(count, 6), torch.randint(3, (count,)))


def loader(count=44, batch_size=8, **options):
    return DataLoader(points(count), batch_size, **options)


def sgd(*models):
    return torch.optim.SGD([one for model in models for one in model.parameters()], lr=0.01)


def update(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
