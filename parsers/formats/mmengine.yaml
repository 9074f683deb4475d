# MMEngine's LogProcessor. time: is the mean of the last window_size steps (default 10), whatever the logging interval.
steps:
  - contains: '(train)'
    pattern:
      - '\bEpoch\(train\) +\[ *{epoch}\] *\[ *{step}/{total_steps}\]'
      - '\bIter\(train\) +\[ *{step}/{total_steps}\]'
    speed: time
    field: 'time: on Epoch(train) or Iter(train) lines'
    unit: s/step
    scope: global
    reading: sampled
    sample_steps: 10
lines:
  - contains: ' - mmengine - '
    means: signature
  - contains: ['(val)', '(test)']
    pattern: '\b(?:Epoch|Iter)\((?:val|test)\) '
    means: evaluated
  - contains: 'System environment:'
    means: launch
  - contains: 'GPU number: '
    pattern: '^\s+GPU number: {cards}'
samples:
  - log: |
      03/01 10:00:00 - mmengine - INFO - Epoch(train)  [1][  1/500]  lr: 1.0000e-02  eta: 0:09:00  time: 0.5000  data_time: 0.0050  loss: 2.0000
      03/01 10:01:00 - mmengine - INFO - Epoch(train)  [1][101/500]  lr: 1.0000e-02  eta: 0:08:00  time: 0.5000  data_time: 0.0050  loss: 1.5000  decode.loss: 0.3000
      03/01 10:01:10 - mmengine - INFO - Epoch(val)  [1][10/10]  eta: 0:00:00  time: 0.1000  data_time: 0.0010
    expect:
      readings: {count: 2, mean: 0.5, unit: s/step}
      steady: {value: 1.669421, source: time_stamps}  # 101 steps in 60.5 s
      last_loss: 1.5
