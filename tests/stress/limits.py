"""`make stress`: documented limits, just below and just above, under a cap on memory and time."""

import json
import resource
from pathlib import Path

from stress.nights import write_steps
from support.programs import harness, json_lines, run


def capped(*argv, code):
    """Runs the harness within 2 GB and 60 s of CPU."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    return harness(*argv, code=code, preexec_fn=cap)


def plan_config(text, code):
    Path("config.yaml").write_text(text)
    return capped("config.yaml", "benchmark_train", "--dry-run", code=code)


def test_the_size_of_a_config():
    text = "command: train\n#"
    plan_config(text.ljust(4 << 20, "x"), 0)
    assert "limit of 4 MiB" in plan_config(text.ljust((4 << 20) + 1, "x"), 2).stderr


# A config cannot be that deep or wide and valid, so below these limits the refusal is of its key instead.
def test_the_depth_of_yaml():
    assert "unknown key" in plan_config("deep: " + "[" * 63 + "]" * 63, 2).stderr
    assert "limit of 64 levels" in plan_config("deep: " + "[" * 64 + "]" * 64, 2).stderr


def test_the_nodes_of_yaml():
    def text(extra):
        # The map, its key and its list; 999 lists of 1,000 nodes; the rest.
        return "wide: [&a [" + "x," * 999 + "]," + "*a," * 998 + "x," * extra + "]"

    assert "unknown key" in plan_config(text(997), 2).stderr
    assert "limit of 1,000,000 nodes" in plan_config(text(998), 2).stderr


def test_the_runs_of_a_plan():
    def text(sizes, rates):
        matrix = {"batch_size": list(range(1, sizes + 1)), "rate": list(range(rates))}
        return json.dumps({"command": "train {batch_size} {rate}", "matrix": matrix})

    assert plan_config(text(1000, 100), 0).stdout.count("train ") >= 100_000
    assert "limit of 100000" in plan_config(text(9091, 11), 2).stderr


def parse_with_a_line_of(length, *flags):
    write_steps()
    lines = Path("steps.log").read_text().splitlines(keepends=True)
    Path("long.log").write_text("".join([*lines[:20], lines[20][:-1].ljust(length) + "\n", *lines[21:]]))
    return json_lines(capped("parse", "long.log", *flags, code=0).stdout)[0]


def test_the_length_of_a_log_line():
    for length, count in [(16 << 20, 40), ((16 << 20) + 1, 39)]:
        record = parse_with_a_line_of(length, "--pattern", r"ips: (?<speed>[\d.]+) (?<unit>samples/s)")
        assert record["readings"]["count"] == count
        assert any("16 MiB" in warning for warning in record["warnings"]) == (count == 39)


def test_the_length_of_a_line_that_is_read_by_its_names():
    for length, count in [(64 << 10, 40), ((64 << 10) + 1, 39)]:
        record = parse_with_a_line_of(length)
        assert (record["readings"]["count"], record["steady"]["value"]) == (count, 80.5)


def test_the_work_of_a_regex():
    flags = ["--pattern", r"^(?:a|aa)+(?<speed>\d+) samples/s$"]
    warned = []
    for letters in range(10, 50):  # each multiplies the work by 1.6
        Path("hard.log").write_text("a5 samples/s\n" * 20 + "a" * letters + "!5 samples/s\n")
        (record,) = json_lines(capped("parse", "hard.log", *flags, code=0).stdout)
        assert record["readings"]["count"] == 20
        warned.append(any("limit" in warning for warning in record["warnings"]))
    assert warned == sorted(warned) and warned[-1] and not warned[0]


def test_the_size_of_an_archive():
    Path("data").write_bytes(bytes(50_000_000))
    run("tar", "czf", "data.tar.gz", "data")
    for size, code in [(49_999_999, 1), (50_000_000, 0)]:
        Path("set.yaml").write_text(
            json.dumps({"files": [{"sources": ["data.tar.gz"], "unpacked_size": size}]})
        )
        assert ("unpacked_size" in capped("prepare", "set.yaml", code=code).stderr) == bool(code)
