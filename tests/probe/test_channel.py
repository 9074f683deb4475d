"""The probe's end of the channel, against a harness that is slow, deaf or gone."""

import sys

from probe.listener import Listener
from support.programs import run

OPENS = """
import os
from benchmark_train_probe.channel import Channel, Lost
channel = Channel(os.environ["BENCHMARK_TRAIN_PROBE"])
"""


def check(body, accepts=True):
    with Listener(accepts) as listener:
        assert run(sys.executable, "-c", OPENS + body, env=listener.variables).stdout == "lost\n"
    return listener


def test_a_harness_that_does_not_read_never_blocks_the_job():
    body = """
try:
    for step in range(1 << 20):
        channel.receive()
        channel.send({"step": "x" * 1000})
except Lost:
    print("lost")
"""
    check(body, accepts=False)


def test_a_descriptor_that_the_job_has_taken_over_is_left_alone():
    body = """
import socket
channel.send({"step": 1})
os.closerange(3, 2000)
own, other = socket.socketpair()
other.send(b"the job's")
try:
    channel.receive()
except Lost:
    print("lost")
channel.abandon()
assert own.recv(99) == b"the job's"
"""
    assert check(body).streams[0].messages == [{"step": 1}]
