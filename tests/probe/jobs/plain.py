"""An ordinary loop: loader workers, a short last batch, evaluation, checkpoints, and no log."""

import os
import sys
import warnings

import torch
from parts import classifier, loader, sgd, update
from torch.nn.functional import cross_entropy
from truth import Truth

batch_size = int(sys.argv[1]) if sys.argv[1:] else 8
warnings.simplefilter("always")
truth, model = Truth(), classifier(0.03)
optimizer = sgd(model)
training = loader(18 * batch_size + 3, batch_size, shuffle=True, num_workers=1)
for _ in range(int(os.environ.get("EPOCHS", 5))):
    for x, y in training:
        loss = cross_entropy(model(x), y)
        update(optimizer, loss)
        truth.step(len(y), loss=loss)
    with truth.evaluating(), torch.no_grad():
        for x, y in loader(100, 20):
            cross_entropy(model(x), y)
    torch.save(model, "model.pt")
truth.save()
