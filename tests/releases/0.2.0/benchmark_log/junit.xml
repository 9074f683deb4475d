<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="benchmark_train" tests="3" failures="2" errors="0" skipped="0">
    <testcase classname="benchmark_train" time="0" name="repo_broken 模型 on Test CPU">
      <failure message="failed: the run failed (oom): RuntimeError: CUDA out of memory.">failed: the run failed (oom): RuntimeError: CUDA out of memory.</failure>
    </testcase>
    <testcase classname="benchmark_train" time="0" name="repo_slower_SingleP_DP_N1C1 on Test CPU">
      <failure message="regression: 50.0% slower than 80.10 samples/s, since 2026-12-31; a rerun confirmed it">regression: 50.0% slower than 80.10 samples/s, since 2026-12-31; a rerun confirmed it</failure>
    </testcase>
    <testcase classname="benchmark_train" time="0" name="repo_steady_bs8_fp32_SingleP_DP_N1C1 on Test CPU">
      <system-out>unchanged: -0.1% against a norm of 6 nights with 0.1% noise; a drop of 1.1% would have been seen</system-out>
    </testcase>
  </testsuite>
</testsuites>
