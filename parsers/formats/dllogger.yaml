# NVIDIA's DeepLearningExamples through DLLogger, as text or JSON. Every speed is for all cards. In ResNet-50,
# Paddle's train.ips (program.py) and TensorFlow's total_ips (its benchmark hook) time the logged step alone. PyTorch's
# train.total_ips (image_classification/logger.py) averages the rates of the steps since the line before, which hides
# stalls as a sample does. BERT's throughput_train is the work since the line before over its time.
steps:
  - contains: ['ips : ', 'ips": ']
    pattern:
      - '- (?:Training )?Epoch: {epoch} (?:Training )?Iteration: {step}'
      - '(?:- \(|"step": \[){epoch}, {step}[)\]]'
    speed: [train.total_ips, total_ips, train.ips]
    field: 'train.total_ips, train.ips or total_ips on step lines'
    unit: samples/s
    scope: global
    reading: sampled
  - contains: 'throughput_train : '
    pattern: '- Iteration: {step} '
    speed: throughput_train
    field: 'throughput_train on step lines'
    unit: samples/s
    scope: global
    reading: window
lines:
  - contains: ['DLL 2', 'DLLL {']
    pattern: '\bDLL(?: \d{4}-\d\d-\d\d |L \{)'
    means: signature
  - contains: ' - PARAMETER '
    fields: ' world_size : {cards}'
samples:
  - log: |
      DLL 2023-03-01 10:00:00.000000 - Epoch: 0 Iteration: 10  train.loss : 7.00000 None train.compute_ips : 900.00 images/s train.total_ips : 600.00 images/s
      DLL 2023-03-01 10:00:10.000000 - Epoch: 0 Iteration: 20  train.loss : 6.50000 None train.compute_ips : 900.00 images/s train.total_ips : 300.00 images/s
      DLL 2023-03-01 10:00:11.000000 - Epoch: 0 Validation Iteration: 1  val.loss : 6.00000 None val.total_ips : 2000.00 images/s
      DLL 2023-03-01 10:00:12.000000 - Epoch: 0  train.loss : 6.75000 None train.total_ips : 450.00 images/s
    warns: misses any stalls
    expect:
      readings: {count: 2, mean: 450, unit: samples/s, scope: global, kind: sampled}
      steady: {value: 400}
      last_loss: 6.5
  - log: |
      DLL 2023-03-01 10:00:00.000000 - Iteration: 1  throughput_train : 100.000 seq/s mlm_loss : 10.0000  total_loss : 11.0000
      DLL 2023-03-01 10:00:01.000000 - Iteration: 2  throughput_train : 400.000 seq/s mlm_loss : 9.0000  total_loss : 10.0000
      DLL 2023-03-01 10:00:02.000000 -  throughput_train : 160.000 seq/s
    expect:
      readings: {count: 2, mean: 250}
      steady: {value: 160, scope: global}
      last_loss: 10
