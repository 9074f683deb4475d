problem: The training data is not where the job looks for it.
advice: >-
  For a TIPC config, get it with benchmark_train prepare CONFIG benchmark_train. A relative path starts from the
  checkout.
messages:
  - "AssertionError: path*dataset*does not exist"
  - "No such file or directory: *dataset/"
  - "No such file or directory: './data/"
  - "No such file or directory: 'data/"
