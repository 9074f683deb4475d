# For logs of no known format. The general reader takes every line with named numbers (docs/log-formats.md).
guess: true
vocabulary: speeds
samples:
  - log: |
      Downloading: 100%|██████████| 50/50 [00:01<00:00, 50.00it/s]
      step 1 | loss 2.50 | 100.0 samples/s
      step 2 | loss 2.00 | 400.0 samples/s
      eval | loss 1.90 | 900.0 samples/s
    warns: guess
    expect:
      readings: {count: 2, mean: 250, unit: samples/s}
      steady: {value: 160, scope: per_card}
      last_loss: 2
  - log: |
      launcher ips: 127.0.0.1
      my trainer, val_loss: 9.0, loss: 0.50, ips: 30.0
      my trainer, val_loss: 9.0, loss: 0.25, ips: 60.0
    warns: guess
    expect:
      readings: {count: 2, unit: samples/s}
      steady: {value: 40}
      last_loss: 0.25
  - log: |
      Epoch 1:  50%|█████     | 1/2 [00:00<00:00,  2.00it/s, loss=0.9]
      Epoch 1: 100%|██████████| 2/2 [00:01<00:00,  2.00it/s, loss=0.8]
      100%|██████████| 7/7 [00:07<00:00,  1.00it/s]
    warns: guess
    expect:
      readings: {count: 2, unit: steps/s}
      steady: {value: 2}
      last_loss: 0.8
  - log: |  # not Lightning's, whose rates are running means
      Epoch 0:  50%|█████     | 1/2 [00:00<00:00,  2.00it/s, loss=0.9]
      Epoch 0: 100%|██████████| 2/2 [00:00<00:00,  6.00it/s, loss=0.8]
      Validating: 100%|██████████| 2/2 [00:00<00:00, 50.00it/s]
    warns: guess
    expect:
      steady: {value: 3}
  - log: |
      step 1,001 | 100.0 samples/s
      step 1,002 | 400.0 samples/s
    warns: guess
    expect:
      steady: {value: 160}
      last_step: 1002
