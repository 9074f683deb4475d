# PaddleOCR (tools/program.py). ips is one card's samples over the time of the steps since the line before.
# Versions before 2.0 print only the time of the logged step.
steps:
  - contains: 'epoch: '
    pattern: &step '\bepoch: (?:\[{epoch}/{total_epochs}\]|{epoch}(?=, iter: \d+, (?:lr: [^,]+, )?''\w+'': )), (?:global_step|iter): {step},'
    speed: ips
    field: 'ips: on epoch: [n/m] lines'
    unit: samples/s
    scope: per_card
    reading: window
  - contains: ', time: '
    pattern: *step
    speed: time
    field: 'time: on epoch: [n/m] lines'
    unit: s/step
    scope: global
    reading: sampled
lines:
  - contains: ['ppocr INFO', 'ppocr WARNING', 'ppocr ERROR']
    means: signature
  - contains: 'train with paddle '
    means: launch
  - contains: 'cur metric, '
    pattern: 'cur metric'
    fields: ['\bacc: {val_accuracy}', '\bhmean: {val_hmean}']
samples:
  - log: |
      [2024/03/01 10:00:04] ppocr INFO: epoch: [1/50], global_step: 10, lr: 0.001000, acc: 0.100000, loss: 9.000000, loss_cbn: 0.100000, avg_reader_cost: 0.00000 s, avg_batch_cost: 0.40000 s, avg_samples: 4.0, ips: 10.00000 samples/s, eta: 1:00:00
      [2024/03/01 10:00:05] ppocr INFO: epoch: [2/50], global_step: 20, lr: 0.001000, acc: 0.200000, loss: 8.000000, loss_cbn: 0.100000, avg_reader_cost: 0.00000 s, avg_batch_cost: 0.10000 s, avg_samples: 4.0, ips: 40.00000 samples/s, eta: 0:50:00
      eval model::  50%|█████     | 5/10 [00:02<00:02,  2.00it/s]
    expect:
      readings: {count: 2, mean: 25, unit: samples/s, scope: per_card}
      steady: {value: 16}
      last_loss: 8
  - log: |
      [2020/03/01 10:00:00] root INFO: epoch: [0/50], iter: 1, 'lr': 0.001, 'loss': 90.5, 'acc': 0.0, time: 1.500
      [2020/03/01 10:00:01] root INFO: epoch: [0/50], iter: 2, 'lr': 0.001, 'loss': 80.5, 'acc': 0.0, time: 0.500
    expect:
      readings: {count: 2, mean: 1, unit: s/step}
      steady: {value: 1, unit: steps/s}
      last_loss: 80.5
