# `caffe time` (tools/caffe.cpp): one device, and one forward and backward pass a line. A page that quotes only the
# closing lines still gives their average. No pattern depends on glog's prefix, which web pages mangle.
steps:
  - contains: forward-backward time
    pattern: 'Iteration: {step} forward-backward time: {speed} ms'
    field: 'Iteration: n forward-backward time'
    unit: ms/step
    scope: global
    reading: step
  - contains: Average Forward-Backward
    pattern: 'Average Forward-Backward: {speed} ms'
    field: 'Average Forward-Backward'
    unit: ms/step
    scope: global
    reading: window
    means: launch
    counts: benchmarks
    fields: 'Backward: {forward_backward_ms} ms'
  # Caffe of 2014 runs each layer for all the iterations in turn, and prints the sums.
  - contains: 'Total Time: '
    pattern: 'Total Time: {speed} milli ?seconds'
    field: 'Total Time over the iterations'
    unit: ms/step
    scope: global
    reading: window
    means: [launch, sum]
    counts: benchmarks
lines:
  - contains: 'Testing for '
    pattern: 'Testing for {summed_steps} iterations'
  - contains: ['Forward pass: ', 'Backward pass: ']
    pattern: 'Forward pass: {forward_ms} milli|Backward pass: {backward_ms} milli'
    means: sum
  - contains: ['forward: ', 'backward: ']
    pattern: '(?<![^\s\]])(?<layer>[^\s\]]++)\s++(?:forward: {forward_ms}|backward: {backward_ms}) milli'
    means: sum
  - contains: Benchmark begins
    means: [signature, launch]
  - contains: 'Average Forward pass: '
    pattern: 'Average Forward pass: {forward_ms} ms'
  - contains: 'Average Backward pass: '
    pattern: 'Average Backward pass: {backward_ms} ms'
  - contains: 'Total Time: '
    pattern: 'Total Time: {total_ms} ms'
  - contains: 'forward: '
    pattern: '(?<![^\s\]])(?<layer>[^\s\]]++)\s++forward: {forward_ms} ms(?:\. {forward_gflops} GFLOP/s)?'
    counts: layers_forward
  - contains: 'backward: '
    pattern: '(?<![^\s\]])(?<layer>[^\s\]]++)\s++backward: {backward_ms} ms(?:\. {backward_gflops} GFLOP/s)?'
    counts: layers_backward
  - contains: Use GPU with device ID
    sets: {device_type: gpu, cards: 1}
  - contains: '] Use CPU.'
    sets: {device_type: cpu, cards: 1}
samples:
  - log: |
      I0301 10:00:00.000000 100 caffe.cpp:308] Use GPU with device ID 0
      I0301 10:00:01.000000 100 caffe.cpp:345] *** Benchmark begins ***
      I0301 10:00:01.030000 100 caffe.cpp:363] Iteration: 1 forward-backward time: 30 ms.
      I0301 10:00:01.040000 100 caffe.cpp:363] Iteration: 2 forward-backward time: 10 ms.
      I0301 10:00:01.040000 100 caffe.cpp:369]      conv1	forward: 5.5 ms.
      I0301 10:00:01.040000 100 caffe.cpp:372]      conv1	backward: 9 ms.
      I:01.04 caffe.cpp:369]
      pool/3x3 forward: 2.5 ms.
      I:01.04 caffe.cpp:372]
      pool/3x3 backward: 3. ms.
      I0301 10:00:01.040000 100 caffe.cpp:377] Average Forward pass: 8 ms.
      I0301 10:00:01.040000 100 caffe.cpp:379] Average Backward pass: 12 ms.
      I0301 10:00:01.040000 100 caffe.cpp:381] Average Forward-Backward: 20.1 ms.
      I0301 10:00:01.040000 100 caffe.cpp:383] Total Time: 40.2 ms.
    flags: [--base_batch_size, 10]
    expect:
      readings: {count: 2, first: 30, last: 10, mean: 20, unit: ms/step}
      steady: {value: 500, unit: samples/s, cards: 1}
      device: {type: gpu}
      metrics: {forward_ms: 8, backward_ms: 12, forward_backward_ms: 20.1, total_ms: 40.2, layers_forward: 2,
                layers_backward: 2, benchmarks: 1}
      layers: [{name: conv1, forward_ms: 5.5, backward_ms: 9}, {name: pool/3x3, forward_ms: 2.5, backward_ms: 3}]
  - log: |
      I0301 10:00:01.040000 100 caffe.cpp:381] Average Forward-Backward: 80 ms.
      I0301 10:00:09.040000 101 caffe.cpp:381] Average Forward-Backward: 40 ms.
    warns: 2 launches
    expect:
      readings: {count: 2, mean: 60}
      steady: {value: 25, unit: steps/s}
      metrics: {forward_backward_ms: 40, benchmarks: 2, layers_forward: 0}
  - log: |
      I0901 10:00:00.000000 100 caffe.cpp:200] *** Benchmark begins ***
      I0901 10:00:00.000000 100 caffe.cpp:201] Testing for 50 iterations.
      I0901 10:00:01.000000 100 caffe.cpp:210] conv1	forward: 300 milliseconds.
      I0901 10:00:01.000000 100 caffe.cpp:210] fc2	forward: 100 milliseconds.
      I0901 10:00:01.000000 100 caffe.cpp:213] Forward pass: 400 milliseconds.
      I0901 10:00:01.000000 100 caffe.cpp:220] fc2	backward: 150 milliseconds.
      I0901 10:00:01.000000 100 caffe.cpp:220] conv1	backward: 450 milliseconds.
      I0901 10:00:01.000000 100 caffe.cpp:223] Backward pass: 600 milliseconds.
      I0901 10:00:01.000000 100 caffe.cpp:225] Total Time: 1000 milliseconds.
    expect:
      readings: {count: 1, mean: 20, unit: ms/step}
      steady: {value: 50, unit: steps/s}
      metrics: {forward_ms: 8, backward_ms: 12}
      layers: [{name: conv1, forward_ms: 6, backward_ms: 9}, {name: fc2, forward_ms: 2, backward_ms: 3}]
