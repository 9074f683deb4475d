import zlib

import numpy
import pixels
import torch
from torch.utils.data import DataLoader, Dataset


def decode(packed, rounds):
    for _ in range(rounds):
        raw = zlib.decompress(packed)
    return numpy.frombuffer(raw, numpy.uint8).reshape(3, 32, 32)


def augment(image, index):
    image = image[:, :, ::-1] if index % 2 else image
    return numpy.roll(image, index % 4, axis=1)


class Images(Dataset):
    def __init__(self, rounds):
        values = numpy.random.default_rng(0).integers(0, 64, (64, 3 * 32 * 32), numpy.uint8)
        self.files, self.rounds = [zlib.compress(row.tobytes()) for row in values], rounds

    def __len__(self):
        return 12800

    def __getitem__(self, index):
        image = augment(decode(self.files[index % 64], self.rounds), index)
        return torch.from_numpy(pixels.normalise(image)), index % 10


def make_loader(batch, workers):
    """With a worker, the files take about as long to decode as a step takes."""
    return DataLoader(Images(30 if workers else 1), batch, shuffle=True, num_workers=workers)
