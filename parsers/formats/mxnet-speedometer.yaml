# MXNet's Speedometer (python/mxnet/callback.py) and GluonCV's scripts: the batch of all the worker's cards, over the
# time since the line before. GluonCV's detectors print [Epoch n][Batch i]: SSD times the logged step alone, and Faster
# R-CNN, which times the window, is read with the same caution.
steps:
  - contains: 'Speed: '
    pattern: '(?:Epoch|Iter) ?\[{epoch}\] Batch ?\[(?:\d+-)?{step}(?:\]/\[|/)?{total_steps}?\]'
    speed: Speed
    field: 'Speed: on Batch lines'
    unit: samples/s
    scope: global
    reading: window
  - contains: 'Speed: '
    pattern: '\[Epoch {epoch}\] ?\[Batch {step}\]'
    speed: Speed
    field: 'Speed: on [Epoch n][Batch i] lines'
    unit: samples/s
    scope: global
    reading: sampled
lines:
  - contains: '] Validation-accuracy='
    pattern: 'Validation-accuracy={val_accuracy}'
samples:
  - log: |
      INFO:root:Epoch[0] Batch [0-20]	Speed: 300.00 samples/sec	accuracy=0.100000
      INFO:root:Epoch[0] Batch [20-40]	Speed: 100.00 samples/sec	accuracy=0.200000
      INFO:root:Epoch[0] Time cost=35.000
      INFO:root:Epoch[0] Validation-accuracy=0.250000
      Epoch[001] Batch [0020]/[0050]	Speed: 150.000000 samples/sec	 accuracy=0.300000	 loss=1.500000	 lr=0.010000
      [Epoch 001] speed: 90 samples/sec	time cost: 30.000000
    flags: [--device_num, N1C4]
    expect:
      readings: {count: 3, first: 300, last: 150, scope: global}
      steady: {value: 150, cards: 4}
      last_loss: 1.5
      metrics: {accuracy: 0.3, val_accuracy: 0.25}
  - log: |
      [Epoch 0][Batch 99], Speed: 60.000 samples/sec, CrossEntropy=7.000, SmoothL1=3.000
      [Epoch 0][Batch 199], Speed: 60.000 samples/sec, CrossEntropy=6.000, SmoothL1=2.500
    warns: misses any stalls
    expect:
      readings: {count: 2, scope: global, kind: sampled}
      steady: {value: 60}
