"""`parse` on event files, JSON, CSV, notebooks and binary files."""

import gzip
import json
import pickle
import random

import pytest

from parsers.logs import assert_holds, parse, warns
from sources import writers as w
from support.programs import SHARED, harness, json_lines, needs_shared

ROWS = w.rows()
RUN = {"status": "ok", "steady": {"value": 2, "unit": "steps/s"}, "last_loss": 2.6, "last_step": 400}
EPOCHS = {"status": "ok", "steady": {"value": 0.025, "unit": "epochs/s"}, "last_loss": 1.5}


def refusal(content, *flags, name="file"):
    w.write(name, content)
    done = harness("parse", *flags, name, code=2)
    assert not done.stdout
    return done.stderr


@needs_shared
def test_the_shared_outputs_that_are_no_console_logs():
    folder = SHARED / "outputs"
    cases = [
        case for case in json_lines((folder / "expected.jsonl").read_text()) if ".log" not in case["file"]
    ]
    records = json_lines(harness("parse", *(folder / case["file"] for case in cases), code=1).stdout)
    assert len(records) == len(cases) >= 11
    for case, record in zip(cases, records, strict=True):
        steady = record["steady"]
        assert bool(steady) == bool(case["speed"]), case["file"]
        assert not steady or any(
            steady["unit"] == one["unit"] and steady["value"] == pytest.approx(one["value"], one["tolerance"])
            for one in case["speed"]
        ), case["file"]
        assert record["last_loss"] == pytest.approx(case["last_loss"]), case["file"]
        assert (record["failure"] or {"cause": "no_readings"})["cause"] == "no_readings", case["file"]


@pytest.mark.parametrize("form", [w.simple, w.tensor, w.double_tensor])
def test_scalars_of_each_writer(form):
    record = parse(w.events(form=form))
    assert_holds(record, {**RUN, "format": "tensorboard"})
    assert record["last_loss"] == 2.6


def test_the_time_from_an_epochs_loss_to_its_validation_is_left_out():
    tags = (("train/loss", 40), ("val/loss", 50))
    events = [w.event(50 * n + seconds, n, tag, 1.5) for n in range(12) for tag, seconds in tags]
    assert_holds(parse(w.framed([w.opening(), *events])), EPOCHS)


def test_a_download_from_tensorboard_may_be_renamed_after_its_tag():
    rows = "".join(f"{w.START + n / 2},{n},{w.loss_at(n)}\n" for n in range(10, 410, 10))
    assert_holds(parse("Wall time,Step,Value\n" + rows, name="train_loss.csv"), RUN)


def test_events_that_are_no_scalars_are_passed_over():
    def histogram(value):
        return w.field(8, w.field(1, 1) + w.field(2, w.field(2, w.field(1, 30))) + w.field(5, bytes(4)))

    huge = w.checked((17 << 20).to_bytes(8, "little")) + bytes((17 << 20) + 4)
    others = w.framed([w.event(201, 401, "train/loss", 0, histogram)])
    record = parse(
        w.events(range(10, 210, 10)) + huge + w.events(range(210, 410, 10), start=100)[40:] + others
    )
    assert_holds(record, RUN)
    assert not warns(record, "event file")


def test_a_cut_or_damaged_event_file_loses_only_those_records():
    whole = w.events()
    cut = parse(whole[:-7])
    assert_holds(cut, {"steady": {"value": 2}, "last_step": 390})
    assert warns(cut, "ends inside a record")
    damaged = parse(whole[:500] + b"\x00" * 30 + whole[530:])
    assert_holds(damaged, RUN)
    assert warns(damaged, "damaged records")


@pytest.mark.parametrize(
    "content", [w.events(), w.as_lines(ROWS).encode(), w.as_table(ROWS).encode()], ids=len
)
def test_the_kind_is_told_when_compressed_and_on_standard_input(content):
    w.write("packed", gzip.compress(content))
    with open("packed", "rb") as file:
        assert_holds(json_lines(harness("parse", "-", stdin=file).stdout)[0], RUN)


JSON_SHAPES = {
    "lines": w.as_lines(ROWS),
    "lines with commas": w.as_lines(ROWS).replace("\n", ",\r\n"),
    "nested": w.as_lines({"step": row["step"], "train": {**row, "step": None}} for row in ROWS),
    "quoted": w.as_lines({key: str(value) for key, value in row.items()} for row in ROWS),
    "tensors": w.as_lines({**row, "loss": f"tensor({row['loss']}, device='cuda:0')"} for row in ROWS),
    "not numbers": w.as_lines({**row, "norm": float("nan"), "low": -float("inf")} for row in ROWS),
    "a list in each row": w.as_lines({**row, "class_loss": [9, 9], "tasks": [{"loss": 9}]} for row in ROWS),
    "the history again": w.as_lines([*ROWS, {"log_history": w.rows(pace=9)}]),
    "list": json.dumps(ROWS),
    "written by hand": "[\n" + w.as_lines(ROWS).replace("}", ",},") + "]\n",
    "document": json.dumps({"step": 7, "loss": 9, "history": ROWS, "eval": w.rows(3, 99)}, indent=2),
    "columns": json.dumps(
        {"run": {key: [row[key] for row in ROWS] for key in ROWS[0]}, "betas": [0.9, 0.99]}
    ),
    "pandas": json.dumps({key: {str(n): row[key] for n, row in enumerate(ROWS)} for key in ROWS[0]}),
    "keyed": json.dumps({str(n): row for n, row in enumerate(ROWS)}),
    "points": json.dumps({"loss": [[w.START + row["elapsed"], row["step"], row["loss"]] for row in ROWS]}),
    "a row a figure": w.as_lines({**row, "loss": None, "name": "loss", "value": row["loss"]} for row in ROWS),
    "UTF-16": w.as_lines(ROWS).encode("utf-16"),
}


@pytest.mark.parametrize("shape", JSON_SHAPES)
def test_json_of_any_shape(shape):
    record = parse(JSON_SHAPES[shape])
    assert_holds(record, RUN)
    assert record["format"] in ("json", "jsonl") and not warns(record, "left out")


def test_epochs_in_json():
    assert_holds(parse(json.dumps({f"epoch_{n}": {"loss": 1.5, "time": 40.0} for n in range(1, 13)})), EPOCHS)
    history = {"train_losses": [1.5] * 12, "val_losses": [9] * 12, "times": [40.0] * 12}
    assert_holds(parse(json.dumps(history)), EPOCHS)
    models = {
        name: {"loss": [loss] * 12, "epoch_time": [time] * 12}
        for name, loss, time in (("a", 9, 5.0), ("b", 1.5, 40.0))
    }
    record = parse(json.dumps(models))
    assert_holds(record, EPOCHS)
    assert warns(record, "2 launches")


def test_a_damaged_line_of_json_costs_only_itself():
    lines = w.as_lines(ROWS).splitlines(keepends=True)
    lines[5] = lines[5][:20] + "\n"
    lines[9] = lines[9][:-4] + lines[9]
    record = parse("".join(lines) + '{"step": 410, "loss": 2')
    assert_holds(record, RUN)
    assert warns(record, "no rows: 2, the first at line 6") and warns(record, "stops inside a value")


@pytest.mark.parametrize("rows", [w.as_lines(w.rows(3000)), w.as_table(ROWS)], ids=["json", "csv"])
def test_a_traceback_after_the_rows_is_the_runs_failure(rows):
    ending = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\nValueError: bad, very\n'
    assert_holds(parse(rows + ending)["failure"], {"cause": "traceback", "line": rows.count("\n") + 3})


def test_a_log_that_starts_with_json_or_a_table_is_a_console_log():
    for start in (json.dumps({f"key{n}": n for n in range(200)}, indent=1), w.as_table(w.rows(3, 99))):
        assert_holds(parse(start + "\n" + w.step_lines()), {"steady": {"value": 2}, "last_loss": 2.98})
    lines = [f"Epoch {n}, Loss 1.5, Time 40.0\n" for n in range(1, 20)]
    assert_holds(parse("epoch, loss, time\n0, 9, 9\n" + "".join(lines)), EPOCHS)
    piped = "".join(f"step {n} | loss 2.0 | 900 tok/s | 120.5 TFLOP/s | MFU 41.2%\n" for n in range(1, 9))
    assert_holds(parse(piped), {"format": "guess", "steady": {"value": 900}, "last_loss": 2})
    pattern = ("--pattern", '"loss": {speed}', "--pattern-unit", "samples/s")
    assert parse(w.as_lines(ROWS), *pattern)["readings"]["last"] == 2.6


@pytest.mark.parametrize("collector", w.wrapped_logs())
def test_a_console_log_that_is_wrapped_in_json(collector):
    assert_holds(parse(w.wrapped_logs()[collector]), RUN)


def test_rows_with_a_message_are_still_rows():
    assert_holds(
        parse(w.as_lines({"message": "training", **row} for row in ROWS)), {**RUN, "format": "jsonl"}
    )


def test_bad_json_is_refused_with_its_line():
    broken = json.dumps(ROWS, indent=1).replace('"step": 30,', '"step": 30')
    assert "log.json:14: this is not valid JSON" in refusal(broken, name="log.json")
    assert "limit of 64 levels" in refusal("[" * 100)
    assert "limit of 64 MiB" in refusal(b'{"a": "' + b"x" * (65 << 20))
    assert "limit of 2000000 figures" in refusal('{"loss": [' + "1," * 2_010_000)


@pytest.mark.parametrize("write", [w.as_lines, w.as_table])
def test_figures_are_found_after_thousands_of_unknown_ones(write):
    norms = {f"g{number}": 1 for number in range(5000)}
    assert_holds(parse(write([{**norms, **row} for row in ROWS])), RUN)


def test_a_header_may_be_longer_than_what_tells_a_files_kind():
    norms = {f"norms/encoder.layers.{number}.attention.output": 1 for number in range(2000)}
    assert_holds(parse(w.as_table([{**norms, **row} for row in ROWS]), name="metrics.csv"), RUN)


def test_columns_past_the_limit_are_warned_of():
    norms = {f"g{number}": 1 for number in range(9000)}
    record = parse(
        w.as_table([{"step": row["step"], "loss": 1.5, **norms, **row} for row in ROWS]), name="wide.csv"
    )
    assert record["steady"] is None and warns(record, "only the first 8192 columns")


TABLE = w.as_table(ROWS)
TABLES = {
    "semicolons": w.as_table(ROWS, ";").replace(".", ","),
    "quoted commas": "".join(
        '"' + line.replace(",", '","').replace(".", ",") + '"\n' for line in TABLE.split()
    ),
    "tabs in UTF-16": w.as_table(ROWS, "\t").encode("utf-16"),
    "a title and totals": "\ufeffsep=,\r\nLoss by step, run 3,\r\nbatch,1,\r\n,,\r\n"
    + TABLE
    + ",,\nTotal,112.2,4100\n",
    "padded": w.as_table(ROWS, ",     "),
    "a header with each row": "".join(w.as_table([row]) for row in ROWS),
    "an index": w.as_table([{"": n, **row} for n, row in enumerate(ROWS)]),
    "no last line end": TABLE.strip(),
    "a row a figure": w.as_table(
        [{**row, "loss": "", "metric": "loss", "value": row["loss"]} for row in ROWS]
    ),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_however_it_was_saved(form):
    record = parse(TABLES[form])
    assert_holds(record, {**RUN, "format": "csv"})
    assert not warns(record, "left out")


def test_a_later_number_tells_what_a_separator_means():
    grouped = (
        "step;elapsed;loss\n" + "".join(f"{n}.000;{n * 500};3\n" for n in range(1, 20)) + "20.000;10000;2,5\n"
    )
    assert_holds(parse(grouped), {"steady": {"value": 2}, "last_step": 20000, "last_loss": 2.5})
    doubtful = "step,elapsed,loss\n" + "".join(f'{n},"{n},500",3\n' for n in range(1, 20))
    assert "file:2: the comma in '1,500' may be a decimal mark" in refusal(doubtful)


def test_bad_rows_of_a_table():
    record = parse(TABLE.replace("\n200,", "\n200,7,") + "410,2")
    assert_holds(record, RUN)
    assert warns(record, "no rows: 2, the first at line 21")
    assert "file:31: a quote is opened here" in refusal(TABLE.replace("\n300,", '\n300,"'))


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (
            [{"batch_size": n, "loss": 1.5, "images_per_sec": 9 * n} for n in (8, 16, 32)],
            "results of several",
        ),
        ([{"lr": n, "epoch": 9, "loss": 1.5, "time": 9 * n} for n in (8, 1, 32)], "no step or epoch rises"),
        (ROWS[::-1], "no step or epoch rises"),
        ([{**row, "model": model} for row in ROWS for model in "ab"], "take turns"),
        ([{"step": n, "time": n / 100, "energy": 7} for n in range(500)], "log the loss"),
        (
            [{"step": n, "loss": 1.5, "timestamp": round(45730 + n / 9, 6)} for n in range(50)],
            "numbers of days",
        ),
    ],
    ids=["a sweep", "a sweep's times", "sorted backwards", "two models", "a simulation", "serial dates"],
)
def test_a_table_that_is_not_the_log_of_one_training_gives_no_speed(rows, reason):
    for content in (w.as_table(rows), json.dumps(rows)):
        record = parse(content)
        assert record["steady"] is None and reason in record["failure"]["text"]


def test_a_download_from_tensorboard_is_named_by_its_file():
    table = "Wall time,Step,Value\n" + "".join(
        f"{w.START + r['elapsed']},{r['step']},{r['loss']}\n" for r in ROWS
    )
    assert_holds(parse(table, name="run-a-tag-train_loss.csv"), RUN)


def test_the_last_cell_that_trains_is_the_run():
    download = w.stream("100%|##########| 900/900 [01:40<00:00, 9.00it/s]\n", "stderr")
    error = {"output_type": "error", "ename": "NameError", "evalue": "name 'plt' is not defined"}
    text = w.step_lines()
    cells = [
        [w.stream(w.step_lines(5, 30))],
        [w.stream(text[:100]), w.stream(text[100:])],
        [download],
        [error],
    ]
    record = parse(w.notebook(*cells))
    assert_holds(record, {"status": "ok", "format": "notebook", "steady": {"value": 2}, "last_loss": 2.98})
    assert warns(record, "2 cells of the notebook train; the record describes the last, cell 2")

    assert_holds(parse(w.notebook([download])), {"steady": None, "failure": {"cause": "no_readings"}})
    adversaries = w.stream("".join(f"step {n} g_loss 1.5 d_loss 0.5\n" for n in range(9)))
    assert_holds(parse(w.notebook([adversaries], [download])), {"steady": None, "metrics": {"g_loss": 1.5}})
    failure = parse(w.notebook([w.stream(text), {**error, "evalue": "CUDA out of memory"}]))["failure"]
    assert failure["cause"] == "oom" and failure["text"].startswith("cell 1: ")


@pytest.mark.parametrize(
    "wrap", [lambda state: state, lambda state: {"state": state}], ids=["colab", "jupyter"]
)
def test_a_bar_that_is_a_widget(wrap):
    bar, widgets = w.bar_widget(
        "Training:\u2007100%", "\u2007200/200\u2007[01:40&lt;00:00,\u20072.00it/s,\u2007loss=0.5]"
    )
    record = parse(w.notebook([bar], widgets=wrap(widgets)))
    assert record["steady"]["value"] == pytest.approx(2, 0.01) and record["last_loss"] == 0.5


@pytest.mark.parametrize(
    ("bar", "steps", "result", "speed"),
    [
        ("[400/400 13:20, Epoch 1/1]", (200, 400), 0.49, 0.49),
        ("[400/400 13:20, Epoch 1/1]", (200, 400), None, 0.5),
        ("[ 401/9000 13:20 < 4:46:36, 0.50 it/s, Epoch 0.04/1]", (200, 400), None, 0.5),
        ("[ 400/4000 13:20 < 2:00:00, 0.50 it/s, Epoch 1/10]", (200, 400), 5, 0.5),
        ("[400/400 03:20, Epoch 1/1]", (350, 400), 2, None),
        ("[400/400 00:03, Epoch 1/1]", (200, 400), None, None),
    ],
    ids=["with its result", "finished", "unfinished", "stopped early", "resumed", "too short"],
)
def test_the_trainers_html(bar, steps, result, speed):
    metrics = f"{{'train_runtime': 816.3, 'train_steps_per_second': {result}, 'train_loss': 2.8}}"
    outputs = [w.shown("text/plain", f"TrainOutput(global_step=400, metrics={metrics})")] if result else []
    evaluation = w.shown("text/html", "<progress value='9'></progress> [90/90 01:00]")
    record = parse(w.notebook([w.trainer_html(bar, steps), *outputs], [evaluation]))
    assert (record["steady"] or {}).get("value") == pytest.approx(speed, 0.01)
    assert_holds(record, {"last_loss": 2.6, "metrics": {"eval_loss": 2.9}})


def test_a_notebook_past_the_limit_is_refused():
    assert "limit of 10000 cells" in refusal(w.notebook(*[[]] * 10001))


@pytest.mark.parametrize(
    ("start", "named"),
    [
        (b":W&B\xe1\xbe\x00", "Weights & Biases"),
        (pickle.dumps({"loss": [1.5]}), "pickle"),
        (b"SQLite format 3\x00", "SQLite"),
        (random.Random(1).randbytes(4000), "kind is unknown"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_binary_file_is_named_and_never_scraped(start, named):
    message = refusal(start + b"\n" + w.step_lines().encode())
    assert "file: this is a binary file" in message and named in message


def test_a_log_with_a_run_of_zeros_is_still_text():
    assert parse(bytes(5000) + b"\n" + w.step_lines().encode())["steady"]["value"] == 2
    assert "TensorBoard event file" in refusal(w.events(), "--pattern", "rate {speed}")


@pytest.mark.parametrize("timer", ["elapsed", "epoch_time"])
def test_a_timer_beside_a_spreadsheets_dates_is_used(timer):
    rows = [
        {
            "timestamp": round(45730 + n / 2160, 6),
            "epoch": n,
            "loss": 1.5,
            timer: 40.0 * n ** (timer == "elapsed"),
        }
        for n in range(1, 30)
    ]
    assert_holds(parse(w.as_table(rows)), EPOCHS)


def test_a_closing_speed_leaves_out_the_evaluations_within_the_training():
    history = [{"step": 0, "eval_loss": 3.0, "eval_runtime": 70.0}]
    for step, seconds in ((100, 90.0), (200, 110.0)):
        history += [{"step": step, "loss": 1.5}, {"step": step, "eval_loss": 2.0, "eval_runtime": seconds}]
    history += [
        {"step": 200, "train_loss": 1.5, "train_runtime": 1000.0, "train_samples_per_second": 3.2},
        {"step": 200, "eval_loss": 2.0, "eval_runtime": 95.0},
    ]
    assert_holds(parse(json.dumps({"log_history": history})), {"steady": {"value": 4, "unit": "samples/s"}})


def test_an_evaluation_may_go_on_after_its_event():
    events, now = [], 0
    for step in range(5, 605, 5):
        now += 2.5
        if step % 50 == 0:
            events.append(w.event(now, step, "train/loss", 1.5))
        if step % 120 == 0:
            events.append(w.event(now + 40, step, "val_loss", 2.0))
            now += 80
    events.append(w.event(now + 25, 650, "train/loss", 1.5))
    assert_holds(parse(w.framed(events)), {"steady": {"value": 2, "unit": "steps/s"}})
