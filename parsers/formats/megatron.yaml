# Megatron-LM and Megatron-DeepSpeed (training_log in megatron/training.py). Both figures are for the whole job, over
# the iterations since the line before.
steps:
  - contains: 'samples per second: '
    pattern: &step '\biteration +{step}/ *{total_steps} \|'
    speed: samples per second
    fields: 'global batch size: +{work}'
    field: 'samples per second on iteration lines'
    unit: samples/s
    scope: global
    reading: window
  - contains: elapsed time per iteration
    pattern: *step
    speed: [elapsed time per iteration (ms), elapsed time per iteration (s)]
    fields: ['per iteration \((?<unit>m?s)\)', 'global batch size: +{global_batch}']
    field: 'elapsed time per iteration'
    unit: ms/step
    scope: global
    reading: window
lines:
  - contains: 'using world size: '
    pattern: 'using world size: {cards}'
    means: [signature, launch]
  - contains: 'validation loss at '
    fields: 'lm[ _]loss value: {val_loss}'
samples:
  - log: |
      using world size: 16, data-parallel-size: 2, tensor-model-parallel size: 8, pipeline-model-parallel size: 1
       iteration       10/     100 | consumed samples: 5120 | elapsed time per iteration (ms): 3000.0 | global batch size:   512 | loss scale: 65536.0 | number of nan iterations:   0 |
       iteration       20/     100 | consumed samples: 10240 | elapsed time per iteration (ms): 1000.0 | global batch size:   512 | lm loss: 9.500000E+00 | number of nan iterations:   0 |
    expect:
      readings: {count: 2, mean: 2000, unit: ms/step}
      steady: {value: 256, unit: samples/s, cards: 16}
      last_loss: 9.5
  - log: |
      node0: [2024-03-01 10:00:00,000] [INFO] [timer.py:260:stop] epoch=0/micro_step=3/global_step=3, RunningAvgSamplesPerSec=900.0, CurrSamplesPerSec=900.0
      node1:  iteration        3/     100 | elapsed time per iteration (s): 8.00 | global batch size:   512 | lm loss: 9.000000E+00 | samples per second: 64.000 |
    expect:
      readings: {count: 1, last: 64, unit: samples/s}
      steady: {value: 64, scope: global}
