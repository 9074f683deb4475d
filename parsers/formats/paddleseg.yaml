# PaddleSeg (paddleseg/core/train.py). ips is one card's samples over the time of the steps since the line before.
# Early versions print only the mean time of those steps, and = for the colon.
steps:
  - contains: '[TRAIN] '
    pattern: &step '\[TRAIN\] [Ee]poch(?:: |=){epoch}, iter(?:: |=){step}/{total_steps}'
    speed: ips
    field: 'ips: on [TRAIN] lines'
    unit: samples/s
    scope: per_card
    reading: window
  - contains: '[TRAIN] '
    pattern: *step
    speed: batch_cost
    field: 'batch_cost on [TRAIN] lines'
    unit: s/step
    scope: global
    reading: window
lines:
  - contains: ['/paddleseg/', 'PaddleSeg: ']
    means: signature
  - contains: '-Environment Information-'
    means: launch
  - contains: '[EVAL] #Images'
    fields: ['mIoU(?:: |=){val_miou}', 'Acc(?:: |=){val_accuracy}']
samples:
  - log: |
      I0301 09:59:50.000000  100 nccl_context.cc:74] init nccl context nranks: 4 local rank: 0 gpu id: 0 ring id: 0
      2023-03-01 10:00:04 [INFO]	[TRAIN] epoch: 1, iter: 10/400, loss: 2.5000, lr: 0.010000, batch_cost: 0.4000, reader_cost: 0.10000, ips: 10.0000 samples/sec | ETA 00:03:00
      2023-03-01 10:00:05 [INFO]	[TRAIN] epoch: 1, iter: 20/400, loss: 2.0000, lr: 0.010000, batch_cost: 0.1000, reader_cost: 0.00000, ips: 40.0000 samples/sec | ETA 00:01:00
      10/10 [==============================] - 2s 200ms/step - batch_cost: 0.2000 - reader cost: 0.0010
      2023-03-01 10:00:08 [INFO]	[EVAL] #Images: 10 mIoU: 0.4000 Acc: 0.8000 Kappa: 0.7000
    expect:
      readings: {count: 2, mean: 25, unit: samples/s, scope: per_card}
      steady: {value: 64, cards: 4}
      last_loss: 2
      metrics: {val_miou: 0.4}
