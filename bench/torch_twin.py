"""Builds the PyTorch twin of a model file: `torch_twin.py NAME|FILE` prints it.

It reads the YAML itself and shares no code with the trainer, so it is a reference for both the numbers and
the speed. The twin takes [sample, channel, row, column] and gives a score for each class.
"""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import yaml
from torch import nn

MODELS = Path(__file__).resolve().parents[1] / "trainer" / "models"

Entry = dict[str, Any]


class Join(nn.Module):
    def __init__(self, branches: list[nn.Module], concatenate: bool) -> None:
        super().__init__()
        self.branches = nn.ModuleList(branches)
        self.concatenate = concatenate

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        ends = [branch(x) for branch in self.branches]
        return torch.cat(ends, 1) if self.concatenate else sum(ends[1:], ends[0])


class Linear(nn.Linear):
    """Takes a whole sample, and gives a 1x1 image as every other layer does."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x.flatten(1))[:, :, None, None]


def initialized(layer: nn.Conv2d | nn.Linear, entry: Entry, gain: float) -> nn.Module:
    std = float(entry.get("init_std", math.sqrt(gain / layer.weight[0].numel())))
    nn.init.uniform_(layer.weight, -std * math.sqrt(3), std * math.sqrt(3))
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


def conv(entry: Entry, shape: torch.Size) -> nn.Module:
    window = entry["kernel"], entry.get("stride", 1), entry.get("pad", 0)
    options = {"groups": entry.get("groups", 1), "bias": entry.get("bias", True)}
    return initialized(nn.Conv2d(shape[0], entry["channels"], *window, **options), entry, 2)


def linear(entry: Entry, shape: torch.Size) -> nn.Module:
    return initialized(Linear(shape.numel(), entry["channels"], entry.get("bias", True)), entry, 1 / 3)


def pool(entry: Entry, shape: torch.Size) -> nn.Module:
    kind = nn.MaxPool2d if entry["type"] == "max_pool" else nn.AvgPool2d
    window = entry["kernel"], entry.get("stride"), entry.get("pad", 0)
    return kind(*window, ceil_mode=entry.get("ceil_mode", False))


def numbers(entry: Entry, **defaults: float) -> list[float]:
    """PyYAML reads 1e-5 as text."""
    return [float(entry.get(key, default)) for key, default in defaults.items()]


LAYERS: dict[str, Callable[[Entry, torch.Size], nn.Module]] = {
    "conv": conv,
    "depthwise_conv": lambda entry, shape: conv({**entry, "channels": shape[0], "groups": shape[0]}, shape),
    "linear": linear,
    "batch_norm": lambda entry, shape: nn.BatchNorm2d(shape[0], *numbers(entry, epsilon=1e-5, momentum=0.1)),
    "relu": lambda *_: nn.ReLU(),
    "relu6": lambda *_: nn.ReLU6(),
    "max_pool": pool,
    "avg_pool": pool,
    "global_avg_pool": lambda *_: nn.AdaptiveAvgPool2d(1),
    "lrn": lambda entry, _: nn.LocalResponseNorm(
        entry.get("size", 5), *numbers(entry, alpha=1e-4, beta=0.75, k=1)
    ),
    "dropout": lambda entry, _: nn.Dropout(float(entry["rate"])),
}


def resolved(entry: Entry, arguments: Entry) -> Entry:
    """With each $NAME replaced, and without null values."""
    return {
        key: arguments[value[1:]] if isinstance(value, str) and value.startswith("$") else value
        for key, value in entry.items()
        if value is not None
    }


def sequence(modules: list[nn.Module]) -> nn.Module:
    """Activations work in place where they can, as in torchvision's models."""
    for before, module in zip(modules, modules[1:], strict=False):
        if isinstance(module, nn.ReLU | nn.ReLU6):
            module.inplace = isinstance(before, nn.Conv2d | nn.BatchNorm2d | Join)
    return nn.Sequential(*modules)


class Twin(nn.Module):
    def __init__(self, description: Entry) -> None:
        super().__init__()
        self.description = description
        self.input_shape = torch.Size(description["input"][key] for key in ("channels", "height", "width"))
        self.batch_size: int = description.get("batch_size", 8)
        # Each layer with the shape of its input, in the order of the file; a join follows its branches.
        self.steps: list[tuple[nn.Module, torch.Size]] = []
        modules, scores = self.expand(description["layers"], {}, self.input_shape)
        self.body = sequence(modules)
        self.classes: int = scores[0]
        self.train()

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.body(images).flatten(1)

    def expand(
        self, entries: list[Entry], arguments: Entry, shape: torch.Size
    ) -> tuple[list[nn.Module], torch.Size]:
        blocks = self.description.get("blocks") or {}
        modules = []
        for entry in (resolved(entry, arguments) for entry in entries):
            for _ in range(entry.get("repeat", 1)):
                if block := blocks.get(entry["type"]):
                    inner_arguments = {**(block.get("parameters") or {}), **entry}
                    inner, shape = self.expand(block["layers"], inner_arguments, shape)
                    modules += inner
                else:
                    module = self.make_layer(entry, arguments, shape)
                    self.steps.append((module, shape))
                    modules.append(module)
                    with torch.no_grad():
                        shape = module.eval()(torch.zeros(1, *shape)).shape[1:]
        return modules, shape

    def make_layer(self, entry: Entry, arguments: Entry, shape: torch.Size) -> nn.Module:
        if entry["type"] not in ("add", "concat"):
            return LAYERS[entry["type"]](entry, shape)
        branches = [sequence(self.expand(branch, arguments, shape)[0]) for branch in entry["branches"]]
        return Join(branches, entry["type"] == "concat")

    def make_optimizer(self, batch_size: int, **options: Any) -> torch.optim.Optimizer:
        """The file's optimiser, at the trainer's rate for this batch. `options` are PyTorch's own."""
        entry = self.description["optimizer"]
        rate, decay, momentum = numbers(entry, learning_rate=0, weight_decay=0, momentum=0)
        if entry["type"] == "sgd":
            rate *= min(1, batch_size / self.batch_size) if "batch_size" in self.description else 1
            return torch.optim.SGD(self.parameters(), rate, momentum, weight_decay=decay, **options)
        beta1, beta2, epsilon = numbers(entry, beta1=0.9, beta2=0.999, epsilon=1e-8)
        return torch.optim.Adam(self.parameters(), rate, (beta1, beta2), epsilon, decay, **options)


def build(model: str) -> Twin:
    """From a shipped model's name, or a path."""
    is_path = "/" in model or model.endswith((".yaml", ".yml"))
    return Twin(yaml.safe_load((Path(model) if is_path else MODELS / f"{model}.yaml").read_bytes()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="NAME|FILE")
    twin = build(parser.parse_args().model)
    print(twin, f"parameters: {sum(values.numel() for values in twin.parameters())}", sep="\n")


if __name__ == "__main__":
    main()
