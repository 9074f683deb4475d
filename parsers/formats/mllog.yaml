# MLPerf's :::MLLOG events. A tracked_stats throughput is that of the whole job since the event before. A trainer's
# own step lines say more.
priority: -2
steps:
  - contains: '"throughput": '
    pattern: '"key": "tracked_stats"'
    fields: ['"throughput": {speed}', &loss '"(?:train_|reduced_train_)?loss": {loss}', '"step(?:_num)?": {step}']
    field: '"throughput" in tracked_stats events'
    unit: samples/s
    scope: global
    reading: window
lines:
  - contains: ':::MLL'
    means: signature
  - contains: '"tracked_stats"'
    fields: *loss
  - contains: '"key": "train_loss"'
    pattern: '"key": "train_loss", "value": {loss}'
  - contains: '"key": "run_start"'
    means: launch
  - contains: '"key": "eval_'
    pattern: '"key": "(?<key>eval_(?:accuracy|error|loss))", "value": {value}'
  - contains: '"key": "global_batch_size"'
    pattern: '"key": "global_batch_size", "value": {global_batch}'
samples:
  - log: |
      0: :::MLLOG {"time_ms": 1700000000000, "key": "tracked_stats", "value": {"throughput": 300.0, "loss": 0.5}, "metadata": {"step_num": 100}}
      0: :::MLLOG {"time_ms": 1700000030000, "key": "tracked_stats", "value": {"throughput": 100.0, "loss": 0.4}, "metadata": {"step_num": 200}}
      0: :::MLLOG {"time_ms": 1700000040000, "key": "eval_accuracy", "value": 0.75, "metadata": {"step_num": 200}}
    expect:
      readings: {count: 2, mean: 200, unit: samples/s, scope: global}
      steady: {value: 150}
      last_loss: 0.4
      metrics: {eval_accuracy: 0.75}
