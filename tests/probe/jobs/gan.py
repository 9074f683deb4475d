"""Two models, two optimisers, and three passes of the discriminator for each batch."""

import torch
from parts import classifier, loader, sgd, update
from truth import Truth

truth, generator, discriminator = Truth(), torch.nn.Linear(2, 6), classifier(0.01)
generators, discriminators = sgd(generator), sgd(discriminator)
for _ in range(4):
    for real, _ in loader(156):
        fake = generator(torch.randn(len(real), 2))
        update(discriminators, discriminator(fake.detach()).tanh().mean() - discriminator(real).tanh().mean())
        truth.step(len(real))
        update(generators, -discriminator(fake).tanh().mean())
truth.save()
