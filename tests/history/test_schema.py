"""A history of a later version stays whole. Those of earlier versions are in tests/releases."""

from pathlib import Path

import pytest

from support.histories import DATABASE, runs, sql, store
from support.jobs import job, stored_record
from support.programs import harness, json_lines


@pytest.fixture(autouse=True)
def two_runs(isolated):
    store(runs([100, 200], "gpt"))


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
