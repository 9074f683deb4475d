"""Paddle with a loader, accumulation and evaluation. Its argument: `dynamic`, `static` or `scaler`."""

import sys
import time

import paddle
from truth import Truth

paddle.seed(0)
truth, way = Truth(), sys.argv[1]
model = paddle.nn.Sequential(paddle.nn.Linear(6, 12), paddle.nn.ReLU(), paddle.nn.Linear(12, 3))
optimizer = paddle.optimizer.Adam(parameters=model.parameters())
scaler = paddle.amp.GradScaler(enable=False)
if way == "static":
    model = paddle.jit.to_static(model)


def loader(count, batch_size):
    data = paddle.io.TensorDataset([paddle.randn([count, 6]), paddle.randint(3, shape=[count])])
    return paddle.io.DataLoader(data, batch_size=batch_size)


training, validation = loader(316, 8), loader(400, 20)
for _ in range(4):
    for index, (x, y) in enumerate(training, 1):
        loss = paddle.nn.functional.cross_entropy(model(x), y)
        time.sleep(0.02)
        loss.backward()
        truth.add(len(x))
        if index % 2 == 0:
            scaler.step(optimizer) if way == "scaler" else optimizer.step()
            optimizer.clear_grad()
            truth.step(loss=loss)
    with truth.evaluating(), paddle.no_grad():
        for x, _ in validation:
            model(x)
            time.sleep(0.01)
truth.save()
