# llm.c. Its log file (llmc/logger.h) has the loss and no speed. On the console, tok/s is for all cards: that of one
# step in train_gpt2_fp32.cu, and a moving average of the steps' rates in train_gpt2.cu.
steps:
  - contains: ' tok/s)'
    pattern: '\bstep +{step}/{total_steps}: train loss {loss} \([\d.]+ ms, {speed} tok/s'
    field: 'tok/s on train loss lines'
    unit: tokens/s
    scope: global
    reading: step
  - contains: ' tok/s'
    pattern: '\bstep +{step}/{total_steps}(?: \| loss|: train loss) {loss}'
    fields: ['(?:MFU \||ms,) {speed} tok/s', ' (?!-){mfu_percent}% \w+ MFU']
    field: 'tok/s on step lines'
    unit: tokens/s
    scope: global
    reading: smoothed
lines:
  - contains: ' trl:'
    pattern: '\bs:\d+ trl:{loss}'
    means: signature
  - contains: ' tel:'
    pattern: '\bs:\d+ tel:{val_loss}'
    means: signature
samples:
  - log: |
      s:9 trl:3.5000 lr:0.000600 norm:0.30
      s:10 tel:3.6000
    expect:
      readings: {count: 0}
      steady: null
      failure: {cause: no_readings}
      last_loss: 3.5
      metrics: {val_loss: 3.6}
  - log: |
      step    1/74 | loss 4.400000 (+nanz)| norm 9.0000 (+nanz)| lr 3.00e-04 | 100.00 ms | 20.0% bf16 MFU | 40000 tok/s
      step    2/74 | loss 4.300000 (+nanz)| norm 8.0000 (+nanz)| lr 3.00e-04 | 100.00 ms | 20.0% bf16 MFU | 40000 tok/s
    warns: may understate stalls
    expect:
      readings: {count: 2, unit: tokens/s}
      steady: {value: 40000}
      last_loss: 4.3
  - log: |
      step    1/74: train loss 4.400000 (400.000000 ms, 10000 tok/s)
      step    2/74: train loss 4.300000 (100.000000 ms, 40000 tok/s)
    expect:
      readings: {count: 2, unit: tokens/s, kind: step}
      steady: {value: 16000}
      last_loss: 4.3
