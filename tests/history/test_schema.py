"""The stored format across versions: the first one's stays readable, and a later one's stays whole."""

import base64
import gzip
import hashlib
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support.histories import exported, store, verdicts
from support.jobs import job, stored_record
from support.programs import harness, json_lines
from support.servers import scripted

DATABASE = Path("benchmark_log/history.sqlite")
LAYOUT = "SELECT type, name, sql FROM sqlite_master ORDER BY name"


def sql(statement, *arguments, path=DATABASE):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement, arguments).fetchall()


@pytest.fixture(autouse=True)
def first_history(isolated):
    DATABASE.parent.mkdir()
    with closing(sqlite3.connect(DATABASE)) as database:
        database.executescript(Path(__file__).with_name("schema_1.sql").read_text())


def test_an_old_history_ends_with_the_tables_of_a_new_one():
    harness("history", "import", "benchmark_log", "--log-dir", "new")
    assert exported("--log-dir", "new") == exported()
    assert sql(LAYOUT, path="new/history.sqlite") == sql(LAYOUT)


def test_its_runs_marks_steps_and_expectations_are_read():
    lost, _, gpt = verdicts(code=1)
    assert (lost["name"], lost["verdict"]) == ("lost", "missing")
    assert (gpt["hardware"], gpt["branch"], gpt["speed"]["value"]) == ("Card", "main", 200)
    assert exported("gpt")[0]["accepted"] == "worth it"
    packed = re.search('id="series-0"[^>]*>([^<]*)', harness("report", "gpt", "--output", "-").stdout)[1]
    steps = json.loads(gzip.decompress(base64.b64decode(packed)).splitlines()[1])["steps"]
    assert (steps["x"], steps["speed"], steps["loss"]) == ([1, 2], [150, 200], [1, 0.5])


def test_what_it_has_imported_or_uploaded_is_recognised():
    record = {"model_name": "Net_bs8", "device_num": "N1C1", "ips": 19.5, "speed_unit": "images/s"}
    assert store([record | {"started_at": "2026-01-01T02:00:00Z"}])["already_stored"] == 1
    with scripted(lambda request: (200, b"", {})) as server:
        target = "json-" + hashlib.sha256(server.url.encode()).hexdigest()[:16]
        sql("INSERT INTO deliveries VALUES (?, 1, 'confirmed', NULL)", target)
        harness("upload", server.url)
    assert [json.loads(request.body)["run_id"] for request in server.requests] == ["second"]


@pytest.mark.parametrize(
    "words",
    [
        ["check"],
        ["report"],
        ["history", "accept", "gpt", "--reason", "x"],
        ["history", "import", DATABASE, "--log-dir", "other"],
        ["run", "--", "touch", "started"],
    ],
)
def test_a_later_schema_is_refused_and_left_as_it_is(words):
    sql("PRAGMA user_version = 99")
    before = DATABASE.read_bytes()
    assert "schema version 99" in harness(*words, code=2).stderr
    assert DATABASE.read_bytes() == before and not Path("started").exists()


def test_a_history_that_is_upgraded_during_a_run_is_not_written_to():
    command = job(f"""
        import sqlite3
        sqlite3.connect("{DATABASE}").execute("PRAGMA user_version = 99")
        steps(30)
    """)
    done = harness("run", "--", *command, code=1)
    assert "schema version 99" in done.stderr
    assert sql("SELECT count(*) FROM records") == [(2,)]
    (record,) = json_lines(done.stdout)
    assert stored_record(record)["ips"] == pytest.approx(100)
