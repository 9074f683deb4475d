# nanochat's base_train.py, mid_train.py and chat_sft.py. tok/sec is the batch of all cards over the time of the
# logged step.
steps:
  - contains: '| tok/sec: '
    pattern: '\b[Ss]tep {step}(?:/{total_steps})?(?: \([\d.]+%\))? \| (?=loss: )'
    speed: tok/sec
    field: 'tok/sec: on step lines'
    unit: tokens/s
    scope: global
    reading: sampled
lines:
  - contains: 'Tokens / micro-batch / rank: '
    means: [signature, launch]
  - contains: ' => gradient accumulation steps'
    pattern: 'Total batch size {step_tokens} =>'
  - contains: 'Distributed world size: '
    pattern: 'Distributed world size: {cards}'
samples:
  - log: |
      step 00001/00100 (1.00%) | loss: 9.000000 | lrm: 1.00 | dt: 400.00ms | tok/sec: 1,000,000 | mfu: 40.00 | total time: 0.00m
      step 00002/00100 (2.00%) | loss: 8.500000 | lrm: 1.00 | dt: 1600.00ms | tok/sec: 250,000 | mfu: 10.00 | total time: 0.00m
    expect:
      readings: {count: 2, mean: 625000, unit: tokens/s, scope: global}
      steady: {value: 400000}
      last_loss: 8.5
