# PaddleDetection (ppdet/engine/callbacks.py). ips is one card's batch over the mean time of the last log_iter steps.
# Versions before 0.5 print only that time.
steps:
  - contains: 'batch_cost: '
    pattern:
      - 'Epoch: \[{epoch}\] \[ *{step}/{total_steps}\]'
      - 'iter: {step}, lr: [^,]+, (?='')'
    speed: ips
    field: 'ips: on Epoch: [n] [i/m] lines'
    unit: samples/s
    scope: per_card
    reading: window
  - contains: ', time: '
    pattern: 'INFO: iter: {step}, lr: [^,]+, (?='')'
    speed: time
    field: 'time: on iter: lines'
    unit: s/step
    scope: global
    reading: window
lines:
  - contains: '] ppdet.'
    means: signature
  - contains: ['Finish loading model weights', 'Finish resuming model weights']
    means: launch
  - contains: 'Best test bbox ap is '
    pattern: 'Best test bbox ap is (?<best_bbox_ap>\d+\.\d+)'
samples:
  - log: |
      [03/01 10:00:16] ppdet.engine INFO: Epoch: [0] [ 20/500] learning_rate: 0.002000 loss_vfl: 2.000000 loss: 3.000000 eta: 0:50:00 batch_cost: 0.8000 data_cost: 0.2000 ips: 10.0000 images/s
      [03/01 10:00:20] ppdet.engine INFO: Epoch: [0] [ 40/500] learning_rate: 0.002000 sup_loss: 1.000000 loss: 2.000000 eta: 0:40:00 batch_cost: 0.2000 data_cost: 0.0000 ips: 40.0000 images/s
      [03/01 10:00:30] ppdet.engine INFO: Total sample number: 200, average FPS: 70.0
    expect:
      readings: {count: 2, mean: 25, unit: samples/s, scope: per_card}
      steady: {value: 16}
      last_loss: 2
      resources: {data_wait_share: 0.2}
