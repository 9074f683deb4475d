"""A history of a later version stays whole. Those of earlier versions are in tests/releases."""

import os
from pathlib import Path

import pytest

from support.histories import DATABASE, night, runs, sql, store, verdict
from support.jobs import job, stored_record
from support.programs import HARNESS, harness, json_lines, require_tool, run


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


def make_version_1(records):
    """Stores the records, and takes away what version 2 added."""
    store(records)
    sql("DROP TABLE pairs")
    sql("DROP TABLE good_runs")
    columns = [name for (name,) in sql("SELECT name FROM pragma_table_info('runs')")]
    for column in columns[columns.index("ignored") + 1 :]:
        sql(f"ALTER TABLE runs DROP COLUMN {column}")
    sql("PRAGMA user_version = 1")


def test_version_1_gets_scope_cards_and_repeats_from_its_records():
    total = {"value": 800, "unit": "samples/s", "scope": "global", "cards": 8}
    last = {"steady": {"value": 90, "unit": "samples/s", "scope": "per_card"}, "repeat": {"value": 100}}
    make_version_1(runs([800] * 9, steady=total) + runs([90], start=9, **last))
    line = verdict("net")
    assert (line["verdict"], line["speed"]["value"]) == ("unchanged", 800)
    assert sql("PRAGMA user_version") == [(2,)]


@pytest.mark.parametrize(("suites", "expected"), [("net", "unchanged"), ("another", "too_few")])
def test_version_1_keeps_the_nights_of_its_suites_apart(suites, expected):
    fields = {"session": str, "model_commit": "c", "started_at": lambda index: night(index / 1000)}
    make_version_1(runs([100] * 9, **fields))
    sql(f"INSERT INTO expected VALUES ('nightly', '{suites}', '8', 0)")
    assert verdict("net")["verdict"] == expected


@pytest.mark.parametrize("closed", [DATABASE, DATABASE.parent], ids=["file", "folder"])
def test_version_1_can_be_read_by_one_who_cannot_upgrade_it(closed):
    make_version_1(runs([100] * 9 + [50]))
    before = DATABASE.read_bytes()
    # Root may write anywhere, until it gives up the capability.
    limited = [require_tool("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    closed.chmod(0o555)
    assert "-50.0%" in run(*limited, HARNESS, "check", "net", code=3).stdout
    assert "readonly" in run(*limited, HARNESS, "history", "accept", "net", "--reason", "x", code=2).stderr
    closed.chmod(0o755)
    assert DATABASE.read_bytes() == before
