# PyTorch Lightning's TQDMProgressBar. It turns tqdm's smoothing off, so the rate is the mean of the epoch so far.
# Other scripts name their bars "Epoch n" too, and smooth them; hence the signature.
# The rate of its RichProgressBar is that of the epoch's last 30 s; in a pipe it draws only its last line.
needs_signature: true
steps:
  - contains: [it/s, s/it]
    pattern: '\bEpoch {epoch}(?:/\d+)?: [^\[\]]{0,800}?(?<![\d/]){step}(?:/{total_steps}|/\?|it) \[{elapsed}(?:<[\d:?]+)?, *{speed}(?<unit>it/s|s/it)'
    fields: [', loss={loss}', ', (?:reduced_)?train(?:ing)?[_/]loss(?:_step)?={loss}', ', (?!loss=|v_num=)(?<key>[\w/]+)={value}(?=[,\]])']
    field: 'the rate of the Epoch n: bar'
    scope: global
    reading: running_mean
    mean_from: 1
    per_epoch: true
  - contains: it/s
    pattern: '\bEpoch {epoch}(?:/\S+)? +(?:[^\s\d]+ +)*{step}/(?:{total_steps}|--) +{elapsed} • +(?:[\d:-]+ +)?{speed}it/s'
    fields: [' (?:(?:reduced_)?train(?:ing)?[_/])?loss(?:_step)?: {loss}', ' (?!loss:|v_num:)(?<key>[\w/]+): {value}']
    field: 'the rate of the Rich bar'
    means: signature
    unit: steps/s
    scope: global
    reading: smoothed
    per_epoch: true
lines:
  - contains: loss
    pattern: '^ {30,}(?:[\d:-]+ +)?(?:train(?:ing)?[_/])?loss(?:_step)?: {loss} *$'
  - contains: [', v_num=', 'Sanity Checking', 'Validation sanity check', 'Validation DataLoader ', 'TPU available: ',
               ' - CUDA_VISIBLE_DEVICES: [', 'Training: |', 'lightning/trainer/', 'lightning/pytorch/trainer/']
    means: signature
  - contains: 'Starting with '
    pattern: 'processes registered\. Starting with {cards} processes'
samples:
  - log: |
      Sanity Checking DataLoader 0: 100%|██████████| 2/2 [00:00<00:00, 30.00it/s]
      Epoch 0:   0%|          | 0/20 [00:00<?, ?it/s]
      Epoch 0:  50%|█████     | 10/20 [00:05<00:05,  2.00it/s, v_num=1, train_loss=0.900]
      Epoch 0: 100%|██████████| 20/20 [00:08<00:00,  2.50it/s, v_num=1, train_loss=0.700]
      Validation DataLoader 0: 100%|██████████| 4/4 [00:02<00:00,  2.00it/s]
      Epoch 0: 100%|██████████| 20/20 [00:10<00:00,  2.00it/s, v_num=1, train_loss=0.700, val_loss=0.800]
      Epoch 1:  50%|█████     | 10/20 [00:02<00:02,  5.00it/s, v_num=1, train_loss=0.500, val_loss=0.800]
    expect:
      readings: {count: 4, first: 2, last: 5, unit: steps/s}
      steady: {value: 3, source: running_mean}
      last_loss: 0.5
      metrics: {val_loss: 0.8}
  - log: |
      Epoch 0/1  ━━━━━━━━╺━━━━━━━━ 20/40 0:00:02 • 0:00:02 10.00it/s v_num: 1.000 train_loss: 0.900
      Validation ━━━━━━━━━━━━━━━━━ 10/10 0:00:00 • 0:00:00 50.00it/s
      Epoch 1/1  ━━━━━━━━━━━━━━━━━ 40/40 0:00:04 • 0:00:00 10.00it/s v_num: 1.000 train_loss: 0.500 val_loss: 0.600
    warns: moving average
    expect:
      readings: {count: 2, unit: steps/s}
      steady: {value: 10}
      last_loss: 0.5
      metrics: {val_loss: 0.6}
  - log: |  # in a pipe, 80 columns wide
      Epoch 2/2  ━━━━━━━━━━━━━━━━━ 40/40 0:00:02 • 0:00:00 18.00it/s v_num: 0.000
                                                                     train_loss: 0.300
    warns: TTY_COMPATIBLE
    expect:
      steady: {value: 18}
      last_loss: 0.3
  - log: |  # there the time left may wrap as well
      Non-trainable params: 0
      Epoch 2/2  ━━━━━━━━━━━━━━━━ 200/200 0:00:09 •        21.73it/s v_num: 0.000
                                          0:00:00                    train_loss: 0.427
    warns: TTY_COMPATIBLE
    expect:
      steady: {value: 21.73}
      last_loss: 0.427
