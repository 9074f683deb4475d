"""Trains one of the reference trainer's models with PyTorch, and prints the same kind of log."""

import argparse
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

import torch_twin

Sample = tuple[torch.Tensor, torch.Tensor]

HALF_TYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}


class FashionMnist(Dataset[Sample]):
    """The training images of a prepared folder, resized to the model's input as they are loaded."""

    def __init__(self, folder: Path, shape: torch.Size) -> None:
        def read(name: str, header: int) -> torch.Tensor:
            return torch.frombuffer(bytearray((folder / name).read_bytes()), dtype=torch.uint8, offset=header)

        self.images = read("train-images-idx3-ubyte", 16).view(-1, 1, 1, 28, 28)
        self.labels = read("train-labels-idx1-ubyte", 8).long()
        self.shape = shape

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> Sample:
        image = functional.interpolate(self.images[index] / 255, self.shape[1:], mode="bilinear")
        return image[0].expand(self.shape), self.labels[index]


def endless(loader: DataLoader[Sample]) -> Iterator[Sample]:
    return itertools.chain.from_iterable(itertools.repeat(loader))


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="MobileNetV2", metavar="NAME|FILE")
    parser.add_argument("--data", type=Path, required=True, help="Fashion-MNIST's folder")
    parser.add_argument("--device", choices=["auto", "cpu", "gpu"], default="auto")
    parser.add_argument("--precision", choices=["fp32", *HALF_TYPES], default="fp32")
    parser.add_argument("--batch_size", type=int, default=8)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--workers", type=int, default=0, help="loader processes")
    return parser.parse_args()


def main() -> None:
    options = read_arguments()
    on_gpu = options.device == "gpu" or (options.device == "auto" and torch.cuda.is_available())
    device = torch.device("cuda" if on_gpu else "cpu")
    print(
        f"device: gpu, count: 1, name: {torch.cuda.get_device_name()}" if on_gpu else "device: cpu, count: 1"
    )

    torch.manual_seed(1234)
    model = torch_twin.build(options.model).to(device, memory_format=torch.channels_last)
    optimizer = model.make_optimizer(options.batch_size)
    scaler = torch.amp.GradScaler(device.type, enabled=options.precision == "fp16")
    half_type = HALF_TYPES.get(options.precision)
    data = FashionMnist(options.data, model.input_shape)
    loader = DataLoader(data, options.batch_size, shuffle=True, drop_last=True, num_workers=options.workers)

    last = time.perf_counter()
    for step, (images, labels) in enumerate(itertools.islice(endless(loader), options.steps), 1):
        loaded = time.perf_counter()
        optimizer.zero_grad()
        with torch.autocast(device.type, half_type, enabled=half_type is not None):
            scores = model(images.to(device, memory_format=torch.channels_last))
            loss = functional.cross_entropy(scores, labels.to(device))
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        value = loss.item()  # waits for the GPU, so it comes before the clock
        now = time.perf_counter()
        print(
            f"[Train][Epoch 1/1][Iter: {step}/{options.steps}] lr: {optimizer.param_groups[0]['lr']:.5f}, "
            f"loss: {value:.6f}, batch_cost: {now - last:.5f}s, reader_cost: {loaded - last:.5f}s, "
            f"samples: {len(labels)}, ips: {len(labels) / (now - last):.5f} samples/s"
        )
        last = now


if __name__ == "__main__":
    main()
