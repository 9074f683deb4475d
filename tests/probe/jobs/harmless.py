"""What a job could notice of the probe, checked from the inside. In the end it makes the probe fail."""

import copy
import gc
import io
import os
import signal
import sys
import threading
import traceback
import warnings
import weakref

import torch
from parts import classifier, loader, sgd, update

assert not [entry for entry in sys.path if os.path.exists(f"{entry}/benchmark_train_probe")]
model = classifier()
optimizer = sgd(model)
threads = threading.active_count()

gc.disable()
for x, y in loader():
    output = model(x)
    update(optimizer, output.sum())
    tensors = [weakref.ref(tensor) for tensor in (x, y, output)]
    del x, y, output
    assert [tensor() for tensor in tensors] == [None] * 3
assert threading.active_count() == threads

saved = io.BytesIO()
torch.save([copy.deepcopy(model), optimizer, loader()], saved)
assert b"benchmark_train" not in saved.getvalue()

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    x = torch.randn(8, 6)
    copies = [torch.fx.symbolic_trace(model)]
    if hasattr(torch.jit, "trace"):  # the newest PyTorch has no TorchScript
        copies += [torch.jit.trace(model, x), torch.jit.script(model)]
    for remade in copies:
        assert torch.equal(remade(x), model(x))
    torch.vmap(model)(x)
assert not [warning for warning in caught if "benchmark_train" in warning.filename]

try:
    model(torch.randn(8, 7))
except RuntimeError:
    # An older Python does not let a frame take itself out of a traceback.
    assert "benchmark_train_probe" not in traceback.format_exc() or sys.version_info < (3, 11)


class Meddling(dict):
    """Only the probe asks this batch for its items."""

    def items(self):
        return self["act"]()


class Model(torch.nn.Linear):
    def forward(self, batch):
        return super().forward(batch["x"])


def stop(*_):
    raise TimeoutError


signal.signal(signal.SIGUSR1, stop)
try:
    Model(6, 1)(Meddling(x=x, act=lambda: signal.raise_signal(signal.SIGUSR1)))
    sys.exit("the probe swallowed the exception of a signal handler")
except TimeoutError:
    pass

Model(6, 1)(Meddling(x=x, act=lambda: 1 / 0))
for step in range(1, 21):
    update(optimizer, model(x).sum())
    print(f"step {step}, loss 1.0, ips: 100.0 samples/s")
print("all is as it would be")
