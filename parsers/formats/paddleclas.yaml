# PaddleClas, dynamic (ppcls/engine/train/utils.py) and static (ppcls/static/program.py). ips is one card's batch
# over the mean step time. Some versions start that mean again after each line, others only at step 5 of an epoch.
steps:
  - contains: ['[Train][Epoch', 'train step']
    pattern:
      - '\[Train\]\[Epoch {epoch}/{total_epochs}\] ?\[Iter: *{step}/{total_steps}\]'
      - 'epoch: ?{epoch}[ ,]+train step: ?{step}'
    speed: ips
    fields: '\btop\d: *{accuracy}'
    field: 'ips: on train step lines'
    unit: samples/s
    scope: per_card
    reading: window_or_running_mean
    mean_from: 5
  - contains: 'elapse:'
    pattern: 'epoch: ?{epoch}[ ,]+train step: ?{step}'
    speed: elapse
    field: 'elapse: on train step lines'
    unit: s/step
    scope: global
    reading: sampled
lines:
  - contains: ['ppcls INFO', 'ppcls WARNING']
    means: signature
  - contains: 'train with paddle '
    means: launch
  - contains: '[Eval][Epoch'
    pattern: '\[Eval\]\[Epoch \d+\]\[Avg\]'
    fields: ['(?<![\w.])loss: *{val_loss}', '\btop\d: *{val_accuracy}']
samples:
  - log: |
      [2024/03/01 10:00:00] ppcls INFO: train with paddle 2.6.0 and device Place(gpu:0)
      [2024/03/01 10:00:10] ppcls INFO: [Train][Epoch 1/2][Iter: 10/100]lr(Cosine): 0.10000000, top1: 0.01000, CELoss: 6.90000, loss: 6.90000, batch_cost: 0.64000s, reader_cost: 0.06400, ips: 100.00000 samples/s, eta: 0:02:00
      [2024/03/01 10:00:12] ppcls INFO: [Train][Epoch 1/2][Iter: 20/100]lr(Cosine): 0.10000000, top1: 0.02000, CELoss: 6.50000, loss: 6.50000, batch_cost: 0.16000s, reader_cost: 0.01600, ips: 400.00000 samples/s, eta: 0:01:00
      [2024/03/01 10:00:20] ppcls INFO: [Train][Epoch 1/2][Avg]top1: 0.01500, CELoss: 6.70000, loss: 6.70000
      [2024/03/01 10:00:21] ppcls INFO: [Eval][Epoch 1][Iter: 0/10]loss: 6.00000, batch_cost: 0.10000s, ips: 640.00000 images/sec
      [2024/03/01 10:00:22] ppcls INFO: [Eval][Epoch 1][Avg]CELoss: 6.10000, loss: 6.10000, top1: 0.03000
    flags: [--device_num, N1C8]
    expect:
      readings: {count: 2, mean: 250, unit: samples/s, scope: per_card}
      steady: {value: 1280, cards: 8}
      last_loss: 6.5
      frame_version: 2.6.0
      device: {type: gpu}
      metrics: {accuracy: 0.02, val_accuracy: 0.03}
  - log: |
      ips: 127.0.0.1
      [2022/03/01 10:00:10] root INFO: epoch:0   train step:10   lr: 0.100000, loss:  6.9000 batch_cost: 0.25600 s, reader_cost: 0.00100 s, ips: 1000.00000 samples/sec.
      [2022/03/01 10:00:11] root INFO: END epoch:0   train  loss:  6.8000 batch_cost: 0.25600 s, batch_cost_sum: 2.56000 s,
    expect:
      readings: {count: 1}
      steady: {value: 1000, scope: per_card, cards: null}
      last_loss: 6.9
