"""Trains a model's PyTorch twin on one random batch, and prints a `batch_cost:` for each step."""

import argparse
import time

import torch

from torch_twin import build


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    for name in ("batch_size", "steps", "threads"):
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--channels-last", action="store_true")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument(
        "--unlogged", action="store_true", help="print nothing, and so never wait for the GPU"
    )
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    options = parser.parse_args()

    torch.set_num_threads(options.threads)
    torch.set_flush_denormal(True)
    device = "cuda" if options.device == "gpu" else "cpu"
    if device == "cuda":  # as the trainer does: algorithms by timing, and TF32 in every product
        torch.backends.cudnn.benchmark = True
        torch.backends.cuda.matmul.allow_tf32 = True
    twin = build(options.model).to(device)
    images = torch.randn(options.batch_size, *twin.input_shape, device=device)
    labels = torch.randint(twin.classes, (options.batch_size,), device=device)
    if options.channels_last:
        for values in twin.parameters():
            if values.dim() == 4:
                values.data = values.data.contiguous(memory_format=torch.channels_last)
        images = images.contiguous(memory_format=torch.channels_last)
    optimizer = twin.make_optimizer(options.batch_size, fused=True)
    network = torch.compile(twin) if options.compile else twin

    for _ in range(options.steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(network(images), labels)
        torch.autograd.backward(loss)
        optimizer.step()
        if not options.unlogged:
            print(f"loss: {loss.item():.6f}, batch_cost: {time.perf_counter() - start:.6f}s")


if __name__ == "__main__":
    main()
