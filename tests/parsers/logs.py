"""Running `parse` on made-up logs."""

from datetime import datetime, timedelta
from pathlib import Path

import pytest

from support.programs import harness, json_lines


def parse(log, *flags, name="train.log", **options):
    """The record of a log given as text or bytes. Checks that the exit code goes with its status."""
    Path(name).write_bytes(log.encode() if isinstance(log, str) else log)
    done = harness("parse", *flags, name, code=None, **options)
    assert done.returncode in (0, 1), done.stderr
    (record,) = json_lines(done.stdout)
    assert done.returncode == (record["status"] == "failed")
    return record


def figures(record):
    """A record without what differs from one call to the next."""
    return {key: value for key, value in record.items() if key != "run_id"}


def assert_holds(actual, expected, path="record"):
    """Every member of `expected` is in `actual`, numbers to six digits."""
    if isinstance(expected, dict):
        assert isinstance(actual, dict), f"{path} is {actual}"
        for key, value in expected.items():
            assert key in actual, f"{path} has no {key}"
            assert_holds(actual[key], value, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, value in enumerate(expected):
            assert_holds(actual[index], value, f"{path}[{index}]")
    else:
        assert actual == pytest.approx(expected, rel=1e-6), path


def warns(record, words):
    return any(words in warning for warning in record["warnings"])


def clas_line(step, ips, loss=2.5, epoch=1, stamp="10:00:00"):
    """A PaddleClas step line with a batch of 64."""
    return (
        f"[2024/03/01 {stamp}] ppcls INFO: [Train][Epoch {epoch}/9][Iter: {step}/5000]lr(Cosine): 0.1000, "
        f"top1: 0.25000, CELoss: 9.00000, loss: {loss:.5f}, batch_cost: {64 / ips:.5f}s, "
        f"reader_cost: 0.00100, ips: {ips:.5f} samples/s, eta: 0:10:00\n"
    )


def stamp(seconds):
    whole = int(seconds) % 86400
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}"


def dated(seconds, spelling="%Y-%m-%d %H:%M:%S"):
    """So long after a start that is just before midnight, and two days before a new year."""
    return (datetime(2025, 12, 29, 23, 58) + timedelta(seconds=seconds)).strftime(spelling)


def clas_log(speeds, first=1):
    """Step lines whose time stamps agree with their speeds."""
    lines, now = [], 36000.0
    for step, ips in enumerate(speeds, first):
        now += 64 / ips
        lines.append(clas_line(step, ips, stamp=stamp(now)))
    return "".join(lines)
