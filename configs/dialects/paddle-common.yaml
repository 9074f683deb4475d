# What most Paddle repositories share. Each of their dialects extends this and states what differs.
sweep_devices: N1C4
precisions: [fp32, fp16, amp]
interpreter: python
card_option: --gpus
launcher:
  - -m paddle.distributed.launch
  - {unless: {device: cpu}, then: "{card_option}={gpus}"}
  - {when: {device: cpu}, then: "--nproc_per_node={cards_per_machine}"}
output: ./test_tipc/output/{model}/benchmark_train/{trainer}_gpus_{gpus}_autocast_{precision_as}
to_static_section: to_static_train_benchmark_params
on_cpu: [device=cpu, ngpu=0, {unless: {single: true}, then: PADDLE_DISTRI_BACKEND=gloo}]
variables: {when: {single: true}, then: "CUDA_VISIBLE_DEVICES={gpus}"}
# The launcher prefers these to its arguments, and would take other cards than the spec's.
unset: [PADDLE_DEVICES, PADDLE_NPROC_PER_NODE]
# The job's environment stays upstream's.
probe: false
profiling: {when: {single: true}, unless: {timer_only: "no"}, then: true}
profiler_suffix: {when: {timer_only: "False"}, then: ";timer_only=False"}
profiling_limit: 5m
keyword: ["ips:", {when: {model: "*pwgan*"}, then: "avg_ips:"}]
convergence_key: "loss:"
skip_steps: 2
speed_unit: [images/s, {when: {cards_per_machine: 1}, then: samples/s}]
frame_probe: >-
  -c "import paddle;
  print('frame_commit:', paddle.version.commit);
  print('frame_version:', (getattr(paddle, '__version__', '') or paddle.version.full_version).split('.post')[0])"
