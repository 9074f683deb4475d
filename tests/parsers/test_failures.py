"""The root cause of a failed run, and the words that are no failure."""

from pathlib import Path

from parsers.logs import clas_line, clas_log, parse
from support.programs import harness, json_lines

STEPS = clas_log([100] * 5)
TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 9, in <module>\n    step()\n'
LAUNCHER = TRACEBACK + "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n"

HANDLING = "\nDuring handling of the above exception, another exception occurred:\n\n"
CAUSED = "\nThe above exception was the direct cause of the following exception:\n\n"


def gradients(*pairs):
    """Further steps, each with a loss (None: it prints none) and a gradient's norm."""
    return "".join(
        clas_line(6 + index, 100).replace(
            "CELoss: 9.00000, loss: 2.50000", f"{'' if loss is None else f'loss: {loss}, '}grad_norm: {norm}"
        )
        for index, (loss, norm) in enumerate(pairs)
    )


def ranks(*texts):
    """Each text behind its rank's prefix, line by line in turn."""
    rows = zip(*(text.splitlines() for text in texts), strict=True)
    return "".join(f"[rank{rank}]: {line}\n" for row in rows for rank, line in enumerate(row))


def chain(first, last):
    return f"{TRACEBACK}{first}\n{HANDLING}{TRACEBACK}{last}\n"


# What follows the steps, the cause, and the line of it that is to blame.
FAILURES = [
    (ranks(chain("KeyError: 0", "OSError: 0"), chain("KeyError: 1", "OSError: 1")), "traceback", 21),
    (ranks(TRACEBACK + "MemoryError\n" + "\n" * 7, chain("KeyError: 1", "OSError: 1")), "oom", 7),
    (chain("KeyError: 0", "shards.BadShard: 17") + LAUNCHER, "traceback", 11),
    (ranks(TRACEBACK + "_queue.Empty\n") + LAUNCHER, "traceback", 4),
    (
        "Exception ignored in: <f>\n" + TRACEBACK + "queue.Full\n" + TRACEBACK + "KeyError: 1\n",
        "traceback",
        9,
    ),
    ("RuntimeError: mat1 and mat2 shapes cannot be multiplied\n", "traceback", 1),
    ("ERROR:root:cannot read the info file\n" + "wandb: a line of the summary\n" * 25, "traceback", 1),
    ("FATAL: shard 3 is corrupt\n" + "closing\n" * 300, "traceback", 1),
    ('{"level": "error", "msg": "bad batch"}\n', "traceback", 1),
    ("Caught exception: bad batch\n", "traceback", 1),
    ("train: main.c:12: main: Assertion `n > 0' failed.\nAborted (core dumped)\n", "traceback", 1),
    ("run.sh: line 3:  4711 Illegal instruction     (core dumped) python train.py\n", "exit", 1),
    *(
        (gradients((2.1, 1.5), (0.0, "nan"), (0.0, "nan")).replace("grad_norm", name), "nan", 2)
        for name in ("global_norm", "GradNorm", "grad/norm", "| norm", "grad")
    ),
    (
        TRACEBACK + "KeyError: 'a'\n" + HANDLING + TRACEBACK + "ValueError: no such model\n" + LAUNCHER,
        "traceback",
        11,
    ),
    (
        TRACEBACK
        + "MemoryError\n"
        + CAUSED
        + TRACEBACK
        + "OSError: x\n"
        + HANDLING
        + TRACEBACK
        + "KeyError: 1\n",
        "traceback",
        18,
    ),
    (
        TRACEBACK + "MemoryError\n" + TRACEBACK + "OSError: x\n" + HANDLING + TRACEBACK + "KeyError: 1\n",
        "oom",
        4,
    ),
    (TRACEBACK + "KeyError: 'a'\n" + HANDLING + TRACEBACK, "traceback", 4),
    (
        "12:00:01 ERROR training failed: CUDA error: device-side assert triggered\nTraining finished\n",
        "traceback",
        1,
    ),
    ("caught: CUDA error: an illegal memory access was encountered\n", "traceback", 1),
    ("[ERROR] bad batch 17: sizes differ\ncleaning up\nTraining finished\n", "traceback", 1),
    ("An error occurred: mat1 and mat2 shapes cannot be multiplied\n", "traceback", 1),
    ("[ERROR] [launch.py:321:sigkill_handler] ['python', 'run.py'] exits with return code = 1\n", "exit", 1),
    ("srun: error: node7: task 3: Exited with exit code 1\n", "exit", 1),
    (
        "usage: run.py\nrun.py: error: unrecognized arguments: --fast\nfailed (exitcode: 2)\n",
        "exit",
        2,
    ),
    ("Error: No such option: --fast\n", "exit", 1),
    (gradients((2.1, 1.5), (0.0, "nan"), (0.0, "nan")), "nan", 2),
    (gradients((2.1, 1.5), (None, "nan"), (None, "inf"), (None, "nan")), "nan", 2),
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
    gradients((2.1, "nan"), (2.1, "inf"), (2.0, "nan"), (2.0, "nan")),
    gradients((2.1, 1.5), (0.0, "nan")),
    gradients((None, "nan"), (None, 1.5), (None, "nan"), (None, 1.5), (None, "nan")),
    gradients((0.0, "nan"), (0.0, "nan"), (0.0, "nan"), (2.0, 1.5)),
    gradients((0.0, 0.0), (0.0, 0.0), (0.0, 0.0)),
    "ERROR cannot read image 17\n" + clas_line(6, 100),
    clas_line(5000, 100, epoch=9) + "ERROR cannot draw the plot\n",
    "wandb: ERROR Error while calling W&B API: timed out\n",
    "log_level=ERROR\nbest error: 0.25\nError: 0.031\n",
    "Process finished with exit code 0\n",
    "Exception ignored in: <f>\n" + TRACEBACK + "KeyError: 1\n" + HANDLING + TRACEBACK + "OSError: closed\n",
    TRACEBACK + "OSError: node lost\n***** Running training *****\nTraining completed.\n",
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
    "Top-1 Error: 0.25\nValueError: only quoted here\n" + clas_line(6, 100),
    "WORD ERROR RATE 12.3\n| EPOCH | ERROR |\nTORCH_CPP_LOG_LEVEL: ERROR\nGLOG_LEVEL: FATAL\n",
    "Exception in thread NetStatThr:\n" + TRACEBACK + "BrokenPipeError: [Errno 32] Broken pipe\n",
    TRACEBACK.replace("<module>", "_run_finalizers") + "OSError: Device or resource busy: '.nfs01'\n",
    ranks(*["Exception ignored in: <f>\n" + TRACEBACK + "AttributeError: x\n"] * 2),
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


def test_a_restart_with_only_its_warm_up_gives_way_to_the_launch_before():
    crashed = clas_log([100] * 200) + TRACEBACK + "OSError: node lost\n"
    record = parse(crashed + clas_log([10] * 3, first=100))
    assert (record["status"], record["ips"], record["last_step"]) == ("ok", 100, 200)
    assert "steady describes an earlier one" in str(record["warnings"])
    assert parse(crashed + clas_log([50] * 5) + clas_log([10] * 3))["ips"] == 100
    assert parse(crashed + clas_log([80] * 40, first=100))["ips"] == 80
