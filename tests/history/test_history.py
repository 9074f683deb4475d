"""`history import`, `export`, `list`, `show` and `prune`, and the file's safety."""

import csv
import io
import json
import os
import subprocess
from pathlib import Path

import pytest

from support.histories import DATABASE, exported, noisy, runs, sql, store, verdict, write_records
from support.programs import HARNESS, harness, json_lines, wait_until

A100 = {"type": "gpu", "name": "NVIDIA A100", "count": 1}


def tipc(ips, **fields):
    return {
        "model_branch": "develop",
        "model_name": "Net_bs8_fp32_DP",
        "ips": ips,
        "speed_unit": "images/s",
        "device_num": "N1C1",
    } | fields


def today(**fields):
    return (
        tipc(100.0, name="Clas_Net_bs8_fp32_DP_N1C1", device=A100, started_at="2999-01-01T00:00:00Z") | fields
    )


def series():
    return [
        (line["name"], line["hardware"], line["runs"])
        for line in json_lines(harness("history", "list", "--json").stdout)
    ]


def test_a_run_whose_id_is_not_utf8_comes_back_from_its_export_once():
    Path("latin.jsonl").write_bytes(b'{"name": "net", "ips": 5, "run_id": "caf\xe9"}')
    harness("history", "import", "latin.jsonl")
    assert store(exported())["already_stored"] == len(exported()) == 1


def test_importing_twice_changes_nothing_and_lines_keep_their_order():
    records = [tipc(3.0), tipc(1.0), tipc(1.0), tipc(0)]
    assert store(records)["imported"] == 4
    before = exported()
    assert store(records)["imported"] == 0
    assert exported() == before
    assert store(records + [tipc(1.0)])["imported"] == 1
    assert [(record["ips"], record["status"]) for record in exported()] == [
        (3, "ok"),
        (1, "ok"),
        (1, "ok"),
        (0, "failed"),
        (1, "ok"),
    ]


def test_started_at_orders_the_runs_in_any_zone():
    store([tipc(2, started_at="2026-01-01T03:00:00Z"), tipc(1, started_at="2026-01-01T08:00:00+08:00")])
    store([tipc(3, started_at="2026-01-01 04:00:00Z")])
    assert [(record["ips"], record["started_at"][10:13]) for record in exported()] == [
        (1, "T00"),
        (2, "T03"),
        (3, "T04"),
    ]


def test_index_folders_are_ordered_by_file_time():
    for folder, time in (("a", 3000), ("b", 1000), ("c", 2000)):
        path = Path("old", folder, "index/Clas_Net_bs8_fp32_DP_N1C1_speed")
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(tipc(time)))
        os.utime(path, (time, time))
    Path("old/a/index/Clas_Net_bs8_fp32_DP_N1C1_d2sT_speed").write_text(json.dumps(tipc(5)))
    Path("old/a/index/Crashed_speed").touch()
    assert "Crashed_speed: the file is empty" in harness("history", "import", "old").stderr
    assert [record["ips"] for record in exported("*N1C1")] == [1000, 2000, 3000]
    assert len(series()) == 2


@pytest.mark.parametrize("today_first", [True, False])
def test_device_joins_tipc_records_to_the_series_of_today(today_first):
    steps = [([today(ips=80.0)], ()), ([tipc(ips) for ips in noisy(20)], ("--device", A100["name"]))]
    for records, options in steps if today_first else reversed(steps):
        store(records, *options)
    assert series() == [("Clas_Net_bs8_fp32_DP_N1C1", "NVIDIA A100", 21)]
    assert verdict(code=3)["verdict"] == "regression"


def test_a_forgotten_device_can_be_given_later():
    store([today()])
    old = write_records("old.jsonl", [tipc(ips, model_branch=None) for ips in noisy(5)])
    assert "--device" in harness("history", "import", old).stderr
    harness("history", "import", old, "--device", A100["name"])
    assert series() == [("Clas_Net_bs8_fp32_DP_N1C1", "NVIDIA A100", 6)]
    assert exported()[0]["device"] == {"type": None, "name": "NVIDIA A100", "count": None}
    for _ in range(2):
        harness("history", "import", old, "--device", "T4")
        assert [runs for _, _, runs in series()] == [6, 5]


@pytest.mark.parametrize("source", ["tree", "export"])
def test_another_machine_arrives_whole(source):
    store(runs(noisy(8), unknown_field={"kept": [1]}))
    harness("history", "ignore", "net", "--reason", "fan failure")
    harness("history", "export", "--output", "all.jsonl")
    for _ in range(2):
        harness(
            "history",
            "import",
            {"tree": "benchmark_log", "export": "all.jsonl"}[source],
            "--log-dir",
            "other",
        )
        assert exported("--log-dir", "other") == exported()
    assert exported()[-1]["ignored"] == "fan failure" and exported()[0]["unknown_field"] == {"kept": [1]}


@pytest.mark.parametrize(
    "encode",
    [
        lambda records: json.dumps(records, indent=2).encode(),
        lambda records: "".join(map(json.dumps, records)).encode(),
        lambda records: "\r\n\r\n".join(map(json.dumps, records)).encode("utf-16"),
        lambda records: b"\n".join(json.dumps(record).encode("utf-8-sig") for record in records),
    ],
)
def test_other_spellings_of_a_file(encode):
    Path("in").write_bytes(encode([tipc("1.5", model_commit='NaN \\" NaN'), tipc(float("nan"))]))
    harness("history", "import", "in")
    assert [(record["ips"], record["status"], record["model_commit"]) for record in exported()] == [
        (1.5, "ok", 'NaN \\" NaN'),
        (0, "failed", None),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"name": "a", "ips": 1', "cut off"),
        ("[Train] ips: 12", "'parse'"),
        ('{"name": "a"}', "no ips"),
        ('{"ips": 1}', "model_name"),
        ('{"name": "a", "ips": "fast"}', "must be a number"),
        ('{"name": "a", "ips": -1}', "no speed can be"),
        ('{"name": "a", "ips": 1, "started_at": "Monday"}', "ISO 8601"),
        ('{"name": "a", "ips": 1, "status": "crashed"}', "ok or failed"),
        ('{"name": "a", "ips": 1, "schema": 2}', "later version"),
        ('{"name": "a", "ips": 1, "altered": "perhaps"}', "altered must be true or false"),
        ('{"name": "a", "ips": 1, "ignored": true}', "ignored must be a string"),
    ],
)
def test_a_bad_line_imports_nothing(line, cause):
    Path("in").write_text(f"{json.dumps(tipc(1))}\n{line}\n{json.dumps(tipc(2))}\n")
    message = harness("history", "import", "in", code=2).stderr
    assert "in:2: " in message and cause in message
    assert exported() == []
    assert "in:2: skipped" in harness("history", "import", "in", "--skip-bad").stderr
    assert len(exported()) == 2


def test_records_that_went_through_a_spreadsheet_are_judged_as_before():
    blank = {"accepted": "", "ignored": "", "rerun_of": "", "session": ""}
    store(runs(noisy(10) + [80], altered="FALSE", **blank) + runs([100], start=11, altered="TRUE"))
    assert verdict(code=3)["speed"]["baseline_nights"] == 10


def test_csv_keeps_text_as_text():
    name = '=cmd("a,b")\nc'
    store(runs([12.5], name))
    (row,) = csv.DictReader(io.StringIO(harness("history", "export", "--format", "csv").stdout))
    assert (row["name"], row["ips"], row["steady.value"]) == ("'" + name, "12.5", "")


def test_formats_of_other_trackers_have_the_newest_good_runs():
    steady = {"value": 20, "low": 19, "high": 21, "unit": "tokens/s"}
    store(runs([1, 2], "gpt", steady=steady, resources={"peak_memory_bytes": 5e8}) + runs([1, 0], "broken"))
    store(runs([3], "twice", device={"name": "A"}) + runs([4], "twice", device={"name": "B"}))
    assert exported("--format", "bencher") == [
        {
            "gpt": {
                "throughput": {"value": 20, "lower_value": 19, "upper_value": 21},
                "peak-memory": {"value": 5e8},
            },
            "twice on A": {"throughput": {"value": 3}},
            "twice on B": {"throughput": {"value": 4}},
        }
    ]
    assert exported("gpt", "--format", "github-action-benchmark") == [
        [{"name": "gpt", "unit": "tokens/s", "value": 20, "range": "± 1.000"}]
    ]
    assert exported("--format", "github-action-benchmark-memory") == [
        [{"name": "gpt", "unit": "MB", "value": 500}]
    ]


def test_other_trackers_get_no_time_as_a_speed_and_no_old_run_as_tonights():
    store(runs([4] * 10, "slow", speed_unit="s/epoch") + runs([1, 2], "removed"))
    assert exported("--format", "bencher") == [{"slow": {"throughput": {"value": 0.25}}}]
    assert exported("--format", "github-action-benchmark", "--output", "-") == [
        [{"name": "slow", "unit": "epoch/s", "value": 0.25}]
    ]


def test_show_takes_a_name_or_a_run():
    store(runs([11.5, 12.5]))
    records = json_lines(harness("history", "show", "net", "--json").stdout)
    assert json_lines(harness("history", "show", records[0]["run_id"][:6], "--json").stdout) == records[:1]
    table = harness("history", "show", "net", "--last", "1").stdout
    assert "12.50" in table and "11.50" not in table
    assert "11.5" in harness("history", "show", records[0]["run_id"]).stdout
    assert len(json_lines(harness("history", "show", "net", records[0]["run_id"], "--json").stdout)) == 3


@pytest.mark.parametrize("words", [["check"], ["report"], ["history", "export"], ["history", "show"]])
def test_every_name_must_match_and_may_be_a_part(words):
    store(runs([1], "repo_resnet") + runs([1], "repo_bert"))
    harness(*words, "resnet", "bert")
    assert "did you mean 'repo_bert'" in harness(*words, "resnet", "repo_bret", code=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["shwo"], "did you mean 'show'"),
        (["ignore", "net", "--dry-run"], "does not take --dry-run"),
        (["prune"], "--older-than"),
        (["import", "."], "found no"),
    ],
)
def test_wrong_usage(words, message):
    os.mkdir("empty")
    assert message in harness("history", *words, "--log-dir", "../tree", cwd="empty", code=2).stderr


def test_prune_deletes_only_old_archived_logs():
    old = [
        "archive/1/a_log",
        "archive/1/a_profiling",
        "archive/2/a_log.00ff",
        "archive/2/a_speed",
        "train_log/a_log",
    ]
    for name in [*old, "archive/3/a_log"]:
        path = Path("benchmark_log", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("12345")
        if name in old:
            os.utime(path, (1, 1))
    for options in (["--dry-run"], []):
        assert json.loads(harness("history", "prune", "--older-than", "30d", "--json", *options).stdout) == {
            "logs": 3,
            "bytes": 15,
            "profiles": 0,
        }
    left = {str(path.relative_to("benchmark_log")) for path in Path("benchmark_log").glob("*/*/*")}
    assert left == {"archive/2/a_speed", "archive/3/a_log"}
    assert Path("benchmark_log/train_log/a_log").exists() and not Path("benchmark_log/archive/1").exists()


def test_many_writers_start_one_history():
    files = [
        write_records(f"{index}.jsonl", runs(noisy(20), f"net{index % 4}", start=100 * index))
        for index in range(12)
    ]
    writers = [
        subprocess.Popen([HARNESS, "history", "import", file], stdout=subprocess.DEVNULL) for file in files
    ]
    assert [writer.wait() for writer in writers] == [0] * 12
    assert [count for _, _, count in series()] == [60] * 4
    assert sql("PRAGMA journal_mode") == [("delete",)]


def test_a_killed_writer_leaves_no_trace():
    store(runs([1, 2]))
    size = DATABASE.stat().st_size
    # More than the page cache holds, so that the file itself is half written; then it hangs on a file.
    Path("nights").mkdir()
    big = write_records("nights/big.jsonl", runs([3] * 80, "big", padding="x" * 1_000_000))
    os.mkfifo("nights/hanging.jsonl")
    with subprocess.Popen([HARNESS, "history", "import", "nights"]) as writer:
        wait_until(lambda: DATABASE.stat().st_size > size)
        writer.kill()
    assert series() == [("net", None, 2)]
    assert sql("PRAGMA integrity_check") == [("ok",)]
    Path(big).unlink()


def test_an_import_that_waits_for_its_pipe_keeps_nobody_else_waiting():
    os.mkfifo("pipe")
    with subprocess.Popen([HARNESS, "history", "import", "pipe"]) as waiting, open("pipe", "w") as pipe:
        harness("history", "import", write_records("other.jsonl", runs([1], "other")), timeout=60)
        pipe.write(json.dumps(runs([2])))
    assert waiting.returncode == 0 and series() == [("net", None, 1), ("other", None, 1)]


def test_files_that_are_not_ours_are_left_alone():
    store(runs([1]))
    sql("PRAGMA application_id = 7")
    assert "some other program" in harness("check", code=2).stderr
    DATABASE.write_text("not a database, " * 100)
    assert "move it away" in harness("history", "import", "records.jsonl", code=2).stderr
    assert DATABASE.read_text() == "not a database, " * 100


def test_a_new_history_follows_the_umask():
    harness("history", "import", write_records("in", runs([1])), umask=0o002)
    assert DATABASE.stat().st_mode & 0o777 == 0o664


def test_nights_that_fail_in_the_same_words_are_all_kept():
    for folder, ips, time in (("a", 0, 1000), ("b", 5, 2000), ("c", 0, 3000), ("copy", 0, 3000)):
        path = Path("old", folder, "index/Net_speed")
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(tipc(ips)))
        os.utime(path, (time, time))
    for _ in range(2):
        harness("history", "import", "old")
        assert [record["ips"] for record in exported()] == [0, 5, 0]


def test_different_runs_with_one_id_are_all_kept():
    records = runs([1.5, 2.5, 3.5], run_id="nightly")
    assert store(records) == {"imported": 3, "already_stored": 0, "moved": 0, "warnings": 2}
    assert store(records) == {"imported": 0, "already_stored": 3, "moved": 0, "warnings": 0}
