# Keras 1 to 3 (utils/progbar.py). The time of a step is the mean since the epoch's second step; in Keras 3 an epoch's
# last line includes validation, and with verbose=2 the first step too. evaluate() draws the same bar, but no
# "Epoch n/m" comes before it; predict()'s has no figures.
steps:
  - contains: s/step
    pattern: '(?<![\d/.]){step}/(?:{total_steps}|Unknown) (?:\[[=>.]+\] - |- |[^\s\d]{3,} )?{remaining}s? (?=.{0,40}?- [^\s:]+: )'
    fields: ['\b{speed}(?<unit>[mu]?s)/step', &loss '- loss: {loss}', &pairs '- (?!loss:|ETA:)(?<key>[\w/.@]+): {value}']
    field: 'time per step on progress-bar lines'
    unit: ms/step
    scope: global
    reading: running_mean
    mean_from: 2
    bar: true
    per_epoch: true
  - contains: ['s - ', 's/sample - ']
    pattern:
      - '(?<![\d/.])\d+/{total_steps} (?:\[[=>.]+\] )?- {speed}s (?:\d+[mu]?s/sample )?(?=- [^\s:]+: )'
      - '(?<![^ ])(?<!ETA: )(?:- )?{speed}s (?=- loss: )'
    fields: [*loss, *pairs]
    unless: 'ETA: '
    field: 'whole seconds on epoch lines'
    unit: s/epoch
    scope: global
    reading: step
    bar: true
lines:
  - contains: 'Epoch '
    pattern: '(?<![\w\[])Epoch {epoch}/{total_epochs} *$'
    means: training_bar
  - contains: ' - ETA: '
    pattern: '(?<![\d/.]){step}/{total_steps} \[[=>.]+\] - ETA: '
    fields: *loss
  # Before TensorFlow 2.1 the bar counts samples, and calls them steps.
  - contains: 'Train on '
    pattern: '\bTrain on {epoch_samples} samples'
    sets: {global_batch: 1}
  - contains: ['Non-trainable params: ', 'keras/src/', 'keras\src\', 'keras/engine/', 'keras\engine\']
    unless: '[Ww]arn|WARN| M +Non-| K +Non-|params: [\d.]+(?: [KMB])? {8}'
    means: signature
samples:
  - log: |
      Epoch 1/2
      1/3 ━━━━━━━━━━━━━━━━━━━━ 10s 5s/step - accuracy: 0.1000 - loss: 2.3000
      2/3 ━━━━━━━━━━━━━━━━━━━━ 0s 100ms/step - accuracy: 0.2000 - loss: 2.0000
      3/3 ━━━━━━━━━━━━━━━━━━━━ 0s 200ms/step - accuracy: 0.3000 - loss: 1.9000
      3/3 ━━━━━━━━━━━━━━━━━━━━ 7s 900ms/step - accuracy: 0.3000 - loss: 1.9000 - val_loss: 1.8000
      Epoch 2/2
      3/3 ━━━━━━━━━━━━━━━━━━━━ 1s 300ms/step - accuracy: 0.5000 - loss: 1.5000 - val_loss: 1.6000
      9/9 ━━━━━━━━━━━━━━━━━━━━ 0s 700us/step - accuracy: 0.4000 - loss: 1.7000
      1/1 ━━━━━━━━━━━━━━━━━━━━ 0s 20ms/step
    expect:
      readings: {count: 5, first: 5000, last: 300, mean: 1300, unit: ms/step}
      steady: {value: 4, unit: steps/s, source: running_mean}
      last_loss: 1.5
      metrics: {accuracy: 0.5, val_loss: 1.6}
  - log: |
      Train on 6000 samples, validate on 1000 samples
      Epoch 1/2
       - 20s - loss: 0.9000 - acc: 0.6000
      Epoch 2/2
       - 10s - loss: 0.7000 - acc: 0.7000
    expect:
      readings: {count: 2, mean: 15, unit: s/epoch}
      steady: {value: 400, unit: samples/s}
      last_loss: 0.7
  - log: |
      Epoch 1/2
      500/500 - 5s - loss: 0.9000 - 5s/epoch - 10ms/step
      Epoch 2/2
      120/500 [======>.......................] - ETA: 3s - loss: 0.8000
    expect:
      readings: {count: 1, last: 10, unit: ms/step}
      steady: {value: 100}
      last_loss: 0.8
  - log: |  # evaluate() on the training data draws a bar of the same length
      Epoch 1/1
      1/3 ━━━━━━━━━━━━━━━━━━━━ 0s 100ms/step - loss: 2.3000
      3/3 ━━━━━━━━━━━━━━━━━━━━ 0s 100ms/step - loss: 1.9000
      1/3 ━━━━━━━━━━━━━━━━━━━━ 0s 20ms/step - loss: 1.5000
      3/3 ━━━━━━━━━━━━━━━━━━━━ 0s 20ms/step - loss: 1.4000
    expect:
      readings: {count: 2}
      steady: {value: 10}
      last_loss: 1.9
  - log: |
      Epoch 1/1
      3/3 [==============================] - 0s 100ms/step - loss: 1.9000
      1/3 [=========>....................] - ETA: 0s - loss: 1.5000
      3/3 [==============================] - 0s 20ms/step - loss: 1.4000
    expect:
      readings: {count: 1}
      steady: {value: 10}
      last_loss: 1.9
  - log: |  # a quick evaluate() prints its last line alone
      Epoch 2/2
      3/3 - 0s - 100ms/step - loss: 1.9000
      3/3 - 0s - 20ms/step - loss: 1.4000
    expect:
      readings: {count: 1}
      steady: {value: 10}
      last_loss: 1.9
  - log: |  # fit() for one epoch prints no Epoch line, and neither does evaluate()
      3/3 - 0s - 20ms/step - loss: 1.4000
    warns: an evaluation's looks the same
    expect:
      steady: {value: 50}
  - log: |  # whole seconds a step say less than the time of the epoch
      Epoch 1/1
      100/100 ━━━━━━━━━━━━━━━━━━━━ 140s 1s/step - loss: 0.5000
    expect:
      readings: {last: 1000}
      steady: {value: 0.7142857}
