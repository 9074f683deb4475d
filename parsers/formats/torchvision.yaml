# MetricLogger.log_every of torchvision's references (utils.py), which DeiT, DETR and MLPerf's RetinaNet copy.
# time: is the mean of the last 20 steps.
steps:
  - contains: '  time: '
    pattern: '(?<!Test |Val |Eval )Epoch: \[{epoch}(?:/{total_epochs})?\] +\[ *{step}/{total_steps}\] +eta:'
    speed: time
    fields: ['(?<![\w.])data: {data_time}', '\bacc\d: {accuracy}']
    field: 'time: on Epoch: [n] [i/m] lines'
    unit: s/step
    scope: global
    reading: sampled
    sample_steps: 20
lines:
  - contains: 'Start training'
    pattern: '^Start training(?: for \d+ epochs)?$'
    means: launch
samples:
  - log: |
      Epoch: [0]  [ 20/100]  eta: 0:00:30  lr: 0.1  loss: 6.9000 (6.9500)  time: 0.3000  data: 0.0300  max mem: 900
      Epoch: [0]  [ 40/100]  eta: 0:00:10  lr: 0.1  loss: 6.5000 (6.7000)  loss_box: 0.1 (0.1)  time: 0.1000  data: 0.0100  max mem: 900
      Test:  [ 0/10]  eta: 0:00:01  model_time: 0.7000 (0.7000)  time: 0.9000  data: 0.0010  max mem: 900
    flags: [--base_batch_size, 32, --device_num, N1C2]
    expect:
      readings: {count: 2, mean: 0.2, unit: s/step}
      steady: {value: 320, unit: samples/s}
      last_loss: 6.5
      resources: {data_wait_share: 0.1}
