# MMCV 1's TextLoggerHook, as text or as its .log.json. time: is the mean of the steps since the line before.
steps:
  - contains: [', time: ', '"time": ']
    pattern:
      - '\bEpoch \[{epoch}(?:/{total_epochs})?\]\[ *{step}/{total_steps}\]\s+lr'
      - '\bIter \[ *{step}/{total_steps}\]\s+lr'
      - '\{"mode": "train", "epoch": {epoch}, "iter": {step},'
    speed: time
    field: 'time: on Epoch [n][i/m] or Iter [i/m] lines'
    unit: s/step
    scope: global
    reading: window
lines:
  - contains: ' - INFO - Start running, host'
    means: [signature, launch]
samples:
  - log: |
      2022-03-01 10:00:30,000 - mmdet - INFO - Epoch [1][50/100]	lr: 1.000e-02, eta: 0:10:00, time: 0.600, data_time: 0.060, memory: 900, loss_cls: 0.9000, loss: 1.5000
      2022-03-01 10:00:50,000 - mmdet - INFO - Epoch [1][100/100]	lr: 1.000e-02, eta: 0:09:00, time: 0.400, data_time: 0.040, memory: 900, aux.loss: 0.1000, loss: 1.2000
      2022-03-01 10:00:59,000 - mmdet - INFO - Epoch(val) [1][20]	bbox_mAP: 0.1000, time: 0.100, loss: 1.0000
    expect:
      readings: {count: 2, mean: 0.5, unit: s/step}
      steady: {value: 2, unit: steps/s}
      last_loss: 1.2
