# For scripts that print a count and no speed. The lines' time stamps, or in a live run the times at which they arrive,
# say how long the steps took. Asked for by name, it passes over any speed that is printed.
guess: true
priority: -1
vocabulary: counts
steps:
  # PyTorch's MNIST example and its Quickstart count samples.
  - contains: ['%)]', '  [']
    pattern:
      - '\bTrain Epoch: {epoch} \[ *{step}/ *{total_steps} \( *[\d.]+%\)\]\s+Loss: {loss}'
      - '(?<![\w./-])loss: {loss}  \[ *{step}/ *{total_steps}\]'
    unless: 'it/s|s/it'
    field: 'the count of samples on lines with a loss'
    unit: samples/s
    reading: counted
    per_epoch: true
samples:
  - log: |
      2025-03-01 10:00:00,000 INFO Epoch [1/2], Step [10/30], Loss: 2.3000
      2025-03-01 10:00:01,000 INFO Epoch [1/2], Step [20/30], Loss: 2.2000
      2025-03-01 10:00:02,000 INFO Epoch [1/2], Step [30/30], Loss: 2.1000
      2025-03-01 10:00:02,500 INFO val step 7, loss: 9.0
      2025-03-01 10:00:04,000 INFO Epoch [2/2], Step [10/30], Loss: 2.0000
      2025-03-01 10:00:05,000 INFO Epoch [2/2], Step [20/30], Loss: 1.9000
    expect:
      readings: {count: 5, mean: null, unit: steps/s, kind: counted}
      steady: {value: 10, unit: steps/s, source: time_stamps}  # without the steps around the evaluation
      last_loss: 1.9
  - log: |
      10:00:00.000 Train Epoch: 1 [0/60000 (0%)]	Loss: 2.300000
      10:00:01.000 Train Epoch: 1 [640/60000 (1%)]	Loss: 2.200000
      10:00:02.000 Train Epoch: 1 [1280/60000 (2%)]	Loss: 2.100000
      10:00:03.000 Train Epoch: 1 [1920/60000 (3%)]	Loss: 2.000000
    flags: [--base_batch_size, 64]
    expect:
      steady: {value: 640, unit: samples/s}
  - log: |
      10:00:00 Epoch 1/4, Train Loss: 0.9, Val Loss: 1.0
      10:00:50 Epoch 2/4, Train Loss: 0.8, Val Loss: 0.9
      10:01:40 Epoch 3/4, Train Loss: 0.7, Val Loss: 0.8
      10:02:30 Epoch 4/4, Train Loss: 0.6, Val Loss: 0.7
    warns: includes the evaluations
    expect:
      steady: {value: 0.02, unit: epochs/s}
      last_loss: 0.6
  - log: |
      10:00:00.000 step 1,000 loss 2.3
      10:00:01.000 step 1,500 loss 2.2
      10:00:02.000 step 2,000 loss 2.1
    expect:
      steady: {value: 500}
