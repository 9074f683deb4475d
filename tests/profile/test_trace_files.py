"""The forms that a trace file comes in, the files that are none, and the public traces."""

import bz2
import gzip
import json
import lzma
import zipfile
from pathlib import Path

import pytest
from pytest import approx

from support.programs import SHARED, harness, needs_shared
from support.traces import Trace, card_job, host_job, named, why

TRACES = SHARED / "traces"


def as_of_2021(text):
    for new, old in [
        ("cpu_op", "Operator"),
        ("user_annotation", "Operator"),
        ("cuda_runtime", "Runtime"),
        ('"kernel"', '"Kernel"'),
        ('"tid": 1', '"tid": "1"'),
        ('"tid": 7', '"tid": "stream 7"'),
        ("autograd::engine::evaluate_function: AddmmBackward0", "AddmmBackward"),
    ]:
        text = text.replace(new, old)
    return text.encode()


def rewritten(text, change, **options):
    return json.dumps(change(json.loads(text)["traceEvents"]), **options).encode()


def by_end(events):
    return sorted(events, key=lambda event: event["ts"] + event["dur"])


FORMS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode(), preset=0),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "byte-order mark and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "2021": as_of_2021,
    "bare array with sorted keys": lambda text: rewritten(text, list, sort_keys=True),
    "in order of ending": lambda text: rewritten(text, by_end),
    "exponents": lambda text: text.replace('"dur": 1000,', '"dur": 1.0e3,').encode(),
    "bare words": lambda text: text.replace('"args": {}', '"args": {"a": N/A,"b":inf, "c": -nan}').encode(),
    "escapes": lambda text: text.replace('"args": {}', r'"args": {"a": "\\\"\\q\u00e9\\"}').encode(),
    "raw bytes in a text": lambda text: text.encode().replace(b'"args": {}', b'"args": {"a": "\t\x01\xff"}'),
    "keys of events within args": lambda text: text.replace(
        '"args": {}', '"args": {"name": "x", "dur": 5, "in": [{"ph": "X", "correlation": 1}]}'
    ).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_like_the_plain_one(form):
    trace = card_job(steps=60)  # longer than the piece that is read at once
    Path("saved").write_bytes(FORMS[form](trace.text()))
    assert why("saved") == why(trace.write())


def test_a_trace_comes_through_a_pipe():
    assert why("-", input=host_job().text())["step_ms"] == 30


def test_nanoseconds_survive_a_clock_since_1970():
    kernel = '{"ph": "X", "cat": "kernel", "name": "k", "ts": 1700000000000000.%s, "dur": 0.1}'
    Path("trace.json").write_text(f"[{kernel % '1'}, {kernel % '400'}]")
    assert why("trace.json")["gpu"]["idle_ms"] == 0.0002


@pytest.mark.parametrize(
    "stack",
    [
        "/env/lib/python3.7/site-packages/torch/conv.py(4): f;/home/a/net.py(46): forward;run.py(1): f",
        r"C:\Users\a\lib\site-packages\torch\nn\conv.py(4): f;net.py(46): forward",
    ],
)
def test_an_old_trace_s_call_stack_gives_the_user_s_line(stack):
    trace = Trace()
    trace.add("Operator", "aten::conv2d", 0, 100, **{"Call stack": "STACK"})
    Path("trace.json").write_text(trace.text().replace("STACK", stack))
    assert why("trace.json")["operators"][0]["site"] == "forward (net.py:46)"


def test_paddle_s_trace_is_read():
    trace = Trace()
    for step in range(2):
        for category, name, start, length, thread in [
            ("ProfileStep", f"ProfileStep#{step}[9.000 ms]", 0, 9000, "5(Python)"),
            ("Dataloader", "_DataLoaderIterSingleProcess[1.000 ms]", 0, 1000, "5(Python)"),
            ("Forward", "Linear[3.000 ms]", 1000, 3000, "5(Python)"),
            ("Operator", f"matmul dygraph[{step}.500 us]", 1000, 2500, "5(C++)"),
            ("Backward", "Gradient Backward[4.000 ms]", 4000, 4000, "5(Python)"),
            ("Optimization", "Optimization Step[1.000 ms]", 8000, 1000, "5(Python)"),
        ]:
            trace.add(category, name, 9000 * step + start, length, thread)
    answer = why(trace.write())
    assert list(answer["phases"].values()) == [1, 3, 4, 1, 0, 0]
    assert named(answer["operators"], "matmul dygraph")["ms_per_step"] == 2.5


def merged_ranks():
    trace = host_job()
    trace.events += host_job(process=200).events
    return trace.text().encode()


def many_threads():
    trace = Trace()
    for thread in range(10_001):
        trace.add("cpu_op", "aten::mm", 0, 1, thread)
    return trace.text().encode()


EVENT = b'{"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 1, "tid": 1, "ts": 1, "dur": 2}'
REFUSED = [
    (lambda: host_job().text().encode()[:5000], "the trace is cut: it ends after 5000 bytes"),
    (lambda: gzip.compress(host_job().text().encode())[:400], "the trace is cut or damaged"),
    (lambda: b"[" + EVENT + b",\n", "the trace is cut"),
    (lambda: b"[" + EVENT + b"," + bytes(4096), "the trace is cut"),
    (lambda: b"", "the file is empty"),
    (lambda: b"step 1 loss 2.3\n", "file:1: not a Chrome-format trace"),
    (lambda: b'{"nodes": [{"name": "x"}]}', "the JSON has no traceEvents"),
    (lambda: b"[" + EVENT.replace(b"cpu_op", b"v8") + b"]", "no step, operator or kernel"),
    (lambda: b"[" + (EVENT + b",\n") * 3000 + b"oops]", "file:3001: not valid JSON"),
    (lambda: b"[\n" + EVENT.replace(b'"ts": 1', b'"ts": 1e30') + b"]", "file:2: the event 'aten::mm' has no"),
    (lambda: b"[" * 1000, "nested more than 200 deep"),
    (lambda: b"[" + EVENT + b', "' + b"x" * (9 << 20), "a value of more than 8 MB"),
    (merged_ranks, "the steps of several processes"),
    (many_threads, "more than 10000 threads"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_a_cut_or_foreign_file_gets_its_message(content, message):
    Path("file").write_bytes(content())
    done = harness("why", "file", code=2)
    assert message in done.stderr and not done.stdout


def test_archives_missing_files_and_bad_folders_get_theirs():
    with zipfile.ZipFile("traces.zip", "w") as archive:
        archive.write(host_job().write("ranks/rank-0.json"))
    assert "unpack it" in harness("why", "traces.zip", code=2).stderr
    assert "No such file" in harness("why", "gone.json", code=2).stderr
    assert "name their folder" in harness("why", "a", "b", "c", code=2).stderr
    Path("ranks/rank-1.json").write_text(host_job().text()[:5000])
    assert "rank-1.json:" in harness("why", "ranks", code=2).stderr
    Path("empty").mkdir()
    assert "the folder has no trace" in harness("why", "empty", code=2).stderr


@needs_shared
def test_the_public_traces_have_their_known_figures():
    expectations = [json.loads(line) for line in (TRACES / "expected.jsonl").read_text().splitlines()]
    assert len(expectations) >= 10
    for expected in expectations:
        answer = why(TRACES / expected["file"])
        assert answer["steps"] == expected["steps"], expected["file"]
        assert answer["step_ms"] == approx(expected["step_ms"], abs=0.001), expected["file"]
        gpu = expected["gpu"]
        assert answer["gpu"] == (gpu and approx(gpu, abs=gpu["total_ms"] / 1000)), expected["file"]


@needs_shared
def test_the_public_traces_tell_what_is_known_of_them():
    answer = why(TRACES / "resnet50-no-workers.json.gz", TRACES / "resnet50-four-workers.json.gz")
    assert answer["causes"][0]["name"] == "data" and answer["change_percent"] == approx(25.2, abs=0.1)
    assert "GPU" not in [cause["lane"] for cause in answer["causes"]]
    assert why(TRACES / "two-ranks")["slow_rank"] == 1
    assert why(TRACES / "bert-small-h100.json.gz")["limit"].startswith("The host limits")
    answer = why(TRACES / "timesformer-h100.json.gz", TRACES / "timesformer-mi300.json.gz")
    assert answer["causes"] == [] and answer["untested"][0]["name"] == "aten::_softmax"
