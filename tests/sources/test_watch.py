"""`run --watch`. Most rows carry their own clock, so a loaded machine changes nothing."""

import json
from pathlib import Path

import pytest

from parsers.logs import assert_holds
from sources import writers as w
from support.jobs import job
from support.programs import harness, json_lines

RUN = {"status": "ok", "steady": {"value": 2, "unit": "steps/s"}, "last_loss": 2.6, "last_step": 400}
PRELUDE = f"""
sys.path.append({str(Path(__file__).parent)!r})
import json, writers as w

def dribble(path, content, mode="ab"):
    '''In pieces that end anywhere.'''
    content = content.encode() if isinstance(content, str) else content
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, mode, buffering=0) as file:
        for start in range(0, len(content), len(content) // 5 + 1):
            file.write(content[start : start + len(content) // 5 + 1])
            time.sleep(0.03)
"""


def watch(path, body, *flags, code=0):
    done = harness("run", "--name", "w", "--watch", path, *flags, "--", *job(PRELUDE + body), code=code)
    return json_lines(done.stdout)[-1]


@pytest.mark.parametrize(
    ("path", "content", "kind"),
    [
        ("out/a/events.out.tfevents.1", "w.events()", "tensorboard"),
        ("out/log.jsonl", "w.as_lines(w.rows())", "jsonl"),
        ("out/metrics.csv", "w.as_table(w.rows())", "csv"),
    ],
)
@pytest.mark.parametrize("folder", [False, True], ids=["file", "folder"])
def test_a_file_that_appears_late(path, content, kind, folder):
    record = watch("out" if folder else path, f"steps(30)\ntime.sleep(0.1)\ndribble({path!r}, {content})")
    assert_holds(record, {**RUN, "format": kind})
    assert record["readings"]["count"] == 40


def test_earlier_runs_in_the_folder_do_not_count():
    w.write_mlflow_run("mlruns/0/old", pace=9)
    w.write("mlruns/events.out.tfevents.1", w.events(pace=9))
    assert_holds(watch("mlruns", "w.write_mlflow_run('mlruns/0/new')"), {**RUN, "format": "mlflow"})


EARLIER = [{**row, "loss": 9, "elapsed": row["elapsed"] / 10} for row in w.rows(20)]


@pytest.mark.parametrize(
    ("earlier", "body"),
    [
        (w.as_table(EARLIER), "dribble('log', w.as_table(new).partition('\\n')[2])"),
        (w.as_lines(EARLIER), "dribble('log', w.as_lines(new))"),
        (w.as_table(EARLIER), "dribble('log', w.as_table(new), 'wb')"),
        (w.events(range(10, 210, 10), 9), "dribble('log', w.events(range(210, 410, 10), start=5000))"),
        (json.dumps(EARLIER), "for n in (5, 10, 20): dribble('log', json.dumps(old + new[:n]), 'wb')"),
    ],
    ids=["appends to a table", "appends lines", "starts afresh", "appends events", "writes all anew"],
)
def test_an_earlier_runs_rows_do_not_count(earlier, body):
    w.write("log", earlier)
    record = watch("log", f"old, new = {EARLIER}, w.rows()[20:]\n{body}")
    assert_holds(record, {**RUN, "readings": {"count": 20}})


def test_a_table_that_gains_a_column_counts_each_row_once():
    body = """
for count, extra in ((10, {}), (25, {"lr": ""}), (40, {"lr": "", "acc": ""})):
    w.write("new", w.as_table([{**extra, **row} for row in w.rows(count)]))
    os.rename("new", "log.csv")
    time.sleep(0.1)
"""
    assert_holds(watch("log.csv", body), {**RUN, "readings": {"count": 40}})


def test_each_checkpoints_copy_of_the_history_replaces_the_last():
    body = """
for count in (10, 20, 40):
    w.write(f"out/checkpoint-{count}/trainer_state.json", json.dumps({"log_history": w.rows(count)}))
    time.sleep(0.6)
"""
    assert_holds(watch("out", body), RUN)


def test_a_copy_of_the_file_is_no_second_run():
    body = "for name in 'ab': dribble(f'out/{name}.json', w.as_lines(w.rows()))"
    assert_holds(watch("out", body), RUN)


def test_a_log_and_a_notebook():
    w.write("train.log", w.step_lines(9, 50))
    expected = {"steady": {"value": 2}, "readings": {"count": 20}}
    assert_holds(watch("train.log", "dribble('train.log', w.step_lines())"), expected)
    body = "for n in (5, 20): dribble('a.ipynb', w.notebook([w.stream(w.step_lines(count=n))]), 'wb')"
    assert_holds(watch("a.ipynb", body), {**expected, "format": "notebook"})


def test_a_log_that_is_wrapped_in_json():
    assert_holds(watch("log", "dribble('log', w.wrapped_logs(10)['docker'])"), {"steady": {"value": 2}})


def test_rows_without_a_clock_are_timed_as_they_are_written():
    """The second run writes the same rows as the first."""
    body = """
with open("log.csv", "w", buffering=1) as log:
    print("step,loss", file=log)
    began = time.time()
    for n in range(1, 41):
        time.sleep(0.1)
        print(n, 1 / n, sep=",", file=log)
w.write("truth", str(40 / (time.time() - began)))
"""
    record = watch("log.csv", body, "--repeat", "2")
    assert record["steady"]["source"] == "arrival_times" and record["repeat"]["runs"] == 2
    assert record["steady"]["value"] == pytest.approx(float(Path("truth").read_text()), 0.3)


def test_precision_and_targets_follow_the_file():
    body = "for n in range(0, 9000, 50): dribble('log', w.as_lines(w.rows(n + 50)[n:]))"
    record = watch("log", body, "--precision", "5%", "--min-time", "0", "--target", "loss=2.95")
    assert_holds(record, {"stop_reason": "precise", "steady": {"value": 2}, "target": {"reached": True}})


def test_the_console_still_tells_of_a_failure():
    body = "w.write('log', w.as_lines(w.rows()))\nprint('torch.OutOfMemoryError: CUDA out of memory.')"
    assert_holds(watch("log", body, code=1), {"failure": {"cause": "oom", "line": 1}, "last_loss": 2.6})


@pytest.mark.parametrize(
    ("path", "body", "reason"),
    [
        ("absent", "pass", "did not make"),
        ("out", "pass", "wrote nothing"),
        ("out/old.csv", "w.write('out/old.csv', w.as_table(w.rows()))", "no new row"),
        ("out", "for n in 1, 2: w.write(f'out/{n}/events.out.tfevents.1', w.events(pace=n))", "holds 2 runs"),
        ("a.wandb", "w.write('a.wandb', b':W&B' + w.step_lines().encode())", "Weights & Biases"),
    ],
    ids=["absent", "untouched", "the same rows", "two runs", "binary"],
)
def test_without_new_rows_there_is_no_speed(path, body, reason):
    w.write("out/old.csv", w.as_table(w.rows()))
    record = watch(path, "steps(30)\n" + body, code=1)
    assert_holds(record, {"steady": None, "failure": {"cause": "no_readings"}})
    assert reason in record["failure"]["text"]
