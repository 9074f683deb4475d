# PaddleNLP's benchmark scripts (BERT, Transformer, GPT, ERNIE). ips is one card's sequences or words over the time
# of the steps since the line before. It is for all cards where it directly follows speed:, as in ERNIE's and the
# earlier GPT's run_pretrain.py, or has ips_per_card beside it. GPT's ips after an ips_total is one card's.
steps:
  - contains: ['step/s, ips: ', 'steps/s, ips: ', 'ips_per_card: ']
    unless: 'batch speed: '  # an early Transformer, whose ips is one process's
    pattern: &step '\b(?:to[tb]al step:|global step:?|step_idx:|global_step:) ?{step}(?: ?/ ?{total_steps})?, (?=epoch|batch|loss|avg)'
    speed: ips
    field: 'ips: of all cards on step lines'
    unit: samples/s
    scope: global
    reading: window
  - contains: 'ips: '
    pattern: *step
    speed: ips
    field: 'ips: on step lines'
    unit: samples/s
    scope: per_card
    reading: window
  - contains: ['step/s']
    pattern: *step
    speed: [speed, avg_speed]
    field: 'speed: on step lines'
    unit: steps/s
    scope: global
    reading: window
lines:
  - contains: ['/.paddlenlp/', '/paddlenlp/']
    means: signature
samples:
  - log: |
      total step: 10, epoch: 0, batch: 9, loss: 11.000000, avg_reader_cost: 0.00000 sec, avg_batch_cost: 0.32000 sec, avg_samples: 32.00000, ips: 100.00000 sequences/sec
      total step: 20, epoch: 0, batch: 19, loss: 10.500000, avg_reader_cost: 0.00000 sec, avg_batch_cost: 0.08000 sec, avg_samples: 32.00000, ips: 400.00000 sequences/sec
    expect:
      readings: {count: 2, mean: 250, unit: samples/s, scope: per_card}
      steady: {value: 160}
      last_loss: 10.5
  - log: |
      [2023-03-01 10:00:00,000] [    INFO] - step_idx: 100, epoch: 0, batch: 100, avg loss: 9.000000, normalized loss: 7.600000, ppl: 8000.0, avg_speed: 10.00 step/s, batch_cost: 0.10000 sec, reader_cost: 0.00100 sec, tokens: 400000, ips: 40000.00000 words/sec
    expect:
      readings: {count: 1, unit: tokens/s}
      steady: {value: 40000, unit: tokens/s}
      last_loss: 9
  - log: |
      global step 10, loss: 9.000000, lm_loss: 8.300000, speed: 2.00 steps/s, ips: 512.00 seqs/s, learning rate: 1.00000e-05
    flags: [--device_num, N1C8]
    expect:
      readings: {count: 1, unit: samples/s, scope: global}
      steady: {value: 512}
      last_loss: 9
  - log: |
      global step 10, epoch: 0, batch: 9, loss: 9.000000000, speed: 2.00 step/s, ips: 65536 tokens/s, learning rate: 1.00000e-05
    flags: [--device_num, N1C8]
    expect:
      readings: {count: 1, unit: tokens/s, scope: global}
      steady: {value: 65536}
  - log: |
      global step 10, epoch: 0, batch: 9, loss: 9.000000000, speed: 2.00 step/s, ips_total: 65536 tokens/s, ips: 8192 tokens/s
    flags: [--device_num, N1C8]
    expect:
      readings: {count: 1, unit: tokens/s, scope: per_card}
      steady: {value: 65536}
