"""Logs as people have them, and the flags of `parse`."""

import bz2
import csv
import gzip
import json
import lzma
import random
import subprocess
from pathlib import Path

import pytest

from parsers.logs import assert_holds, clas_line, clas_log, figures, parse, warns
from support.programs import harness, json_lines, require_tool

LOG = clas_log([100 + step % 7 for step in range(40)])


def prefixed(prefix):
    return "".join(prefix + line for line in LOG.splitlines(keepends=True))


FORMS = {
    "crlf": LOG.replace("\n", "\r\n"),
    "bare cr": LOG.replace("\n", "\r"),
    "backspaces": LOG.replace("\n", "\b" * 200) + "\n",
    "corrections": LOG.replace("ips: ", "ips: 99\b\b"),
    "colours": LOG.replace("ips: ", "\x1b[1;32mips:\x1b[0m \x1b]0;ips: 5\x07"),
    "no-break spaces": LOG.replace(" ", "\xa0"),
    "bom": "\ufeff" + LOG,
    "utf-16": LOG.encode("utf-16"),
    "utf-16 big-endian without a bom": LOG.encode("utf-16-be"),
    "gbk": prefixed("训练 ").encode("gbk"),
    "broken bytes": b"\xc3\x28\x00\xff\n" + LOG.encode().replace(b"ppcls", b"pp\xf0\x00cls"),
    "no last line end": LOG[:-1],
    "torchrun": prefixed("[rank0]:"),
    "slurm": prefixed(" 0: "),
    "docker": prefixed("trainer-1  | "),
    "ci": prefixed("2025-01-01T00:00:00.1234567Z "),
    "gzip": gzip.compress(LOG.encode()),
    "two gzips": gzip.compress(LOG[:1000].encode()) + gzip.compress(LOG[1000:].encode()),
    "xz": lzma.compress(LOG.encode()),
    "bzip2": bz2.compress(LOG.encode()),
}


def test_every_form_gives_the_same_record():
    expected = figures(parse(LOG))
    assert expected["readings"]["count"] == 40
    for name, log in FORMS.items():
        assert figures(parse(log)) == expected, name
    assert figures(parse(LOG, env={"LC_ALL": "de_DE.UTF-8"})) == expected


def test_zstd_on_standard_input():
    packed = subprocess.run(
        [require_tool("zstd")], input=LOG.encode(), capture_output=True, check=True
    ).stdout
    Path("log.zst").write_bytes(packed)
    with open("log.zst", "rb") as file:
        assert json_lines(harness("parse", "-", stdin=file).stdout)[0]["readings"]["count"] == 40


def test_a_large_log_reads_alike_mapped_piped_and_compressed():
    rng = random.Random(1)
    log = "".join(clas_line(i % 5000, rng.uniform(95, 105), epoch=i // 5000) for i in range(30000))
    log += "Killed\n"
    record = parse(log)
    assert_holds(record, {"readings": {"count": 30000}, "failure": {"cause": "killed", "line": 30001}})
    assert figures(json_lines(harness("parse", "-", input=log, code=1).stdout)[0]) == figures(record)

    packed = gzip.compress(log.encode(), 1)
    assert figures(parse(packed)) == figures(record)
    cut = parse(packed[: len(packed) // 2])
    assert 10000 < cut["readings"]["count"] < 20000
    assert warns(cut, "only the start of the compressed log")


def test_a_cut_number_is_no_reading():
    record = parse(LOG + clas_line(41, 105.5).partition("5.50000 samples")[0])
    assert record["readings"]["count"] == 40
    assert warns(record, "ends inside a number")


def test_an_overlong_line_is_skipped():
    record = parse("x" * (17 << 20) + clas_line(0, 5) + LOG + "Killed\n")
    assert_holds(record, {"readings": {"count": 40}, "failure": {"line": 42}})
    assert warns(record, "longer than 16 MiB")


def test_several_logs_keep_their_order_and_a_missing_one_gives_2():
    for index in range(1, 9):
        Path(f"{index}.log").write_text(clas_log([100] * (900 // index)))
    done = harness("parse", "absent.log", *(f"{index}.log" for index in range(1, 9)), code=2)
    assert "absent.log: cannot read the log: No such file" in done.stderr
    assert [record["readings"]["count"] for record in json_lines(done.stdout)] == [
        900 // i for i in range(1, 9)
    ]


def test_no_readings_shows_the_nearest_lines():
    Path("odd.log").write_text("hello\nround 1 speed=12.5 loss=0.3\n")
    done = harness("parse", "odd.log", code=1)
    assert_holds(
        json_lines(done.stdout)[0], {"format": "unknown", "ips": 0, "failure": {"cause": "no_readings"}}
    )
    assert "2 | round 1 speed=12.5 loss=0.3" in done.stderr
    assert "hello" not in done.stderr
    assert parse("")["failure"]["text"] == "the log is empty"


def test_explain_marks_the_field_and_lists_what_was_left_out():
    evaluation = "ppcls INFO: [Eval][Epoch 1][Iter: 0/10]loss: 6.0, ips: 640.0 images/sec\n"
    Path("a.log").write_text(clas_line(1, 123) * 2 + evaluation)
    lines = harness("parse", "--explain", "a.log").stderr.splitlines()
    marks = next(index for index, line in enumerate(lines) if "^^^" in line)
    assert lines[marks - 1][lines[marks].index("^") : len(lines[marks])] == "123.00000"
    for words in ("format paddleclas", "1 readings that repeat a step", "3 | ppcls INFO: [Eval]"):
        assert any(words in line for line in lines), words


def test_series():
    parse(clas_line(10, 100, 3.5) + clas_line(20, 50, 2.5), "--series", "s.csv", "--device_num", "N1C2")
    with open("s.csv") as file:
        assert list(csv.reader(file)) == [
            ["step", "speed", "loss"],
            ["10", "200", "3.5"],
            ["20", "100", "2.5"],
        ]
    assert "would replace a log" in harness("parse", "--series", "train.log", "s.csv", code=2).stderr


def test_a_name_supplies_labels():
    record = parse(LOG, name="PaddleClas_cls_Net_bs64_fp16_MultiP_DP_N1C8_d2sT_log")
    expected = {
        "name": "PaddleClas_cls_Net_bs64_fp16_MultiP_DP_N1C8_d2sT",
        "model_name": "cls_Net_bs64_fp16_MultiP_DP",
        "batch_size": 64,
        "fp_item": "fp16",
        "run_process_type": "MultiP",
        "run_mode": "DP",
        "device_num": "N1C8",
        "to_static": True,
        "steady": {"cards": 8, "value": 8 * parse(LOG)["steady"]["value"]},
    }
    assert_holds(record, expected)


def test_cards_that_ran_beat_the_name():
    record = parse("init nccl context nranks: 8 local rank: 0\n" + LOG, name="R_Net_bs64_fp32_DP_N4C32_log")
    assert record["steady"]["cards"] == 8
    assert warns(record, "8 cards ran, not 32")


@pytest.mark.parametrize(
    "pattern", ["n={step} t={speed} l={loss}", r"n=(?P<step>\d+) t=(?<speed>\S+) l=(?<loss>.*)"]
)
def test_pattern(pattern):
    record = parse(
        "n=1 t=30 l=0.5\nn=2 t=10 l=0.25\n",
        "--pattern",
        pattern,
        "--pattern-unit",
        "ms/step",
        "--skip_steps",
        0,
    )
    assert_holds(record, {"format": "pattern", "last_loss": 0.25, "steady": {"value": 50, "unit": "steps/s"}})


def test_a_runaway_pattern_warns():
    record = parse("a" * 40 + "!1\nb 5\n", "--pattern", r"^(?:(?:a|aa|a+)+|b) {speed}")
    assert record["readings"]["count"] == 1
    assert warns(parse("a" * 60 + "! 1\n", "--pattern", r"^(?:a+)+ {speed}"), "match limit: 1;")


def test_a_users_format_is_recognised(tmp_path):
    (tmp_path / "formats").mkdir()
    rule = {
        "contains": "pace",
        "pattern": "pace {speed}, hit rate {hits}",
        "unit": "tokens/s",
        "scope": "global",
    }
    (tmp_path / "formats" / "mine.yaml").write_text(json.dumps({"steps": [rule]}))
    record = parse("pace 1,500, hit rate 0.5\n", env={"BENCHMARK_TRAIN_PATH": tmp_path})
    assert_holds(record, {"format": "mine", "ips": 1500, "speed_unit": "tokens/s", "metrics": {"hits": 0.5}})


def test_bad_usage_names_the_cause():
    Path("bad.yaml").write_text("steps:\n  - unit: samples/s\n    pattern: 'a({speed}'\n")
    Path("typo.yaml").write_text("steps:\n  - pattern: '{speed}'\n    scop: global\n")
    Path("a.log").write_text(LOG)
    cases = {
        ("--format", "bad.yaml"): "bad.yaml:3: bad pattern: missing closing parenthesis",
        ("--format", "typo.yaml"): "did you mean 'scope'?",
        ("--format", "kerass"): "did you mean 'keras'?",
        ("--pattern", "x"): "no group named speed",
        ("--device_num", "8"): "expected NnCc",
        ("--range", "a"): "expected N or A:B",
    }
    for flags, words in cases.items():
        done = harness("parse", *flags, "a.log", code=2)
        assert words in done.stderr and not done.stdout
