"""A stand-in trainer for ab and bisect. Its steps take real time, asleep, so that tests cost little."""

import argparse
import os
import sys
import time

parser = argparse.ArgumentParser()
parser.add_argument("seconds", type=float, help="that a step takes")
parser.add_argument("--name", default="job", help="NAME.starts gets a line with the pid at each start")
parser.add_argument("--steps", type=int, default=10**9)
parser.add_argument("--batch_size", type=int, default=8)
parser.add_argument("--every", type=int, default=1, help="steps a line")
parser.add_argument("--claims", type=float, help="the step time to print")
parser.add_argument("--stall", type=float, default=0, help="seconds of computing in each stall")
parser.add_argument("--nap", type=float, default=0, help="seconds of sleep instead")
parser.add_argument("--stall-every", type=int, default=40, help="steps")
parser.add_argument("--by-the-clock", action="store_true", help="steps fall due at fixed times, and catch up")
parser.add_argument("--device", default="cpu")
parser.add_argument("--worker", action="store_true", help="start a child in a session of its own")
parser.add_argument("--exit", type=int, default=0)
options = parser.parse_args()


def note(text):
    with open(options.name + ".starts", "a") as file:
        print(text, file=file)


def compute(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until:
        pass


if options.worker and os.fork() == 0:
    os.setsid()
    note(os.getpid())
    time.sleep(300)
    sys.exit()

note(os.getpid())
print(f"reference_train version: 0.1.0, commit: 0\ndevice: {options.device}, count: 1, name: Stand-in")
start = time.monotonic()
for step in range(1, options.steps + 1):
    if options.by_the_clock:
        time.sleep(max(options.seconds / 3, start + step * options.seconds - time.monotonic()))
    else:
        time.sleep(options.seconds)
    if step % options.stall_every == 0:
        compute(options.stall)
        time.sleep(options.nap)
    if step % options.every == 0:
        cost = options.claims or options.seconds
        samples = options.batch_size
        sys.stdout.write(
            f"[Train][Epoch 1/1][Iter: {step}/{options.steps}] lr: 0.01, loss: 1.0, batch_cost: {cost:.5f}s, "
            f"reader_cost: 0.0s, samples: {samples}, ips: {samples / cost:.5f} samples/s\n"
        )
if options.exit:
    print("giving up")
sys.exit(options.exit)
