"""Accelerate with accumulation. With `stream`, rank 0 loads the batches of all ranks and hands them out."""

import sys

from accelerate import Accelerator
from parts import classifier, points, sgd
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, IterableDataset
from truth import Truth


class Stream(IterableDataset):
    def __iter__(self):
        return iter(data)


truth, data, model = Truth(), points(640), classifier(0.02)
accelerator = Accelerator(cpu=True, gradient_accumulation_steps=2)
batches = DataLoader(Stream() if sys.argv[1] == "stream" else data, 8)
model, optimizer, batches = accelerator.prepare(model, sgd(model), batches)
for _ in range(3):
    for x, y in batches:
        with accelerator.accumulate(model):
            accelerator.backward(cross_entropy(model(x), y))
            optimizer.step()
            optimizer.zero_grad()
        truth.add(len(y) * accelerator.num_processes)
        if accelerator.sync_gradients:
            truth.step()
truth.save(str(accelerator.process_index))
accelerator.end_training()
