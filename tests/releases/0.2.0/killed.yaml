repo-name: repo
benchmarks:
  - {name: lost, command: sh -c 'cat steady.log; sleep 60'}
