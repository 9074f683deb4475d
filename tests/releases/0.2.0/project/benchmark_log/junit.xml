<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="benchmark_train" tests="1" failures="1" errors="0" skipped="0">
    <testcase classname="benchmark_train" time="0" name="repo_paired on Test CPU (main)">
      <failure message="regression: the code is slower: -72.6% (-74.4% to -70.6%) beside commit 9afa77e654, in 9afa77e654..bb8172341a; top cause: +29.7 ms other: load (train.py:8)">regression: the code is slower: -72.6% (-74.4% to -70.6%) beside commit 9afa77e654, in 9afa77e654..bb8172341a
+29.7 ms other: load (train.py:8)
1% of the change is unexplained</failure>
    </testcase>
  </testsuite>
</testsuites>
