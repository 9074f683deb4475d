# PaddleVideo (paddlevideo/tasks/train.py). ips is one card's batch over the time of the logged step alone.
steps:
  - contains: 'train step:'
    pattern: 'epoch:\[ *{epoch}/{total_epochs} *\] +train step: *{step}'
    speed: ips
    fields: ['\belapse: *{step_time}', '\breader: *{data_time}', '\btop\d: *{accuracy}']
    field: 'ips: on train step lines'
    unit: samples/s
    scope: per_card
    reading: sampled
lines:
  - contains: ['/paddlevideo/', '\paddlevideo\']
    means: signature
samples:
  - log: |
      [03/01 10:00:00] epoch:[  1/50 ] train step:0    loss: 3.00000 lr: 0.005000 top1: 0.10000 batch_cost: 4.00000 sec, reader_cost: 2.00000 sec, ips: 16.00000 instance/sec.
      [03/01 10:01:00] epoch:[  1/50 ] train step:99   loss: 2.50000 lr: 0.005000 top1: 0.20000 batch_cost: 0.50000 sec, reader_cost: 0.00000 sec, ips: 128.00000 instance/sec.
      [03/01 10:01:01] END epoch:1   train loss_avg: 2.70000 avg_batch_cost: 0.60000 sec, avg_ips: 100.00000 instance/sec.
    expect:
      readings: {count: 2, mean: 72, unit: samples/s, scope: per_card}
      steady: {value: 100, source: time_stamps}  # 100 steps of 64 in 64 s
      last_loss: 2.5
