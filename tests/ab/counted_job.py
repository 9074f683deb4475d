"""A stand-in for a job with the probe. It reports times from a clock of its own, which no load disturbs."""

import argparse
import fcntl
import os
import time

from benchmark_train_probe.channel import Channel

parser = argparse.ArgumentParser()
parser.add_argument("seconds", type=float, help="that a step takes")
parser.add_argument("--samples", type=int, default=8)
parser.add_argument("--halves-at", type=int, default=10**9, help="the step from which the batch is half")
parser.add_argument("--queue", type=int, default=0, help="steps that the host may be ahead of a GPU")
parser.add_argument("--lock", help="a file that only one job can have at a time, like a port")
options = parser.parse_args()

if options.lock:
    fcntl.flock(os.open(options.lock, os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)
channel = Channel(os.environ["BENCHMARK_TRAIN_PROBE"])
channel.send({"probe": 1, "rank": 0, "ranks": 1, "replica": 0, "device": "gpu" if options.queue else "cpu"})
now, queued = time.monotonic_ns() // 1000, 0
for step in range(1, 10**9):
    time.sleep(options.seconds)
    channel.receive()
    holds = channel.hold_at is not None and step >= channel.hold_at
    waited_for = queued + 1 if holds else max(queued + 1 - options.queue, 0)
    queued += 1 - waited_for
    began, now = now, now + max(round(1e6 * options.seconds * waited_for), 1)
    samples = options.samples // (2 if step >= options.halves_at else 1)
    channel.send({"step": step, "began": began, "time": now, "samples": samples, "held": holds})
    while holds and channel.hold_at is not None and step >= channel.hold_at:
        channel.wait()
        now = max(now, time.monotonic_ns() // 1000)
