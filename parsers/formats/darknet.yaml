# Darknet's detector and classifier. The seconds are those of one batch on all cards, without loading it. The step
# number counts each card's batch (sync_nets), so images ÷ step is the batch of all cards for the detector, which prints
# step × that batch, but one card's for the classifier (examples/classifier.c), which prints the images seen.
# The classifier's count is therefore not used, and --base_batch_size turns its times into samples/s.
steps:
  - contains: ' seconds, '
    pattern: '(?<![\d.])(?<!\d, ){step}: {loss}(?:\(ind\))?, \S+ avg(?: loss)?, \S+ rate, {speed} seconds, {samples_done} images'
    field: 'seconds on n: loss, avg loss lines'
    unit: s/step
    scope: global
    reading: step
  - contains: ' seconds, '
    pattern: '(?<![\d.]){step}, [\d.]+: {loss}(?:\(ind\))?, \S+ avg(?: loss)?, \S+ rate, {speed} seconds, \d+ images'
    field: 'seconds on n, epoch: loss, avg loss lines'
    unit: s/step
    scope: global
    reading: step
  # Hank.ai's fork. Its train= is given in minutes from 2 minutes on, too coarse to read.
  - contains: ', avg loss='
    pattern: '(?<![\d.]){step}: loss= *{loss}, avg loss='
    fields: '(?:, |train=) *{speed} (?<unit>(?:milli|micro)?seconds?), {samples_done} images'
    field: 'the training time on n: loss=, avg loss= lines'
    unit: s/step
    scope: global
    reading: step
lines:
  - contains: 'Learning Rate: '
    pattern: 'Learning Rate: \S+, Momentum: \S+, Decay: '
    means: [signature, launch]
  - contains: 'mean_average_precision (mAP@'
    pattern: 'mean_average_precision \(mAP@[\d.]+\) = {map}'
samples:
  - log: |
      Loaded: 0.000100 seconds
       1: 900.000000, 900.000000 avg loss, 0.000010 rate, 3.000000 seconds, 64 images, -1.000000 hours left
      2: 800.000000, 890.000000 avg, 0.000010 rate, 1.000000 seconds, 128 images
    expect:
      readings: {count: 2, mean: 2, unit: s/step}
      steady: {value: 32, unit: samples/s}
      last_loss: 800
  - log: |  # as Windows prints nan
      1: 700.000000, 700.000000 avg loss, 0.000000 rate, 2.000000 seconds, 64 images
      2: -nan(ind), -nan(ind) avg loss, 0.000000 rate, 2.000000 seconds, 128 images
    expect:
      readings: {count: 2}
      steady: {value: 32}
      failure: {cause: nan}
      last_loss: null
  - log: |  # the classifier on four cards
      1, 0.001: 7.000000, 7.000000 avg, 0.100000 rate, 2.000000 seconds, 64 images
      2, 0.002: 6.900000, 6.990000 avg, 0.100000 rate, 2.000000 seconds, 128 images
      3, 0.003: 6.800000, 6.971000 avg, 0.100000 rate, 2.000000 seconds, 192 images
      16, 0.016: 6.700000, 6.943900 avg, 0.100000 rate, 2.000000 seconds, 1024 images
    flags: [--device_num, N1C4, --base_batch_size, '64']
    expect:
      readings: {count: 4, mean: 2, unit: s/step}
      steady: {value: 128, unit: samples/s, scope: global}
      last_loss: 6.7
  - log: |
      1: loss=9.000, avg loss=9.000, rate=0.00001000, 500.000 milliseconds, 64 images, time remaining=7 seconds
      2: loss=8.000, avg loss=8.900, last=none, best=none, mAP=1000, rate=0.00001000, load 64=90.0 milliseconds, train=1.50 seconds, 128 images, time remaining=2.0 hours
    expect:
      readings: {count: 2, first: 0.5, last: 1.5, unit: s/step}
      steady: {value: 64, unit: samples/s}
      last_loss: 8
