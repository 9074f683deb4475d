repo-name: repo
benchmarks:
  - {config: steady.txt, spec: dynamic_bs8_fp32_DP_N1C1}
  - slower.yaml
  - {name: broken 模型, command: cat broken.log}
