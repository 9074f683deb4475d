"""A small Paddle job that treats --profiler_options as Paddle's model repositories do."""

import sys
import time

import paddle

options = next((word for word in sys.argv if word.startswith("--profiler_options")), None)
model = paddle.nn.Linear(64, 8)
optimizer = paddle.optimizer.SGD(1e-6, parameters=model.parameters())
if options:
    profiler = paddle.profiler.Profiler(scheduler=(10, 20), timer_only="timer_only=False" not in options)
    profiler.start()
for step in range(1, 41):
    model(paddle.ones([8, 64])).sum().backward()
    optimizer.step()
    optimizer.clear_grad()
    time.sleep(0.05)
    print(f"[Train][Epoch 1/1][Iter: {step}/40] loss: 1.0, batch_cost: 0.05s, ips: 160.0 samples/s")
    if options:
        profiler.step()
    if options and step == 20:
        profiler.stop()
        sys.exit()
