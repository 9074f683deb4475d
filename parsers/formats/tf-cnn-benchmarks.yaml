# TensorFlow's tf_cnn_benchmarks (benchmark_cnn.py). images/sec is the batch of all the process's cards over the
# mean time of every step so far.
steps:
  - contains: 'images/sec: '
    pattern: '(?<![\d.]){step}\s+images/sec: {speed} \+/- '
    fields: '\(jitter = [^)]*\)\s+{loss}'
    field: 'images/sec on numbered step lines'
    unit: samples/s
    scope: global
    reading: running_mean
lines:
  - contains: Running warm up
    means: [signature, launch]
  - contains: 'Batch size: '
    pattern: '\bBatch size: +{global_batch} global'
  - contains: 'Variables: '
    pattern: '\bVariables: +horovod'
    sets: {warning: 'with Horovod each process prints the speed of its own card, so steady is not the total; multiply it by the number of processes'}
samples:
  - log: |
      Running warm up
      Step	Img/sec	total_loss
      1	images/sec: 200.0 +/- 0.0 (jitter = 0.0)	7.900
      10	images/sec: 250.0 +/- 0.4 (jitter = 1.4)	7.800
      20	images/sec: 240.0 +/- 0.4 (jitter = 1.4)	7.700 1600000000
      total images/sec: 239.50
    expect:
      readings: {count: 3, mean: 230, unit: samples/s, scope: global}
      steady: {value: 240, source: running_mean}
      last_loss: 7.7
