"""`make fuzz`: runs each fuzzer for $FUZZ_SECONDS of CPU time, so that a busy machine does not shorten it."""

import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from fuzz.seeds import INPUT_LIMIT, SEEDS
from support.programs import BUILD


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@pytest.mark.parametrize("target", os.environ["FUZZ_TARGETS"].split())
def test_a_reader_withstands_its_fuzzer(target):
    folder = BUILD / "fuzz/fuzzers" / target
    seeds, log = Path("seeds").resolve(), folder / "log"
    seeds.mkdir()
    for number, seed in enumerate(SEEDS[target]()):
        (seeds / str(number)).write_bytes(seed)
    (folder / "corpus").mkdir(exist_ok=True)
    flags = [f"-max_len={INPUT_LIMIT}", "-timeout=120", "-close_fd_mask=3", "-print_final_stats=1"]
    argv = [folder / "fuzzer", *flags, f"-artifact_prefix={folder}/", folder / "corpus", seeds]

    # In memory, because the targets write and sync a file for each input.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch, open(log, "wb") as said:
        fuzzer = subprocess.Popen(argv, cwd=scratch, stdin=subprocess.DEVNULL, stderr=said)
        used = 0
        while fuzzer.poll() is None and (used := cpu_seconds(fuzzer)) < float(os.environ["FUZZ_SECONDS"]):
            time.sleep(0.5)
        fuzzer.send_signal(signal.SIGUSR1)  # libFuzzer's request to stop
        fuzzer.wait()
    text = log.read_text(errors="replace")
    if fuzzer.returncode:
        pytest.fail(re.split(r"\n#\d+\t.*", text)[-1], pytrace=False)  # what follows its last progress line
    inputs = int(re.search(r"number_of_executed_units: (\d+)", text)[1])
    edges = re.findall(r" cov: (\d+)", text)[-1]
    print(f"{target}: {inputs:,} inputs in {used:.0f} s reached {edges} edges")
