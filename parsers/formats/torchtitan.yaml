# torchtitan (components/metrics.py). tps is per card, over the steps since the line before. Pipeline stages that do
# not know the loss print a negative one.
steps:
  - contains: ['tps: ', 'wps: ']
    pattern: '(?<!validate |final )\bstep: +{step} +(?:\| )?(?=loss: )'
    fields: ['\b[tw]ps: +{speed}', '(?<![\w.])loss: ++(?!-\d){loss}', '\bmfu: {mfu_percent}%', '\btflops: {tflops}']
    field: 'tps: on step: lines'
    unit: tokens/s
    scope: per_card
    reading: window
lines:
  - contains: '[titan] '
    means: signature
  - contains: 'Training starts at step '
    means: launch
  # The cards are the product of the mesh's sides. Those for experts (ep) divide the same cards again.
  - contains: '-D device mesh with '
    pattern: 'device mesh with \[[^]]*\], \[{card_factor}(?:, {card_factor})?(?:, {card_factor})?(?:, {card_factor})?(?:, {card_factor})?\]'
  - contains: 'device mesh with parallelism'
    pattern: 'pp={card_factor}, dp_replicate={card_factor}, dp_shard={card_factor}, cp={card_factor}, tp={card_factor}'
samples:
  - log: |
      [rank0]:2025-03-01 10:00:00,000 - INFO - step: 10  loss: -1.0000  memory: 9.00GiB(20.00%)  tps: 6,000  mfu: 15.00%
      [rank1]:2025-03-01 10:00:00,000 - INFO - step: 10  loss:  7.0000  memory: 9.00GiB(20.00%)  tps: 6,000  mfu: 15.00%
      [rank1]:2025-03-01 10:00:10,000 - INFO - step: 20  loss:  6.5000  memory: 9.00GiB(20.00%)  tps: 3,000  mfu: 7.50%
      [rank0]:2025-03-01 10:00:10,000 - INFO - step: 20  loss: -1.0000  memory: 9.00GiB(20.00%)  tps: 3,000  mfu: 7.50%
      [rank1]:2025-03-01 10:00:12,000 - INFO - validate step: 20  loss:  6.9000  memory: 9.00GiB(20.00%)  tps: 9,000
    flags: [--device_num, N1C2]
    expect:
      readings: {count: 4, mean: 4500, unit: tokens/s, scope: per_card}
      steady: {value: 8000, unit: tokens/s, count: 2}
      last_loss: 6.5
  - log: |
      step: 10 | loss: 9.0000 | tps: 1,500 | mfu: 3.00%
      final step: 10  loss: 9.5000  tps: 1,400
    expect:
      readings: {count: 1}
      steady: {value: 1500}
      last_loss: 9
  - log: |
      [titan] 2026-03-01 10:00:00,000 - root - INFO - Building device mesh with parallelism: pp=1, dp_replicate=2, dp_shard=4, cp=1, tp=2, ep=4
      [titan] 2026-03-01 10:00:10,000 - root - INFO - step: 10  loss:  7.90000  tps: 6,000  tflops: 350.00  mfu: 35.00%
    expect:
      steady: {value: 96000, scope: global, cards: 16}
      metrics: {tflops: 350, mfu_percent: 35}
