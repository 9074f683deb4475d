# Hugging Face's Trainer (ProgressCallback): a tqdm bar of optimizer steps, whose rate is a moving average, and a dict
# with the loss. Evaluation draws a bar that looks the same, so the dicts tell which is the training's.
needs_signature: true
steps:
  - contains: [it/s, s/it]
    pattern: '\| *{step}/{total_steps} \[{elapsed}<[\d:?]+, *{speed}(?<unit>it/s|s/it)'
    unless: '\b(?!Train(?:ing)?:)[A-Z][a-z][^:|\]]{0,80}: +\d+%\||[a-z] [a-z]+: +\d+%\|'
    field: 'the rate of the training bar'
    scope: global
    reading: smoothed
    bar: true
lines:
  - contains: "{'loss': "
    pattern: '\{''loss'': ''?{loss}'
    means: [signature, training_bar]
  - contains: ", 'loss': "
    pattern: '\{(?=.*''learning_rate'': )(?=.*''epoch'': )[^{}]*, ''loss'': ''?{loss}'
    means: [signature, training_bar]
  - contains: '* Running training *'
    means: [signature, launch]
  - contains: ['transformers/trainer.py", line', 'transformers\trainer.py", line']
    means: signature
  - contains: 'Total optimization steps = '
    pattern: 'Total optimization steps = {total_steps}'
    means: training_bar
  - contains: Total train batch size
    pattern: 'Total train batch size [^=]*= {global_batch}'
  - contains: "{'train_runtime"
    fields: &results '''(?<key>(?:eval|train)_[\w/]+)'': ''?{value}'
    means: [signature, training_bar, closing]
  - contains: ["{'eval_", '* eval metrics *', '* predict metrics *']
    fields: *results
    means: [signature, evaluated]
samples:
  - log: |
      Map: 100%|██████████| 500/500 [00:09<00:00, 55.00it/s]
        0%|          | 0/40 [00:00<?, ?it/s]
        2%|▎         | 1/40 [00:02<01:18,  2.00s/it]
       50%|█████     | 20/40 [00:20<00:20,  1.25it/s]
      {'loss': 1.5, 'learning_rate': 1e-05, 'epoch': 0.5}
       50%|█████     | 20/40 [00:20<00:20,  1.25it/s]
       50%|█████     | 5/10 [00:05<00:05,  1.00it/s]
      100%|██████████| 10/10 [00:10<00:00,  1.00it/s]
      {'eval_loss': 1.4, 'epoch': 0.5}
       50%|█████     | 20/40 [00:30<00:20,  1.25it/s]
      100%|██████████| 40/40 [01:00<00:00,  1.00it/s]
      {'loss': '1.2', 'learning_rate': '0', 'epoch': '1'}
      {'train_runtime': 60.1, 'train_loss': 1.35, 'epoch': 1.0}
    expect:
      readings: {count: 5, first: 0.5, last: 1, mean: 1.05, unit: steps/s}
      steady: {value: 0.792079, source: elapsed_time}  # 40 steps in 50.5 s without the evaluation: a bar rounds down
      last_loss: 1.2
      metrics: {eval_loss: 1.4, train_loss: 1.35}
  - log: |
      50%|█████     | 1/2 [00:02<00:02,  2.00s/it]
      {'epoch': 0.5, 'learning_rate': 1e-05, 'loss': 1.5}
    expect:
      readings: {count: 1, unit: s/step}
      steady: {value: 0.5}
      last_loss: 1.5
  - log: |  # redirected, the dicts wait in a buffer until the next bar starts
      100%|██████████| 4/4 [00:08<00:00,  2.00s/it]
      {'loss': 1.5, 'learning_rate': 1e-05, 'epoch': 1.0}
      {'train_runtime': 8.1, 'train_loss': 1.5, 'epoch': 1.0}
      100%|██████████| 90/90 [00:09<00:00, 10.00it/s]
      {'eval_loss': 1.4, 'epoch': 1.0}
    expect:
      readings: {count: 1, unit: s/step}
      steady: {value: 0.5}
