# Rules for every log, whatever its format: failures, launches and devices.
#
# A line takes the first failure that matches it. Among the lines after the last sign of life, the heaviest is
# the root cause, and the earliest of equals:
#   9 memory   8 a crash   7 nan   6 a kill that the trainer or its launcher reports   5 the trainer's own error
#   4 a signal that may be the launcher's cleaning up   3 what other ranks see then   2 the launcher's report
#   1 the heading of a traceback
# Of a chain of Python exceptions only the last counts, since the job dealt with the others.
lines:
  - contains: [Exception ignored, Logging error, Error in atexit, in _run_finalizers]
    means: harmless

  # The threads of Weights & Biases, which lose their socket as the job ends.
  - contains: 'Exception in thread '
    pattern: 'Exception in thread (?:NetStat|ChkStop|IntMsg|SockSrvRd)Thr'
    means: harmless

  - contains: [During handling of the above exception, The above exception was the direct cause]
    means: chain

  # The line that ends a traceback is fatal, whatever advice it goes on to give.
  - failure: oom
    weight: 9
    contains: f memory
    pattern: '^(?:\[\w+\]: ?)*(?:\w+\.)*\w+Error: .{0,40}out of memory\. Tried to allocate'
    unless: '(?i)\b(?:retrying|skipping)\b'

  - failure: oom
    weight: 9
    contains: [OutOfMemory, MemoryError, ResourceExhausted, RESOURCE_EXHAUSTED, Resource exhausted, f memory,
               OUT_OF_MEMORY, _ALLOC_FAILED, bad_alloc, allocate memory, enough memory, oom-kill, oom_kill,
               OOMKilled, Out Of Memory]
    pattern:
      - '\b\w*(?:OutOfMemoryError|MemoryError|ResourceExhaustedError)(?::|$)(?<!except MemoryError:)'
      - 'RESOURCE_EXHAUSTED:|Resource exhausted: OOM|Out of memory error on'
      - '(?:Error|Exception|error)\b.{0,200}?(?:out of memory|t allocate memory|not enough memory|_ALLOC_FAILED|OUT_OF_MEMORY)'
      - 'Check failed: .{0,80}out of memory|Cuda failure .{0,8}out of memory|(?:CUDA|HIP) out of memory(?:\. Tried|[.!]? *$)'
      - '(?:instance of .|what\(\): +)std::bad_alloc|Out of memory: Kill|Detected \d+ oom[-_]kill|: OOMKilled|: Out Of Memory$'
    unless: &not_fatal
      - '(?i)\b(?:retrying|skipping|recover(?:ed|ing)|ignor(?:ed|ing)|falling back|will retry|not a failure|if you|in case of|to avoid an?)\b|^\W*(?:note|hint|tip):'
      - '(?i:\bwarn(?:ing)?\b(?<!NCCL WARN))(?! before)|\wWarning:|\bINFO\b(?!.*Error:)|\b(?:except|raise) \w|^\s*#|: [IW] \S+\.cc:\d+\] .*failed to alloc'

  - failure: segfault
    weight: 8
    contains: [Segmentation fault, SIGSEGV, 'Bus error', SIGBUS, 'exitcode: -', 'exitcode  : -', 'eturn code = -',
               access violation, 'signal 11', segmentation fault, 段错误]
    pattern:
      - 'Segmentation fault(?: \(core dumped\)| *$|  +\S|[`:)]|\. | \(signal| \(11)|Bus error(?: \(core dumped\)| *$|[`:)]|\. )'
      - '\*\*\* SIG(?:SEGV|BUS)|(?:[Ss]ignal|with|Signals\.) ?(?:\d+ \()?SIG(?:SEGV|BUS)|fatal exception: access violation'
      - '(?:exitcode *:|return code =) -(?:11|7)\b|(?:on|Caught|with|by) signal 11\b'
      - '^zsh: segmentation fault|Unexpected segmentation fault encountered in worker|(?:^|\d )段错误'
    unless: *not_fatal

  - failure: nan
    weight: 7
    contains: [NaN, ' nan', Nan, non-finite, NAN]
    pattern:
      - '(?<![a-z] )(?:Error|Exception): .{0,200}?(?:\b(?:NaN|nan|Nan|NAN)\b|non-finite)'
      - '(?i)loss is nan, stopping|Invalid loss, terminating'
    unless: *not_fatal

  - failure: killed
    weight: 6
    contains: [killed by signal, exited unexpectedly, 'exitcode: -', 'eturn code = -', SIGKILL, 'signal 9']
    pattern:
      - 'is killed by signal: (?:Killed|Terminated)|DataLoader worker \(pid\(s\) [\d, ]+\) exited unexpectedly'
      - '(?:failed \(exitcode:|return code =) -9\b|(?:terminated with signal |died with <Signals\.)SIGKILL|(?:exited on|interrupted by) signal 9\b'

  - failure: killed
    weight: 4
    contains: [Killed, Terminated, SIGTERM, Termination signal, CANCELLED AT, SignalException, death signal,
               'exitcode: -', 'eturn code = -', 'zsh: killed', 'zsh: terminated', job killed, 已杀死]
    pattern:
      - '^(?:\S+ ){0,2}(?:Killed|Terminated)(?:: \d+)? *$|\d (?:Killed|Terminated)(?:  | *$)|task[s]? [\d,-]+: (?:Killed|Terminated)'
      - '[\]%s]Killed$|`Termination signal`|\*\*\* SIGTERM|\*\*\* (?:JOB|STEP) .{0,200}CANCELLED AT'
      - '^\[\d+\][+-]? +(?:Killed|Terminated)  |^zsh: (?:killed|terminated)  |PBS: job killed: |(?:^|\d )已杀死'
      - 'SignalException: .{0,40}signal: (?:15|1)\b|Received (?:Signals\.SIGTERM|15) death signal|(?:failed \(exitcode:|return code =) -15\b'

  - failure: nccl
    contains: [NCCL, nccl, Nccl, Watchdog caught, DistBackendError]
    pattern:
      - 'Watchdog caught collective operation timeout|NCCL (?:error|Error)\b|NCCL communicator was aborted'
      - 'Some NCCL operations have failed or timed out|NCCL watchdog thread terminated with exception: (?!CUDA error)'
      - 'nccl(?:Unhandled\w+|System|Internal|Remote)Error:|ncclInvalidUsage:|DistBackendError: |Failed, NCCL|nccl\w+ failed: '
    unless: '\bINFO\b|\wWarning:|\bWARNING\b|(?i:retrying)'

  - failure: traceback
    weight: 2
    contains: [ChildFailedError, CalledProcessError, ProcessExitedException]
    pattern: '(?:ChildFailedError|CalledProcessError|ProcessExitedException)(?::|$)'

  # torchrun, DeepSpeed, Slurm, Open MPI, MPICH, Paddle, kubectl, Docker Compose, GitHub Actions and PyCharm.
  - failure: exit
    weight: 2
    contains: ['failed (exitcode', exits with return code, with exit code, exited with code, Exit code, EXIT CODE,
               non-zero exit code, 'ABORT!!!', Pod failed, Container failed]
    pattern:
      - 'failed \(exitcode: -?[1-9]|exits with return code = -?[1-9]|: Exited with exit code [1-9]'
      - '^\W*(?:Exit code|EXIT CODE): +[1-9]++ *$|^a non-zero exit code\b|ABORT!!! Out of all|LAUNCH .{0,60}(?:Pod|Container) failed'
      - '(?:command terminated|Process (?:finished|completed)) with exit code -?[1-9]|^\S+ exited with code [1-9]'

  # Wrong arguments, as argparse, Click, Abseil and Hydra report them.
  - failure: exit
    contains: [': error: ', 'Error: ', Flags parsing error, Could not override]
    pattern:
      - '\S: error: (?:argument |the following arguments are required|unrecognized arguments|ambiguous option|one of the arguments)'
      - '(?:^|\] ?)Error: (?:No such (?:option|command)|Missing (?:option|argument)|Invalid value for|Got unexpected extra)'
      - 'FATAL Flags parsing error|^Could not override '''

  - failure: traceback
    weight: 3
    means: exception
    contains: [by peer, Broken pipe, 'EOFError']
    pattern: '\w(?:Error|Exception): .{0,300}(?:by peer|Broken pipe)|\bEOFError$'

  - failure: traceback
    weight: 1
    means: traceback
    contains: Traceback (most recent call
    unless: '\wWarning:|\bWARNING\b|\bW\d\d\d\d \d'

  - failure: traceback
    contains: [SyntaxError, IndentationError, 'Check failed: ', terminate called, 'Fatal Python error',
               Detected KeyboardInterrupt, 'Assertion `', panicked at, 'thread "main"']
    pattern:
      - '(?:^|\]: ?)(?:Syntax|Indentation)Error: |\bF\d{4} .{0,100}Check failed: |terminate called (?:after|without)'
      - 'Fatal Python error: |Detected KeyboardInterrupt, |: Assertion `.{1,300} failed\.|^thread .main. panicked at |^Exception in thread "main" '

  # The shell's report of a crash, where a script goes on after it.
  - failure: exit
    weight: 2
    contains: (core dumped)

  - failure: traceback
    means: exception
    contains: [Error, Exception, KeyboardInterrupt, Exit, StopIteration, Timeout, NotMet]
    pattern: '(?:^|[\]:|Z>] ?|\d )(?:\w+\.)*(?:\w*(?:Error|Exception|Timeout|NotMet)|KeyboardInterrupt|SystemExit|StopIteration)(?::|$)'
    unless: '\b(?:except|raise|class) \w'

  # What a job logs in place of a traceback, before it exits with 0 all the same.
  - failure: traceback
    weight: 4
    contains: [' error', _STATUS_, device-side assert, illegal memory access, ' failed', ' aborted', ' crashed', FATAL]
    pattern:
      - '\b(?:CUDA|HIP|cuDNN) error: (?!driver shutting|no error)|\bCU(?:DNN|BLAS)_STATUS_(?:EXECUTION_FAILED|INTERNAL_ERROR)'
      - 'device-side assert triggered|an illegal memory access was encountered'
      - '(?:^|[]:|-] ?|(?:ERROR|FATAL|CRITICAL) )[Tt]raining (?:has )?(?:failed|aborted|crashed)(?:[:.!,]| at | with | due | because |$)'
      - '(?:^|[\d\]|-] |\[)FATAL(?:[]:]| +[|-])[^\w\n]*+\w'
    unless: *not_fatal

  # Any other error may be one that the job can do without, as those of experiment trackers are.
  - failure: traceback
    means: doubtful
    contains: [ERROR, FATAL, CRITICAL, 'Error:', 'error:', Fatal, 'xception:', An error, An exception, Error during,
               Error in, Error while, '[error]', '[fatal]', '"error"', '"fatal"', l=error, l=fatal]
    pattern:
      - '(?<![\w=-])(?:ERROR|FATAL)(?![\w=-]|[\W\d]*+$| (?i:rate|count)\b)|\bCRITICAL\b.*(?i:error|fail|abort|exception|cannot|unable)'
      - '(?:^|[]:|-] )(?:(?i:(?:fatal |unexpected |caught (?:an )?)?(?:error|exception)): (?![-+]?[\d.]|nan)|An (?:error|exception) occurred|Error (?:during|in|while) )'
      - '(?i:fatal error\b)|\[(?:error|fatal)\] |\b(?:level|severity)(?:=|": ?")(?:error|fatal)\b.*\b(?:msg|message|event)\b'
    unless: &dispensable
      - '(?i)\b(?:retrying|skipping|skipped|recover(?:ed|ing)|ignor(?:ed|ing)|falling back|continuing|warn(?:ing)?)\b'
      - 'ERROR:[\d-]+ [\d:]+ \d+:\d+ \w+\.(?:cpp|h):\d+\] '  # the profiler Kineto's
      - '\b(?:INFO|DEBUG|W\d\d\d\d)\b|(?i:\[(?:info|debug)\]|^\W*(?:info|debug)\b)'
      - '(?i)wandb|w&b|mlflow|tensorboard|comet|neptune|clearml|swanlab|visualdl|upload|telemetry|matplotlib|\bpip\b|ld\.so|^\W*(?:note|hint|tip):'

  # An exception that the job caught and printed, without its traceback.
  - failure: traceback
    means: [doubtful, exception]
    contains: ['Error: ', 'Exception: ']
    pattern: '(?:^|[]:|-] )(?:\w+\.)*+[A-Z]\w+(?:Error|Exception): (?![-+]?[\d.]|nan)'
    unless: *dispensable

  # Together they show a later launch that ran to its end, even if none of its steps can be read.
  - means: starting
    contains: [Running training, tart training, tarting training, tart Training, tarting Training, raining start, egin training,
               Resum, resum, Restoring states, 'Namespace(']
    pattern: '(?i)running training|(?:start(?:ing)?|begin) training|training start|resum(?:e|ed|ing) (?:from|training)|Restoring states from|Namespace\('

  - means: finished
    contains: [raining complete, raining finished, raining done, raining Complete, raining Finished, inished training,
               inished Training, train_runtime, '.fit` stopped']
    pattern: '(?i)training (?:completed?|finished|done)\b|finished training|train_runtime\W|\.fit` stopped'

  # Weights & Biases warns of the figures that it drops, and quotes them with steps of its own.
  - means: aside
    contains: 'wandb: WARNING'
    pattern: 'wandb: WARNING'

  # No clock times the steps around an evaluation.
  - means: evaluated
    contains: [Eval, EVAL, eval, Valid, VALID, valid, 'Val ', 'Val:', '(val)', 'val loss', 'Test ', 'Test:', Testing, TEST]
    pattern: '(?i)(?<![\w/.-])(?:eval|evaluat(?:e|ing|ion)|val|valid|validat(?:e|ing|ion)|test|testing)(?![\w/-]|\.\w)'

  # Transformers prints a loss of 0 in place of nan, and Megatron none at all. The gradient gives it away.
  - means: bad_gradient
    contains: &gradient [d_norm, d norm, d-norm, d/norm, gnorm, t norm, t_norm, l_norm, l2_norm, d Norm, dNorm, '| norm',
                         'grad=', 'grad:']
    pattern: '(?i)(?:(?:grad(?:ient)?[ _/-]?(?:l2_)?|\bg|global_|total_|\| )norm|(?<![\w-])grad(?=[=:]))[^\w,|]{1,5}(?:tensor\()?-?(?:nan|inf)\b'

  - means: good_gradient
    contains: *gradient
    pattern: '(?i)(?:(?:grad(?:ient)?[ _/-]?(?:l2_)?|\bg|global_|total_|\| )norm|(?<![\w-])grad(?=[=:]))[^\w,|]{1,5}(?:tensor\()?\d'

  # The banners of torchrun, Paddle's launchers and DeepSpeed's.
  - means: launch
    contains: [Setting OMP_NUM_THREADS environment variable, '--  Configuration ', 'runner.py:']
    pattern: 'Setting OMP_NUM_THREADS environment variable|--  Configuration |runner\.py:\d+:main\] cmd = '

  - contains: [PADDLE_TRAINERS_NUM, 'nranks: ', dist_world_size]
    pattern: '\| +PADDLE_TRAINERS_NUM +{cards} +\||init nccl context nranks: {cards}|\] dist_world_size={cards}'

  - contains: 'Please NOTE: device: '
    sets: {device_type: gpu}

  - contains: 'train with paddle '
    pattern: 'train with paddle (?<frame_version>\d\S*) and device (?:Place\((?<device_type>[a-z]+)|(?<device_type>CPU|CUDA)Place)?'
    fields: 'commit id (?<frame_commit>[0-9a-f]{7,})'
