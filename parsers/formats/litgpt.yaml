# LitGPT (pretrain.py, finetune/), and Lit-GPT and TinyLlama before it. An iteration is one micro-batch of each card,
# and iter time is that of the logged one alone, without loading its data.
steps:
  - contains: ' iter time: '
    pattern:
      - '\bEpoch {epoch} \| iter {step} step \d+ \| loss train: {loss},'
      - '\biter {step} step \d+: loss {loss},'
    fields: ' iter time: +{speed} ?ms'
    field: 'iter time: on iter n step m lines'
    unit: ms/step
    scope: global
    reading: sampled
lines:
  - contains: ', val time: '
    pattern: '\b(?:iter|step) \d+: val loss {val_loss}, val time: '
samples:
  - log: |
      Epoch 1 | iter 1 step 0 | loss train: 2.300, val: n/a | iter time: 100.00 ms
      Epoch 2 | iter 2 step 1 | loss train: 2.100, val: n/a | iter time: 300.00 ms (step) remaining time: 0:10:00
      iter 2: val loss 2.2000, val time: 900.00 ms
    expect:
      readings: {count: 2, mean: 200, unit: ms/step}
      steady: {value: 5}
      last_loss: 2.1
      metrics: {val_loss: 2.2}
  - log: |
      iter 10 step 1: loss 2.3000, iter time: 250.00ms (optimizer.step)
      iter 20 step 2: loss 2.1000, iter time: 250.00ms (optimizer.step)
    warns: only some steps are timed
    expect:
      steady: {value: 4}
