"""Checks the trainer against PyTorch on whole models: `check_twins.py TRAINER [MODEL...] [-- OPTION...]`.

From the same weights and batch, the loss, every gradient and the running statistics of both are compared with
those of the twin in float64. The trainer passes where its error is of the size of PyTorch's own in fp32.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

import torch_twin

BATCH_SIZE = 2
# An error may be this many times PyTorch's, or the floor, which covers the last digit of the printed loss.
FACTOR, FLOOR = 5, 2e-5
# Rounding may put a value on the other side of a ReLU or max-pool in one program only. That changes the
# gradients far more than rounding does, but only for that batch, while a fault shows on every one.
SEEDS = range(1, 9)
KINDS = ("weight", "bias", "running_mean", "running_var")

Tensors = dict[str, torch.Tensor]


def read_safetensors(path: Path) -> Tensors:
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(length))
    types = {"F32": np.float32, "I32": np.int32}
    return {
        name: torch.from_numpy(
            np.memmap(path, types[t["dtype"]], "c", 8 + length + t["data_offsets"][0], tuple(t["shape"]))
        )
        for name, t in header.items()
    }


def train(command: list[str], *options: str) -> tuple[Tensors, float]:
    """The dump and the last loss."""
    with tempfile.TemporaryDirectory() as folder:
        dump = Path(folder, "dump.safetensors")
        log = subprocess.run([*command, *options, f"--dump={dump}"], stdout=subprocess.PIPE, check=True)
        return read_safetensors(dump), float(re.findall(rb" loss: ([^,]+),", log.stdout)[-1])


def mix(bits: np.ndarray) -> np.ndarray:
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return bits ^ bits >> 16


def use_trainers_mask(dropout: nn.Dropout, seed: int, step: int, position: int) -> None:
    """The mask is an input like the batch; trainer/dropout.h defines it."""
    stride = np.array([0x9E3779B9], np.uint32)
    key = mix(mix(mix(mix(stride) + seed) + step) + position)

    def apply(_: nn.Module, inputs: tuple[torch.Tensor], __: torch.Tensor) -> torch.Tensor:
        x = inputs[0].permute(0, 2, 3, 1)
        kept = mix(np.arange(x.numel(), dtype=np.uint32) * stride ^ key) >= int(dropout.p * 2**32)
        return (x * torch.from_numpy(kept).reshape(x.shape) / (1 - dropout.p)).permute(0, 3, 1, 2)

    dropout.register_forward_hook(apply)


def channels_last(values: torch.Tensor, layer: nn.Module, input_shape: torch.Size) -> torch.Tensor:
    """A view of one of the twin's tensors in the trainer's order."""
    if isinstance(layer, nn.Linear) and values.dim() == 2:
        values = values.view(-1, *input_shape)
    return values.permute(0, 2, 3, 1) if values.dim() == 4 else values


def twin_tensors(twin: torch_twin.Twin, dump: Tensors) -> Iterator[tuple[str, torch.Tensor]]:
    """Views under the dump's names. The layers that have tensors are matched by their order."""
    names = dict.fromkeys(name.split(":")[0] for name in dump if ":" in name)
    layers = [step for step in twin.steps if hasattr(step[0], "weight")]
    for name, (layer, shape) in zip(names, layers, strict=True):
        for kind in KINDS:
            if (values := getattr(layer, kind, None)) is not None:
                yield f"{name}:{kind}", channels_last(values.detach(), layer, shape)
                if values.grad is not None:
                    yield f"{name}:{kind}.grad", channels_last(values.grad, layer, shape)


def load(twin: torch_twin.Twin, dump: Tensors, gradients: bool = False) -> None:
    for name, view in twin_tensors(twin, dump):
        if name.endswith(".grad") == gradients:
            view.copy_(dump[name].view(view.shape))


def second_step(model: str, seed: int, first: Tensors, second: Tensors, dtype: torch.dtype) -> Tensors:
    """What the twin makes of the first step's weights and the second step's batch."""
    twin = torch_twin.build(model).to(dtype)
    load(twin, first)
    for position, (layer, _) in enumerate(twin.steps, 1):
        if isinstance(layer, nn.Dropout):
            use_trainers_mask(layer, seed, 1, position)
    images = second["images"].permute(0, 3, 1, 2).to(dtype).contiguous()
    loss = nn.functional.cross_entropy(twin(images), second["labels"].long())
    loss.backward()
    results = {name: view for name, view in twin_tensors(twin, first) if not name.endswith(KINDS[:2])}
    return {"loss": loss.detach(), **results}


def relative_error(values: torch.Tensor, exact: torch.Tensor) -> float:
    return float((values.view(exact.shape) - exact).norm() / exact.norm().clamp(min=1e-300))


@dataclass
class Finding:
    name: str
    ours: float
    pytorch: float

    def excess(self) -> float:
        """Above 1 is a failure."""
        return self.ours / max(FACTOR * self.pytorch, FLOOR) if np.isfinite(self.ours) else np.inf


def compare_gradients(command: list[str], model: str, seed: int) -> list[Finding]:
    """At the second step, because by then no bias is 0 and no scale 1."""
    first, _ = train(command, f"--seed={seed}", "--steps=1")
    second, loss = train(command, f"--seed={seed}", "--steps=2")
    exact, single = (second_step(model, seed, first, second, dtype) for dtype in (torch.double, torch.float))
    ours = {**second, "loss": torch.tensor(loss, dtype=torch.double)}
    assert {name for name in ours if name.endswith(".grad")} <= exact.keys()
    return [
        Finding(name, relative_error(ours[name], values), relative_error(single[name], values))
        for name, values in exact.items()
    ]


def compare_updates(command: list[str], model: str) -> list[Finding]:
    """How far PyTorch's optimiser moves the weights in three steps, given the trainer's gradients."""
    start, _ = train(command, "--steps=1", "--learning_rate=1e-30")
    dumps = [train(command, f"--steps={steps}")[0] for steps in (1, 2, 3)]
    moves = []
    for dtype in (torch.double, torch.float):
        twin = torch_twin.build(model).to(dtype)
        load(twin, start)
        optimizer = twin.make_optimizer(BATCH_SIZE)
        for values in twin.parameters():
            values.grad = torch.zeros_like(values)
        for dump in dumps:
            load(twin, dump, gradients=True)
            optimizer.step()
        weights = {name: view for name, view in twin_tensors(twin, start) if name.endswith(KINDS[:2])}
        moves.append({name: view - start[name].view(view.shape) for name, view in weights.items()})
    exact, single = moves
    return [
        Finding(name, relative_error(dumps[-1][name] - start[name], move), relative_error(single[name], move))
        for name, move in exact.items()
    ]


def report(title: str, findings: list[Finding]) -> bool:
    worst = max(findings, key=Finding.excess)
    ours, pytorch = np.median([(finding.ours, finding.pytorch) for finding in findings], axis=0)
    verdict = "ok" if worst.excess() <= 1 else "DIFFERS"
    print(
        f"{title:22} {verdict:7} {len(findings):3} tensors; median error {ours:.1e}, PyTorch {pytorch:.1e}; "
        f"worst {worst.name} {worst.ours:.1e}, PyTorch {worst.pytorch:.1e}",
        flush=True,
    )
    return verdict == "ok"


def check(trainer: str, model: str, options: list[str]) -> bool:
    command = [
        trainer,
        "train",
        f"--model={model}",
        "--data=synthetic",
        f"--batch_size={BATCH_SIZE}",
        *options,
    ]
    agrees = any(report(f"{model}, seed {seed}", compare_gradients(command, model, seed)) for seed in SEEDS)
    # One model for each optimiser is enough, as it treats all parameters alike.
    return agrees and (
        model not in ("LeNet", "MLP") or report(f"{model}, updates", compare_updates(command, model))
    )


def main() -> int:
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trainer")
    parser.add_argument("models", nargs="*", metavar="NAME|FILE", help="default: every shipped model")
    arguments = parser.parse_args(words[:split])
    models = arguments.models or sorted(path.stem for path in torch_twin.MODELS.glob("*.yaml"))
    failed = [model for model in models if not check(arguments.trainer, model, words[split + 1 :])]
    print(f"FAILED: {', '.join(failed)}" if failed else f"All {len(models)} models agree with PyTorch.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
