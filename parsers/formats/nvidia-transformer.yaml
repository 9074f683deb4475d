# The Transformer of NVIDIA's DeepLearningExamples (fairseq/log_helper.py). tokens/s counts the tokens of all cards,
# over the steps since the line before.
steps:
  - contains: '|tokens/s '
    pattern: '\| epoch {epoch} \| step {step} \|'
    speed: tokens/s
    fields: '\|avg tokens {work}'
    field: 'tokens/s on numbered step lines'
    unit: tokens/s
    scope: global
    reading: window
samples:
  - log: |
      Transformer | epoch 0 | step 10 |avg loss 9.000 |avg tokens 3000.000 |tokens/s 30000.000 |walltime 1.000 |
      Transformer | epoch 0 | step 20 |avg loss 8.500 |avg tokens 5000.000 |tokens/s 50000.000 |walltime 2.000 |
      Transformer | epoch 0 | step -1 |avg loss 8.750 |avg tokens 4000.000 |tokens/s 40000.000 |walltime 2.000 |
    expect:
      readings: {count: 2, mean: 40000, unit: tokens/s, scope: global}
      steady: {value: 40000}
      last_loss: 8.5
