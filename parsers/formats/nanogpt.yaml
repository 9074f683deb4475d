# nanoGPT's train.py. time is that of the logged iteration alone, with the evaluation before it if there was one.
steps:
  - contains: [', time ', ', time: ']
    pattern: '\biter {step}(?:/{total_steps})?: loss {loss}[^|]{0,80}?, time:? {speed} ?ms'
    fields: '\bmfu (?!-){mfu_percent}%'
    field: 'time on iter n: lines'
    unit: ms/step
    scope: global
    reading: sampled
lines:
  - contains: ': train loss '
    pattern: '\bstep \d+: train loss \S+[^:]{0,20}? val loss {val_loss}'
    means: [signature, pause]
  - contains: 'tokens per iteration will be: '
    pattern: 'tokens per iteration will be: {step_tokens}'
    means: [signature, launch]
samples:
  - log: |
      tokens per iteration will be: 16,384
      iter 10: loss 4.0000, time 100.00ms, mfu 20.00%
      step 20: train loss 3.6000, val loss 3.7000
      iter 20: loss 3.5000, time 2100.00ms, mfu 19.00%
    warns: only some steps are timed
    expect:
      readings: {count: 2, mean: 1100, unit: ms/step}
      steady: {value: 163840, unit: tokens/s}  # without the evaluation
      last_loss: 3.5
      metrics: {val_loss: 3.7}
  - log: |
      iter 1: loss 4.0000, lr: 0.0010, time 100.00ms
      iter 2: loss 3.0000, time: 300.00ms
    expect:
      readings: {count: 2, mean: 200}
      steady: {value: 5}
      last_loss: 3
