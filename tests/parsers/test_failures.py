"""The root cause of a failed run, and the words that are no failure."""

from pathlib import Path

from parsers.logs import clas_line, clas_log, parse
from support.programs import harness, json_lines

STEPS = clas_log([100] * 5)
TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 9, in <module>\n    step()\n'
LAUNCHER = TRACEBACK + "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n"

# What follows the steps, the cause, and the line of it that is to blame.
FAILURES = [
    (TRACEBACK + "ValueError: bad label\n" + LAUNCHER, "traceback", 4),
    (TRACEBACK, "traceback", 1),
    (TRACEBACK + "KeyboardInterrupt\n", "traceback", 4),
    (TRACEBACK + "ValueError: bad\n[rank1]: NCCL error: remote process exited\nTerminated\n", "traceback", 4),
    (TRACEBACK + "RuntimeError: Connection reset by peer\n" + TRACEBACK + "KeyError: 'x'\n", "traceback", 8),
    ("F0301 10:00:00.000000 100 blob.cpp:33] Check failed: shape[i] >= 0\n", "traceback", 1),
    (TRACEBACK + "RuntimeError: CUDA out of memory. Tried to allocate 2 GiB\n" + clas_line(6, 100), "oom", 4),
    (TRACEBACK + "RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried 9 bytes\n", "oom", 4),
    ("loading batch 6... CUDA out of memory", "oom", 1),
    ("Killed\nslurmstepd: error: Detected 1 oom-kill event(s) in StepId=1.0\n", "oom", 2),
    (
        "F0301 10:00:00.0 1 syncedmem.cpp:71] Check failed: error == cudaSuccess (2 vs. 0)  out of memory\n",
        "oom",
        1,
    ),
    ("run.sh: line 3:  4711 Segmentation fault      (core dumped) python train.py\n", "segfault", 1),
    ("Fatal Python error: Segmentation fault\n" + LAUNCHER, "segfault", 1),
    ("[E ProcessGroupNCCL.cpp:828] Watchdog caught collective operation timeout\n" + LAUNCHER, "nccl", 1),
    (TRACEBACK + "RuntimeError: NCCL error in: x.cpp, unhandled system error\n", "nccl", 4),
    (
        "NCCL error: remote process exited\nERROR: failed (exitcode: -9) local_rank: 1\n" + LAUNCHER,
        "killed",
        2,
    ),
    (
        "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2024-03-01T10:00:00 DUE TO TIME LIMIT ***\n",
        "killed",
        1,
    ),
    ("Killed\n", "killed", 1),
    ("[1]+  Killed                  python train.py\n", "killed", 1),
    ("zsh: killed     python train.py\n", "killed", 1),
    ("已杀死\n", "killed", 1),
    ("=>> PBS: job killed: walltime 70 exceeded limit 60\n", "killed", 1),
    ("Process finished with exit code 137 (interrupted by signal 9: SIGKILL)\n", "killed", 1),
    ("zsh: segmentation fault (core dumped)  python train.py\n", "segfault", 1),
    ("段错误 (核心已转储)\n", "segfault", 1),
    ("ERROR: Unexpected segmentation fault encountered in worker.\n" + LAUNCHER, "segfault", 1),
    ("Detected KeyboardInterrupt, attempting graceful shutdown ...\n", "traceback", 1),
    (TRACEBACK + "RuntimeError: CUDA out of memory. Tried to allocate 2 GiB. If you can, ...\n", "oom", 4),
    (TRACEBACK + "FloatingPointError: Loss became infinite or NaN at iteration=6!\n", "nan", 4),
    (
        clas_line(6, 100, float("nan")) + clas_line(7, 100, float("nan")) + TRACEBACK + "KeyError: 1\n",
        "nan",
        1,
    ),
]

HEALTHY = [
    "Mean Absolute Error: nan\n",
    "Note: RuntimeError: CUDA out of memory means that the batch is too large\n",
    "number of nan iterations: 0\n",
    "Tip: if you run out of memory, lower the batch size. A Segmentation fault means a bad driver.\n",
    "WARNING: CUDA out of memory. Tried to allocate 2 GiB; retrying with a smaller batch\n",
    "no errors: no nan, no out of memory, nothing Killed\n",
    "NCCL INFO NCCL_ASYNC_ERROR_HANDLING set by environment\n",
    "Exception ignored in: <function Loader.__del__>\n"
    + TRACEBACK
    + "AssertionError: can only join a child\n",
    TRACEBACK + "OSError: upload failed\n" + clas_log([100] * 2, first=6),
    TRACEBACK + "MemoryError\n" + clas_log([100]),
    clas_line(6, 100, float("nan")) + clas_line(7, 100),
    "Top-1 Error: 0.25\nValueError: only quoted here\n",
]


def records_after_steps(endings, code):
    for index, ending in enumerate(endings):
        Path(f"{index}.log").write_text(STEPS + ending)
    return json_lines(harness("parse", *(f"{index}.log" for index in range(len(endings))), code=code).stdout)


def test_root_causes():
    for (ending, cause, line), record in zip(
        FAILURES, records_after_steps([f[0] for f in FAILURES], 1), strict=True
    ):
        assert record["failure"], ending
        assert (record["failure"]["cause"], record["failure"]["line"]) == (cause, 5 + line), ending
        assert record["ips"] == 0 and record["steady"]["value"] > 99


def test_healthy_logs():
    for ending, record in zip(HEALTHY, records_after_steps(HEALTHY, None), strict=True):
        assert record["failure"] is None, ending


def test_the_text_is_utf8_even_from_gbk():
    record = parse((TRACEBACK + "OSError: 找不到文件\n").encode("gbk"))
    assert record["failure"]["text"] == "OSError: 找不到文件".encode("gbk").decode(errors="replace")
