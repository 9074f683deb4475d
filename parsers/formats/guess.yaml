# For logs of no known format: a speed in plain words, with whatever stands beside it. Each reading is taken to be
# one card's, and of the logged step alone: were it a mean since the line before, time stamps would only agree with it.
guess: true
steps:
  - contains: [ips, IPS]
    pattern: '(?<![\w.-])(?:avg_|train[._/])?(?:ips|IPS)["'']? ?[:=] *{speed} ?(?<unit>[a-z]+/s(?:ec)?\b)?'
    fields: &beside
      - '(?i)(?<![\w./-]|val |valid |eval |test |validation )(?:train(?:ing)?[_ /.]|avg[_ ]|total[_ ])?loss["'']? ?[:= ] *\[?{loss}'
      - '(?i)(?:(?<![a-z])(?:step|iter|iteration|batch_idx?|batch(?=:? \[?\d+ ?/))s?["'']?(?: ?[:=#]| |(?=\[)) *\[? *(?<step>\d{1,3}(?:,\d{3})++(?![.\d])|\d++)(?![.\d]| ?m?s\b)(?: ?/ ?{total_steps})?|\] ?\[ *{step}/ *{total_steps}\])'
      - &epoch '(?i)\bepoch["'']? ?[:= ]? *\[? *{epoch}(?![.\d])(?: ?/ ?{total_epochs})?'
      - '\b(?:avg_)?batch_cost[:=] *{step_time}(?! ?ms)'
      - '\b(?:avg_)?(?:reader|data)_cost[:=] *{data_time}(?! ?ms)'
      - &accuracy '(?i)(?<![\w./-]|val |valid |eval |test )(?:train[_ /])?acc(?:uracy)?["'']? ?[:= ] *{accuracy}'
    unless: '(?i)\[(?:eval|val|test)\w*\]|(?:^|: )\W*(?:eval|evaluation|val|valid|validation|test) ?(?:[:|]|ips|epoch)|\b(?:eval|val|valid|test) (?:step|iter)\b|END epoch'
    field: 'ips:'
    unit: samples/s
    reading: sampled
  - contains: [/s, /S]
    pattern:
      - '(?i)(?<![\w.,:/-])(?<![a-z] \d )(?<![=:] \d){speed} ?(?<unit>(?:samples?|images?|imgs?|examples?|instances?|seqs?|sequences?|sentences?|frames?|tokens?|toks?|words?) ?/ ?s(?:ec|econd)?\b)(?! ?[:=] *\d)'
      - '(?i)(?<=[:=]){speed} ?(?<unit>(?:samples?|images?|imgs?|examples?|tokens?|toks?)/s(?:ec|econd)?\b)(?! ?[:=] *\d)'
      - '(?i)(?<![a-z])(?<unit>(?:samples?|images?|imgs?|examples?|instances?|seqs?|sequences?|sentences?|frames?|tokens?|toks?|words?) ?/ ?s(?:ec|econd)?\b)\)?["'']? ?[:= ] *{speed}'
    fields: *beside
    unless: &not_training >-
      (?ix) ^ [^|]{0,80}? (?<![a-z/_.-]) (?: eval|evaluat(?:e|ing|ion)|val|valid|validat(?:ing|ion)|test|testing|predict\w*|infer\w*
      |download\w*|loading|fetching|resolving|generating|extracting|tokeniz\w+|map|filter|scanning|summary|end\ epoch|total(?=\ (?:images|samples|tokens|throughput|speed)) )
      (?![a-z/_.-]|\ (?:loss|acc)) (?<!loss) (?! [:=]\ ?\d+\.\d )
    field: 'a rate of samples or tokens'
    reading: sampled
  - contains: [it/s, s/it, batch/s, s/batch, step/s, s/step]
    pattern: '\| *{step}/{total_steps} \[{elapsed}<[\d:?]+, *{speed}(?<unit>(?:it|batch|step)/s|s/(?:it|batch|step))'
    fields:
      - '(?i)(?<![\w./-]|val |eval |test )(?:train[_ /])?loss["'']? ?[:= ] *{loss}'
      - *epoch
      - *accuracy
    unless: *not_training
    field: 'the rate of a progress bar'
    scope: global
    reading: smoothed
    bar: true
    per_epoch: true
  - contains: [/s, s/]
    pattern:
      - '(?i)(?<![\w.,/-]){speed} ?(?<unit>(?:it|iters?|iterations?|steps?|batch|batches)/s(?:ec)?\b|(?:[mu]?s|sec)/(?:it|iter|step|batch)\b)(?! ?[:=] *\d)'
      - '(?i)(?<![a-z])(?<unit>(?:it|iters?|steps?|batches)/s(?:ec)?\b|(?:[mu]?s|sec)/(?:it|iter|step|batch)\b)["'']? ?[:= ] *{speed}'
    fields: *beside
    unless: [*not_training, '\d \[[\d:]+<']
    field: 'a rate or time of steps'
    scope: global
    reading: sampled
  - contains: [hroughput, _per_s]
    pattern: '(?i)(?<![a-z]|train_|eval_|test_|predict_)(?:throughput|(?:samples|images|imgs)_per_s(?:ec|econd)?)["'']? ?[:=] *{speed}(?! ?[kMG]?i?B)'
    fields: *beside
    unless: *not_training
    field: 'throughput:'
    unit: samples/s
    reading: sampled
lines:
  - contains: [loss, Loss]
    pattern: '(?i)(?<![\w./-]|val |valid |eval |test |validation )(?:train(?:ing)?[_ /.])?loss["'']? ?[:=] *{loss}'
    unless: *not_training
  - contains: [Epoch, epoch]
    pattern: '(?i)^\W*(?:start(?:ing)? )?epoch:? *{epoch}(?: ?/ ?{total_epochs})?\W*$'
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
