"""The training script of a small image classifier, into which planted.py puts regressions."""

import os
import sys

sys.path.insert(0, os.path.join(os.path.dirname(os.path.abspath(__file__)), "site"))

import torch
from data import make_loader
from model import Net
from torch import distributed, nn

BATCH = 32
SAVE_EVERY = 500


def save_checkpoint(model, optimizer):
    torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, f"{os.getpid()}.pt")
    os.remove(f"{os.getpid()}.pt")


def log_metrics(history, loss):
    history.append(loss.item())
    del history[:-100]
    return sum(history) / len(history)


def train_step(model, optimizer, images, labels):
    loss = nn.functional.cross_entropy(model(images), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss


def main():
    torch.manual_seed(0)
    model = Net()
    if "RANK" in os.environ:
        distributed.init_process_group("gloo")
        model = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9)
    loader, history, step = make_loader(BATCH, workers=int(sys.argv[1])), [], 0
    for _epoch in range(10**6):
        for images, labels in loader:
            step += 1
            loss = train_step(model, optimizer, images, labels)
            log_metrics(history, loss)
            if step % SAVE_EVERY == 0:
                save_checkpoint(model, optimizer)


if __name__ == "__main__":
    main()
