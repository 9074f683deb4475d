"""A Python job with no framework. Its steps sleep, so a busy machine changes them little."""

import argparse
import multiprocessing
import os
import sys
import time

parser = argparse.ArgumentParser()
parser.add_argument("--load", type=float, default=0.002, help="seconds of a step")
parser.add_argument("--update", type=float, default=0.008, help="likewise")
parser.add_argument("--pool", action="store_true", help="a worker loads")
parser.add_argument("--steps", type=int, default=10**6)
parser.add_argument("--dislikes-profiling", action="store_true")
options = parser.parse_args()


def load(_step):
    time.sleep(options.load)


def update():
    time.sleep(options.update)


def note(text):
    with open("notes", "a") as file:
        print(text, file=file)


def main():
    note(f"start with {len(os.listdir('/proc/self/task'))} threads")
    usual, was_profiled = sys.getswitchinterval(), False
    pool = multiprocessing.get_context("fork").Pool(1) if options.pool else None
    for step in range(1, options.steps + 1):
        pool.apply(load, [step]) if pool else load(step)
        update()
        print(f"step {step} loss 2.5")
        if sys.getswitchinterval() != usual and not was_profiled:
            was_profiled = True
            note("profiled")
            assert not options.dislikes_profiling, "a planted fault"


main()
